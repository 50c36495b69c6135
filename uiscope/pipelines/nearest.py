"""Find each set's nearest sets exactly, and solve few other pairs.

A set's reach is the distance of its k-th nearest other app. Solving its likeliest neighbours caps that. Then
each pair is bounded once, and solved only if it may lie within either set's reach.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from uiscope.fanout import Mapper
from uiscope.index.distances import Distances, Indices
from uiscope.index.neighbours import Neighbours
from uiscope.index.snapshot import Snapshot
from uiscope.progress import progress_bar
from uiscope.transport.blocks import Block, blocks_of
from uiscope.transport.centroids import guess_distances
from uiscope.transport.sets import PackedSets

_GUESSES_PER_APP = 3
_SETS_GUESSED_AT_ONCE = 32
_SLACK = 1e-5  # A pair solved the other way round may differ by this.

Pairs = tuple[Indices, Indices]


def renew(snapshot: Snapshot, lists: Neighbours, apps: int, fan_out: Mapper) -> tuple[Neighbours, int]:
    """`lists`, each brought to reach its set's `apps` nearest other apps; and how many pairs were solved."""
    solved = 0
    while (stale := stale_lists(snapshot, lists, apps)).any():
        guessed = _solve_guesses(snapshot, np.flatnonzero(stale), apps, fan_out)
        caps = np.where(stale, _reach(snapshot, guessed, apps) + _SLACK, lists.reach)
        left, right, distances = _solve_within(snapshot.vectors, stale, caps, fan_out)
        found = Neighbours.within(
            caps,
            np.concatenate([lists.owners, left, right]),
            np.concatenate([lists.others, right, left]),
            np.concatenate([lists.distances, distances, distances]),
        )
        reach = np.minimum(caps, _reach(snapshot, found, apps))
        lists = Neighbours.within(reach, found.owners, found.others, found.distances)
        solved += len(guessed.distances) + len(distances)
    return lists, solved


def stale_lists(snapshot: Snapshot, lists: Neighbours, apps: int) -> NDArray[np.bool_]:
    """(sets,) true where `lists` must be remade for `apps`. New sets go first: they fill others' gaps."""
    new = np.isnan(lists.reach)
    return new if new.any() else _reach(snapshot, lists, apps) > lists.reach


def _reach(snapshot: Snapshot, lists: Neighbours, apps: int) -> Distances:
    """(sets,): how far the `apps`-th nearest other app in each list is, by its newest sets. Else infinite."""
    app_of, count = snapshot.lineage.apps, len(snapshot.sets)
    is_other_app = app_of[lists.others] != app_of[lists.owners]
    counted = np.flatnonzero(np.isin(lists.others, _newest(snapshot)) & is_other_app)
    counted = counted[np.lexsort((lists.distances[counted], lists.owners[counted]))]
    owner_and_app = lists.owners[counted] * count + app_of[lists.others[counted]]
    counted = counted[np.sort(np.unique(owner_and_app, return_index=True)[1])]
    owners = lists.owners[counted]
    last = counted[np.arange(len(owners)) - np.searchsorted(owners, owners) == apps - 1]
    reach = np.full(count, np.inf)
    reach[lists.owners[last]] = lists.distances[last]
    return reach


def _newest(snapshot: Snapshot) -> Indices:
    return snapshot.lineage.newest(np.arange(len(snapshot.sets)))


def _solve_guesses(snapshot: Snapshot, owners: Indices, apps: int, fan_out: Mapper) -> Neighbours:
    guesses = list(_guesses(snapshot, owners, apps * _GUESSES_PER_APP))
    distances = np.concatenate(list(fan_out(_solve_pairs, snapshot.vectors, guesses)))
    left, right = map(np.concatenate, zip(*guesses, strict=True))
    return Neighbours.within(np.full(len(snapshot.sets), np.inf), left, right, distances)


def _guesses(snapshot: Snapshot, owners: Indices, count: int) -> Iterator[Pairs]:
    """Each of `owners` with the newest sets that are likely to be nearest to it."""
    newest = _newest(snapshot)
    centroids, count = snapshot.centroids[newest], min(count + 1, len(newest))  # One may be the owner itself.
    for start in range(0, len(owners), _SETS_GUESSED_AT_ONCE):
        some = owners[start : start + _SETS_GUESSED_AT_ONCE]
        guessed = guess_distances(snapshot.centroids[some, :-1], centroids)
        yield np.repeat(some, count), newest[np.argpartition(guessed, count - 1)[:, :count].ravel()]


def _solve_within(
    sets: PackedSets, stale: NDArray[np.bool_], caps: Distances, fan_out: Mapper
) -> tuple[Indices, Indices, Distances]:
    """Of the pairs that have a stale set, at least all within either set's cap."""
    wanted = np.triu(stale[:, None] | stale, 1)
    blocks = list(blocks_of(wanted, sets.sizes))
    found = [(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))]
    with progress_bar("Comparing", int(wanted.sum()), "pairs") as bar:
        for block, near in zip(blocks, fan_out(_solve_near, (sets, caps), blocks), strict=True):
            found.append(near)
            bar.update(int(block.unsolved.sum()))
    left, right, distances = map(np.concatenate, zip(*found, strict=True))
    return left, right, distances


def _solve_pairs(sets: PackedSets, pairs: Pairs) -> Distances:
    from uiscope.transport.pairs import pair_distances

    return pair_distances(sets, *pairs)


def _solve_near(shared: tuple[PackedSets, Distances], block: Block) -> tuple[Indices, Indices, Distances]:
    from uiscope.transport.pairs import pair_distances

    (sets, caps), (left, right) = shared, block.pairs()
    distances = pair_distances(sets, left, right, limits=np.maximum(caps[left], caps[right]))
    solved = np.isfinite(distances)
    return left[solved], right[solved], distances[solved]
