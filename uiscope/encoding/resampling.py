"""Pillow's antialiased resize as small matrix products, which is two to three times as fast.

The models were trained on Pillow's pixels. These are the same, but for the rare value that lies halfway
between two levels.
"""

from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

from uiscope.imaging.decode import Pixels

Span = tuple[float, float]
"""Where the part of a side to keep starts and stops, in pixels."""

# More rows at once multiply more zeros, and fewer convert the same pixels more often.
_ROWS_AT_ONCE = 8


def is_height_first(shape: tuple[int, ...], height: int, width: int) -> bool:
    """Whether Pillow takes `shape` to `height` before `width`. It rounds in between, so order matters."""
    return shape[0] - height > max(0, 2 * (shape[1] - width))


def to_height(pixels: Pixels, height: int, span: Span, interpolation: str) -> Pixels:
    """(height, w, 3) uint8 from the rows `span` of (h, w, 3) `pixels`, by the filter `interpolation`."""
    if span == (0, height) and len(pixels) == height:
        return pixels
    rows = pixels.reshape(len(pixels), -1)
    sums = np.empty((height, rows.shape[1]), np.float32)
    for made, read, weights in _bands(len(rows), height, span, interpolation):
        np.matmul(weights, rows[read].astype(np.float32), out=sums[made])
    # Pillow rounds halves up, and OpenCV to even.
    return cv2.add(sums, 1e-4, dtype=cv2.CV_8U).reshape(height, -1, 3)


def to_width(pixels: Pixels, width: int, span: Span, interpolation: str) -> Pixels:
    """(h, width, 3) uint8 from the columns `span` of (h, w, 3) `pixels`, by the filter `interpolation`."""
    return cv2.transpose(to_height(cv2.transpose(pixels), width, span, interpolation))


@lru_cache(maxsize=64)
def _bands(
    before: int, after: int, span: Span, interpolation: str
) -> list[tuple[slice, slice, NDArray[np.float32]]]:
    """For every few rows made: which they are, which rows they read, and the (made, read) weights."""
    start, stop = np.array(span, np.float32).tolist()
    step = (stop - start) / after
    stretch = max(1, step)
    reach = stretch * (2 if interpolation == "bicubic" else 1)
    bands = []
    for top in range(0, after, _ROWS_AT_ONCE):
        made = slice(top, min(after, top + _ROWS_AT_ONCE))
        centres = start + step * (np.arange(made.start, made.stop) + 0.5)
        read = slice(max(0, int(centres[0] - reach + 0.5)), min(before, int(centres[-1] + reach + 0.5)))
        distances = abs(np.arange(read.start, read.stop) + 0.5 - centres[:, None]) / stretch
        weights = _cubic(distances) if interpolation == "bicubic" else np.maximum(0, 1 - distances)
        bands.append((made, read, (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)))
    return bands


def _cubic(x: NDArray[np.float64]) -> NDArray[np.float64]:
    """Keys' kernel with a = -1/2, at distances `x`."""
    return np.select([x < 1, x < 2], [1 + x * x * (1.5 * x - 2.5), -0.5 * (x - 1) * (x - 2) ** 2])
