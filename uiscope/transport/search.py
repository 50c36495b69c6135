"""The exact nearest sets to a query: bound every candidate cheaply, and solve only those that could win."""

from collections.abc import Callable, Mapping
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from uiscope.errors import InputError
from uiscope.fanout import usable_cores
from uiscope.transport import solver
from uiscope.transport.codes import Codes, centre_of, encode
from uiscope.transport.compiling import read_only
from uiscope.transport.sets import PackedSets, Vectors, check_dimensions, shares, unit_rows

SKETCH_VERSION = 1
"""Changes whenever a stored sketch would no longer be understood."""

_CELLS_PER_THREAD = 50_000  # Less work than this is done before another thread would have woken.
_LEAST_BATCH = 8


@dataclass(frozen=True, eq=False)
class Nearest:
    """The nearest sets: `indices` and ascending `distances`, (at most k,). `solved` counts exact solves."""

    indices: NDArray[np.int64]
    distances: NDArray[np.float64]
    solved: int


def sketch(sets: PackedSets, centre: NDArray[np.float32] | None = None) -> dict[str, NDArray[Any]]:
    """What `nearest` needs to bound distances to these sets: about a quarter of their vectors' size.

    Sketches that share a `centre` can be joined, row after row.
    """
    centre = centre_of(sets.vectors) if centre is None else centre
    codes = encode(sets.vectors, centre)
    return {"centre": centre, "words": codes.words, "measures": codes.measures}


def nearest(
    query: Vectors,
    sets: PackedSets,
    sketch: Mapping[str, NDArray[Any]],
    candidates: ArrayLike,
    k: int,
    groups: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    flow: bool = False,
) -> Nearest:
    """The `k` sets among `candidates` that are nearest to `query`, exactly; ties go to the lower index.

    `query` is (screens, dim), `sketch` is that of `sets`, and `weights` and `flow` are as in `optimal_plan`.
    Of candidates with one integer in `groups`, only the nearest can be a result. It is thread-safe.
    """
    query, candidates = unit_rows(query), sets.checked(candidates)
    sent = shares(weights, len(query))
    labels = candidates if groups is None else np.asarray(groups)
    if labels.shape != candidates.shape:
        raise InputError(f"{len(candidates)} candidates need as many groups, not {labels.shape}.")
    if k < 1:
        raise InputError(f"k must be at least 1, not {k}.")
    if len(candidates) == 0:
        return Nearest(candidates, np.empty(0), 0)
    check_dimensions(query, sets.vectors)

    query = query[sent > 0]
    coded = solver.QuerySet.of(query, encode(query, sketch["centre"]), sent[sent > 0], flow)
    targets = _targets(sets, sketch)
    group_of = np.unique(labels, return_inverse=True)[1]
    with ThreadPoolExecutor(usable_cores()) as pool:
        bounds = _on_threads(pool, solver.lower_bounds, coded, targets, candidates) - solver.TOLERANCE
        distances = np.full(len(candidates), np.inf)
        group_best = np.full(group_of.max() + 1, np.inf)
        waiting = np.argsort(bounds)
        while len(waiting):
            done = len(candidates) - np.isinf(distances).sum()
            batch, waiting = np.split(waiting, [max(k - done, _LEAST_BATCH, done // 4)])
            distances[batch] = _on_threads(pool, solver.distances, coded, targets, candidates[batch])
            np.minimum.at(group_best, group_of[batch], distances[batch])
            to_beat = np.partition(group_best, k - 1)[k - 1] if k <= len(group_best) else np.inf
            waiting = waiting[bounds[waiting] <= np.minimum(to_beat, group_best[group_of[waiting]])]

    solved = np.flatnonzero(np.isfinite(distances))
    ranked = solved[np.lexsort((candidates[solved], distances[solved]))]
    winners = ranked[np.sort(np.unique(group_of[ranked], return_index=True)[1])[:k]]
    return Nearest(candidates[winners], distances[winners], len(solved))


def _targets(sets: PackedSets, sketch: Mapping[str, NDArray[Any]]) -> solver.Targets:
    codes = Codes(read_only(sketch["words"]), read_only(sketch["measures"]))
    if (len(codes.words), len(sketch["centre"])) != sets.vectors.shape:
        raise InputError("This sketch was made from other sets.")
    return solver.Targets.of(sets.vectors, codes, sets.offsets, sets.offsets, sets.sizes)


def _on_threads(
    pool: Executor,
    work: Callable[[solver.QuerySet, solver.Targets, NDArray[np.int64]], NDArray[np.float64]],
    query: solver.QuerySet,
    targets: solver.Targets,
    chosen: NDArray[np.int64],
) -> NDArray[np.float64]:
    """`work` on the chosen targets, shared between this thread and the pool in parts of equal size."""
    screens = np.cumsum(targets.sizes[chosen])
    threads = min(usable_cores(), 1 + screens[-1] * query.panels.measures.shape[1] // _CELLS_PER_THREAD)
    own, *others = np.split(chosen, np.searchsorted(screens, screens[-1] * np.arange(1, threads) / threads))
    futures = [pool.submit(work, query, targets, part) for part in others]
    return np.concatenate([work(query, targets, own), *(future.result() for future in futures)])
