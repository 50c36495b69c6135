"""`uiscope gaze`: eye-tracking studies."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from uiscope.cli import train
from uiscope.cli.command import (
    Arguments,
    Commands,
    add_command,
    add_group,
    add_ray_address,
    local_path,
    print_table,
    say,
)
from uiscope.errors import InputError

if TYPE_CHECKING:
    from uiscope.gaze.importing.importer import Imported
    from uiscope.gaze.statistics import Estimate
    from uiscope.reports.gaze_analysis import AnalysisReport
    from uiscope.reports.gaze_evaluation import EvaluationReport

_MOST_SKIPPED_LISTED = 10
_READY_MODELS = ("default", "itti", "gbvs", "bms")


def register(commands: Commands) -> None:
    gaze = add_group(
        commands, "gaze", "Import and analyse eye-tracking studies; train and evaluate models on them."
    )
    _register_import(gaze)
    _register_analyze(gaze)
    _register_evaluate(gaze)
    train.register(gaze)


def _register_import(commands: Commands) -> None:
    summary = "Read a tracker's exports or a public release into a data set."
    parser = add_command(commands, "import", summary, _import, _show_import)
    add = parser.add_argument
    add(
        "sources",
        metavar="SOURCE",
        type=local_path,
        nargs="+",
        help="a study's folder, or files of fixations",
    )
    add("out", metavar="DATASET", type=local_path, help="the folder to create")
    add(
        "--images",
        metavar="PATH",
        type=local_path,
        help="the folder of images, or the one image (default: images/)",
    )
    maps = parser.add_mutually_exclusive_group()
    maps.add_argument("--maps", metavar="DIR", type=local_path, help="grey density maps (default: maps/)")
    maps.add_argument("--no-maps", action="store_true", help="blur the fixations even where there are maps")
    add("--screen", metavar="WxH", help="the monitor's size, if the coordinates are the monitor's")
    add(
        "--placement",
        metavar="P",
        help="of images on the monitor: fit (default), actual, fill, WxH, WxH+LEFT+TOP",
    )
    degrees = parser.add_mutually_exclusive_group()
    degrees.add_argument(
        "--pixels-per-degree",
        metavar="N",
        type=float,
        help="of the monitor if its size is known, else of the images",
    )
    degrees.add_argument(
        "--viewing",
        metavar=("INCHES", "CM"),
        type=float,
        nargs=2,
        help="the monitor's diagonal and distance, with --screen",
    )
    add(
        "--seconds",
        metavar="S",
        type=float,
        help="keep the fixations that start in an image's first S seconds",
    )
    add("--replace", action="store_true", help="import over an existing data set")


def _import(arguments: Arguments) -> "Imported":
    from uiscope.gaze.importing import display
    from uiscope.gaze.importing.importer import Options, import_study

    screen = display.parse_size(arguments.screen) if arguments.screen else None
    pixels_per_degree = arguments.pixels_per_degree
    if arguments.viewing:
        if screen is None:
            raise InputError("--viewing needs the monitor's size in pixels too, such as --screen 1920x1080.")
        pixels_per_degree = display.pixels_per_degree(screen, *arguments.viewing)
    options = Options(
        images=arguments.images,
        maps=arguments.maps,
        ignore_maps=arguments.no_maps,
        screen=screen,
        placement=arguments.placement,
        pixels_per_degree=pixels_per_degree,
        seconds=arguments.seconds,
        replace=arguments.replace,
    )
    return import_study(arguments.sources, arguments.out, options)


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


def _add_dataset_and_page(parser: argparse.ArgumentParser, page: str) -> None:
    def page_path(text: str) -> str:
        from uiscope.storage.output import output_in

        if text.lower().endswith((".html", ".htm")):
            return text
        if Path(text).is_file():
            raise argparse.ArgumentTypeError(f"{text} is a file, and no HTML page")
        return output_in(text, page)

    parser.add_argument("dataset", metavar="DATASET", type=local_path, help="a folder from `gaze import`")
    parser.add_argument(
        "--where",
        metavar="COLUMN=VALUE",
        action="append",
        default=[],
        help="only such images; may be repeated",
    )
    parser.add_argument(
        "--out",
        metavar="PAGE",
        type=page_path,
        help=f"write the report: an .html file, or a folder for {page}",
    )


def _register_analyze(commands: Commands) -> None:
    summary = "Test a study for location, colour, text, image, face and size biases."
    parser = add_command(commands, "analyze", summary, _analyze, _show_analysis)
    _add_dataset_and_page(parser, "analysis.html")
    parser.add_argument(
        "--boxes", metavar="FILE", type=local_path, help="the screens' elements, as CSV or COCO JSON"
    )


def _analyze(arguments: Arguments) -> "AnalysisReport":
    from uiscope.gaze.dataset import load
    from uiscope.reports.gaze_analysis import report_analysis

    return report_analysis(load(arguments.dataset).where(arguments.where), arguments.boxes, arguments.out)


def _show_analysis(report: "AnalysisReport") -> None:
    say(f"{report.dataset}: {report.fixations:,} fixations on {report.images:,} images")
    print_table(("bias", "found", "evidence"), ((it.bias, it.verdict, it.evidence) for it in report.findings))
    if (elements := report.elements) and (elements.boxes_outside or elements.boxes_on_other_images):
        say(
            f"Boxes not used: {elements.boxes_outside:,} outside their image, "
            f"and {elements.boxes_on_other_images:,} on other images."
        )
    _show_page(report.page)


def _register_evaluate(commands: Commands) -> None:
    summary = "Score saliency models against real gaze, on images that they were not trained on."
    parser = add_command(commands, "evaluate", summary, _evaluate, _show_evaluation)
    _add_dataset_and_page(parser, "evaluation.html")
    parser.add_argument(
        "--model",
        metavar="M",
        nargs="+",
        action="extend",
        help=f"names, or files from `gaze train` (default: {' '.join(_READY_MODELS)})",
    )
    add_ray_address(parser)


def _evaluate(arguments: Arguments) -> "EvaluationReport":
    from uiscope.gaze.dataset import load
    from uiscope.pipelines.tasks import mapper_for
    from uiscope.reports.gaze_evaluation import report_evaluation
    from uiscope.reports.page import page_file
    from uiscope.saliency.models import resolve
    from uiscope.studies.gaze_evaluation import plan_evaluation

    if arguments.out:
        page_file(arguments.out)  # Refused now, and not after the models have run.
    dataset = load(arguments.dataset).where(arguments.where)
    plan = plan_evaluation(dataset, [resolve(name) for name in arguments.model or _READY_MODELS])
    with mapper_for(arguments.ray_address) as mapper:
        return report_evaluation(plan, arguments.out, mapper)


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
