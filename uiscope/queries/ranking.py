"""Rows in order of their distance from a query, found only as far as they are read."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from uiscope.fanout import on_threads, usable_cores
from uiscope.index.shortlist import Shortlist
from uiscope.transport.sets import Vectors

Rows = NDArray[np.int64]

_MOST_SCANNED = 200_000_000  # Numbers, which is about 260,000 screens and 40 ms.
_ROWS_PER_TASK = 8192
_FIRST_BATCH = 128
_LISTED_PER_TRUSTED = 16
_DECIMALS = 6


def is_too_many(rows: int, dim: int) -> bool:
    """Whether scanning `rows` vectors of `dim` numbers would keep a page waiting."""
    return rows * dim > _MOST_SCANNED


def spans_of(offsets: Rows, passes: NDArray[np.bool_]) -> list[slice]:
    """The rows, by the sets' `offsets`, of each set that `passes`, with neighbours joined."""
    edges = offsets[np.flatnonzero(np.diff(passes, prepend=False, append=False))]
    return [slice(start, stop) for start, stop in edges.reshape(-1, 2).tolist()]


def ranked(
    space: Vectors, query: NDArray[np.float32], batches: Iterable[Rows], own: Sequence[int]
) -> Iterator[tuple[int, float]]:
    """Each of `batches` of rows in `space`, with their distances to `query`, nearest first.

    Of equals, the `own` rows come first, then the later row, which is the newer version.
    """
    for rows in batches:
        distances = np.concatenate([_distances(space[part], query) for part in _parts(rows)])
        order = np.lexsort((-rows, ~np.isin(rows, own), distances))
        yield from zip(rows[order].tolist(), distances[order].tolist(), strict=True)


def scanned(space: Vectors, query: NDArray[np.float32], spans: Sequence[slice]) -> Iterator[Rows]:
    """The rows of `space` in `spans`, in growing batches, each wholly nearer to `query` than the next."""
    scores = np.full(len(space), -np.inf, np.float32)
    pieces = [
        slice(start, min(start + _ROWS_PER_TASK, span.stop))
        for span in spans
        for start in range(span.start, span.stop, _ROWS_PER_TASK)
    ]

    def score(turn: int) -> None:
        for piece in pieces[turn::threads]:
            np.vecdot(space[piece], query, out=scores[piece])

    # Not BLAS's own threads: a replica has none, and they spin on while a model wants the cores.
    threads = min(usable_cores(), len(pieces))
    list(on_threads(score, range(threads)))
    left, size = sum(span.stop - span.start for span in spans), _FIRST_BATCH
    while left:
        rows = _best(scores, min(size, left))
        yield rows
        scores[rows] = -np.inf
        left, size = left - len(rows), 4 * size


def shortlisted(
    space: Vectors,
    query: NDArray[np.float32],
    shortlist: Shortlist,
    allowed: NDArray[np.bool_],
    own: Sequence[int],
) -> Iterator[Rows]:
    """`allowed` rows of `space` in growing batches, each the nearest to `query` of a longer `shortlist`."""
    left, size = allowed.copy(), _FIRST_BATCH
    while left.any():
        listed = shortlist.nearest(query, min(size * _LISTED_PER_TRUSTED, len(left)), left)
        listed = np.union1d(listed, np.array([row for row in own if left[row]], np.int64))
        scores = np.concatenate([space[part] @ query for part in _parts(listed)])
        rows = listed[_best(scores, min(size, len(listed)))]
        yield rows
        left[rows], size = False, 4 * size


def _best(scores: NDArray[np.float32], count: int) -> Rows:
    """The margin keeps copies of one screen together, whose scores differ by rounding alone."""
    return np.flatnonzero(scores >= np.partition(scores, -count)[-count] - 10.0**-_DECIMALS)


def _parts(rows: Rows) -> list[Rows]:
    return np.array_split(rows, 1 + len(rows) // 4096)


def _distances(rows: Vectors, query: NDArray[np.float32]) -> NDArray[np.float64]:
    """Cosine distances, in a form that gives exactly 0 for the query itself."""
    gaps = rows - query
    return (np.einsum("ij,ij->i", gaps, gaps, dtype=np.float64) / 2).round(_DECIMALS)
