"""`uiscope saliency`."""

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING

from uiscope.cli.command import Arguments, Commands, add_command, local_path, print_table, printable, say

if TYPE_CHECKING:
    from uiscope.queries.saliency import Comparison
    from uiscope.reports.saliency import FileAttention, SaliencyReport
    from uiscope.saliency.summary import Quadrants


def register(commands: Commands) -> None:
    parser = add_command(commands, "saliency", "Predict where people will look on screenshots.", _run, _show)
    parser.add_argument(
        "files", metavar="FILE", type=local_path, nargs="+", help="screenshots; two are compared"
    )
    parser.add_argument("--out", metavar="DIR", required=True, help="for maps, overlays and a page")
    parser.add_argument(
        "--model",
        metavar="M",
        default="default",
        help="default, itti, gbvs, bms, or a file from `gaze train`",
    )
    parser.add_argument(
        "--box",
        metavar="NAME=X,Y,W,H[@FILE]",
        action="append",
        default=[],
        help="measure a box, in pixels from the top left, on every file or on one; may be repeated",
    )
    parser.add_argument(
        "--boxes",
        metavar="CSV",
        type=local_path,
        help="a table of x, y, width, height, and optionally name and file",
    )


def _run(arguments: Arguments) -> "SaliencyReport":
    from uiscope.queries.saliency_boxes import gather_boxes
    from uiscope.reports.saliency import write_saliency
    from uiscope.saliency.models import resolve

    boxes = gather_boxes(arguments.box, arguments.boxes, arguments.files)
    report = write_saliency(arguments.files, arguments.out, resolve(arguments.model), boxes)
    for rejection in report.rejected:
        print(f"uiscope: {printable(rejection.reason)}", file=sys.stderr)
    return report


def _show(report: "SaliencyReport") -> None:
    for result in report.results:
        _show_file(result)
        say()
    if report.comparison:
        _show_comparison(report.comparison)
        say()
    say(f"Predicted by {report.model}. Open {report.page}")


def _show_file(result: "FileAttention") -> None:
    say(f"{result.file} ({result.width} x {result.height}): {result.map}, {result.overlay}")
    say(_quadrants(result.quadrants, "{:.0%}".format))
    if result.hot_spots:
        print_table(
            ("hot spot", "x", "y", "share"),
            (
                (rank, round(spot.x * result.width), round(spot.y * result.height), f"{spot.share:.1%}")
                for rank, spot in enumerate(result.hot_spots, 1)
            ),
        )
    if result.boxes:
        print_table(
            ("box", "share", "area", "lift"),
            (
                (
                    box.name + " (clipped)" * box.clipped,
                    f"{box.share:.1%}",
                    f"{box.area:.1%}",
                    f"{box.lift:.2f}x",
                )
                for box in result.boxes
            ),
        )


def _show_comparison(comparison: "Comparison") -> None:
    say(f"From the first to the second, {comparison.moved:.0%} of attention moved. In percentage points:")
    say(_quadrants(comparison.quadrants, _points))
    if comparison.boxes:
        print_table(
            ("box", "first", "second", "change"),
            (
                (box.name, f"{box.before.share:.1%}", f"{box.after.share:.1%}", _points(box.change))
                for box in comparison.boxes
            ),
        )


def _points(change: float) -> str:
    return f"{100 * change:+z.1f}"


def _quadrants(quadrants: "Quadrants", style: Callable[[float], str]) -> str:
    return ", ".join(f"{name.replace('_', ' ')} {style(share)}" for name, share in vars(quadrants).items())
