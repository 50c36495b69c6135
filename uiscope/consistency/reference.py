"""The screens that drafts are judged against, with near-duplicates counted once."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

# Near-duplicates are this much closer than the set's screens usually are, so no recipe needs its own limit.
_DUPLICATE_SHARE = 0.25
_LEAST_DUPLICATE_DISTANCE = 0.01


@dataclass(frozen=True, eq=False)
class Reference:
    """The screens that drafts are judged against.

    `vectors` is (screens, dim), unit. `duplicates` is (screens, screens), true on the diagonal.
    """

    vectors: NDArray[np.float32]
    duplicates: NDArray[np.bool_]

    @classmethod
    def of(cls, vectors: NDArray[np.float32]) -> "Reference":
        distances = 1 - vectors @ vectors.T
        apart = distances[distances > _LEAST_DUPLICATE_DISTANCE]
        limit = _DUPLICATE_SHARE * float(np.median(apart)) if len(apart) else 0
        return cls(vectors, distances <= max(limit, _LEAST_DUPLICATE_DISTANCE))

    @property
    def weights(self) -> NDArray[np.float64]:
        """(screens,) 1 for a screen on its own, 1/5 for each of five copies."""
        return 1 / self.duplicates.sum(axis=1)

    @property
    def distinct(self) -> int:
        return round(self.weights.sum())

    @property
    def left_out_weights(self) -> NDArray[np.float64]:
        """(screens, screens) each row is `weights` without that screen and its near-duplicates."""
        return self.weights * ~self.duplicates

    def only(self, rows: NDArray[np.intp]) -> "Reference":
        return Reference(self.vectors[rows], self.duplicates[np.ix_(rows, rows)])


def spread_rows(count: int, most: int) -> NDArray[np.intp]:
    """All of `count` rows, or `most` of them at even steps."""
    return np.arange(min(count, most)) * count // min(count, most)
