"""Which pixels of two pictures differ by more than re-encoding and rescaling explain.

Compression and resampling leave a little error at every edge, in proportion to its contrast. An edit leaves
much in one place. So differences are measured against local contrast, and the bar is set by the error that
the pair's other edges show. A change made at every edge would raise that bar, and is known by another sign:
it moves the mean colour around it, which compression and resampling keep.
"""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from uiscope.imaging.decode import Pixels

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

# For cells of each width and height: the levels by which their mean must move, in a fine and a coarse pair.
_SHIFT_LEVELS = {(4, 4): (3.2, 4.8), (64, 1): (4.5, 8.5), (1, 64): (4.5, 8.5)}
_SHIFT_CONTRAST = 200  # Beside an edge of this contrast, it must move twice as far.
_SHIFT_SIGMA = 1.5
_LEAST_SHIFTED = 2000  # In pixels.

JPEG_BLOCK = 16  # A change disturbs its whole block, and no other.
_RINGING = 3  # That disturbance is at least this many times fainter than the change.
_LEAST_SAME_EDGES = 0.25
_ROUNDING_LEVELS = 4, 9, 9  # Of Y, Cr and Cb: what a conversion from Display P3 leaves, after JPEG.


def beyond_noise(before: Pixels, after: Pixels) -> Mask:
    """Differences between `before` and `after` that stand out from those at their other edges."""
    a, b = (cv2.cvtColor(pixels, cv2.COLOR_RGB2YCrCb) for pixels in (before, after))
    grey_a, grey_b = cv2.extractChannel(a, 0), cv2.extractChannel(b, 0)
    contrast = np.maximum(local_contrast(grey_a, 7), local_contrast(grey_b, 7))
    error = np.abs(cv2.GaussianBlur(cv2.subtract(grey_a, grey_b, dtype=cv2.CV_32F), (5, 5), _STROKE_SIGMA))
    error /= np.add(contrast, _FLAT_CONTRAST, dtype=np.float32)
    at_edges = tile_maxima(error)[tile_maxima(contrast) > _EDGE_CONTRAST]
    noise = np.quantile(at_edges, _NOISE_QUANTILE) if at_edges.size else 0
    least = float(np.clip(_EDIT_OVER_NOISE * noise + _EDIT_MARGIN, _LEAST_EDIT, _CERTAIN_EDIT))
    return (error > least) | _recoloured(a, b, least * _COLOUR_LEVELS_PER_ERROR)


def beyond_rounding(before: Pixels, after: Pixels) -> Mask:
    """Nearly every difference of `before` and `after`, if many edges are the very same in both; else none.

    JPEG gives equal blocks for equal pixels, so such edges show that neither file had noise of its own.
    """
    difference = _difference(before, after)
    grey = cv2.cvtColor(before, cv2.COLOR_RGB2GRAY)
    # A straight line is simple enough to come through compression whole, so only corners and curves count.
    corners = cv2.convertScaleAbs(cv2.Sobel(grey, cv2.CV_16S, 1, 1))
    at_edges = tile_maxima(difference)[tile_maxima(corners) > 2 * _EDGE_CONTRAST]
    if np.count_nonzero(at_edges == 0) <= _LEAST_SAME_EDGES * at_edges.size:
        return np.zeros(difference.shape, bool)
    a, b = (cv2.cvtColor(cv2.blur(pixels, (3, 3)), cv2.COLOR_RGB2YCrCb) for pixels in (before, after))
    return at_all(a, b) & np.any(cv2.absdiff(a, b) > np.array(_ROUNDING_LEVELS, np.uint8), axis=2)


def at_all(before: Pixels, after: Pixels) -> Mask:
    """Every difference between the JPEGs `before` and `after`, less the ringing beside a stronger one."""
    difference = _difference(before, after)
    strongest = cv2.dilate(difference, np.ones((2 * JPEG_BLOCK + 1,) * 2, np.uint8))
    return np.greater(difference, strongest // _RINGING)


def _difference(a: Pixels, b: Pixels) -> NDArray[np.uint8]:
    first, second, third = cv2.split(cv2.absdiff(a, b))
    return cv2.max(cv2.max(first, second), third)


def shifted(before: Pixels, after: Pixels, known: Mask, is_coarse: bool) -> Mask:
    """Where the brightness of patches or lines moved from `before` to `after`, away from `known` changes.

    `is_coarse` says that one picture was rescaled or reduced to a palette, which keeps means less well.
    """
    a, b = (cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY) for pixels in (before, after))
    b = cv2.copyTo(a, cv2.dilate(known.view(np.uint8), np.ones((_TILE + 1,) * 2, np.uint8)), b)
    height, width = a.shape
    mask = np.zeros(a.shape, bool)
    for (across, down), levels in _SHIFT_LEVELS.items():
        size = width // across, height // down
        if min(size) == 0:
            continue
        whole = np.s_[: size[1] * down, : size[0] * across]
        means = [
            cv2.resize(it[whole].astype(np.float32), size, interpolation=cv2.INTER_AREA) for it in (a, b)
        ]
        window = 1 if across > down else 9, 1 if down > across else 9  # Across a line, not along it.
        old, new = (cv2.GaussianBlur(it, window, _SHIFT_SIGMA) for it in means)
        contrast = np.maximum(local_contrast(old, 7), local_contrast(new, 7))
        moved = np.abs(new - old) > levels[is_coarse] * (1 + contrast / _SHIFT_CONTRAST)
        if np.count_nonzero(moved) * across * down >= _LEAST_SHIFTED:
            mask[whole] |= moved.repeat(down, axis=0).repeat(across, axis=1)
    return mask


def _recoloured(a: NDArray[np.uint8], b: NDArray[np.uint8], levels: float) -> Mask:
    """Changes of hue, and faint ones over an area, which the comparison of strokes misses."""
    height, width = a.shape[:2]
    size = max(1, width // _COLOUR_REDUCTION), max(1, height // _COLOUR_REDUCTION)
    whole = np.s_[: size[1] * _COLOUR_REDUCTION, : size[0] * _COLOUR_REDUCTION]  # Far faster to reduce.
    small_a, small_b = (cv2.resize(it[whole], size, interpolation=cv2.INTER_AREA) for it in (a, b))
    difference = np.abs(cv2.GaussianBlur(cv2.subtract(small_a, small_b, dtype=cv2.CV_32F), (5, 5), 0.8))
    contrast = np.maximum(local_contrast(small_a, 5), local_contrast(small_b, 5))
    luma, *chromas = cv2.split(contrast)
    bleeds = [luma, *(np.maximum(chroma, luma // _LUMA_PER_CHROMA_BLEED) for chroma in chromas)]
    planes = zip(cv2.split(difference), bleeds, strict=True)
    changed = np.logical_or.reduce([plane > levels + _COLOUR_BLEED * bleed for plane, bleed in planes])
    return cv2.resize(changed.view(np.uint8), (width, height), interpolation=cv2.INTER_NEAREST).view(bool)


def local_contrast(picture: NDArray[Any], window: int) -> NDArray[Any]:
    """Highest minus lowest level of `picture` in the square of side `window` around each pixel."""
    return cv2.morphologyEx(picture, cv2.MORPH_GRADIENT, np.ones((window, window), np.uint8))


def tile_maxima(plane: NDArray[np.float32] | NDArray[np.uint8]) -> NDArray[np.float32]:
    """The highest value in each square tile of an (h, w) `plane`."""
    return cv2.dilate(plane, np.ones((_TILE, _TILE), np.uint8), anchor=(0, 0))[::_TILE, ::_TILE]
