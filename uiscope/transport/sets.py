"""Many sets of screen vectors, held in one array."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from uiscope.errors import InputError

Vectors: TypeAlias = NDArray[np.float32]
"""(screens, dim) float32 with unit rows."""

MAX_SCREENS = 5000
"""The largest set that transport takes. Up to here, 32-bit costs keep a distance within 1e-5."""


@dataclass(frozen=True, eq=False)
class PackedSets:
    """Many sets of vectors in one array: set `i` is `vectors[offsets[i]:offsets[i + 1]]`.

    `vectors` is (screens, dim) float32 with unit rows, and may be read-only or memory-mapped.
    `offsets` is (sets + 1,) int64, rising from 0 to screens.
    """

    vectors: Vectors
    offsets: NDArray[np.int64]

    def __post_init__(self) -> None:
        if self.vectors.ndim != 2 or self.vectors.dtype != np.float32:
            raise InputError(
                f"Vectors must be (screens, dim) float32, not {self.vectors.shape} {self.vectors.dtype}."
            )
        ends = [*self.offsets[:1], *self.offsets[-1:]]
        if ends != [0, len(self.vectors)] or (self.sizes < 0).any():
            raise InputError(f"Offsets must rise from 0 to {len(self.vectors)}, the number of screens.")

    @classmethod
    def of(cls, sets: Sequence[NDArray[np.floating]]) -> Self:
        """Packs sets that are each (screens, dim), of one dim."""
        if len({vectors.shape[1:] for vectors in sets}) > 1:
            raise InputError("These sets' vectors differ in dimension, so they cannot be compared.")
        offsets = np.cumsum([0, *map(len, sets)], dtype=np.int64)
        packed = np.concatenate(sets, dtype=np.float32) if len(sets) else np.empty((0, 0), np.float32)
        return cls(packed, offsets)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, index: int | np.integer) -> Vectors:
        index = range(len(self))[index]
        return self.vectors[self.offsets[index] : self.offsets[index + 1]]

    @property
    def sizes(self) -> NDArray[np.int64]:
        """(sets,) int64: each set's number of screens."""
        return np.diff(self.offsets)

    def checked(self, indices: ArrayLike) -> NDArray[np.int64]:
        """`indices` as (count,) int64, if each names a set that transport can take."""
        chosen = np.asarray(indices)
        if chosen.size == 0:
            return np.empty(0, np.int64)
        if chosen.ndim != 1 or chosen.dtype.kind not in "iu" or chosen.min() < 0 or chosen.max() >= len(self):
            raise InputError(f"Sets are chosen by a list of whole numbers from 0 to {len(self) - 1}.")
        sizes = self.sizes[chosen]
        check_size(sizes.min())
        check_size(sizes.max())
        return chosen.astype(np.int64)


def check_size(screens: int) -> None:
    """Refuses a set of so many `screens` if it is empty or past the limit."""
    if screens == 0:
        raise InputError("A set with no screens cannot be compared.")
    if screens > MAX_SCREENS:
        raise InputError(f"A set of {screens:,} screens is past the limit of {MAX_SCREENS:,}. Split it.")


def check_dimensions(a: Vectors, b: Vectors) -> None:
    """Refuses `a` and `b` if their vectors differ in dimension."""
    if a.shape[1] != b.shape[1]:
        raise InputError(f"Vectors of {a.shape[1]} and {b.shape[1]} dimensions cannot be compared.")


def unit_rows(vectors: ArrayLike) -> Vectors:
    """A user's (screens, dim) array as unit vectors, if transport can take it."""
    given = np.asarray(vectors)
    if given.ndim != 2 or given.dtype.kind not in "fiu":
        raise InputError(f"A set must be a (screens, dim) array of numbers, not {given.shape} {given.dtype}.")
    check_size(len(given))
    lengths = np.sqrt(np.einsum("ij,ij->i", given, given, dtype=np.float64))
    for screen in np.flatnonzero(~np.isfinite(lengths) | (lengths == 0)):
        raise InputError(f"The vector of screen {screen} is zero, NaN or infinite, so it has no direction.")
    # Rows that are already unit stay bit for bit, so that a stored screen finds itself at exactly 0.
    lengths[abs(lengths - 1) < 1e-6] = 1
    return np.ascontiguousarray(given / lengths[:, None], np.float32)


def shares(weights: ArrayLike | None, screens: int) -> NDArray[np.float64]:
    """(screens,) float64 that sums to 1, from any non-negative weights; equal if there are none."""
    given = np.ones(screens) if weights is None else np.asarray(weights)
    if given.shape != (screens,) or given.dtype.kind not in "fiub":
        raise InputError(
            f"Weights must be {screens} numbers, one per screen, not {given.shape} {given.dtype}."
        )
    if not np.isfinite(given).all() or given.min() < 0:
        raise InputError("Weights must be finite and not negative.")
    if not given.any():
        raise InputError("Every screen has weight 0, which leaves nothing to compare.")
    scaled = given.astype(np.float64) / given.max()
    return scaled / scaled.sum()
