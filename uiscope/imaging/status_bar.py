"""Whether a screenshot has a status bar, and where."""

import numpy as np
from numpy.typing import NDArray

from uiscope.imaging.thumbnail import is_tablet

Area = tuple[slice, slice]
"""Rows and columns."""

_GLYPH_CONTRAST = 35
_NOTCHED_ASPECT = 1.9
_LEAST_ICONS_ASPECT = 1.6  # Signal and battery stand side by side. An app's own icons stand apart.
_MIDDLE = 0.38, 0.5  # Of the width. A long row of icons reaches in from the right.
_TITLE_EDGES = 6  # In one row of the middle. An island, or a camera, has fewer.

# Lengths, as fractions of the short side.
_SEARCHED = 0.125
_CORNER, _ICONS, _BESIDE_NOTCH = 0.04, 0.33, 0.36
_TALLEST_ICON = 0.068
_MARGIN = 0.02
# A plain bar's icons start above this. The text of an app's own bar starts below it.
_PHONE_ICONS_TOP, _TABLET_ICONS_TOP = 0.03, 0.016


def status_bar(grey: NDArray[np.uint8]) -> list[Area]:
    """The parts of an (h, w) screenshot where the clock and its icons are, or none if it has no such bar.

    A bar is known by its first line of marks at the right: low, and set close. Beside a notch that line
    is as far down as other screens have their title, so it then counts only with no text in the middle.
    """
    height, width = grey.shape
    short = min(height, width)
    top = grey[: round(_SEARCHED * short)].astype(np.int16)
    marks = np.abs(top[:, 2:] - top[:, :-2]) > _GLYPH_CONTRAST
    right = marks[:, width - round(_ICONS * short) : width - round(_CORNER * short)]
    lines = [line for line in _runs(right.any(axis=1)) if _is_icons(right[line], short)]
    if not lines or lines[0].stop == len(top):
        return []
    line = lines[0]
    rows = slice(line.stop + min(line.start, round(_MARGIN * short)))
    if line.start < (_TABLET_ICONS_TOP if is_tablet(height, width) else _PHONE_ICONS_TOP) * short:
        return [(rows, slice(None))]
    side = round(_BESIDE_NOTCH * width)
    middle = marks[line, round(_MIDDLE[0] * width) : round(_MIDDLE[1] * width)]
    has_title = max(len(_runs(row)) for row in middle) >= _TITLE_EDGES
    if height < _NOTCHED_ASPECT * width or has_title:
        return []
    return [(rows, slice(side)), (rows, slice(-side, None))]


def _is_icons(marks: NDArray[np.bool_], short: int) -> bool:
    """Whether a line is low, and has a group of marks with no gap as wide as the line is high."""
    height = len(marks)
    if not 2 < height <= _TALLEST_ICON * short:
        return False
    columns = np.flatnonzero(marks.any(axis=0))
    groups = np.split(columns, np.flatnonzero(np.diff(columns) >= height) + 1)
    return any(np.ptp(group) >= _LEAST_ICONS_ASPECT * height for group in groups)


def _runs(flags: NDArray[np.bool_]) -> list[slice]:
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).tolist()
    return list(map(slice, edges[::2], edges[1::2]))
