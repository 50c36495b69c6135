"""The grey that a transparent picture is laid on: white, unless that erases its content."""

import cv2
import numpy as np
from numpy.typing import NDArray

WHITE = 255
_GROUNDS = WHITE, 18, 128  # By preference. The middle grey is for light and dark text together.
_VISIBLE_CONTRAST = 48
_VISIBLE_ON_WHITE = 16  # Dividers that were drawn for a white page are this faint on purpose.
_LEAST_KEPT = 0.8  # Of the edges that the best ground shows. Cut-off corners are a far smaller part.
_MOST_SAMPLES = 1_000_000


def choose_ground(on_white: NDArray[np.uint8], alpha: NDArray[np.uint8]) -> int:
    """`on_white` is the (h, w, 3) picture laid on white, and `alpha` its (h, w) opacity."""
    step = 1 + int((alpha.size / _MOST_SAMPLES) ** 0.5)
    grey = cv2.cvtColor(on_white[::step, ::step], cv2.COLOR_RGB2GRAY)[..., None]
    alpha, square = alpha[::step, ::step], np.ones((3, 3), np.uint8)
    contrasts = {
        it: cv2.morphologyEx(laid_on(it, grey, alpha), cv2.MORPH_GRADIENT, square) for it in _GROUNDS
    }
    visible = {ground: contrast > _VISIBLE_CONTRAST for ground, contrast in contrasts.items()}
    visible[WHITE] = np.any(list(visible.values()), axis=0) & (contrasts[WHITE] > _VISIBLE_ON_WHITE)
    edges = {ground: np.count_nonzero(mask) for ground, mask in visible.items()}
    return next(ground for ground, count in edges.items() if count >= _LEAST_KEPT * max(edges.values()))


def laid_on(ground: int, on_white: NDArray[np.uint8], alpha: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """The picture `on_white`, whose opacity is `alpha`, as it looks on the grey level `ground`."""
    if ground == WHITE:
        return on_white
    return on_white - cv2.convertScaleAbs(~alpha, alpha=1 - ground / WHITE)[..., None]
