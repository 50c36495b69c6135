"""Repair the files of an index that are not made from screens. Those that are, a run remakes as if new."""

from dataclasses import replace

import numpy as np

from uiscope.encoding.weights import projection_file
from uiscope.index.commit import open_for_writing
from uiscope.index.distances import write_distances
from uiscope.index.health import FileHealth
from uiscope.index.manifest import DamagedProjection, Manifest, parse_projection, projection_key
from uiscope.index.neighbours import Neighbours, write_neighbours
from uiscope.storage.store import Store


def open_for_repair(store: Store) -> Manifest | None:
    """As `open_for_writing`, after putting back a damaged projection from the one that uiscope ships."""
    try:
        return open_for_writing(store)
    except DamagedProjection as error:
        shipped = projection_file(error.recipe)
        if not (shipped.exists() and parse_projection(shipped.read_bytes(), error.digest)):
            raise
        _put_back(store, error.file, shipped.read_bytes())
        return open_for_writing(store)


def restore_projection(store: Store, base: Manifest, health: FileHealth) -> None:
    """Put back `base`'s projection if `health` finds it lost, which a cached copy hides from opening."""
    projection = base.recipe.projection
    if projection and health.is_lost(key := projection_key(projection.digest)):
        _put_back(store, key, projection.to_bytes())


def _put_back(store: Store, key: str, data: bytes) -> None:
    if not store.create(key, data):  # A writer's role may allow it to create, but not to overwrite.
        store.replace(key, data)


def without_lost_caches(store: Store, base: Manifest, latest: Manifest, health: FileHealth) -> Manifest:
    """`latest` without the distances, nearest sets and condemned list from `base` that `health` finds lost.

    An empty part takes the place of the last one of pairs, so that `reindex` goes on storing them.
    """
    if lost := set(filter(health.is_lost, base.distances)).intersection(latest.distances):
        kept = tuple(file for file in latest.distances if file not in lost)
        nobody = np.zeros(1, np.int64)
        empty = () if kept else (write_distances(store, base.recipe, [""], nobody, nobody, np.zeros(1)),)
        latest = replace(latest, distances=kept or empty)
    if base.nearest and latest.nearest == base.nearest and health.is_lost(base.nearest.file):
        sets = list(latest.sets.values())
        file = write_neighbours(store, sets, Neighbours.none(len(sets)))
        latest = replace(latest, nearest=replace(base.nearest, file=file))
    if latest.condemned == base.condemned and health.is_lost(base.condemned):
        latest = replace(latest, condemned=None)  # The next gc lists those files again.
    return latest
