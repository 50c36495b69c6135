"""`uiscope study`: the paper's experiments, on your own catalogue."""

from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from uiscope.cli.command import (
    Arguments,
    Commands,
    add_command,
    add_group,
    add_index,
    add_platform,
    add_ray_address,
    add_where,
    local_path,
    positive,
    print_table,
    say,
)

if TYPE_CHECKING:
    from uiscope.gaze.statistics import Estimate
    from uiscope.pipelines.studies import StudyRun
    from uiscope.studies.classification import ClassificationStudy
    from uiscope.studies.consistency import ConsistencyStudy
    from uiscope.studies.distances import DistanceStudy
    from uiscope.studies.ratings import RatingsStudy
    from uiscope.studies.ratings_sheet import RatingSheet
    from uiscope.studies.retrieval import RetrievalStudy


def register(commands: Commands) -> None:
    study = add_group(commands, "study", "Repeat the paper's experiments on your catalogue.")

    summary = "Measure zero-shot categories, by prompts and augmentation."
    parser = add_command(study, "classification", summary, _classification, _show_classification)
    add = parser.add_argument
    add("source", metavar="SOURCE", help="a catalogue with categories in its apps.csv")
    add("--recipe", metavar="R", default="paper", help="paper (the default), default or fast")
    add("--model", metavar="NAME/TAG", help="an open_clip model, or a folder of weights")
    add("--layout", help="the folder levels, such as platform/app/version (default: detected)")
    add("--indexes", metavar="DIR", help="where its three indexes are kept (default: indexes/ in --out)")
    _add_options(parser)

    summary = "Test whether sets of one app, category or platform lie nearer."
    parser = add_command(study, "distances", summary, _distances, _show_distances)
    add_index(parser)
    _add_options(parser)

    summary = "Measure consistency by category, and as screens are replaced."
    parser = add_command(study, "consistency", summary, _consistency, _show_consistency)
    add_index(parser)
    parser.add_argument("--trials", type=positive, default=10, metavar="N", help="for each set (default: 10)")
    _add_options(parser)

    summary = "Score indexes side by side on four quality measures."
    parser = add_command(study, "retrieval", summary, _retrieval, _show_retrieval)
    parser.add_argument("indexes", metavar="INDEX", nargs="+", help="the others are compared with the first")
    parser.add_argument(
        "--prompts", metavar="P", default="default", help="for zero-shot: default, ui or imagenet"
    )
    _add_options(parser)

    _register_ratings(add_group(study, "ratings", "Have people rate several indexes' search results, blind."))


def _register_ratings(ratings: Commands) -> None:
    parser = add_command(ratings, "sheet", "Write the pairs for raters, and their key.", _sheet, _show_sheet)
    parser.add_argument("indexes", metavar="INDEX", nargs="+", help="indexes of the same sets")
    queries = parser.add_mutually_exclusive_group().add_argument
    queries("--queries", metavar="CSV", type=local_path, help="a query column of image files or SET/SCREEN")
    queries("--sample", metavar="N", type=positive, help="draw this many random screens (default: 50)")
    parser.add_argument("-k", type=positive, default=5, metavar="N", help="results per index (default: 5)")
    parser.add_argument("--own-app", action="store_true", help="also search the query's own app")
    add_platform(parser)
    _add_options(parser)

    parser = add_command(ratings, "score", "Read ratings back into means and tests.", _score, _show_score)
    parser.add_argument("key", metavar="KEY", help="the sheet's sheet-key.parquet")
    parser.add_argument(
        "ratings", metavar="RATINGS.csv", nargs="+", help="one filled-in table for each rater"
    )
    _add_out(parser)


def _add_out(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--out", metavar="DIR", required=True, help="a folder or s3:// prefix for the results"
    )


def _add_options(parser: ArgumentParser) -> None:
    _add_out(parser)
    add_where(parser)
    parser.add_argument(
        "--seed", type=_seed, default=0, metavar="N", help="of every random draw (default: 0)"
    )
    add_ray_address(parser)


def _seed(text: str) -> int:
    if not text.isdecimal():
        raise ArgumentTypeError(f'"{text}" is not a whole number from 0 up')
    return int(text)


def _options(arguments: Arguments, *own: str) -> dict[str, Any]:
    return {name: getattr(arguments, name) for name in ("out", "where", "seed", "ray_address", *own)}


def _classification(arguments: Arguments) -> "StudyRun[ClassificationStudy]":
    from uiscope.pipelines.studies import run_classification

    return run_classification(**_options(arguments, "source", "recipe", "model", "layout", "indexes"))


def _show_classification(run: "StudyRun[ClassificationStudy]") -> None:
    rows = [
        [row.prompts, row.augment, _interval(row.top1), _interval(row.top5), row.paper_top1 or "-"]
        for row in run.findings.table
    ]
    _show(run, ["prompts", "augmentation", "top 1", "top 5", "paper's top 1 (other data)"], rows)


def _distances(arguments: Arguments) -> "StudyRun[DistanceStudy]":
    from uiscope.pipelines.studies import run_distances

    return run_distances(**_options(arguments, "index"))


def _show_distances(run: "StudyRun[DistanceStudy]") -> None:
    rows = [
        [row.criterion, row.among, row.same.mean, row.different.mean, row.auc, _p(row.p_permutation)]
        for row in run.findings.contrasts
    ]
    _show(run, ["label", "among", "same", "different", "AUC", "p (shuffled)"], rows)


def _consistency(arguments: Arguments) -> "StudyRun[ConsistencyStudy]":
    from uiscope.pipelines.studies import run_consistency

    return run_consistency(**_options(arguments, "index", "trials"))


def _show_consistency(run: "StudyRun[ConsistencyStudy]") -> None:
    say(f"L_u runs from {run.findings.lowest:.2f} to {run.findings.highest:.2f}.")
    rows = [
        [row.condition, row.replaced, _interval(row.delta), f"{row.fell:.0%}", _p(row.p_holm)]
        for row in run.findings.replacements
    ]
    _show(run, ["replaced by", "N", "change in L_u", "fell", "p (Holm)"], rows)


def _retrieval(arguments: Arguments) -> "StudyRun[RetrievalStudy]":
    from uiscope.pipelines.studies import run_retrieval

    return run_retrieval(**_options(arguments, "indexes", "prompts"))


def _show_retrieval(run: "StudyRun[RetrievalStudy]") -> None:
    rows = [
        [row.index, row.method, *map(_interval, [row.same_app, row.category, row.zero_shot, row.intruder])]
        for row in run.findings.table
    ]
    _show(run, ["index", "method", "same app", "category", "zero-shot", "intruder"], rows)


def _sheet(arguments: Arguments) -> "StudyRun[RatingSheet]":
    from uiscope.pipelines.studies import run_ratings_sheet

    options = _options(arguments, "indexes", "k", "own_app", "platform")
    return run_ratings_sheet(queries=arguments.queries or arguments.sample or 50, **options)


def _show_sheet(run: "StudyRun[RatingSheet]") -> None:
    sheet = run.findings
    say(f"Sheet {sheet.code} has {sheet.pairs:,} pairs from {sheet.queries:,} queries.")
    _show(
        run,
        ["index", "pairs", "found by it alone"],
        [[row.index, row.pairs, row.alone] for row in sheet.found],
    )
    say("Give raters the raters folder alone: the key names the indexes.")


def _score(arguments: Arguments) -> "StudyRun[RatingsStudy]":
    from uiscope.pipelines.studies import run_ratings

    return run_ratings(arguments.key, arguments.ratings, arguments.out)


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
