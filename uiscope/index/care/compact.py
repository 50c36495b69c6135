"""Rewrite the latest snapshot into few parts that hold nothing else."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import ceil

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from uiscope.index.care.traces import sources_without_removed
from uiscope.index.commit import apply_changes, commit
from uiscope.index.condemned import lost_since
from uiscope.index.distances import read_distances, write_distances
from uiscope.index.manifest import Manifest, NearestEntry, SetEntry
from uiscope.index.neighbours import read_neighbours, write_neighbours
from uiscope.index.parts import Ref, in_threads, open_part, write_part
from uiscope.index.products import KINDS, ROWS_PER_GROUP, Kind, row_groups
from uiscope.index.screens import SETS_PER_FILE, NewSet, Screen, read_screens, read_tables, write_sets
from uiscope.storage.store import Store

_ROWS_PER_PART: dict[Kind, int] = {"embedding": 4096, "thumbnail": 128, "attention": 1024}
_SMALL = 1 / 4
_Used = dict[tuple[Kind, str], dict[str, NDArray[np.int32]]]
"""The rows in use, in order, by kind and folder and then by part."""


def compact(store: Store, base: Manifest) -> Manifest:
    """Commit the same sets from merged parts. A set that a writer changes meanwhile stays as they made it."""
    entries = [entry for _, entry in sorted(base.sets.items())]
    batches = [entries[start : start + SETS_PER_FILE] for start in range(0, len(entries), SETS_PER_FILE)]
    moved = _merge_products(store, _used_rows(store, batches))
    changes = []
    if moved or _tables_are_scattered(store, base):
        for batch in batches:
            changes += write_sets(store, base, _moved_sets(store, batch, moved))
    distances, nearest = _merge_distances(store, base), _trim_nearest(store, base, entries)
    sources = sources_without_removed(store, base)

    def change(latest: Manifest) -> Manifest:
        def stand(*files: str | None) -> bool:
            return not lost_since(store, base, latest, [file for file in files if file])

        changed = apply_changes(store, base, latest, changes)
        if latest.distances == base.distances and stand(*distances):
            changed = replace(changed, distances=distances)
        if nearest and latest.nearest == base.nearest and stand(nearest.file):
            changed = replace(changed, nearest=nearest)
        if latest.sources == base.sources and stand(*(source.rejects for source in sources.values())):
            changed = replace(changed, sources=sources)
        return changed

    return commit(store, base.recipe, "compact", change)


def _used_rows(store: Store, batches: Sequence[Sequence[SetEntry]]) -> _Used:
    used: _Used = defaultdict(dict)
    columns = {kind: [f"{kind}_file", f"{kind}_row"] for kind in KINDS}
    for batch in batches:
        table = read_tables(store, batch, [name for pair in columns.values() for name in pair])
        for kind, (file_column, row_column) in columns.items():
            grouped = table.group_by(file_column, use_threads=False).aggregate([(row_column, "list")])
            for file, rows in zip(
                grouped[file_column].to_pylist(), grouped[f"{row_column}_list"], strict=True
            ):
                if file:
                    parts, found = used[kind, file.rpartition("/")[0]], rows.values.to_numpy()
                    parts[file] = np.union1d(parts.get(file, found), found)
    return used


def _merge_products(store: Store, used: _Used) -> dict[Ref, Ref]:
    """Copy the used rows out of parts that are small or have unused ones. Returns where each row went."""
    moved: dict[Ref, Ref] = {}
    for (kind, folder), rows in used.items():
        sizes = dict(zip(rows, in_threads(lambda file: _count_rows(store, file), rows), strict=True))
        wasteful = [file for file in rows if len(rows[file]) < sizes[file]]
        small = [file for file in rows if sizes[file] < _SMALL * _ROWS_PER_PART[kind]]
        if wasteful or len(small) > 1:
            chosen = {*wasteful, *small}
            for batch in _batches(
                {file: rows[file].tolist() for file in rows if file in chosen}, _ROWS_PER_PART[kind]
            ):
                moved |= _copy_rows(store, folder, batch, ROWS_PER_GROUP[kind])
    return moved


def _batches(rows: dict[str, list[int]], enough: int) -> Iterator[dict[str, list[int]]]:
    batch, size = {}, 0
    for file, wanted in rows.items():
        batch[file] = wanted
        size += len(wanted)
        if size >= enough:
            yield batch
            batch, size = {}, 0
    if batch:
        yield batch


def _copy_rows(store: Store, folder: str, rows: dict[str, list[int]], group_size: int) -> dict[Ref, Ref]:
    def read(file: str) -> pa.Table:
        with open_part(store, file, whole=True) as part:
            return part.read(use_threads=False).take(rows[file])

    merged = write_part(store, folder, row_groups(pa.concat_tables(in_threads(read, rows)), group_size))
    old = [Ref(file, row) for file, wanted in rows.items() for row in wanted]
    return {ref: Ref(merged, row) for row, ref in enumerate(old)}


def _moved_sets(store: Store, entries: Sequence[SetEntry], moved: dict[Ref, Ref]) -> list[NewSet]:
    screens = read_screens(store, entries)
    return [
        NewSet(
            e.id, [_moved(one, moved) for one in screens[e.id]], e.source, e.listing, e.saliency, e.metadata
        )
        for e in entries
    ]


def _moved(screen: Screen, moved: dict[Ref, Ref]) -> Screen:
    return replace(screen, products={kind: moved.get(ref, ref) for kind, ref in screen.products.items()})


def _tables_are_scattered(store: Store, base: Manifest) -> bool:
    files = {entry.file for entry in base.sets.values()}
    if len(files) > ceil(len(base.sets) / SETS_PER_FILE):
        return True
    return sum(in_threads(lambda file: _count_rows(store, file), files)) > base.screens


def _merge_distances(store: Store, base: Manifest) -> tuple[str, ...]:
    digests = [entry.digest for entry in base.sets.values()]
    if not base.distances:
        return ()
    matrix, _ = read_distances(store, base.distances, digests)
    left, right = np.nonzero(np.triu(~np.isnan(matrix), 1))
    if len(base.distances) == 1 and _count_rows(store, base.distances[0]) == len(left):
        return base.distances
    return (
        (write_distances(store, base.recipe, digests, left, right, matrix[left, right]),) if len(left) else ()
    )


def _trim_nearest(store: Store, base: Manifest, entries: Sequence[SetEntry]) -> NearestEntry | None:
    """New lists of nearest sets, if the stored ones name a set that is gone."""
    if base.nearest is None:
        return None
    with open_part(store, base.nearest.file) as part:
        named = part.read(["set"], use_threads=False)["set"].to_pylist()
    if set(named) <= set(map(str, base.sets)):
        return None
    lists = read_neighbours(store, base.nearest.file, entries)
    return replace(base.nearest, file=write_neighbours(store, entries, lists))


def _count_rows(store: Store, file: str) -> int:
    with open_part(store, file) as part:
        return part.metadata.num_rows
