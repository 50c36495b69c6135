"""The uniformity loss L_u (Wang and Isola 2020) as a measure of design consistency, and changes in it.

Vectors are (screens, dim) with unit rows. A change is always L_u with a screen minus L_u without it, so
the lower it is, the worse that screen is for the set.
"""

import numpy as np
from numpy.typing import NDArray

T = 2.0
"""The sharpness of the Gaussian potential."""


def potentials(a: NDArray[np.floating], b: NDArray[np.floating]) -> NDArray[np.float64]:
    """(len(a), len(b)) Gaussian potentials exp(2T a.b - 2T), in (0, 1]."""
    cosines = a.astype(np.float64) @ b.astype(np.float64).T
    cosines.clip(max=1.0, out=cosines)
    cosines -= 1
    cosines *= 2 * T
    return np.exp(cosines, out=cosines)


def uniformity(vectors: NDArray[np.floating]) -> float:
    """Log mean Gaussian potential of a set's `vectors`, at most 0; higher is more consistent.

    Pairs include each screen with itself, so a small set scores higher than a large one of the same design.
    """
    return float(np.log(potentials(vectors, vectors).mean()))


def size_free_uniformity(vectors: NDArray[np.floating]) -> float:
    """`uniformity` over pairs of different `vectors`, which compares sets of any size from 2 screens up."""
    pairs = potentials(vectors, vectors)
    np.fill_diagonal(pairs, 0)
    return float(np.log(pairs.sum() / (len(pairs) * (len(pairs) - 1))))


def leave_one_out_deltas(vectors: NDArray[np.floating]) -> NDArray[np.float64]:
    """(screens,) L_u of all `vectors` minus L_u without that screen. A lone screen gets 0."""
    count = len(vectors)
    if count == 1:
        return np.zeros(1)
    pairs = potentials(vectors, vectors)
    without = pairs.sum() - 2 * pairs.sum(axis=1) + pairs.diagonal()
    return np.log(pairs.mean()) - np.log(without / (count - 1) ** 2)


def draft_deltas(
    vectors: NDArray[np.floating], drafts: NDArray[np.floating], replaced: int | None = None
) -> NDArray[np.float64]:
    """The change in L_u when each of `drafts` alone joins the set's `vectors`, or replaces row `replaced`."""
    kept = vectors if replaced is None else np.delete(vectors, replaced, axis=0)
    total = potentials(kept, kept).sum() + 2 * potentials(drafts, kept).sum(axis=1) + 1
    return np.log(total / (len(kept) + 1) ** 2) - uniformity(vectors)
