"""Each set's nearest sets, for an index that is too large to store all pairs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from uiscope.index.distances import Distances, Indices
from uiscope.index.manifest import SetEntry
from uiscope.index.parts import as_numpy, read_part, write_part
from uiscope.storage.store import Store


@dataclass(frozen=True, eq=False)
class Neighbours:
    """Each set's list of nearest sets, which are all given by their positions in a snapshot.

    Set `owners[i]` is at `distances[i]` from `others[i]`, in order of owner.
    A set's list has every set within its `reach`, which is (sets,). That is NaN for a set that has come or
    changed since the lists were made, and is in none of them.
    """

    reach: Distances
    owners: Indices
    others: Indices
    distances: Distances

    @classmethod
    def none(cls, sets: int) -> Self:
        return cls(np.full(sets, np.nan), np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))

    @classmethod
    def within(cls, reach: Distances, owners: Indices, others: Indices, distances: Distances) -> Self:
        """The lists that these pairs make, each pair once."""
        near = np.flatnonzero(distances <= reach[owners])
        kept = near[np.unique(owners[near] * len(reach) + others[near], return_index=True)[1]]
        return cls(reach, owners[kept], others[kept], distances[kept])

    def row(self, owner: int) -> Distances:
        """(sets,) distances from one set: infinite past its reach, and NaN where nothing is known."""
        row = np.where(np.isnan(self.reach + self.reach[owner]), np.nan, np.inf)
        own = slice(*np.searchsorted(self.owners, [owner, owner + 1]))
        row[self.others[own]] = self.distances[own]
        return row


def write_neighbours(store: Store, sets: Sequence[SetEntry], lists: Neighbours) -> str:
    """The key of a new part with the `lists` of these `sets`."""
    starts = pa.array(np.searchsorted(lists.owners, np.arange(len(sets) + 1)), pa.int32())
    table = {
        "set": pa.array([str(entry.id) for entry in sets], pa.string()),
        "digest": pa.array([entry.digest for entry in sets], pa.string()),
        "reach": lists.reach,
        "others": pa.ListArray.from_arrays(starts, lists.others),
        "distances": pa.ListArray.from_arrays(starts, lists.distances),
    }
    return write_part(store, "nearest", [pa.table(table)], compress=True)


def read_neighbours(store: Store, file: str, sets: Sequence[SetEntry]) -> Neighbours:
    """What the lists stored in `file` still say about `sets`."""
    table = read_part(store, file)
    now = {(str(entry.id), entry.digest): position for position, entry in enumerate(sets)}
    then = zip(table["set"].to_pylist(), table["digest"].to_pylist(), strict=True)
    positions = np.array([now.get(key, -1) for key in then], np.int64)
    reach = np.full(len(sets), np.nan)
    reach[positions[positions >= 0]] = as_numpy(table["reach"])[positions >= 0]

    lists, distances = table["others"].combine_chunks(), as_numpy(table["distances"].combine_chunks().values)
    owners, others = np.repeat(positions, np.diff(as_numpy(lists.offsets))), positions[as_numpy(lists.values)]
    present = (owners >= 0) & (others >= 0)
    return Neighbours.within(reach, owners[present], others[present], distances[present])
