"""Which colours a screen uses: a histogram over hue and tone, in which greys count for nothing."""

from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

Palette = NDArray[np.float32]
"""(HUES, TONES) shares of a screen's area, less for dull colours. A tone is a chroma and a lightness, so a
change of hue alone rolls the first axis."""

HUES = 48
_CHROMAS = (0.03, 0.06, 0.11, 0.19, 0.31, 0.46, 0.65, 0.88)  # Dense near grey, where themes tint surfaces.
_LIGHTNESSES = (0.08, 0.25, 0.42, 0.58, 0.75, 0.92)
TONES = len(_CHROMAS) * len(_LIGHTNESSES)

_VIVID_CHROMA = 0.3  # Duller colours count for less, by the cube.
_SAMPLES_ACROSS = 270
_LEAST_CHROMA = 5  # Of 255. Compression leaves this much colour in a grey.


def _shared_between(centres: tuple[float, ...]) -> NDArray[np.float32]:
    """(256, centres) weights. A level between two centres counts towards both, so no bin has a sharp edge."""
    levels = np.linspace(0, 1, 256)
    return np.stack([np.interp(levels, centres, one) for one in np.eye(len(centres))], 1).astype(np.float32)


_VIVIDNESS = np.minimum(np.array(_CHROMAS, np.float32) / _VIVID_CHROMA, 1) ** 3
_CHROMA_WEIGHTS = _shared_between(_CHROMAS) * _VIVIDNESS
_LIGHTNESS_WEIGHTS = _shared_between(_LIGHTNESSES)
_AROUND_THE_WHEEL = np.abs((np.arange(256)[:, None] * HUES / 256 - np.arange(HUES) + 1) % HUES - 1)
_HUE_WEIGHTS = np.maximum(1 - _AROUND_THE_WHEEL, 0).astype(np.float32)


def palette(jpeg: bytes) -> Palette:
    """The palette of the thumbnail `jpeg`."""
    _, shares, hues, tones = _colours(jpeg)
    return (hues * shares[:, None]).T @ tones


remembered_palette = lru_cache(maxsize=512)(palette)
"""For a stored set, against which one draft after another is judged."""


def commonest_colour(jpeg: bytes, hue: int, tone: int) -> str:
    """As `#rrggbb`, the colour of `jpeg` that adds most to its palette's non-empty cell `hue`, `tone`."""
    rgb, shares, hues, tones = _colours(jpeg)
    return "#" + rgb[np.argmax(shares * hues[:, hue] * tones[:, tone])].tobytes().hex()


def _colours(
    jpeg: bytes,
) -> tuple[NDArray[np.uint8], NDArray[np.float32], NDArray[np.float32], NDArray[np.float32]]:
    """The distinct colours but greys: (n, 3) RGB, (n,) shares, and (n, HUES) and (n, TONES) weights."""
    # JPEG keeps colour at half size, so nothing is lost.
    bgr = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_REDUCED_COLOR_2)
    step = max(1, round(min(bgr.shape[:2]) / _SAMPLES_ACROSS))
    bgr = np.ascontiguousarray(bgr[::step, ::step])
    blue, green, red = cv2.split(bgr)
    coloured = cv2.max(cv2.max(red, green), blue) - cv2.min(cv2.min(red, green), blue) >= _LEAST_CHROMA
    packed = cv2.cvtColor(bgr, cv2.COLOR_BGR2RGBA).view(np.uint32)[..., 0]
    distinct, counts = np.unique(packed[coloured], return_counts=True)
    rgb = np.ascontiguousarray(distinct.view(np.uint8).reshape(-1, 4)[:, :3])
    high, low = rgb.max(axis=1), rgb.min(axis=1)
    hues = cv2.cvtColor(rgb[None], cv2.COLOR_RGB2HSV_FULL)[0, :, 0] if len(rgb) else high
    tones = _CHROMA_WEIGHTS[high - low, :, None] * _LIGHTNESS_WEIGHTS[low + (high - low) // 2, None, :]
    return rgb, (counts / coloured.size).astype(np.float32), _HUE_WEIGHTS[hues], tones.reshape(-1, TONES)
