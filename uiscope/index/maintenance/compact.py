"""Rewrite the latest snapshot into few parts that hold nothing else."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from math import ceil

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from uiscope.index.commit import apply_changes, commit
from uiscope.index.condemned import lost_since
from uiscope.index.distances import read_distances, write_distances
from uiscope.index.maintenance.traces import sources_without_removed
from uiscope.index.manifest import Manifest, NearestEntry, SetEntry
from uiscope.index.neighbours import read_neighbours, write_neighbours
from uiscope.index.parts import Ref, in_batches, in_threads, open_part, read_part, row_groups, write_part
from uiscope.index.screens import SETS_PER_FILE, NewSet, product_names, read_screens, read_tables, write_sets
from uiscope.products import known_products
from uiscope.storage.store import Store

_SMALL = 1 / 4
_Used = dict[tuple[str, str], dict[str, NDArray[np.int32]]]
"""The rows in use, in order, by product and folder and then by part. Unknown products stay as they are."""


def compact(store: Store, base: Manifest) -> Manifest:
    """Commit the sets of `base` from merged parts. A writer's change to one meanwhile is kept."""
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
    columns = [f"{name}_{column}" for name in known_products() for column in ("file", "row")]
    for batch in batches:
        table = read_tables(store, batch, columns)
        for name in product_names(table):
            grouped = table.group_by(f"{name}_file", use_threads=False).aggregate([(f"{name}_row", "list")])
            for file, rows in zip(grouped[0].to_pylist(), grouped[1], strict=True):
                if file:
                    parts, found = used[name, file.rpartition("/")[0]], rows.values.to_numpy()
                    parts[file] = np.union1d(parts.get(file, found), found)
    return used


def _merge_products(store: Store, used: _Used) -> dict[Ref, Ref]:
    """Copy the used rows out of parts that are small or have unused ones. Returns where each row went."""
    moved: dict[Ref, Ref] = {}
    for (name, folder), rows in used.items():
        product = known_products()[name]
        sizes = dict(zip(rows, in_threads(lambda file: _count_rows(store, file), rows), strict=True))
        wasteful = {file for file in rows if len(rows[file]) < sizes[file]}
        small = {file for file in rows if sizes[file] < _SMALL * product.rows_per_part}
        if wasteful or len(small) > 1:
            chosen = [(file, len(rows[file])) for file in rows if file in wasteful or file in small]
            for files in in_batches(chosen, product.rows_per_part):
                wanted = {file: rows[file].tolist() for file in files}
                moved |= _copy_rows(store, folder, wanted, product.rows_per_group)
    return moved


def _copy_rows(store: Store, folder: str, rows: dict[str, list[int]], group_size: int) -> dict[Ref, Ref]:
    table = pa.concat_tables(in_threads(lambda file: read_part(store, file).take(rows[file]), rows))
    merged = write_part(store, folder, row_groups(table, group_size))
    old = [Ref(file, row) for file, wanted in rows.items() for row in wanted]
    return {ref: Ref(merged, row) for row, ref in enumerate(old)}


def _moved_sets(store: Store, entries: Sequence[SetEntry], moved: dict[Ref, Ref]) -> list[NewSet]:
    screens = read_screens(store, entries)
    for screen in chain.from_iterable(screens.values()):
        screen.products.update({name: moved[ref] for name, ref in screen.products.items() if ref in moved})
    return [NewSet(it.id, screens[it.id], it.source, it.listing, it.products, it.metadata) for it in entries]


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
    solved = matrix[left, right]
    return (write_distances(store, base.recipe, digests, left, right, solved),) if len(left) else ()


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
