"""Attention as pictures: a grey map, heat over a screenshot, and marks for hot spots and boxes."""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from uiscope.imaging.decode import Pixels
from uiscope.saliency.framing import Density
from uiscope.saliency.summary import SPOT_RADIUS, Spot

Ramp = Mapping[float, tuple[int, int, int, float]]
"""Red, green, blue and opacity at levels from 0 to 1."""

HEAT: Ramp = {
    0.03: (40, 90, 255, 0),
    0.2: (0, 180, 235, 0.3),
    0.4: (60, 215, 90, 0.42),
    0.6: (255, 225, 0, 0.52),
    0.8: (255, 130, 0, 0.58),
    1: (235, 20, 30, 0.62),
}
CHANGE: Ramp = {
    0: (37, 99, 235, 0.75),
    0.3: (37, 99, 235, 0.45),
    0.48: (37, 99, 235, 0),
    0.52: (249, 115, 22, 0),
    0.7: (249, 115, 22, 0.45),
    1: (249, 115, 22, 0.75),
}

_WHITE, _INK, _BOX = (255, 255, 255), (15, 23, 42), (124, 58, 237)
_FONT = cv2.FONT_HERSHEY_DUPLEX
_COLOUR_KEPT = 0.3
_BADGE_RADIUS = 0.034  # of the image's short side
_SMALLEST_MARKED = 100  # pixels on the short side
_FAINTEST_FULL_CHANGE = 1.0  # times the mean attention, so that a slight change looks slight


def grey_map(density: Density, height: int, width: int) -> NDArray[np.uint8]:
    """(`height`, `width`) uint8 in proportion to `density`, with the peak at 255."""
    return _enlarged(density / density.max(), height, width)


def heat_overlay(pixels: Pixels, density: Density) -> Pixels:
    """(h, w, 3) `pixels`, clear where `density` is lowest and red at its peak.

    The screen's own colours are muted, so that a red button does not pass for heat.
    """
    muted = cv2.addWeighted(pixels, _COLOUR_KEPT, _grey(pixels), 1 - _COLOUR_KEPT, 0)
    return _tinted(muted, (density - density.min()) / density.max(), HEAT)


def change_overlay(pixels: Pixels, change: NDArray[np.float32]) -> Pixels:
    """(h, w, 3) `pixels` in grey, orange where the 2-D `change` of density is positive and blue where not."""
    full = max(float(np.abs(change).max()), _FAINTEST_FULL_CHANGE / change.size)
    return _tinted(_grey(pixels), (0.5 + change / full / 2).astype(np.float32), CHANGE)


def mark_spots(canvas: Pixels, spots: Sequence[Spot]) -> None:
    """Ring each of `spots` on (h, w, 3) `canvas`, in place, and number the rings from 1."""
    height, width = canvas.shape[:2]
    if min(height, width) < _SMALLEST_MARKED:
        return
    radius, stroke = round(SPOT_RADIUS * min(height, width)), _stroke(canvas)
    for rank, spot in enumerate(spots, 1):
        x, y = round(spot.x * width), round(spot.y * height)
        cv2.circle(canvas, (x, y), radius, _INK, 3 * stroke, cv2.LINE_AA)
        cv2.circle(canvas, (x, y), radius, _WHITE, stroke, cv2.LINE_AA)
        corner = radius * 0.5**0.5
        _badge(canvas, str(rank), x + corner, y + corner, _INK)


def mark_box(canvas: Pixels, label: str, x: float, y: float, width: float, height: float) -> None:
    """Outline the pixels `x, y, width, height` on `canvas`, in place, with a `label` of 1 or 2 characters."""
    if min(canvas.shape[:2]) < _SMALLEST_MARKED:
        return
    corners = (round(x), round(y)), (round(x + width) - 1, round(y + height) - 1)
    cv2.rectangle(canvas, *corners, _WHITE, 3 * _stroke(canvas))
    cv2.rectangle(canvas, *corners, _BOX, 2 * _stroke(canvas))
    _badge(canvas, label, x, y, _BOX)


def png(picture: NDArray[np.uint8]) -> bytes:
    """A `picture`, (h, w) grey or (h, w, 3) RGB, as a PNG file."""
    stored = picture if picture.ndim == 2 else cv2.cvtColor(picture, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".png", stored)[1].tobytes()


def _grey(pixels: Pixels) -> Pixels:
    return cv2.cvtColor(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)


def _enlarged(levels: NDArray[np.float32], height: int, width: int) -> NDArray[np.uint8]:
    """Levels from 0 to 1 as uint8 of the given size. Floats of that size could take gigabytes."""
    small = np.rint(255 * levels).astype(np.uint8)
    interpolation = cv2.INTER_AREA if small.size > height * width else cv2.INTER_LINEAR
    return cv2.resize(small, (width, height), interpolation=interpolation)


def _tinted(pixels: Pixels, levels: NDArray[np.float32], ramp: Ramp) -> Pixels:
    parts = np.transpose(list(ramp.values()))
    table = np.column_stack([np.interp(np.linspace(0, 1, 256), list(ramp), part) for part in parts])
    colour, opacity = table[:, :3], table[:, 3:]
    large = _enlarged(levels, *pixels.shape[:2])

    def looked_up(values: NDArray[np.float64]) -> Pixels:
        return cv2.applyColorMap(large, np.rint(values).astype(np.uint8).reshape(256, 1, 3))

    showing = cv2.multiply(pixels, looked_up(np.tile(255 * (1 - opacity), 3)), scale=1 / 255)
    return cv2.add(showing, looked_up(colour * opacity))


def _stroke(canvas: Pixels) -> int:
    return max(1, min(canvas.shape[:2]) // 300)


def _badge(canvas: Pixels, text: str, x: float, y: float, colour: tuple[int, int, int]) -> None:
    height, width = canvas.shape[:2]
    radius, stroke = round(_BADGE_RADIUS * min(height, width)), _stroke(canvas)
    margin = radius + stroke
    x, y = int(np.clip(x, margin, width - margin)), int(np.clip(y, margin, height - margin))
    cv2.circle(canvas, (x, y), margin, _WHITE, cv2.FILLED, cv2.LINE_AA)
    cv2.circle(canvas, (x, y), radius, colour, cv2.FILLED, cv2.LINE_AA)
    scale = radius / (24 if len(text) == 1 else 30)
    (text_width, _), _ = cv2.getTextSize(text, _FONT, scale, stroke)
    baseline = x - text_width // 2, y + round(10 * scale)
    cv2.putText(canvas, text, baseline, _FONT, scale, _WHITE, stroke, cv2.LINE_AA)
