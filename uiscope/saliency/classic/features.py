"""The early visual features that Itti and GBVS share: colour, intensity and orientation, over a pyramid."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from uiscope.imaging.decode import Pixels
from uiscope.saliency.classic.maps import fade_borders
from uiscope.saliency.classic.scale import limited
from uiscope.saliency.framing import Plane

LONG_SIDE = 800
"""Filters are sized in pixels, for photographs this large. Larger images are shrunk to it."""

ROUNDING_NOISE = 1e-5
"""Differences this small between feature values come from arithmetic, not from the image."""

_BINOMIAL = np.array([1, 5, 10, 10, 5, 1], np.float32) / 32
_ANGLES = (0, 45, 90, 135)
_GABOR_ACROSS, _GABOR_ALONG, _GABOR_PERIOD, _GABOR_RADIUS = 2.0, 4.0, np.pi, 13

# The monitor that Harel's DKL space is calibrated for: the light that its red, green and blue guns give at
# some inputs, the cone excitations (L, M, S) per unit of that light, and those of its grey background.
_GUN_INPUTS = np.array([0, 25, 50, 75, 100, 125, 150, 175, 200, 225, 255]) / 255
_GUN_LIGHT = (
    (0.0249, 0.0276, 0.0377, 0.0799, 0.1533, 0.2753, 0.4299, 0.5721, 0.6883, 0.7987, 1),
    (0.0077, 0.0108, 0.0220, 0.0697, 0.1507, 0.2806, 0.4409, 0.5852, 0.6974, 0.8076, 1),
    (0.0423, 0.0449, 0.0588, 0.1091, 0.1949, 0.3260, 0.4758, 0.6024, 0.7104, 0.8216, 1),
)
_CONES = np.array([[18.32535, 44.60077, 7.46216], [4.09544, 28.20135, 6.66066], [0.02114, 0.10325, 1.05258]])
_GREY = np.array([34.91854, 19.31480, 0.58561])


@dataclass(frozen=True)
class Level:
    """One level of the pyramid: `rgb` is (h, w, 3) and `intensity` (h, w), both float32 in [0, 1]."""

    rgb: Plane
    intensity: Plane


def shrink(pixels: Pixels) -> Pixels:
    """The (h, w, 3) uint8 `pixels` at the size that the pyramid starts from."""
    return limited(pixels, LONG_SIDE)


def pyramid(pixels: Pixels, depth: int) -> dict[int, Level]:
    """Levels 1 to `depth` of (h, w, 3) uint8 sRGB `pixels`. Level n is 2**n times smaller than the image."""
    red, green, blue = cv2.split(pixels)
    stack = cv2.merge([red, green, blue, np.maximum(np.maximum(red, green), blue)]) / np.float32(255)
    levels = {}
    for number in range(1, depth + 1):
        stack = _halve(stack)
        levels[number] = Level(stack[..., :3], np.ascontiguousarray(stack[..., 3]))
    return levels


def intensity(level: Level) -> list[Plane]:
    """The brightest of a `level`'s red, green and blue."""
    return [level.intensity]


def opponent_colours(level: Level) -> list[Plane]:
    """A `level`'s blue against yellow and red against green, relative to intensity."""
    red, green, blue = np.moveaxis(level.rgb, 2, 0)
    light = np.maximum(level.intensity, np.finfo(np.float32).tiny)
    return [np.abs(blue - np.minimum(red, green)) / light, np.abs(red - green) / light]


def dkl_colours(level: Level) -> list[Plane]:
    """A `level`'s luminance, L - M and S - (L + M): the axes of Derrington, Krauskopf and Lennie (1984)."""
    long, middle, short = _GREY
    norm = np.hypot(long, middle)
    axes = np.array([[1, 1, 0], [norm / long, -norm / middle, 0], [-1, -1, (long + middle) / short]])
    light = [np.interp(level.rgb[..., gun], _GUN_INPUTS, curve) for gun, curve in enumerate(_GUN_LIGHT)]
    return list(np.tensordot(axes @ _CONES / (long + middle), light, axes=1).astype(np.float32))


def orientations(level: Level) -> list[Plane]:
    """Gabor energy of a `level`'s intensity at 0, 45, 90 and 135 degrees."""

    def response(angle: int, phase: int) -> Plane:
        kernel = _gabor(angle, phase)
        return np.abs(cv2.filter2D(level.intensity, -1, kernel, borderType=cv2.BORDER_REPLICATE))

    return [fade_borders(response(angle, 0) + response(angle, 90), _GABOR_RADIUS) for angle in _ANGLES]


def _halve(stack: Plane) -> Plane:
    """(h, w, c) low-passed and decimated by two. A side of one pixel stays."""
    smooth = cv2.sepFilter2D(stack, -1, _BINOMIAL, _BINOMIAL, anchor=(2, 2), borderType=cv2.BORDER_REPLICATE)
    height, width = stack.shape[:2]
    return np.ascontiguousarray(smooth[: max(1, height - 1) : 2, : max(1, width - 1) : 2])


@cache
def _gabor(angle: int, phase: int) -> Plane:
    """A square Gabor kernel of zero mean and unit energy; both arguments are in degrees."""
    rows, columns = np.ogrid[-_GABOR_RADIUS : _GABOR_RADIUS + 1, -_GABOR_RADIUS : _GABOR_RADIUS + 1]
    cos, sin = np.cos(np.radians(angle)), np.sin(np.radians(angle))
    across, along = rows * cos - columns * sin, rows * sin + columns * cos
    envelope = np.exp(-((across / _GABOR_ACROSS) ** 2 + (along / _GABOR_ALONG) ** 2) / 2)
    kernel = envelope * np.cos(2 * np.pi * across / _GABOR_PERIOD + np.radians(phase))
    kernel -= kernel.mean()
    return (kernel / np.linalg.norm(kernel)).astype(np.float32)
