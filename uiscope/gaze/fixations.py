"""Fixations, as parallel arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import ArrayLike, NDArray


@dataclass(frozen=True, eq=False)
class Fixations:
    """Fixations as (n,) arrays. In a data set, 0 <= x < width and 0 <= y < height, from the top left.

    `participant` is "" and the times are NaN where the source does not record them.
    """

    x: NDArray[np.float64]
    y: NDArray[np.float64]
    participant: NDArray[np.object_]
    start_ms: NDArray[np.float64]
    duration_ms: NDArray[np.float64]

    @classmethod
    def at(
        cls,
        x: ArrayLike,
        y: ArrayLike,
        participant: ArrayLike = "",
        start_ms: ArrayLike = np.nan,
        duration_ms: ArrayLike = np.nan,
    ) -> "Fixations":
        """Fixations at `x`, `y`. Each other argument is one value for all of them, or one for each."""
        shape = np.shape(x)

        def numbers(values: ArrayLike) -> NDArray[np.float64]:
            return np.broadcast_to(np.asarray(values, np.float64), shape)

        viewers = np.broadcast_to(np.asarray(participant, object), shape)
        return cls(numbers(x), numbers(y), viewers, numbers(start_ms), numbers(duration_ms))

    @classmethod
    def joined(cls, parts: Sequence["Fixations"]) -> "Fixations":
        """All of `parts`, one after another."""
        if not parts:
            return cls.at([], [])
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, which: slice | NDArray[np.bool_] | NDArray[np.intp]) -> "Fixations":
        return Fixations(*(getattr(self, field.name)[which] for field in fields(self)))

    @property
    def rows(self) -> NDArray[np.intp]:
        """The row of the pixel under each fixation."""
        return self.y.astype(np.intp)

    @property
    def columns(self) -> NDArray[np.intp]:
        """The column of the pixel under each fixation."""
        return self.x.astype(np.intp)
