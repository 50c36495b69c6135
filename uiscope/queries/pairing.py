"""Which screen of one version became which of the next?"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from uiscope.imaging.changes import layout
from uiscope.products.thumbnail import Thumbnail
from uiscope.queries.names import Pair, descriptive, near_namesakes, renames
from uiscope.queries.query_screens import QueryScreens
from uiscope.transport.sets import Vectors

Table = NDArray[np.float32]
"""(screens of a, screens of b)."""

# A distance is taken as a share of the usual one between two screens of a side, which suits any recipe.
_MOST_SHARE = 0.6
_LAYOUT_CREDIT = 0.6
# Shares are capped, so that a layout this alike pairs two screens whatever their vectors say.
_CONVINCING_LAYOUT = 0.75
_CONVINCING_LAYOUT_ALONE = 0.35
# The most that projected vectors may differ by: in general, and if the names say different things.
_MOST_PROJECTED_SHARE, _MOST_RENAMED_SHARE, _PROJECTED_LAYOUT_CREDIT = 0.55, 0.3, 0.55
_LEAST_USUAL_DISTANCE = 0.02
_SAMPLED_SCREENS = 300
_SAME_NAME_CREDIT = 0.05
_MOST_TRIES = 12


def pair_by_content(
    a: QueryScreens,
    b: QueryScreens,
    old: Sequence[Thumbnail],
    new: Sequence[Thumbnail],
    taken: Sequence[Pair],
    looks_the_same: Callable[[int, int], bool],
    heed_names: bool,
) -> list[Pair]:
    """Of `a` and `b`'s screens not `taken`: copies, then those that are alike. `old` and `new` may be empty.

    With `heed_names`, two screens whose names say different things must be more alike than others.
    """
    before = [it.jpeg for it in old] or [vector.tobytes() for vector in a.embeddings]
    after = [it.jpeg for it in new] or [vector.tobytes() for vector in b.embeddings]
    rows, columns = unpaired(a, taken, 0), unpaired(b, taken, 1)
    names = [a.screens[row] for row in rows], [b.screens[at] for at in columns]
    found = pair_copies([before[row] for row in rows], [after[at] for at in columns], names)
    copies = [(rows[row], columns[column]) for row, column in found]
    rows, columns = unpaired(a, [*taken, *copies], 0), unpaired(b, [*taken, *copies], 1)
    if not (rows and columns):
        return copies

    distances = pairing_distances(a.embeddings, b.embeddings)[np.ix_(rows, columns)]
    layouts = np.zeros_like(distances)
    if old:
        layouts = np.inner([layout(before[row]) for row in rows], [layout(after[at]) for at in columns])
    renamed = (renames(a.screens, b.screens) & heed_names)[np.ix_(rows, columns)]
    projected = 1 - a.vectors[rows] @ b.vectors[columns].T
    distances[unrelated(projected, usual_distance(a.vectors, b.vectors), layouts, renamed)] = np.inf
    same_name = np.array(a.screens)[rows, None] == np.array(b.screens)[columns]
    usual = usual_distance(a.embeddings, b.embeddings)
    found = pair_alike(
        distances, usual, layouts, same_name, lambda row, column: looks_the_same(rows[row], columns[column])
    )
    return copies + [(rows[row], columns[column]) for row, column in found]


def pair_last_namesakes(a: QueryScreens, b: QueryScreens, taken: Sequence[Pair]) -> list[Pair]:
    """Of `a` and `b`'s screens not `taken` for their content, those whose names are `near_namesakes`."""
    rows, columns = (
        np.intersect1d(unpaired(side, taken, at), np.flatnonzero(descriptive(side.screens)))
        .astype(int)
        .tolist()
        for at, side in enumerate((a, b))
    )
    found = near_namesakes([a.screens[row] for row in rows], [b.screens[at] for at in columns])
    return [(rows[row], columns[column]) for row, column in found]


def unpaired(query: QueryScreens, pairs: Iterable[Pair], side: int) -> list[int]:
    """The rows of `query` that are in none of `pairs`, whose first or second `side` it is."""
    return sorted(set(range(len(query.screens))).difference(pair[side] for pair in pairs))


def pair_copies(a: Sequence[bytes], b: Sequence[bytes], names: tuple[list[str], list[str]]) -> list[Pair]:
    """Rows of `a` and `b` with equal content, first those whose `names` are equal too."""
    waiting: dict[bytes, dict[str, int]] = defaultdict(dict)
    for row, content in enumerate(b):
        waiting[content][names[1][row]] = row
    paired = {
        row: waiting[content].pop(names[0][row])
        for row, content in enumerate(a)
        if names[0][row] in waiting[content]
    }
    for row, content in enumerate(a):
        if row not in paired and waiting[content]:
            paired[row] = waiting[content].pop(next(iter(waiting[content])))
    return list(paired.items())


def usual_distance(*sides: Vectors) -> float | None:
    """The median cosine distance between two screens of the same side. None if no side has two."""
    samples = [side[:: 1 + len(side) // _SAMPLED_SCREENS] for side in sides]
    distances = np.concatenate([(1 - rows @ rows.T)[np.triu_indices(len(rows), 1)] for rows in samples])
    return float(np.median(distances)) if distances.size else None


def pairing_distances(a: Vectors, b: Vectors) -> Table:
    """Cosine distances of `a` to `b`, each plus what both screens give up by not taking their nearest.

    A screen that left is seldom the nearest of one that came, however alike one app's screens are.
    """
    distances = 1 - a @ b.T
    return 3 * distances - distances.min(axis=0) - distances.min(axis=1, keepdims=True)


def unrelated(
    distances: Table, usual: float | None, layouts: Table, renamed: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    """Which screens are too far apart to be one, by the `distances` of their projected vectors.

    Raw embeddings put two plain screens of one theme close together, whatever they say. These do not.
    """
    if usual is None:
        return np.zeros(distances.shape, bool)
    most = np.where(renamed, _MOST_RENAMED_SHARE, _MOST_PROJECTED_SHARE) + _PROJECTED_LAYOUT_CREDIT * layouts
    return (distances > most * max(usual, _LEAST_USUAL_DISTANCE)) & (layouts <= _CONVINCING_LAYOUT)


def pair_alike(
    distances: Table,
    usual: float | None,
    layouts: Table,
    same_name: NDArray[np.bool_],
    looks_the_same: Callable[[int, int], bool],
) -> list[Pair]:
    """Pair screens whose `distances` are clearly below `usual`, each at most once, and leave the rest out.

    `layouts` is the likeness of where their edges are, from -1 to 1. Names only settle close calls.
    Screens that look the same pair first: vectors cannot tell a re-encoding from an edited digit.
    """
    convincing = _CONVINCING_LAYOUT_ALONE if usual is None else _CONVINCING_LAYOUT
    shares = distances / max(usual or 0, _LEAST_USUAL_DISTANCE)
    gains = (
        _MOST_SHARE + _LAYOUT_CREDIT * layouts - shares.clip(max=_MOST_SHARE + _LAYOUT_CREDIT * convincing)
    )
    gains = np.where(gains > 0, gains + _SAME_NAME_CREDIT * same_name, 0)

    pairs: list[Pair] = []
    tries: Counter[int] = Counter()
    rows, columns = np.nonzero(layouts > _CONVINCING_LAYOUT)
    order = np.argsort(-gains[rows, columns], kind="stable")
    for row, column in zip(rows[order].tolist(), columns[order].tolist(), strict=True):
        if gains[row, column] and tries[row] < _MOST_TRIES:
            tries[row] += 1
            if looks_the_same(row, column):
                pairs.append((row, column))
                gains[row] = gains[:, column] = 0

    from scipy.optimize import linear_sum_assignment  # Slow to import, and often not needed.

    best = np.column_stack(linear_sum_assignment(gains, maximize=True)).tolist()
    return pairs + [(row, column) for row, column in best if gains[row, column]]
