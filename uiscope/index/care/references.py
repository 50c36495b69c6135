"""Which files, and which of their rows, snapshots use."""

from collections.abc import Iterable

from uiscope.index.manifest import Manifest, SetEntry, projection_key
from uiscope.index.products import KINDS
from uiscope.index.screens import read_tables
from uiscope.storage.store import Store

_SETS_AT_ONCE = 2048


def referenced_files(store: Store, manifests: Iterable[Manifest]) -> set[str]:
    files: set[str | None] = set()
    entries: dict[tuple[str, int], SetEntry] = {}
    for manifest in manifests:
        files |= {*manifest.distances, *(source.rejects for source in manifest.sources.values())}
        if manifest.recipe.projection:
            files.add(projection_key(manifest.recipe.projection.digest))
        files |= {manifest.condemned, manifest.nearest.file if manifest.nearest else None}
        entries |= {(entry.file, entry.row_group): entry for entry in manifest.sets.values()}

    ordered = [entry for _, entry in sorted(entries.items())]
    for start in range(0, len(ordered), _SETS_AT_ONCE):
        table = read_tables(store, ordered[start : start + _SETS_AT_ONCE], [f"{kind}_file" for kind in KINDS])
        files.update(*(column.unique().to_pylist() for column in table.columns))
    return {file for file in files if file} | {entry.file for entry in ordered}
