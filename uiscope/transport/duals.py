"""Good potentials without solving: a head start for the simplex, and a lower bound for searches.

Nothing here has to be accurate. The simplex reaches the optimum from any start, and the bound holds for
any guess; a better guess only means fewer pivots and a tighter bound.
"""

import numpy as np

from uiscope.transport import simd
from uiscope.transport.compiling import compiled
from uiscope.transport.simd import LANES, load, store
from uiscope.transport.simplex import FAR, FlowNetwork, column_minima

# Sinkhorn's temperature for one round, as a share of how far a column's cheapest cell lies below its mean.
_TEMPERATURE = 0.14

# A float32's bits, read as an integer, are close to a straight line in its logarithm.
_BITS_OF_ONE = 127 << 23
_BITS_PER_HALVING = 1 << 23
_MOST_BITS = 40 * _BITS_PER_HALVING


@compiled
def guess_potentials(net: FlowNetwork, rows: int, columns: int, rounds: int) -> None:
    """Sets the columns' potentials in `net` by `rounds` of Sinkhorn's scaling; spare lanes' to `-FAR`."""
    depth = _start_from_cheapest(net, rows, columns)
    if rounds == 0:
        return
    cost_per_bit = (1 + depth * _TEMPERATURE / np.sqrt(rounds)) / _BITS_PER_HALVING
    _set_affinities(net, rows, columns, 1 / cost_per_bit)
    _balance(net, rows, columns, rounds)
    for column in range(0, columns, LANES):
        bits = simd.reinterpret(load(net.pull, column), np.int32) - _BITS_OF_ONE
        rise = simd.minimum(simd.maximum(simd.convert(bits, np.float32) * cost_per_bit, -FAR // 8), FAR // 8)
        potentials = load(net.potential, column) + simd.convert(rise, np.int32)
        store(net.potential, column, simd.where(simd.first_lanes(columns - column), potentials, -FAR))


@compiled
def dual_bound(net: FlowNetwork, rows: int, columns: int) -> float:
    """A lower bound on the optimal cost of `net`, `rows` by `columns`: the value of feasible potentials."""
    width = net.costs.shape[1]
    worth = 0.0
    for row in range(rows):
        net.potential[width + row] = -_least_price(net, row, columns)
        worth -= np.float64(net.mass[width + row]) * net.potential[width + row]
    for column in range(0, columns, LANES):
        store(net.potential, column, column_minima(net, np.int64(0), rows, column))
    for column in range(columns):
        worth += np.float64(net.mass[column]) * net.potential[column]
    return worth


@compiled
def _start_from_cheapest(net: FlowNetwork, rows: int, columns: int) -> float:
    """Sets each column's potential to its least cost. Returns how far below the mean those lie."""
    width = net.costs.shape[1]
    depth = 0.0
    for column in range(0, width, LANES):
        cheapest, sums = simd.full(np.int32(FAR)), simd.full(np.float32(0))
        for row in range(rows):
            costs = load(net.costs, row * width + column)
            cheapest, sums = simd.minimum(cheapest, costs), sums + simd.convert(costs, np.float32)
        depth += simd.total(sums / rows - simd.convert(cheapest, np.float32))
        store(net.potential, column, simd.where(simd.first_lanes(columns - column), cheapest, -FAR))
    return depth / columns if depth > 0 else 0.0


@compiled
def _set_affinities(net: FlowNetwork, rows: int, columns: int, bits_per_cost: float) -> None:
    """A row's affinity is 1 for its best column, and falls exponentially with the price of the others."""
    width = net.costs.shape[1]
    for row in range(rows):
        least = _least_price(net, row, columns)
        for column in range(0, columns, LANES):
            cell = row * width + column
            extra = simd.convert(load(net.costs, cell) - load(net.potential, column) - least, np.float32)
            bits = _BITS_OF_ONE - simd.convert(simd.minimum(extra * bits_per_cost, _MOST_BITS), np.int32)
            store(net.affinity, cell, simd.reinterpret(bits, np.float32))


@compiled
def _balance(net: FlowNetwork, rows: int, columns: int, rounds: int) -> None:
    """Finds Sinkhorn's column scalings, `pull`, with which the rows' shares meet each column's demand."""
    width = net.costs.shape[1]
    for column in range(0, columns, LANES):
        demand = simd.convert(load(net.mass, column), np.float32)
        store(net.pull, column, simd.where(simd.first_lanes(columns - column), demand / net.mass[0], 0))
    for rounds_left in range(rounds, 0, -1):
        for column in range(0, columns, LANES):
            store(net.offered, column, 0)
        for row in range(rows):
            pulls = simd.full(np.float32(0))
            for column in range(0, columns, LANES):
                pulls = pulls + load(net.affinity, row * width + column) * load(net.pull, column)
            share = np.float32(net.mass[width + row]) / simd.total(pulls)
            for column in range(0, columns, LANES):
                offer = load(net.affinity, row * width + column) * share
                store(net.offered, column, load(net.offered, column) + offer)
        for column in range(0, columns, LANES):
            pull = simd.convert(load(net.mass, column), np.float32) / load(net.offered, column)
            if rounds_left > 1:  # Overshooting by half converges sooner.
                pull = pull * simd.sqrt(pull / load(net.pull, column))
            store(net.pull, column, simd.where(simd.first_lanes(columns - column), pull, 0))


@compiled
def _least_price(net: FlowNetwork, row: int, columns: int) -> int:
    """The least, over a row's cells, of the cost minus the column's potential."""
    width = net.costs.shape[1]
    prices = simd.full(np.int32(FAR))
    for column in range(0, columns, LANES):
        prices = simd.minimum(prices, load(net.costs, row * width + column) - load(net.potential, column))
    return simd.lowest(prices)
