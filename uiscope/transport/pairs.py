"""Exact distances between many pairs of sets, on one thread."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from uiscope.errors import InputError
from uiscope.transport import solver
from uiscope.transport.codes import Codes, centre_of, encode
from uiscope.transport.sets import PackedSets


def pair_distances(
    sets: PackedSets,
    left: ArrayLike,
    right: ArrayLike,
    limits: NDArray[np.float64] | None = None,
    torch_device: str | None = None,
) -> NDArray[np.float64]:
    """(pairs,) float64 in [0, 2]: the distance between sets `left[i]` and `right[i]`, with equal weights.

    Every set named is prepared once per call, so square blocks of the pair matrix are the fastest to ask for.
    A pair that is proven to lie beyond its entry in `limits`, (pairs,), is not solved and comes back as inf.
    Without limits, the cost matrices are made on `torch_device`, such as "cuda", if one is given.
    """
    left, right = sets.checked(left), sets.checked(right)
    if len(left) != len(right):
        raise InputError(f"{len(left)} left sets cannot be paired with {len(right)} right sets.")
    results = np.full(len(left), np.inf)
    if len(left) == 0:
        return results

    used = np.union1d(left, right)
    left, right = np.searchsorted(used, left), np.searchsorted(used, right)
    by_left = np.argsort(left, kind="stable")
    groups = np.split(by_left, np.flatnonzero(np.diff(left[by_left])) + 1)
    if torch_device and limits is None:
        from uiscope.transport.cuda import DeviceSets

        on_device = DeviceSets(sets, used, torch_device)
        for pairs in groups:
            results[pairs] = on_device.distances(left[pairs[0]], right[pairs])
        return results

    sizes, vector_starts = sets.sizes[used], sets.offsets[used]
    code_starts = np.cumsum(sizes) - sizes
    screens = np.repeat(vector_starts - code_starts, sizes) + np.arange(sizes.sum())
    codes = encode(sets.vectors, centre_of(sets.vectors), screens)
    targets = solver.Targets.of(sets.vectors, codes, vector_starts, code_starts, sizes)
    for pairs in groups:
        own = left[pairs[0]]
        rows = slice(code_starts[own], code_starts[own] + sizes[own])
        own_codes = Codes(codes.words[rows], codes.measures[rows])
        query = solver.QuerySet.of(sets[used[own]], own_codes, np.full(sizes[own], 1 / sizes[own]))
        wanted = pairs
        if limits is not None:
            bounds = solver.lower_bounds(query, targets, right[pairs]) - solver.TOLERANCE
            wanted = pairs[bounds <= limits[pairs]]
        results[wanted] = solver.distances(query, targets, right[wanted])
    return results
