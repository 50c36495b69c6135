"""Which apps are most like this one?"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np

from uiscope.catalogue.listing import Rejected
from uiscope.index.distances import Distances, Indices
from uiscope.index.snapshot import Snapshot
from uiscope.parameters import about
from uiscope.queries.emphasis import Emphasis, Flow, Focus, Ignore, Only
from uiscope.queries.filters import matching_sets
from uiscope.queries.query_screens import QueryScreens, QuerySet
from uiscope.queries.question import Count, Exact, Where, question
from uiscope.transport.centroids import guess_distances

_MOST_COSTS_SCANNED = 40_000_000  # Pairs of screens, which take about 70 ms to bound.
_LISTED_PER_RESULT = 32
_FEWEST_LISTED_FOR = 10


@dataclass(frozen=True)
class SimilarSet:
    """A set, and its distance from the query."""

    set: str
    distance: float
    screens: int
    metadata: dict[str, str]


@dataclass(frozen=True)
class SimilarApps:
    """The answer of `apps`, nearest first. `exact` says that no candidate was passed over."""

    snapshot: int
    query: str
    exact: bool
    results: list[SimilarSet]
    rejected: list[Rejected]


@dataclass(frozen=True, eq=False)
class _Found:
    """Sets by their positions in the snapshot, nearest first."""

    positions: Indices
    distances: Distances
    exact: bool = True


@question("apps", "Find the apps most like a set.", route="/apps/similar", has_view=True)
def similar_apps(
    snapshot: Snapshot,
    set: QuerySet,
    k: Count = 10,
    all_sets: Annotated[bool, about("rank every set, not one row for each other app")] = False,
    where: Where = (),
    focus: Focus = (),
    ignore: Ignore = (),
    only: Only = (),
    flow: Flow = False,
    exact: Exact = False,
) -> SimilarApps:
    """The `k` other apps nearest to `set` by optimal transport, each by the nearest of its newest versions.

    `all_sets` ranks every set but the query instead. With `flow`, the query is matched into the best part
    of each set. `where` filters first, so the newest version is the newest that passes. Unless `exact`, a
    search of very many sets solves only a shortlist of them.
    """
    query, weights = set, Emphasis(focus, ignore, only).weights(set)
    candidates = _candidates(snapshot, query, all_sets, where)
    k = min(k, max(1, len(candidates)))
    groups = candidates if all_sets else snapshot.lineage.apps[candidates]

    found = _stored(snapshot, query, candidates, groups, k) if weights is None and not flow else None
    if not (found or exact or flow):
        found = _shortlisted(snapshot, query, candidates, groups, k, weights)
    found = found or _solved(snapshot, query, candidates, groups, k, weights, flow)
    entries = (snapshot.sets[position] for position in found.positions)
    results = [
        SimilarSet(str(entry.id), distance, entry.screens, entry.metadata)
        for entry, distance in zip(entries, found.distances.tolist(), strict=True)
    ]
    return SimilarApps(snapshot.number, query.name, found.exact, results, query.rejected)


def _candidates(snapshot: Snapshot, query: QueryScreens, all_sets: bool, where: Sequence[str]) -> Indices:
    """Positions in `snapshot.sets`. With stored distances, a loop over the sets would be most of the time."""
    passing = np.arange(len(snapshot.sets))
    if where:
        passing = np.array(
            [snapshot.position[entry.id] for entry in matching_sets(snapshot, where)], np.int64
        )
    own, lineage = snapshot.position[query.entry.id] if query.entry else None, snapshot.lineage
    if all_sets:
        return passing if own is None else passing[passing != own]
    if own is not None:
        passing = passing[lineage.apps[passing] != lineage.apps[own]]
    return lineage.newest(passing)


def _stored(
    snapshot: Snapshot, query: QueryScreens, candidates: Indices, groups: Indices, k: int
) -> _Found | None:
    """None unless what is stored proves the answer. A list of nearest sets may end before the k-th."""
    if query.entry is None:
        return None
    own = snapshot.position[query.entry.id]
    if snapshot.stored_distances is not None:
        distances = snapshot.stored_distances[own, candidates]
    elif snapshot.neighbours:
        distances = snapshot.neighbours.row(own)[candidates]
    else:
        return None
    order = np.argsort(distances, kind="stable")
    best = order[np.sort(np.unique(groups[order], return_index=True)[1])][:k]
    if np.isnan(distances).any() or np.isinf(distances[best]).any():
        return None
    return _Found(candidates[best], distances[best])


def _shortlisted(
    snapshot: Snapshot,
    query: QueryScreens,
    candidates: Indices,
    groups: Indices,
    k: int,
    weights: Distances | None,
) -> _Found | None:
    """Search the likeliest candidates, and more until the winners come from well inside them.

    None where searching them all is about as quick.
    """
    if len(query.vectors) * np.diff(snapshot.offsets)[candidates].sum() <= _MOST_COSTS_SCANNED:
        return None
    guesses = guess_distances(np.average(query.vectors, axis=0, weights=weights), snapshot.centroids)
    order, count = np.argsort(guesses[candidates]), _LISTED_PER_RESULT * max(k, _FEWEST_LISTED_FOR)
    while 2 * count < len(candidates):
        listed = order[:count]
        found = _solved(snapshot, query, candidates[listed], groups[listed], k, weights)
        if np.isin(found.positions, candidates[listed[: count // 2]]).sum() == k:
            return replace(found, exact=False)
        count *= 2
    return None


def _solved(
    snapshot: Snapshot,
    query: QueryScreens,
    candidates: Indices,
    groups: Indices,
    k: int,
    weights: Distances | None,
    flow: bool = False,
) -> _Found:
    from uiscope.transport.search import nearest

    found = nearest(query.vectors, snapshot.vectors, snapshot.sketch, candidates, k, groups, weights, flow)
    return _Found(found.indices, found.distances)
