"""Whether a screenshot has a home indicator, the short bar that the system draws at the bottom, and where."""

import cv2
import numpy as np
from numpy.typing import NDArray

from uiscope.imaging.status_bar import Area

_CONTRAST = 12
_LEAST_SCREEN_SIDE = 240  # In pixels. A smaller picture is of a component.
_WIDTHS, _OFF_CENTRE = (0.1, 0.42), 0.01  # Of the width.
# Lengths, as fractions of the short side.
_SEARCHED = 0.06
_THINNEST, _THICKEST = 0.003, 0.02
_LEAST_BELOW = 0.005  # A tab's underline touches the edge.
_MARGIN_DOWN, _MARGIN_ACROSS = 0.022, 0.035


def home_indicator(grey: NDArray[np.uint8]) -> Area | None:
    """The part of (h, w) `grey` with a thin, short, centred bar just above its lower edge."""
    height, width = grey.shape
    short = min(height, width)
    if short < _LEAST_SCREEN_SIDE:
        return None
    top = height - round(_SEARCHED * short)
    thickest = np.ones((round(_THICKEST * short) | 1, 1), np.uint8)
    shortest = np.ones((1, round(_WIDTHS[0] * width) | 1), np.uint8)
    for lighter_or_darker in cv2.MORPH_TOPHAT, cv2.MORPH_BLACKHAT:
        thin = cv2.morphologyEx(grey[top:], lighter_or_darker, thickest)
        lines = cv2.morphologyEx(thin, cv2.MORPH_OPEN, shortest)
        marked = lines > max(_CONTRAST, lines[:, width // 2].max() // 2)
        for x, y, across, down, _ in cv2.connectedComponentsWithStats(marked.view(np.uint8))[2][1:].tolist():
            if (
                across <= _WIDTHS[1] * width
                and abs(x + across / 2 - width / 2) <= _OFF_CENTRE * width
                and down >= max(2, _THINNEST * short)
                and height - (top + y + down) >= _LEAST_BELOW * short
            ):
                above, beside = round(_MARGIN_DOWN * short), round(_MARGIN_ACROSS * short)
                return slice(top + y - above, top + y + down + above), slice(x - beside, x + across + beside)
    return None
