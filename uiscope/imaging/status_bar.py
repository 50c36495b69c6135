"""Whether a screenshot has a status bar, and where."""

import cv2
import numpy as np
from numpy.typing import NDArray

from uiscope.imaging.thumbnail import is_tablet

Area = tuple[slice, slice]
"""Rows and columns."""

_GLYPH_CONTRAST = 35
_NOTCHED_ASPECT = 1.9
_LEAST_ICONS_ASPECT = 1.6  # Signal and battery stand side by side. An app's own icons stand apart.
_MIDDLE = 0.38, 0.5  # Of the width. A long row of icons reaches in from the right.
_LEAST_DIGIT, _MOST_DOT = 0.45, 0.3  # Of a line's height.
# Of a mark's height. No letter has a stroke this thick, and a filled button is wider.
_LEAST_SOLID, _WIDEST_ICON = 0.4, 2.6
_TITLE_EDGES = 6  # In one row of the middle. An island, or a camera, has fewer.

# Lengths, as fractions of the short side.
_SEARCHED = 0.125
_CORNER, _ICONS, _BESIDE_NOTCH = 0.04, 0.33, 0.36
_TALLEST_ICON = 0.068
_MARGIN, _SLACK = 0.02, 0.006
_BOLDEST_STROKE = 0.011
_ROUNDED_CORNER = 0.01  # The outline of a screen's corner starts above this.
# A plain bar's icons start above this. The text of an app's own bar starts below it.
_PHONE_ICONS_TOP, _TABLET_ICONS_TOP = 0.03, 0.016


def status_bar(grey: NDArray[np.uint8]) -> list[Area]:
    """The parts of (h, w) `grey` where the clock and its icons are, or none if it has no such bar.

    A bar is known by its first line of marks at the right: low, and set close. A word is that too, so the
    line must have a time of day or solid icons. Beside a notch it is as far down as other screens have their
    title, so it then counts only with no text in the middle.
    """
    height, width = grey.shape
    short = min(height, width)
    top = grey[: round(_SEARCHED * short)].astype(np.int16)
    marks = np.abs(top[:, 2:] - top[:, :-2]) > _GLYPH_CONTRAST
    right = marks[:, width - round(_ICONS * short) : width - round(_CORNER * short)]
    for line in _runs(right.any(axis=1)):
        if line.stop == len(top) or not _is_icons(right[line], short):
            continue
        # The clock may be taller than the icons, or stand a little higher.
        tight, loose = (
            _ink(top[max(0, line.start - by) : line.stop + by]) for by in (1, round(_SLACK * short) + 1)
        )
        icons = tight[:, -round(_ICONS * short) :]
        if _has_time(tight) or _has_time(loose) or _has_solid_icons(icons, short):
            break
        if line.start >= _ROUNDED_CORNER * short:
            return []
    else:
        return []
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


def _ink(line: NDArray[np.int16]) -> NDArray[np.uint8]:
    """1 where a line of marks stands out clearly from the colour just above and below it."""
    contrast = np.minimum(np.abs(line - line[0]), np.abs(line - line[-1])).astype(np.uint8)
    strongest = cv2.dilate(contrast, np.ones((2 * len(line), len(line)), np.uint8))
    return np.greater(contrast, np.maximum(0.4 * strongest, _GLYPH_CONTRAST / 2)).view(np.uint8)


def _has_time(ink: NDArray[np.uint8]) -> bool:
    """Whether there is a colon, close between two marks of a digit's height."""
    height = len(ink)
    glyphs = _runs(ink.max(axis=0) > 0)
    parts = [_runs(ink[:, glyph].max(axis=1) > 0) for glyph in glyphs]
    for at in range(1, len(glyphs) - 1):
        before, colon, after = glyphs[at - 1 : at + 2]
        top, bottom = parts[at - 1][0].start, parts[at - 1][-1].stop
        next_top, next_bottom = parts[at + 1][0].start, parts[at + 1][-1].stop
        sizes = [it.stop - it.start for it in (colon, *parts[at])]
        gaps = colon.start - before.stop, after.start - colon.stop
        if (
            len(parts[at]) == 2
            and max(*sizes, *gaps) <= _MOST_DOT * height + 1
            and bottom - top >= _LEAST_DIGIT * height
            and max(abs(top - next_top), abs(bottom - next_bottom)) <= 1
        ):
            return True
    return False


def _has_solid_icons(ink: NDArray[np.uint8], short: int) -> bool:
    """Whether two marks are filled, as those of signal and battery mostly are."""
    count, labels, marks, _ = cv2.connectedComponentsWithStats(ink, connectivity=4)
    depth = np.zeros(count, np.float32)
    np.maximum.at(depth, labels, cv2.distanceTransform(ink, cv2.DIST_L2, 3))
    across, down = marks[1:, cv2.CC_STAT_WIDTH], marks[1:, cv2.CC_STAT_HEIGHT]
    is_icon = across <= _WIDEST_ICON * down
    is_solid = 2 * depth[1:] - 1 >= np.maximum(_LEAST_SOLID * down, _BOLDEST_STROKE * short)
    return bool(np.count_nonzero(is_icon & is_solid) >= 2)


def _runs(flags: NDArray[np.bool_]) -> list[slice]:
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).tolist()
    return list(map(slice, edges[::2], edges[1::2]))
