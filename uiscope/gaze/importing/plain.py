"""Plain tables: one of fixations, and one of whatever else is known about each image."""

from pathlib import Path

import numpy as np

from uiscope.errors import InputError
from uiscope.gaze.fixations import Fixations
from uiscope.gaze.importing.files import ImageFiles
from uiscope.gaze.importing.sheet import TableView
from uiscope.gaze.importing.source import Log, Skipped, Units, log_of
from uiscope.tables import Table, read_table, tidy

REQUIRED = ("x", "y")
_LARGEST_FRACTION = 2  # gaze strays off the screen
_LONGEST_VIEWING_MS = 86_400_000
_IMAGE_COLUMN = ("image", "stimulus", "(image|file)_?name", "file", "screen")


def read_fixations(table: Table) -> Log:
    """Read a `table` of `x`, `y` in pixels, and maybe `image`, `participant`, `start_ms`, `duration_ms`."""
    sheet = TableView.of(table)
    x, y = sheet.numbers("x"), sheet.numbers("y")
    start, duration = (sheet.numbers(sheet.find(rf"{name}_[\[(]?ms[\])]?")) for name in ("start", "duration"))
    participants = sheet.participants(sheet.find("participant(_id)?", "subject(_id)?"))
    fixations = Fixations.at(x, y, participants, start, duration)
    if len(fixations) > 1 and not (np.abs([fixations.x, fixations.y]) > _LARGEST_FRACTION).any():
        raise InputError(f"x and y in {table.source} look like fractions of the screen. Give them in pixels.")
    for row in np.flatnonzero(fixations.start_ms > _LONGEST_VIEWING_MS)[:1]:
        problem = f"the start, {fixations.start_ms[row]:.0f}, is a clock's time"
        raise table.error(row, f"{problem}. Give milliseconds since the image appeared, or rename the column")
    return log_of("csv", sheet.text(sheet.find(*_IMAGE_COLUMN)), fixations, Units.PIXELS)


def read_columns(
    path: Path, images: ImageFiles, key: str = "image"
) -> tuple[dict[Path, dict[str, str]], list[Skipped]]:
    """The cells in `path` for each of `images`, named in the column `key`; and the rows that fit none."""
    table = read_table(path, [key])
    columns: dict[Path, dict[str, str]] = {}
    unmatched = []
    for position, cells in enumerate(table.rows()):
        name = cells.pop(key)
        row = {column: tidy(cell) for column, cell in cells.items()}
        if not (image := images.find(name)):
            unmatched.append(Skipped(f"line {table.lines[position]} of {path.name}", f'no image "{name}"'))
        elif columns.setdefault(image, row) != row:
            raise table.error(position, f"{name} is listed twice, with different values")
    return columns, unmatched
