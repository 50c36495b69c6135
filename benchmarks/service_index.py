"""Generated sets in an index of real screens, under its recipe, so that words, uploads and pictures work."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from generated import CATEGORIES, generate

from uiscope.encoding.recipe import Recipe
from uiscope.encoding.vectors import unit
from uiscope.ids import SetId
from uiscope.index.commit import apply_changes, commit
from uiscope.index.distances import write_distances
from uiscope.index.products import write_rows
from uiscope.index.screens import NewSet, StoredScreen, write_sets
from uiscope.index.snapshot import Snapshot
from uiscope.products.embedding import EmbeddingProduct
from uiscope.transport.pairs import pair_distances


def add_generated(index: Path, sets: int, seed: int = 0) -> list[str]:
    """Returns the new sets' ids."""
    snapshot = Snapshot.open(index)
    store, base = snapshot.store, snapshot.manifest
    product, embedding_of = EmbeddingProduct(base.recipe), _unprojection(base.recipe)
    new, projection = [], base.recipe.projection
    dim = projection.matrix.shape[1] if projection else base.recipe.dim
    for number, (name, vectors) in enumerate(generate(sets, dim, seed)):
        hashes = [hashlib.sha256(vector).hexdigest() for vector in vectors]
        refs = write_rows(store, product, dict(zip(hashes, embedding_of(vectors), strict=True)))
        screens = [
            StoredScreen(f"{row:03d}", "generated", 0, "", sha256, {"embedding": refs["embedding", sha256]})
            for row, sha256 in enumerate(hashes)
        ]
        metadata = {"category": f"Category {number % CATEGORIES}"}
        new.append(
            NewSet(
                SetId(*name.split("/")), screens, "generated", "", {product.name: product.digest}, metadata
            )
        )
    changes = write_sets(store, base, new)
    commit(store, base.recipe, "import", lambda latest: apply_changes(store, base, latest, changes))
    return [str(each.id) for each in new]


def store_pairs_of(index: Path, names: Sequence[str]) -> int:
    """Commit only these sets' distances, since a query reads only its own row. Returns the snapshot."""
    snapshot = Snapshot.open(index)
    rows = [snapshot.position[snapshot.resolve(name).id] for name in names]
    left, right = (side.ravel() for side in np.meshgrid(rows, np.arange(len(snapshot.sets)), indexing="ij"))
    digests, distances = (
        [entry.digest for entry in snapshot.sets],
        pair_distances(snapshot.vectors, left, right),
    )
    file = write_distances(snapshot.store, snapshot.recipe, digests, left, right, distances)
    return commit(snapshot.store, snapshot.recipe, "pairs", lambda it: replace(it, distances=(file,))).number


def _unprojection(recipe: Recipe) -> Callable[[np.ndarray], np.ndarray]:
    """Finds unit embeddings that the recipe projects onto given vectors, which so keep their distances."""
    if recipe.projection is None:
        return unit
    mean = recipe.projection.mean.astype(np.float32)
    inverse = np.linalg.pinv(recipe.projection.matrix.astype(np.float32))

    def embeddings(vectors: np.ndarray) -> np.ndarray:
        directions = unit(vectors @ inverse)
        along = directions @ mean
        return unit(mean + (np.sqrt(along**2 + 1 - mean @ mean) - along)[:, None] * directions)

    return embeddings
