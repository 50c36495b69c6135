"""`uiscope gaze`: eye-tracking studies."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from uiscope.cli.command import RAY_ADDRESS, Command
from uiscope.cli.printing import print_table, say
from uiscope.errors import InputError
from uiscope.parameters import WHERE, Parameter, argument, switch

if TYPE_CHECKING:
    from uiscope.gaze.importing.importer import Imported
    from uiscope.gaze.statistics import Estimate
    from uiscope.reports.gaze_analysis import AnalysisReport
    from uiscope.reports.gaze_evaluation import EvaluationReport

_MOST_SKIPPED_LISTED = 10
_READY_MODELS = ("default", "itti", "gbvs", "bms")


def _import(
    sources: list[Path],
    out: Path,
    no_maps: bool,
    screen: str = "",
    viewing: Sequence[float] = (),
    **options: Any,
) -> "Imported":
    from uiscope.gaze.importing import display
    from uiscope.gaze.importing.importer import Options, import_study

    monitor = display.parse_size(screen) if screen else None
    if viewing:
        if monitor is None:
            raise InputError("--viewing needs the monitor's size in pixels too, such as --screen 1920x1080.")
        options["pixels_per_degree"] = display.pixels_per_degree(monitor, *viewing)
    return import_study(sources, out, Options(ignore_maps=no_maps, screen=monitor, **options))


def _show_import(imported: "Imported") -> None:
    say(f"Read as: {', '.join(imported.formats)}")
    say(f"Images: {imported.images:,}, of which {imported.maps:,} came with a density map")
    say(f"Fixations: {imported.fixations:,}, from {imported.participants or 'unnamed'} participants")
    dropped = {
        "outside their image": imported.outside,
        "after --seconds": imported.late,
        "invalid": imported.invalid,
        "with no image": imported.without_image,
    }
    found = imported.fixations + sum(dropped.values())
    for reason, count in dropped.items():
        if count:
            say(f"Dropped {reason}: {count:,} ({count / found:.1%})")
    say(f"One degree: {imported.pixels_per_degree:.1f} image pixels (median)")
    if imported.degrees_assumed:
        say("That assumes 50 monitor pixels a degree. Give yours with --pixels-per-degree or --viewing.")
    for skipped in imported.skipped[:_MOST_SKIPPED_LISTED]:
        say(f"Skipped {skipped.name}: {skipped.reason}")
    if (more := len(imported.skipped) - _MOST_SKIPPED_LISTED) > 0:
        say(f"Skipped {more:,} more, which the data set's dataset.json lists.")


def _page(out: str | None, name: str) -> str | None:
    """`out` if it names a page, and else the page `name` in it. A bad one is refused before any work."""
    from uiscope.reports.page import page_file
    from uiscope.storage.output import output_in

    if out and not out.lower().endswith((".html", ".htm")):
        if Path(out).is_file():
            raise InputError(f"{out} is a file, and no HTML page.")
        out = output_in(out, name)
    return out and page_file(out).name


def _analyze(
    dataset: Path, where: list[str], boxes: Path | None = None, out: str | None = None
) -> "AnalysisReport":
    from uiscope.gaze.dataset import load
    from uiscope.reports.gaze_analysis import report_analysis

    return report_analysis(load(dataset).where(where), boxes, _page(out, "analysis.html"))


def _show_analysis(report: "AnalysisReport") -> None:
    say(f"{report.dataset}: {report.fixations:,} fixations on {report.images:,} images")
    print_table(("bias", "found", "evidence"), ((it.bias, it.verdict, it.evidence) for it in report.findings))
    if (elements := report.elements) and (elements.boxes_outside or elements.boxes_on_other_images):
        say(
            f"Boxes not used: {elements.boxes_outside:,} outside their image, "
            f"and {elements.boxes_on_other_images:,} on other images."
        )
    _show_page(report.page)


def _evaluate(
    dataset: Path,
    where: list[str],
    model: Sequence[str] = _READY_MODELS,
    out: str | None = None,
    ray_address: str | None = None,
) -> "EvaluationReport":
    from uiscope.gaze.dataset import load
    from uiscope.pipelines.execution.tasks import mapper_for
    from uiscope.reports.gaze_evaluation import report_evaluation
    from uiscope.saliency.models import resolve
    from uiscope.studies.gaze_evaluation import plan_evaluation

    page = _page(out, "evaluation.html")
    plan = plan_evaluation(load(dataset).where(where), list(map(resolve, model)))
    with mapper_for(ray_address) as mapper:
        return report_evaluation(plan, page, mapper)


def _show_evaluation(report: "EvaluationReport") -> None:
    say(f"{report.dataset}: means over {report.images:,} images, with 95% intervals")
    print_table(
        ("model", *(metric.upper() for metric in report.tests)),
        ((row.model, *(_interval(getattr(row, metric)) for metric in report.tests)) for row in report.table),
    )
    for note in report.notes:
        say(note)
    _show_page(report.page)


def _interval(estimate: "Estimate") -> str:
    margin = "" if estimate.high is None else f" ±{estimate.high - estimate.mean:.3f}"
    return f"{estimate.mean:.3f}{margin}"


def _show_page(page: object) -> None:
    say(f"Open {page}" if page else "Add --out PAGE.html for the tests and pictures.")


IMAGES_WHERE = replace(WHERE, help="only such images")
_DATASET = argument("dataset", "a folder from `gaze import`", "DATASET", type=Path)
_OUT = Parameter("out", "write the report: an .html file, or a folder for it", "PAGE")
COMMANDS = [
    Command(
        "gaze import",
        "Read a tracker's exports or a public release into a data set.",
        [
            argument("sources", "a study's folder, or files of fixations", "SOURCE", type=Path, repeats=True),
            argument("out", "the folder to create", "DATASET", type=Path),
            Parameter("images", "the folder of images, or the one image (default: images/)", "PATH", Path),
            Parameter("maps", "grey density maps (default: maps/)", "DIR", Path, one_of="maps"),
            switch("no_maps", "blur the fixations even where there are maps", one_of="maps"),
            Parameter("screen", "the monitor's size, if the coordinates are the monitor's", "WxH"),
            Parameter("placement", "of images on it: fit (default), actual, fill, WxH, WxH+LEFT+TOP", "P"),
            Parameter(
                "pixels_per_degree", "of the monitor if known, else the images", "N", float, one_of="scale"
            ),
            Parameter("viewing", "the monitor's diagonal and distance", "INCHES CM", float, one_of="scale"),
            Parameter("seconds", "keep the fixations that start in an image's first S seconds", "S", float),
            switch("replace", "import over an existing data set"),
        ],
        _import,
        _show_import,
    ),
    Command(
        "gaze analyze",
        "Test a study for location, colour, text, image, face and size biases.",
        [_DATASET, IMAGES_WHERE, _OUT, Parameter("boxes", "its elements, as CSV or COCO JSON", "FILE", Path)],
        _analyze,
        _show_analysis,
    ),
    Command(
        "gaze evaluate",
        "Score saliency models against real gaze, on images that they were not trained on.",
        [
            _DATASET,
            IMAGES_WHERE,
            _OUT,
            Parameter(
                "model", f"names or checkpoints (default: {' '.join(_READY_MODELS)})", "M...", repeats=True
            ),
            RAY_ADDRESS,
        ],
        _evaluate,
        _show_evaluation,
    ),
]
