"""The optimal transport plan between two sets: which screens match, and how much."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from uiscope.transport import solver
from uiscope.transport.codes import centre_of, encode
from uiscope.transport.sets import Vectors, check_dimensions, shares, unit_rows


@dataclass(frozen=True, eq=False)
class TransportPlan:
    """A transport plan: the cells that carry mass, by row and then column. Each array is (cells,).

    `rows` and `columns` are int64 screens of the first and second set. `mass` is float64 with sum 1,
    `cost` is float64 in [0, 2], and `distance` is their dot product.
    """

    distance: float
    rows: NDArray[np.int64]
    columns: NDArray[np.int64]
    mass: NDArray[np.float64]
    cost: NDArray[np.float64]


def optimal_plan(
    a: Vectors,
    b: Vectors,
    weights: ArrayLike | None = None,
    flow: bool = False,
    target_weights: ArrayLike | None = None,
) -> TransportPlan:
    """The plan `P >= 0` that minimises `sum(P[i, j] * (1 - cos(a[i], b[j])))`, exactly.

    `a` is (n, dim) and `b` is (m, dim). Screen `i` of `a` sends `weights[i]` and screen `j` of `b` takes
    `target_weights[j]`. Both are non-negative, equal by default, and scaled here to sum to 1; a screen of
    weight 0 takes no part. With `flow`, `a` is matched into the best part of `b`: screen `j` takes at most
    the larger of its own weight and the largest weight in `a`.

    >>> optimal_plan(np.eye(2), np.eye(2)[:1]).distance
    0.5
    """
    a, b = unit_rows(a), unit_rows(b)
    check_dimensions(a, b)
    sent, taken = shares(weights, len(a)), shares(target_weights, len(b))
    senders, takers = np.flatnonzero(sent), np.flatnonzero(taken)
    a, b, centre = a[senders], b[takers], centre_of(b)

    query = solver.QuerySet.of(a, encode(a, centre), sent[senders], flow)
    start = np.zeros(1, np.int64)
    target = solver.Targets.of(b, encode(b, centre), start, start, np.array([len(b)]), taken[takers])
    cells = solver.optimal_cells(query, target, 0)
    rows, columns = senders[cells.query_screens], takers[cells.target_screens]
    order = np.lexsort((columns, rows))
    return TransportPlan(cells.distance, rows[order], columns[order], cells.mass[order], cells.cost[order])
