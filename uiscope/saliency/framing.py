"""Bring images of any shape to the sizes that the networks take, and their maps back."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from uiscope.imaging.decode import Pixels

Plane = NDArray[np.float32]
"""(height, width)."""
Density = NDArray[np.float32]
"""(height, width), non-negative, summing to 1."""
Shape = tuple[int, int]
"""Height and width."""

LONGEST_SCREEN = 2.5  # Long side over short side. Anything longer was scrolled or stitched.
_MOST_SCREENFULS = 10  # Bounds the time: a longer capture is squeezed.
_WINDOW_OVERLAP = 0.25
_CELLS_PER_SCREENFUL = 64 * 64


@dataclass(frozen=True)
class Canvases:
    """A network's two input shapes. An image is stretched onto the one that it resembles."""

    portrait: Shape
    landscape: Shape

    def for_shape(self, shape: tuple[int, ...]) -> Shape:
        """The input shape for an image whose `shape` starts (height, width)."""
        return self.portrait if shape[0] > shape[1] else self.landscape


def shrink_to_cover(pixels: Pixels, canvases: Canvases) -> Pixels:
    """`pixels` scaled down in proportion, as far as still covers their shape among `canvases`."""
    height, width = _squeezed(pixels.shape)
    canvas = canvases.for_shape(pixels.shape)
    scale = min(1, max(canvas[0] / height, canvas[1] / width))
    shape = max(1, round(height * scale)), max(1, round(width * scale))
    # OpenCV halves an image several times faster than it shrinks by any other factor.
    while pixels.shape[0] >= 2 * shape[0] and pixels.shape[1] >= 2 * shape[1]:
        even = pixels[: pixels.shape[0] // 2 * 2, : pixels.shape[1] // 2 * 2]
        pixels = cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return stretch(pixels, shape)


def stretch(pixels: Pixels, shape: Shape) -> Pixels:
    """`pixels` at `shape`, each new pixel the mean of the area that it covers."""
    return cv2.resize(pixels, shape[::-1], interpolation=cv2.INTER_AREA)


def windows(pixels: Pixels, canvas: Shape) -> list[Pixels]:
    """The network's inputs for `pixels`, each of shape `canvas`: the image, or overlapping screenfuls."""
    if max(pixels.shape[:2]) <= LONGEST_SCREEN * min(pixels.shape[:2]):
        return [stretch(pixels, canvas)]
    axis = _long_axis(pixels.shape)
    length = pixels.shape[axis] * canvas[1 - axis] / pixels.shape[1 - axis]
    count = round(1 + (length / canvas[axis] - 1) / (1 - _WINDOW_OVERLAP))
    spans = _spans(count, pixels.shape[axis])
    return [stretch(pixels[:, span] if axis else pixels[span], canvas) for span in spans]


def stitch(planes: list[Plane], image_shape: tuple[int, ...]) -> Plane:
    """The `planes` of an image's `windows`, blended into one of `compact_shape(image_shape)`."""
    shape = compact_shape(image_shape)
    axis = _long_axis(image_shape)
    length, breadth = shape[axis], shape[1 - axis]
    total, weights = np.zeros((length, breadth), np.float32), np.zeros((length, 1), np.float32)
    for plane, span in zip(planes, _spans(len(planes), length), strict=True):
        cells = span.stop - span.start
        fade = np.minimum(np.arange(1, cells + 1), np.arange(cells, 0, -1))[:, None]
        total[span] += fade * cv2.resize(plane.T if axis else plane, (breadth, cells))
        weights[span] += fade
    return np.ascontiguousarray((total / weights).T if axis else total / weights)


def compact_shape(image_shape: tuple[int, ...]) -> Shape:
    """The shape of a predicted map: the proportions of `image_shape`, with about 4,096 cells a screenful."""
    short, long = sorted(image_shape[:2])
    scale = math.sqrt(_CELLS_PER_SCREENFUL / (short * min(long, LONGEST_SCREEN * short)))
    return round(image_shape[0] * scale), round(image_shape[1] * scale)


def as_density(saliency: Plane) -> Density:
    """A non-negative `saliency` map scaled to sum to 1. An empty one, as of a blank image, turns uniform."""
    total = saliency.sum(dtype=np.float64)
    if total == 0:
        return np.full(saliency.shape, 1 / saliency.size, np.float32)
    return (saliency / total).astype(np.float32)


def _squeezed(shape: tuple[int, ...]) -> tuple[float, float]:
    longest = min(shape[:2]) * LONGEST_SCREEN * _MOST_SCREENFULS
    return min(shape[0], longest), min(shape[1], longest)


def _long_axis(shape: tuple[int, ...]) -> int:
    return 0 if shape[0] > shape[1] else 1


def _spans(count: int, length: int) -> list[slice]:
    """`count` equal overlapping stretches that cover `length`."""
    size = length / (1 + (count - 1) * (1 - _WINDOW_OVERLAP))
    starts = np.linspace(0, length - size, count)
    return [slice(math.floor(start), min(length, math.ceil(start + size))) for start in starts]
