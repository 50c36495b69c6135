"""Where two pictures of a screen differ, beyond what re-encoding and rescaling do.

Compression and resampling leave a little error at every edge, in proportion to its contrast. An edit leaves
much in one place. So differences are measured against local contrast, and the bar is set by the error that
the pair's other edges show.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from uiscope.imaging.decode import Pixels
from uiscope.imaging.few_colours import colours_of, restored
from uiscope.imaging.status_bar import status_bar

Plane = NDArray[np.uint8]
"""(height, width)."""
Mask = NDArray[np.bool_]
"""(height, width)."""

# An error is a difference in brightness divided by the local contrast plus `_FLAT_CONTRAST`.
_FLAT_CONTRAST = 60
_EDGE_CONTRAST = 40
_STROKE_SIGMA = 0.7
_TILE = 16
_NOISE_QUANTILE = 0.8
_EDIT_OVER_NOISE, _EDIT_MARGIN = 2.7, 0.03
_LEAST_EDIT, _CERTAIN_EDIT = 0.08, 0.2

# Colour is compared at a lower resolution, where compression keeps it.
_COLOUR_REDUCTION = 4
_COLOUR_LEVELS_PER_ERROR = 45
_COLOUR_BLEED = 0.08
_LUMA_PER_CHROMA_BLEED = 4  # An edge between greys disturbs colour far less than one between colours.

# Lengths, as fractions of the short side.
_REGION_GAP = 0.04
_REGION_MARGIN = 0.01

_LAYOUT_SHAPE = (24, 48)


@dataclass(frozen=True)
class Region:
    """A rectangle from the top left corner. All four are fractions of the picture's width."""

    left: float
    top: float
    right: float
    bottom: float


@dataclass(frozen=True)
class Changes:
    """`regions` is in reading order, and empty if the pictures show the same.

    `share` is the part of the area in or right beside a change. `status_bar` says that differences there
    were passed over, and `few_colours` that faint ones were, since one picture has 256 colours or fewer.
    """

    regions: list[Region]
    share: float
    status_bar: bool
    few_colours: bool = False


def find_changes(before: bytes, after: bytes, with_status_bar: bool = False) -> Changes:
    """Compare two thumbnails at one width, top to top. Whatever only the longer one has is a change."""
    if before == after:
        return Changes([], 0.0, False)
    a, b = _at_one_width(_decoded(before), _decoded(after))
    shared, longest = sorted((len(a), len(b)))
    a, b = a[:shared], b[:shared]
    mask, few_colours = _differing(a, b), False
    if mask.any() and bool(old := colours_of(before)) != bool(new := colours_of(after)):
        unexplained = _differing(restored(a, old, b), b) if old else _differing(a, restored(b, new, a))
        few_colours = bool((mask & ~unexplained).any())
        mask &= unexplained
    found = np.count_nonzero(mask)
    if found and not with_status_bar:
        _clear_status_bar(mask, a, b)
    passed_over = bool(np.count_nonzero(mask) < found)
    if longest > shared:
        mask = np.pad(mask, [(0, longest - shared), (0, 0)], constant_values=True)
    return Changes(*_regions(mask), passed_over, few_colours)


def layout(thumbnail: bytes) -> NDArray[np.float32]:
    """A vector of length 1 (0 for a blank screen) that says where the edges are, whatever their colours.

    What whole rows or columns share is taken out, since any two lists have that in common.
    """
    grey = cv2.imdecode(np.frombuffer(thumbnail, np.uint8), cv2.IMREAD_REDUCED_GRAYSCALE_2)
    columns, rows = _LAYOUT_SHAPE
    edges = _contrast(cv2.resize(grey, (8 * columns, 8 * rows), interpolation=cv2.INTER_AREA), 3)
    cells = np.sqrt(cv2.resize(edges, _LAYOUT_SHAPE, interpolation=cv2.INTER_AREA), dtype=np.float32)
    cells -= cells.mean(axis=0)
    cells -= cells.mean(axis=1, keepdims=True)
    return cells.ravel() / max(float(np.linalg.norm(cells)), 1.0)


def _decoded(jpeg: bytes) -> Pixels:
    return cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR_RGB)


def _at_one_width(*pictures: NDArray[np.uint8]) -> list[NDArray[np.uint8]]:
    width = min(picture.shape[1] for picture in pictures)
    heights = [max(1, round(len(picture) * width / picture.shape[1])) for picture in pictures]
    if max(heights) - min(heights) <= 1 + min(heights) / width:  # Rescaling rounds both sides.
        heights = [len(min(pictures, key=lambda picture: picture.shape[1]))] * len(pictures)
    return [
        cv2.resize(picture, (width, height), interpolation=cv2.INTER_AREA)
        for picture, height in zip(pictures, heights, strict=True)
    ]


def _differing(before: Pixels, after: Pixels) -> Mask:
    a, b = (cv2.cvtColor(pixels, cv2.COLOR_RGB2YCrCb) for pixels in (before, after))
    grey_a, grey_b = cv2.extractChannel(a, 0), cv2.extractChannel(b, 0)
    contrast = np.maximum(_contrast(grey_a, 7), _contrast(grey_b, 7))
    error = np.abs(cv2.GaussianBlur(cv2.subtract(grey_a, grey_b, dtype=cv2.CV_32F), (5, 5), _STROKE_SIGMA))
    error /= np.add(contrast, _FLAT_CONTRAST, dtype=np.float32)
    at_edges = _tile_maxima(error)[_tile_maxima(contrast) > _EDGE_CONTRAST]
    noise = np.quantile(at_edges, _NOISE_QUANTILE) if at_edges.size else 0
    least = float(np.clip(_EDIT_OVER_NOISE * noise + _EDIT_MARGIN, _LEAST_EDIT, _CERTAIN_EDIT))
    return (error > least) | _recoloured(a, b, least * _COLOUR_LEVELS_PER_ERROR)


def _recoloured(a: NDArray[np.uint8], b: NDArray[np.uint8], levels: float) -> Mask:
    """Changes of hue, and faint ones over an area, which the comparison of strokes misses."""
    height, width = a.shape[:2]
    size = max(1, width // _COLOUR_REDUCTION), max(1, height // _COLOUR_REDUCTION)
    whole = np.s_[: size[1] * _COLOUR_REDUCTION, : size[0] * _COLOUR_REDUCTION]  # Far faster to reduce.
    small_a, small_b = (cv2.resize(it[whole], size, interpolation=cv2.INTER_AREA) for it in (a, b))
    difference = np.abs(cv2.GaussianBlur(cv2.subtract(small_a, small_b, dtype=cv2.CV_32F), (5, 5), 0.8))
    contrast = np.maximum(_contrast(small_a, 5), _contrast(small_b, 5))
    luma, *chromas = cv2.split(contrast)
    bleeds = [luma, *(np.maximum(chroma, luma // _LUMA_PER_CHROMA_BLEED) for chroma in chromas)]
    changed = np.logical_or.reduce(
        [
            plane > levels + _COLOUR_BLEED * bleed
            for plane, bleed in zip(cv2.split(difference), bleeds, strict=True)
        ]
    )
    return cv2.resize(changed.view(np.uint8), (width, height), interpolation=cv2.INTER_NEAREST).view(bool)


def _clear_status_bar(mask: Mask, *pictures: Pixels) -> None:
    """Unmark the clock and its icons, in place, if both pictures have them. A bar in a new colour stays."""
    bars = [status_bar(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)) for pixels in pictures]
    areas = [area for bar in bars for area in bar]
    if all(bars) and all(mask[area].mean() <= 0.5 for area in areas):
        for area in areas:
            mask[area] = False


def _regions(mask: Mask) -> tuple[list[Region], float]:
    """Boxes around groups of marked pixels, and the share of tiles that hold any."""
    if not mask.any():
        return [], 0.0
    height, width = mask.shape
    marked = mask.view(np.uint8)
    gap, margin = (max(1, round(part * min(height, width))) for part in (_REGION_GAP, _REGION_MARGIN))
    canvas = cv2.dilate(marked, np.ones((gap, gap), np.uint8))
    boxes: list[tuple[int, int, int, int]] = []
    # Filling the boxes joins those that overlap, until none does.
    while boxes != (boxes := _outlines(canvas)):
        for x, y, across, down in boxes:
            canvas[y : y + down, x : x + across] = 1
    regions = []
    for x, y, across, down in boxes:
        left, top, across, down = cv2.boundingRect(marked[y : y + down, x : x + across])
        corners = np.add([x + left, y + top] * 2, [-margin, -margin, across + margin, down + margin])
        regions.append(Region(*(corners.clip(0, [width, height] * 2) / width).tolist()))
    return sorted(regions, key=lambda it: (it.top, it.left)), float(_tile_maxima(marked).mean())


def _outlines(canvas: Plane) -> list[tuple[int, int, int, int]]:
    """The x, y, width and height of each separate blob."""
    return sorted(
        map(cv2.boundingRect, cv2.findContours(canvas, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0])
    )


def _contrast(picture: NDArray[np.uint8], window: int) -> NDArray[np.uint8]:
    """Highest minus lowest level in the square around each pixel."""
    return cv2.morphologyEx(picture, cv2.MORPH_GRADIENT, np.ones((window, window), np.uint8))


def _tile_maxima(plane: NDArray[np.float32] | Plane) -> NDArray[np.float32]:
    return cv2.dilate(plane, np.ones((_TILE, _TILE), np.uint8), anchor=(0, 0))[::_TILE, ::_TILE]
