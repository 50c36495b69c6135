"""Cutting a scrolling capture into pages."""

import numpy as np
from numpy.typing import NDArray

# The longest phones are 22:9. Anything past this was scrolled or stitched.
_LONGEST_SCREEN = 3.0
MOST_PAGES = 24


def pages(pixels: NDArray[np.uint8], aspect: float) -> list[NDArray[np.uint8]]:
    """Equal parts of (h, w, 3) `pixels` along their longer side, which together cover them exactly.

    Each is about `aspect` times as long as the shorter side. An ordinary screen is one page.
    Past `MOST_PAGES` the pages get longer, not more.
    """
    height, width = pixels.shape[:2]
    length = max(height, width) / min(height, width)
    if length <= _LONGEST_SCREEN:
        return [pixels]
    count = min(round(length / aspect), MOST_PAGES)
    return np.array_split(pixels, count, axis=0 if height > width else 1)
