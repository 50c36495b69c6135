"""A guess at which sets are near, from one row a set. It is no bound: it only says which to solve first.

The distance between two sets is half the squared distance between their mean screens, plus the cost of moving
one onto the other once those means coincide. That cost is at most half the sum of their variances.
"""

import numpy as np
from numpy.typing import NDArray

from uiscope.transport.sets import PackedSets

# How much of a set's variance transport is left to pay for, on real screens.
_VARIANCE_PAID = 0.8


def centroids(sets: PackedSets) -> NDArray[np.float32]:
    """(sets, dim + 1) float32: each set's mean screen, and its own share of the guess."""
    rows = np.empty((len(sets), sets.vectors.shape[1] + 1), np.float32)
    for position, row in enumerate(rows):
        mean = row[:-1] = sets[position].mean(axis=0)
        row[-1] = (mean @ mean + _VARIANCE_PAID * (1 - mean @ mean)) / 2
    return rows


def guess_distances(means: NDArray[np.floating], centroids: NDArray[np.float32]) -> NDArray[np.float32]:
    """(..., sets) from queries' `means`, (..., dim), to sets' `centroids`. Each row is off by a constant."""
    return centroids[:, -1] - means.astype(np.float32) @ centroids[:, :-1].T
