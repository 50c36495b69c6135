"""The network simplex for a dense transport problem, with its tree kept as an Euler tour.

Rows supply mass and columns demand it. A basis is a spanning tree whose edges are cells of the cost
matrix. Walk once around that tree and number the steps: each edge is crossed twice, `forth` from its row
to its column and later `back`, and each node has a `visit`, the number of some step that leaves it. Then

- a node is on an edge's column side exactly when its visit falls after `forth` and no later than `back`;
- the cycle that a new cell closes is the edges that have its row on one side and its column on the other;
- swapping two edges cuts the tour in four pieces, and puts them together in another order.

So there are no parents or threads to follow. A pivot is a few passes of SIMD arithmetic without a branch.

Costs and masses are integers, so nothing is rounded. No subset of the masses may balance (see `_perturb`):
every pivot then lowers the total cost, and the method ends at the optimum with no cap on iterations.
Functions work on the first `rows` and `columns` of `net`.
"""

from typing import NamedTuple, Self

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from uiscope.transport import simd
from uiscope.transport.compiling import aligned, compiled
from uiscope.transport.simd import LANES, Lanes, load, padded, store

FAR = 1 << 30
"""Far above any cost, yet safe to add to one. No row wants a column whose potential is `-FAR`."""

_GRAIN = 1 << 14  # What `_perturb` multiplies masses by: more than twice the most rows.
_MOST_INT32, _MOST_INT64 = (1 << 31) - 1, (1 << 63) - 1


class FlowNetwork(NamedTuple):
    """The simplex's arrays, for one problem at a time. Column `j` is node `j`, and row `i` is `width + i`."""

    costs: NDArray[np.int32]  # (most rows, width), where width is in whole lanes
    mass: NDArray[np.int64]  # by node
    potential: NDArray[np.int32]  # by node: along an edge, the column's is the row's plus the cost
    visit: NDArray[np.uint16]  # by node
    row: NDArray[np.int32]  # by edge, as are the next four
    column: NDArray[np.int32]
    flow: NDArray[np.int64]
    forth: NDArray[np.uint16]
    back: NDArray[np.uint16]
    scratch: NDArray[np.int32]  # by step of the tour
    affinity: NDArray[np.float32]  # by cell; this and the next two, by column, serve `duals`
    pull: NDArray[np.float32]
    offered: NDArray[np.float32]

    @classmethod
    def with_room(cls, rows: int, width: int) -> Self:
        """Uninitialised arrays for up to `rows` rows and `width` columns, in whole lanes."""
        nodes = width + padded(rows)
        return cls(
            costs=aligned(rows * width, np.int32).reshape(rows, width),
            mass=aligned(nodes, np.int64),
            potential=aligned(nodes, np.int32),
            visit=aligned(nodes, np.uint16),
            row=np.empty(nodes, np.int32),
            column=np.empty(nodes, np.int32),
            flow=aligned(nodes, np.int64),
            forth=aligned(nodes, np.uint16),
            back=aligned(nodes, np.uint16),
            scratch=np.empty(2 * nodes, np.int32),
            affinity=aligned(rows * width, np.float32),
            pull=aligned(width, np.float32),
            offered=aligned(width, np.float32),
        )


@register_jitable
def cost_scale(rows: int, columns: int) -> float:
    """A factor for `rows` by `columns` costs in [0, 2], so that any path's alternating sum fits 32 bits."""
    return float(min(1 << 24, (1 << 30) // (min(rows, columns) + 3)))


@compiled
def _perturb(net: FlowNetwork, rows: int, columns: int) -> None:
    """Adds one unit to each row and their sum to the last column, so that no subset of masses balances."""
    width = net.costs.shape[1]
    for column in range(columns):
        net.mass[column] *= _GRAIN
    for row in range(rows):
        net.mass[width + row] = net.mass[width + row] * _GRAIN + 1
    net.mass[columns - 1] += rows


@compiled
def initial_basis(net: FlowNetwork, rows: int, columns: int) -> None:
    """A first basis for `net`: each of its `rows` fills the open `columns` of least cost minus potential.

    Every mass must be positive, and spare lanes' potentials `-FAR`. Both are used up.
    """
    width, edges = net.costs.shape[1], rows + columns - 1
    _perturb(net, rows, columns)
    for edge in range(0, edges, LANES):  # Spare lanes are edges with nothing on their column side.
        store(net.forth, edge, 0)
        store(net.back, edge, 0)
        store(net.flow, edge, 1)

    # Each edge exhausts one of its ends, which then hangs from the other with all that it has gathered.
    steps_below = net.scratch
    for node in range(0, width + rows, LANES):
        store(steps_below, node, 0)
    row = np.int64(0)
    for edge in range(edges):
        column = _cheapest_column(net, row)
        moved = min(net.mass[width + row], net.mass[column])
        net.row[edge], net.column[edge], net.flow[edge] = row, column, moved
        net.mass[width + row] -= moved
        net.mass[column] -= moved
        if net.mass[width + row] == 0:
            steps_below[column] += steps_below[width + row] + 2
            row += 1
        else:
            steps_below[width + row] += steps_below[column] + 2
            net.potential[column] = -FAR
    _number_tour(net, edges, steps_below)


@compiled
def _number_tour(net: FlowNetwork, edges: int, steps_below: NDArray[np.int32]) -> None:
    """From the root down, each subtree takes the next free steps of the node that it hangs from."""
    width = net.costs.shape[1]
    net.visit[net.column[edges - 1]] = 0
    for edge in range(edges - 1, -1, -1):
        row, column = width + net.row[edge], np.int64(net.column[edge])
        row_hangs = edge == edges - 1 or net.row[edge] != net.row[edge + 1]  # It was that row's last edge.
        child, parent = (row, column) if row_hangs else (column, row)
        down = np.int64(net.visit[parent])
        up = down + steps_below[child] + 1
        net.visit[child], net.visit[parent] = down + 1, up + 1
        net.forth[edge], net.back[edge] = (up, down) if row_hangs else (down, up)


@compiled
def _cheapest_column(net: FlowNetwork, row: int) -> int:
    width = net.costs.shape[1]
    best, best_start = simd.full(np.int32(FAR)), simd.full(np.int32(0))
    for column in range(0, width, LANES):
        prices = load(net.costs, row * width + column) - load(net.potential, column)
        best, best_start = simd.minimum(prices, best), simd.where(prices < best, column, best_start)
    return simd.lowest(simd.where(best == simd.lowest(best), best_start + simd.lane_numbers(), FAR))


@compiled
def set_potentials(net: FlowNetwork, rows: int, columns: int) -> None:
    """Walks the tour of `net`, adding each cost on the way forth and taking it off on the way back."""
    width, edges = net.costs.shape[1], rows + columns - 1
    height = net.scratch
    height[0] = 0
    for edge in range(edges):
        cost = net.costs[net.row[edge], net.column[edge]]
        height[net.forth[edge] + 1], height[net.back[edge] + 1] = cost, -cost
    for step in range(2 * edges):
        height[step + 1] += height[step]
    ground = height[net.visit[0]]  # Node 0 stays at 0, which keeps the others in range.
    for column in range(columns):
        net.potential[column] = height[net.visit[column]] - ground
    for node in range(width, width + rows):
        net.potential[node] = height[net.visit[node]] - ground


@compiled
def column_minima(net: FlowNetwork, start: int, stop: int, column: int) -> Lanes:
    """For `net`'s lanes from `column` on, the least potential plus cost from rows `start` to `stop`."""
    width = net.costs.shape[1]
    reach = simd.full(np.int32(_MOST_INT32))
    for row in range(start, stop):
        reach = simd.minimum(
            reach, load(net.costs, row * width + column) + net.potential[np.uint64(width + row)]
        )
    return reach


@compiled
def best_cell(net: FlowNetwork, start: int, stop: int, columns: int) -> tuple[int, int, int]:
    """The least reduced cost in `net`'s rows `start` to `stop`, with its cell; 0 if none is negative."""
    width = net.costs.shape[1]
    best, best_start = simd.full(np.int32(0)), simd.full(np.int32(0))
    for column in range(0, columns, LANES):
        reduced = column_minima(net, start, stop, column) - load(net.potential, column)
        reduced = simd.where(simd.first_lanes(columns - column), reduced, 0)
        best, best_start = simd.minimum(reduced, best), simd.where(reduced < best, column, best_start)
    gain = simd.lowest(best)
    if gain == 0:
        return 0, 0, 0
    column = simd.lowest(simd.where(best == gain, best_start + simd.lane_numbers(), FAR))
    wanted, best_row = net.potential[column] + gain, start
    for row in range(start, stop):
        reach_here = net.costs[np.uint64(row), np.uint64(column)] + net.potential[np.uint64(width + row)]
        best_row = row if reach_here == wanted else best_row
    return gain, best_row, column


@compiled
def pivot(net: FlowNetwork, rows: int, columns: int, reduced_cost: int, row: int, column: int) -> None:
    """Brings the cell at `row`, `column`, of negative `reduced_cost`, into the basis; one edge leaves."""
    width, edges = net.costs.shape[1], rows + columns - 1
    at_row, at_column = net.visit[width + row], net.visit[column]
    moved = _bottleneck(net, edges, at_row, at_column)
    dry = _augment(net, edges, at_row, at_column, moved)
    _shift_potentials(net, width + rows, dry, reduced_cost)

    cuts = _cuts(2 * edges, net.forth[dry], net.back[dry], at_row, at_column)
    for node in range(0, width + rows, LANES):
        store(net.visit, node, _renumber(load(net.visit, node), cuts))
    for edge in range(0, edges, LANES):
        store(net.forth, edge, _renumber(load(net.forth, edge), cuts))
        store(net.back, edge, _renumber(load(net.back, edge), cuts))
    net.row[dry], net.column[dry], net.flow[dry] = row, column, moved
    net.forth[dry], net.back[dry] = 0, cuts.row_side


@compiled
def _on_column_side(visit: Lanes, forth: Lanes, back: Lanes) -> Lanes:
    return back - visit < back - forth  # Unsigned numbers wrap around, as the tour does.


@compiled
def _bottleneck(net: FlowNetwork, edges: int, at_row: int, at_column: int) -> int:
    """The least flow on the edges that carry mass from the row's side to the column's."""
    least = simd.full(np.int64(_MOST_INT64))
    for edge in range(0, edges, LANES):
        forth, back = load(net.forth, edge), load(net.back, edge)
        relieved = _on_column_side(at_column, forth, back) & ~_on_column_side(at_row, forth, back)
        least = simd.where(relieved, simd.minimum(least, load(net.flow, edge)), least)
    return simd.lowest(least)


@compiled
def _augment(net: FlowNetwork, edges: int, at_row: int, at_column: int, moved: int) -> int:
    """Sends `moved` through the tree from the column back to the row. Returns the leaving edge."""
    dry = 0
    for edge in range(0, edges, LANES):
        forth, back, flow = load(net.forth, edge), load(net.back, edge), load(net.flow, edge)
        flow = simd.where(_on_column_side(at_column, forth, back), flow - moved, flow)
        flow = simd.where(_on_column_side(at_row, forth, back), flow + moved, flow)
        store(net.flow, edge, flow)
        lane = simd.first(flow == 0)
        dry = edge + lane if lane < LANES else dry
    return dry


@compiled
def _shift_potentials(net: FlowNetwork, nodes: int, edge: int, change: int) -> None:
    """Moves the edge's column side by `change` against its row side, with node 0 staying put."""
    forth, back = net.forth[edge], net.back[edge]
    on_column_side = simd.first(_on_column_side(load(net.visit, 0), forth, back)) == 0
    row_shift = -change if on_column_side else 0
    for node in range(0, nodes, LANES):
        moves = _on_column_side(load(net.visit, node), forth, back)
        shift = simd.where(moves, np.int32(row_shift + change), row_shift)
        store(net.potential, node, load(net.potential, node) + shift)


class _Cuts(NamedTuple):
    """Where a pivot cuts a tour of `steps`, counted from `origin`, the first step past the leaving edge."""

    steps: int
    origin: int
    at_column: int
    row_side: int
    at_row: int


@compiled
def _cuts(steps: int, forth: int, back: int, at_row: int, at_column: int) -> _Cuts:
    origin = forth + 1
    return _Cuts(
        steps,
        origin,
        at_column - origin + steps * (at_column < origin),
        back + 1 - origin + steps * (back < origin),
        at_row - origin + steps * (at_row < origin),
    )


@compiled
def _renumber(step: Lanes, cuts: _Cuts) -> Lanes:
    """The new tour goes over the new edge, round the column's side, back again, and round the row's side."""
    step = step - cuts.origin
    step = simd.minimum(step, step + cuts.steps)
    column_side = simd.where(step < cuts.at_column, np.uint16(cuts.row_side), 1) - cuts.at_column
    row_side = simd.where(step < cuts.at_row, np.uint16(cuts.steps), cuts.row_side + 1) - cuts.at_row
    return step + simd.where(step < cuts.row_side, column_side, row_side)


@compiled
def unperturb(net: FlowNetwork, rows: int, columns: int) -> float:
    """Takes the perturbation out of `net`'s flows, clears spare lanes', and returns the total cost."""
    edges = rows + columns - 1
    total = 0.0
    for edge in range(edges):
        net.flow[edge] = (net.flow[edge] + _GRAIN // 2) // _GRAIN
        total += np.float64(net.flow[edge]) * net.costs[net.row[edge], net.column[edge]]
    for edge in range(edges, len(net.flow)):
        net.flow[edge] = 0
    return total
