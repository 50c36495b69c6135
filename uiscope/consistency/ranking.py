"""Which of several drafts suits a set best, where the difference is more than noise."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from uiscope.consistency.likeness import affinity

_NOISE = 0.025  # Saving a screen as a smaller JPEG moves its score by less, about 19 times in 20.
_CLASH_WEIGHT = 0.25  # This gives the two signals about the same noise.


def scores(
    drafts: NDArray[np.float32], screens: NDArray[np.float32], clashes: Sequence[float]
) -> NDArray[np.float64]:
    """Each of `drafts`' affinity to `screens`, less some for its palette `clashes`, which vectors barely see.

    Affinity orders drafts as their change in L_u does, but its gaps do not shrink as the set grows.
    """
    if not len(screens):
        return np.zeros(len(drafts))
    return affinity(drafts, screens, np.ones(len(screens))) - _CLASH_WEIGHT * np.array(clashes)


def ranks(scores: NDArray[np.float64], refused: Sequence[bool]) -> list[int]:
    """Rank `scores` from 1, the `refused` last. One within noise of a better shares its rank: 1, 1, 3."""
    order = np.lexsort((-scores, np.array(refused))).tolist()
    places, leader = [1] * len(order), order[0]
    for place, row in enumerate(order, 1):
        if refused[row] == refused[leader] and scores[leader] - scores[row] <= _NOISE:
            places[row] = places[leader]
        else:
            places[row], leader = place, row
    return places
