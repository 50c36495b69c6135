"""Stored distances: a cache keyed by the recipe, with its projection, and by both sets' digests."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from uiscope.encoding.recipe import Recipe
from uiscope.index.parts import as_numpy, read_part, write_part
from uiscope.storage.store import Store

Indices = NDArray[np.int64]
Distances = NDArray[np.float64]


def distances_folder(recipe: Recipe) -> str:
    """Where the distances between `recipe`'s vectors lie."""
    return f"distances/{recipe.digest}"


def write_distances(
    store: Store, recipe: Recipe, digests: Sequence[str], left: Indices, right: Indices, distances: Distances
) -> str:
    """Store the `distances` under `recipe` between the sets with `digests[left]` and `digests[right]`."""
    names, codes = np.unique(digests, return_inverse=True)
    a, b = (pa.DictionaryArray.from_arrays(codes[side].astype(np.int32), names) for side in (left, right))
    table = pa.table({"a": a, "b": b, "distance": distances})
    return write_part(store, distances_folder(recipe), [table], compress=True)


def read_distances(store: Store, files: Sequence[str], digests: Sequence[str]) -> tuple[Distances, list[str]]:
    """The symmetric matrix over `digests`, NaN where unknown; and the files that added to it."""
    place = {digest: position for position, digest in enumerate(dict.fromkeys(digests))}
    matrix = np.full((len(place), len(place)), np.nan)
    useful = []
    for file in files:
        table = read_part(store, file, dictionaries=["a", "b"])
        a, b = (_places(table[side], place) for side in "ab")
        new = (a >= 0) & (b >= 0)
        new[new] = np.isnan(matrix[a[new], b[new]])
        if new.any():
            matrix[a[new], b[new]] = matrix[b[new], a[new]] = as_numpy(table["distance"])[new]
            useful.append(file)
    if len(place) < len(digests):
        places = [place[digest] for digest in digests]
        matrix = matrix[np.ix_(places, places)]
    np.fill_diagonal(matrix, 0)
    return matrix, useful


def _places(digests: pa.ChunkedArray, place: dict[str, int]) -> Indices:
    """-1 for a set that is no longer there."""
    column = digests.combine_chunks()
    return np.array([place.get(it, -1) for it in column.dictionary.to_pylist()])[as_numpy(column.indices)]
