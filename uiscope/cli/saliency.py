"""`uiscope saliency`."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from uiscope.cli.command import Command
from uiscope.cli.printing import print_table, printable, say
from uiscope.parameters import Parameter, argument

if TYPE_CHECKING:
    from uiscope.queries.saliency import AttentionChange
    from uiscope.reports.saliency import FileAttention, SaliencyReport
    from uiscope.saliency.summary import Quadrants


def _run(
    files: list[Path], out: str, model: str, box: list[str], boxes: Path | None = None
) -> "SaliencyReport":
    from uiscope.queries.saliency_boxes import gather_boxes
    from uiscope.reports.saliency import write_saliency
    from uiscope.saliency.models import resolve

    placed = gather_boxes(box, boxes, files)
    report = write_saliency(files, out, resolve(model), placed)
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


def _show_comparison(comparison: "AttentionChange") -> None:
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


COMMANDS = [
    Command(
        "saliency",
        "Predict where people will look on screenshots.",
        [
            argument("files", "screenshots; two are compared", "FILE", type=Path, repeats=True),
            Parameter("out", "for maps, overlays and a page", "DIR", required=True),
            Parameter(
                "model", "default, itti, gbvs, bms, or a file from `gaze train`", "M", default="default"
            ),
            Parameter(
                "box",
                "measure a box, in pixels from the top left, on every file or on one",
                "NAME=X,Y,W,H[@FILE]",
                default=(),
                repeats=True,
            ),
            Parameter("boxes", "a table of x, y, width, height, and optionally name and file", "CSV", Path),
        ],
        _run,
        _show,
    )
]
