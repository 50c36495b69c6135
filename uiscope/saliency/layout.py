"""How `default` turns what a screen shows into where people look: twelve numbers.

Written once for both NumPy and torch, so that training has gradients and predicting needs no torch.
"""

import math
from collections.abc import Mapping
from types import ModuleType
from typing import Any

from uiscope.saliency.framing import LONGEST_SCREEN

Array = Any  # of NumPy or torch

# Lengths are in units of the square root of a screenful's area.
_BLUR = 0.04
_RISE = 0.1
_PHONE_ASPECT = 16 / 9

NUMBERS = {
    "contrast": 1,  # log of the factor on the content's logits
    "blur": 1,  # log of the factor on `_BLUR`
    "rise": 1,  # how far above its target gaze lands, in multiples of `_RISE`
    "order": 1,  # weight of the share of content that lies above: readers meet that first
    "position": 4,  # weights of y, y squared, x and x squared
    "portrait": 4,  # added to `position` on a phone's shape, and in part on a tablet's
}
"""How many numbers have each name. All zeros only blur the content."""

LARGEST_KEPT_RISE = 0.27
"""Half the blur. Gaze lies further above its targets in UEyes, but not in OSIE: likely the tracker's bias."""


def arrange(content: Array, aspect: Array, numbers: Mapping[str, Array], xp: ModuleType) -> Array:
    """Logits of attention from logits of `content`, both (n, h, w), and each image's `aspect`, h / w.

    `numbers` are the weights that `NUMBERS` names, and `xp` the arrays' library: `numpy` or `torch`.
    """
    aspect = aspect[:, None, None]
    down, across = (_centres(cells, content, xp) for cells in content.shape[1:])
    appeal = xp.exp((content - content.mean((1, 2))[:, None, None]) * xp.exp(numbers["contrast"]))

    rows = appeal.sum(2) / appeal.sum((1, 2))[:, None]
    above = (2 * rows.cumsum(1) - rows - 1)[:, :, None]

    # On a scrolling capture, the first screenfuls take most of the fall from top to bottom.
    scrolled = (aspect / LONGEST_SCREEN - 1).clip(min=1e-3)
    y, x = 2 * xp.log1p(down[:, None] * scrolled) / xp.log1p(scrolled) - 1, 2 * across - 1
    upright = (xp.log(aspect) / math.log(_PHONE_ASPECT)).clip(0, 1)
    terms = zip(numbers["position"], numbers["portrait"], (y, y**2, x, x**2), strict=True)
    position = sum((weight + upright * extra) * term for weight, extra, term in terms)
    # Weighing before blurring keeps each peak on its element; the other way round it slides to the top left.
    weighed = appeal * xp.exp(numbers["order"] * above + position)

    short_side = xp.maximum(aspect, 1 / aspect).clip(max=LONGEST_SCREEN) ** -0.5
    height, width = short_side * aspect.clip(min=1), short_side / aspect.clip(max=1)
    sigma = _BLUR * xp.exp(numbers["blur"])
    rise = _RISE * numbers["rise"]
    vertical = _gaussians(((down[:, None] - down) * height + rise) / sigma, xp)
    horizontal = _gaussians((across[:, None] - across) * width / sigma, xp)
    return xp.log(vertical @ weighed @ horizontal.mT)


def _centres(cells: int, like: Array, xp: ModuleType) -> Array:
    return (xp.arange(cells, dtype=like.dtype, device=like.device) + 0.5) / cells


def _gaussians(deviations: Array, xp: ModuleType) -> Array:
    """(n, cells, cells) Gaussian weights whose rows sum to 1, so that blurring does not darken the edges."""
    weights = xp.exp(-0.5 * (deviations**2).clip(max=64))  # Smaller weights are subnormal, and slow.
    return weights / weights.sum(2)[:, :, None]
