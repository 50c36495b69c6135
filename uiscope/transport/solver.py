"""Exact transport from one query set to many target sets.

The simplex first runs on the floors that byte codes put under the costs. Then it computes true costs, but
only for its tree and for any cell whose floor could still gain. Once the tree's costs are true and no floor
can gain, no true cost can either, and the plan is optimal.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from uiscope.transport import duals, simplex
from uiscope.transport.codes import Codes, Panels, as_panels, fill_floors, squared_distance
from uiscope.transport.compiling import compiled, kernel, read_only
from uiscope.transport.sets import MAX_SCREENS, Vectors
from uiscope.transport.simd import LANES, convert, first, first_lanes, load, minimum, prefetch, store, where
from uiscope.transport.simplex import FlowNetwork

TOLERANCE = 1e-5
"""A computed distance is this near the true one, which is what bounds are proven against."""

_TOTAL_MASS = 2.0**48  # With the perturbation, this still fits 63 bits.
_NEGLIGIBLE_MASS = 1e-9  # More than making masses whole can leave over, and less than 1 / MAX_SCREENS².
_EQUAL_WEIGHTS = np.ones(MAX_SCREENS)
_NEGLIGIBLE_COST = 3e-6  # What a float32 matrix product may leave of the cost between equal vectors.

# These change the speed, never the answer.
_ROWS_PER_PIVOT = 8
_ROUNDS_BEFORE_SOLVING = 12
_ROUNDS_FOR_A_BOUND = 3
_FLOATS_PER_CACHE_LINE = 16
_FLOATS_PREFETCHED_PER_PIVOT = 384


class QuerySet(NamedTuple):
    """The set whose screens are the columns. `weights` is (screens,) float64, positive, with sum 1.

    `least_room` is the mass that any target screen may take, however small its own weight.
    """

    vectors: Vectors
    panels: Panels
    weights: NDArray[np.float64]
    least_room: float

    @classmethod
    def of(cls, vectors: Vectors, codes: Codes, weights: NDArray[np.float64], flow: bool = False) -> Self:
        """The query of `vectors`, with their `codes` and `weights`. `flow` is as in `optimal_plan`."""
        least_room = float(weights.max()) if flow else 0.0
        return cls(read_only(vectors), as_panels(codes), read_only(weights), least_room)


class Targets(NamedTuple):
    """The sets whose screens are the rows.

    Set `t` has `sizes[t]` screens, from `vector_starts[t]` in `vectors` and `code_starts[t]` in `codes`.
    Screen `i` of any set has a weight in proportion to `weights[i]`, which is positive.
    """

    vectors: Vectors
    codes: Codes
    vector_starts: NDArray[np.int64]
    code_starts: NDArray[np.int64]
    sizes: NDArray[np.int64]
    weights: NDArray[np.float64]

    @classmethod
    def of(
        cls,
        vectors: Vectors,
        codes: Codes,
        vector_starts: NDArray[np.int64],
        code_starts: NDArray[np.int64],
        sizes: NDArray[np.int64],
        weights: NDArray[np.float64] = _EQUAL_WEIGHTS,
    ) -> Self:
        """The targets with these fields, as the array types that the kernels are compiled for."""
        places = (read_only(np.asarray(array, np.int64)) for array in (vector_starts, code_starts, sizes))
        return cls._make((read_only(vectors), codes, *places, read_only(weights)))


class Cells(NamedTuple):
    """A distance, and the cells of its plan in no order. Each array is (cells,)."""

    distance: float
    query_screens: NDArray[np.int32]
    target_screens: NDArray[np.int32]
    mass: NDArray[np.float64]
    cost: NDArray[np.float64]


def distances(query: QuerySet, targets: Targets, chosen: NDArray[np.int64]) -> NDArray[np.float64]:
    """(chosen,) float64: the exact distance from `query` to each of the `chosen` `targets`."""
    return _run(_network(query, targets, chosen), query, targets, chosen, exact=True)


def lower_bounds(query: QuerySet, targets: Targets, chosen: NDArray[np.int64]) -> NDArray[np.float64]:
    """(chosen,) float64: at most the distance from `query` to the `chosen` `targets`, from codes alone."""
    return _run(_network(query, targets, chosen), query, targets, chosen, exact=False)


def optimal_cells(query: QuerySet, targets: Targets, target: int) -> Cells:
    """The optimal plan from `query` to the set numbered `target` among `targets`."""
    chosen = np.array([target], np.int64)
    net = _network(query, targets, chosen)
    (distance,) = _run(net, query, targets, chosen, exact=True)
    flow = np.where(net.column < len(query.vectors), net.flow, 0)
    edges = np.flatnonzero(flow > flow.sum() * _NEGLIGIBLE_MASS)
    rows, columns = net.row[edges], net.column[edges]
    scale = simplex.cost_scale(targets.sizes[target], len(query.vectors))
    return Cells(float(distance), columns, rows, flow[edges] / flow.sum(), net.costs[rows, columns] / scale)


def distances_from_costs(
    costs: NDArray[np.float32], sizes: NDArray[np.int64], columns: int
) -> NDArray[np.float64]:
    """(targets,) float64: distances with equal weights, from each target's true costs in turn.

    `costs` is (sum of sizes, width) in [0, 2], and 0 from `columns` on. The width is in whole lanes.
    """
    net = FlowNetwork.with_room(int(sizes.max()), costs.shape[1])
    query = _Demand(read_only(np.full(columns, 1 / columns)), least_room=0.0)
    results = np.empty(len(sizes))
    _transport_from_costs(net, query, read_only(costs), read_only(sizes), read_only(_EQUAL_WEIGHTS), results)
    return results.round(10)


def _network(query: QuerySet, targets: Targets, chosen: NDArray[np.int64]) -> FlowNetwork:
    return FlowNetwork.with_room(int(targets.sizes[chosen].max(initial=1)), query.panels.measures.shape[1])


def _run(
    net: FlowNetwork, query: QuerySet, targets: Targets, chosen: NDArray[np.int64], exact: bool
) -> NDArray[np.float64]:
    results = np.empty(len(chosen))
    _transport(net, query, targets, read_only(chosen), exact, results)
    return results.round(10)  # Without the last traces of whole masses, equal distances tie.


class _Pair(NamedTuple):
    """Two sets' vectors, for true costs, and the scale that makes those costs whole numbers."""

    row_vectors: Vectors
    column_vectors: Vectors
    scale: float


class _Demand(NamedTuple):
    """The part of a query that sets the masses."""

    weights: NDArray[np.float64]
    least_room: float


@kernel
def _transport_from_costs(
    net: FlowNetwork,
    query: _Demand,
    costs: NDArray[np.float32],
    sizes: NDArray[np.int64],
    weights: NDArray[np.float64],
    results: NDArray[np.float64],
) -> None:
    width, start = costs.shape[1], 0
    for target, rows in enumerate(sizes):
        scale = simplex.cost_scale(rows, len(query.weights))
        columns, unit = _set_masses(net, query, weights, rows)
        for cell in range(0, rows * width, LANES):
            true = minimum(load(costs, start * width + cell), 2)
            store(net.costs, cell, convert(where(true < _NEGLIGIBLE_COST, 0, true * scale + 0.5), np.int32))
        start += rows
        duals.guess_potentials(net, rows, columns, min(_ROUNDS_BEFORE_SOLVING, rows // 4, columns // 4))
        simplex.initial_basis(net, rows, columns)
        upcoming = costs[start : start + 2 * rows]  # Pivots prefetch these in place of vectors.
        _pivot_until_optimal(net, rows, columns, _Pair(upcoming, upcoming, scale), False)
        results[target] = simplex.unperturb(net, rows, columns) / (unit * scale)


@kernel
def _transport(
    net: FlowNetwork,
    query: QuerySet,
    targets: Targets,
    chosen: NDArray[np.int64],
    exact: bool,
    results: NDArray[np.float64],
) -> None:
    for place in range(len(chosen)):
        target = chosen[place]
        start, rows = targets.vector_starts[target], targets.sizes[target]
        scale = simplex.cost_scale(rows, len(query.vectors))
        columns, unit = _set_masses(net, query, targets.weights, rows)
        fill_floors(net.costs, scale, targets.codes, targets.code_starts[target], rows, query.panels)
        rounds = _ROUNDS_BEFORE_SOLVING if exact else _ROUNDS_FOR_A_BOUND
        duals.guess_potentials(net, rows, columns, min(rounds, rows // 4, columns // 4))
        if exact:
            pair = _Pair(targets.vectors[start : start + rows], query.vectors, scale)
            total = _solve(net, rows, columns, pair)
        else:
            total = duals.dual_bound(net, rows, columns)
        results[place] = total / (unit * scale)


@compiled
def _set_masses(
    net: FlowNetwork, query: QuerySet | _Demand, weights: NDArray[np.float64], rows: int
) -> tuple[int, float]:
    """Returns the number of columns, and the whole mass that stands for 1.

    Where the target has more room than the query can fill, one more column takes the rest at no cost.
    """
    width, columns = net.costs.shape[1], len(query.weights)
    unit = _TOTAL_MASS / (1 + rows * query.least_room)
    total_weight, surplus = 0.0, 0
    for row in range(rows):
        total_weight += weights[row]
    for row in range(rows):
        net.mass[width + row] = 1 + int(unit * max(weights[row] / total_weight, query.least_room))
        surplus += net.mass[width + row]
    for column in range(columns):
        net.mass[column] = 1 + int(unit * query.weights[column])
        surplus -= net.mass[column]
    if surplus > unit * _NEGLIGIBLE_MASS:
        net.mass[columns] = surplus
        return columns + 1, unit
    net.mass[0 if surplus > 0 else width] += abs(surplus)
    return columns, unit


@compiled
def _solve(net: FlowNetwork, rows: int, columns: int, pair: _Pair) -> float:
    """Leaves the optimal tree in `net`, and returns its cost."""
    simplex.initial_basis(net, rows, columns)
    for on_true_costs in False, True:
        if on_true_costs:
            for edge in range(rows + columns - 1):
                if net.column[edge] < len(pair.column_vectors):
                    _set_true_cost(net, pair, np.int64(net.row[edge]), np.int64(net.column[edge]))
        _pivot_until_optimal(net, rows, columns, pair, on_true_costs)
    return simplex.unperturb(net, rows, columns)


@compiled
def _pivot_until_optimal(net: FlowNetwork, rows: int, columns: int, pair: _Pair, on_true_costs: bool) -> None:
    """Goes round the rows in blocks, pivoting on the best cell of each, until a whole round finds none."""
    simplex.set_potentials(net, rows, columns)
    start: int = np.int64(0)  # type: ignore[assignment]  # A literal 0 would compile each callee twice.
    rows_without_gain = prefetched = start
    while rows_without_gain < rows:
        stop = min(start + _ROWS_PER_PIVOT, rows)
        if on_true_costs:
            _refine_floors(net, pair, start, stop)
        else:
            prefetched = _prefetch_more(pair.row_vectors, prefetched)
        reduced_cost, row, column = simplex.best_cell(net, start, stop, columns)
        if reduced_cost < 0:
            simplex.pivot(net, rows, columns, reduced_cost, row, column)
            rows_without_gain = 0
        else:
            rows_without_gain += stop - start
        start = stop if stop < rows else 0


@compiled
def _refine_floors(net: FlowNetwork, pair: _Pair, start: int, stop: int) -> None:
    """Gives its true cost to each cell of these rows whose reduced cost is negative."""
    width, screens = net.costs.shape[1], len(pair.column_vectors)
    for row in range(start, stop):
        for column in range(0, screens, LANES):
            reach = load(net.costs, row * width + column) + net.potential[width + row]
            negative = (reach < load(net.potential, column)) & first_lanes(screens - column)
            lane = first(negative)
            while lane < LANES:
                _set_true_cost(net, pair, row, column + lane)
                lane = first(negative & ~first_lanes(lane + 1))


@compiled
def _set_true_cost(net: FlowNetwork, pair: _Pair, row: int, column: int) -> None:
    """Cosine distance as half the squared distance, which is exactly 0 for equal vectors."""
    cost = squared_distance(pair.row_vectors[row], pair.column_vectors[column]) / 2
    net.costs[row, column] = int(min(cost, 2.0) * pair.scale + 0.5)


@compiled
def _prefetch_more(vectors: Vectors, done: int) -> int:
    """Pivots leave the memory bus idle, so the vectors that true costs will need can arrive meanwhile."""
    stop = min(done + _FLOATS_PREFETCHED_PER_PIVOT, vectors.size)
    for index in range(done, stop, _FLOATS_PER_CACHE_LINE):
        prefetch(vectors, index)
    return stop
