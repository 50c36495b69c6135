"""Write the arrays that queries over all of a snapshot read. Each is made in one pass, in little memory."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from uiscope.encoding.recipe import Recipe
from uiscope.index.manifest import SetEntry
from uiscope.index.mapped import earlier_arrays, new_array, release, save_arrays, save_in_parts
from uiscope.index.products import EMBEDDING_COLUMNS, gather_embeddings
from uiscope.index.screens import read_tables
from uiscope.storage.store import Store
from uiscope.transport.centroids import centroids
from uiscope.transport.sets import PackedSets

_ROWS_AT_ONCE = 16_384


def write_embeddings(folder: Path, store: Store, sets: Sequence[SetEntry], dim: int) -> None:
    """Save the `dim`-wide embeddings of `sets` in `folder`. Those already cached are not fetched."""
    sizes = np.array([entry.screens for entry in sets], np.int64)
    starts = np.cumsum(sizes) - sizes
    rows = new_array(folder / "rows.npy", (int(sizes.sum()), dim))
    missing = {entry.place: position for position, entry in enumerate(sets)}
    save_arrays(folder, {"places": np.array(list(missing), str), "starts": starts})

    for earlier in earlier_arrays(folder, lambda it: not missing.keys().isdisjoint(it["places"].tolist())):
        for place, start in zip(earlier["places"].tolist(), earlier["starts"].tolist(), strict=True):
            if (position := missing.pop(place, None)) is not None:
                size = sizes[position]
                rows[starts[position] : starts[position] + size] = earlier["rows"][start : start + size]
                release(earlier["rows"])
                release(rows)

    if missing:
        fetched = np.zeros(len(sets), bool)
        fetched[list(missing.values())] = True
        table = read_tables(store, [sets[at] for at in missing.values()], EMBEDDING_COLUMNS)
        gather_embeddings(store, table, rows, np.flatnonzero(np.repeat(fetched, sizes)))


def write_vectors(folder: Path, embeddings: PackedSets, recipe: Recipe) -> None:
    """Save `embeddings` in `folder`, projected by `recipe`."""
    parts = ({"rows": recipe.project(part.vectors)} for part in in_parts(embeddings))
    save_in_parts(folder, parts, len(embeddings.vectors))


def write_sketch(folder: Path, sets: PackedSets) -> None:
    """Save the codes that bound the distances between `sets` in `folder`."""
    from uiscope.transport.codes import centre_of
    from uiscope.transport.search import sketch

    centre = centre_of(sets.vectors)
    sketches = (sketch(part, centre) for part in in_parts(sets))
    parts = ({name: rows for name, rows in part.items() if name != "centre"} for part in sketches)
    save_in_parts(folder, parts, len(sets.vectors))
    save_arrays(folder, {"centre": centre})


def write_centroids(folder: Path, sets: PackedSets) -> None:
    """Save the centroid of each of `sets` in `folder`."""
    save_in_parts(folder, ({"rows": centroids(part)} for part in in_parts(sets)), len(sets))


def in_parts(sets: PackedSets) -> Iterator[PackedSets]:
    """Runs of whole sets, and one empty run if there are none. Each one's pages are released after it."""
    ends = np.flatnonzero(np.diff(sets.offsets[:-1] // _ROWS_AT_ONCE)) + 1
    for first, last in pairwise([0, *ends, len(sets)]):
        offsets = sets.offsets[first : last + 1]
        yield PackedSets(sets.vectors[offsets[0] : offsets[-1]], offsets - offsets[0])
        release(sets.vectors)
