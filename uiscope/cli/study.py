"""`uiscope study`: the paper's experiments, on your own catalogue."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from uiscope.cli.command import LAYOUT, MODEL, RAY_ADDRESS, Command
from uiscope.cli.printing import print_table, say
from uiscope.parameters import INDEX, PLATFORM, WHERE, Input, Parameter, argument, switch

if TYPE_CHECKING:
    from uiscope.gaze.statistics import Estimate
    from uiscope.pipelines.studies import StudyRun
    from uiscope.studies.classification import ClassificationStudy
    from uiscope.studies.consistency import ConsistencyStudy
    from uiscope.studies.distances import DistanceStudy
    from uiscope.studies.ratings import RatingsStudy
    from uiscope.studies.ratings_sheet import RatingSheet
    from uiscope.studies.retrieval import RetrievalStudy


def _show_classification(run: "StudyRun[ClassificationStudy]") -> None:
    rows = [
        [row.prompts, row.augment, _interval(row.top1), _interval(row.top5), row.paper_top1 or "-"]
        for row in run.findings.table
    ]
    _show(run, ["prompts", "augmentation", "top 1", "top 5", "paper's top 1 (other data)"], rows)


def _show_distances(run: "StudyRun[DistanceStudy]") -> None:
    rows = [
        [row.criterion, row.among, row.same.mean, row.different.mean, row.auc, _p(row.p_permutation)]
        for row in run.findings.contrasts
    ]
    _show(run, ["label", "among", "same", "different", "AUC", "p (shuffled)"], rows)


def _show_consistency(run: "StudyRun[ConsistencyStudy]") -> None:
    say(f"L_u runs from {run.findings.lowest:.2f} to {run.findings.highest:.2f}.")
    rows = [
        [row.condition, row.replaced, _interval(row.delta), f"{row.fell:.0%}", _p(row.p_holm)]
        for row in run.findings.replacements
    ]
    _show(run, ["replaced by", "N", "change in L_u", "fell", "p (Holm)"], rows)


def _show_retrieval(run: "StudyRun[RetrievalStudy]") -> None:
    rows = [
        [row.index, row.method, *map(_interval, [row.same_app, row.category, row.zero_shot, row.intruder])]
        for row in run.findings.table
    ]
    _show(run, ["index", "method", "same app", "category", "zero-shot", "intruder"], rows)


def _sheet(queries: Path | None = None, sample: int = 50, **options: Any) -> "StudyRun[RatingSheet]":
    from uiscope.pipelines.studies import run_ratings_sheet

    return run_ratings_sheet(queries=queries or sample, **options)


def _show_sheet(run: "StudyRun[RatingSheet]") -> None:
    sheet = run.findings
    say(f"Sheet {sheet.code} has {sheet.pairs:,} pairs from {sheet.queries:,} queries.")
    _show(
        run,
        ["index", "pairs", "found by it alone"],
        [[row.index, row.pairs, row.alone] for row in sheet.found],
    )
    say("Give raters the raters folder alone: the key names the indexes.")


def _show_score(run: "StudyRun[RatingsStudy]") -> None:
    scores = [
        [row.index, row.mean, "-" if row.sd is None else row.sd, row.ratings] for row in run.findings.table
    ]
    print_table(["index", "mean", "SD", "ratings"], scores)
    rows = [[row.a, row.b, _p(row.p_holm), _p(row.p_by_query)] for row in run.findings.comparisons]
    _show(run, ["index", "against", "p (Mann-Whitney, Holm)", "p (by query, Holm)"], rows)


def _show(run: "StudyRun[Any]", header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    if rows:
        print_table(header, rows)
    for note in run.findings.notes:
        say(note)
    say(f"Report: {run.report}")


def _interval(value: "Estimate | None") -> str:
    if value is None:
        return "-"
    return f"{value.mean:.3f}" + ("" if value.low is None else f" [{value.low:.3f}, {value.high:.3f}]")


def _p(p: float | None) -> str:
    return "-" if p is None else f"{p:.2g}"


_RUN = "uiscope.pipelines.studies:run_"
_OUT = Parameter(
    "out", "a folder or s3:// prefix for the results", "DIR", required=True, input=Input.LOCATION
)
_OPTIONS = _OUT, WHERE, Parameter("seed", "of every random draw (default: 0)", "N", int, least=0), RAY_ADDRESS
_INDEXES = argument(
    "indexes",
    "indexes of the same sets; the others are compared with the first",
    "INDEX",
    repeats=True,
    input=Input.LOCATION,
)
COMMANDS = [
    Command(
        "study classification",
        "Measure zero-shot categories, by prompts and augmentation.",
        [
            argument("source", "a catalogue with categories in its apps.csv", "SOURCE", input=Input.LOCATION),
            Parameter("recipe", "paper, default or fast", "R", default="paper"),
            MODEL,
            LAYOUT,
            Parameter("indexes", "for its three indexes (default: in --out)", "DIR", input=Input.LOCATION),
            *_OPTIONS,
        ],
        f"{_RUN}classification",
        _show_classification,
    ),
    Command(
        "study distances",
        "Test whether sets of one app, category or platform lie nearer.",
        [INDEX, *_OPTIONS],
        f"{_RUN}distances",
        _show_distances,
    ),
    Command(
        "study consistency",
        "Measure consistency by category, and as screens are replaced.",
        [INDEX, Parameter("trials", "for each set", "N", int, 10, least=1), *_OPTIONS],
        f"{_RUN}consistency",
        _show_consistency,
    ),
    Command(
        "study retrieval",
        "Score indexes side by side on four quality measures.",
        [_INDEXES, Parameter("prompts", "for zero-shot: default, ui or imagenet", "P"), *_OPTIONS],
        f"{_RUN}retrieval",
        _show_retrieval,
    ),
    Command(
        "study ratings sheet",
        "Write the pairs for raters, and their key.",
        [
            _INDEXES,
            Parameter(
                "queries", "a query column of image files or SET/SCREEN", "CSV", Path, one_of="queries"
            ),
            Parameter(
                "sample", "or draw this many screens (default: 50)", "N", int, least=1, one_of="queries"
            ),
            Parameter("k", "results per index", "N", int, 5, least=1),
            switch("own_app", "also search the query's own app"),
            PLATFORM,
            *_OPTIONS,
        ],
        _sheet,
        _show_sheet,
    ),
    Command(
        "study ratings score",
        "Read ratings back into means and tests.",
        [
            argument("key", "the sheet's sheet-key.parquet", "KEY", type=Path),
            argument("ratings", "one filled-in table for each rater", "RATINGS.csv", type=Path, repeats=True),
            _OUT,
        ],
        f"{_RUN}ratings",
        _show_score,
    ),
]
