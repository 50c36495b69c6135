"""Which files snapshots use."""

from collections import defaultdict
from collections.abc import Container, Iterable

from uiscope.errors import Failure
from uiscope.index.manifest import Manifest, SetEntry, projection_key
from uiscope.index.parts import in_threads
from uiscope.index.screens import product_files, read_tables
from uiscope.storage.store import Missing, StorageFault, Store


def referenced_files(store: Store, manifests: Iterable[Manifest], needed: Container[str] = ()) -> set[str]:
    """All files that `manifests` use. A lost screens table is an error if `needed`, and else passed over."""
    files: set[str | None] = set()
    entries: dict[str, dict[int, SetEntry]] = defaultdict(dict)
    for manifest in manifests:
        files |= {*manifest.distances, *(source.rejects for source in manifest.sources.values())}
        if manifest.recipe.projection:
            files.add(projection_key(manifest.recipe.projection.digest))
        files |= {manifest.condemned, manifest.nearest.file if manifest.nearest else None}
        for entry in manifest.sets.values():
            entries[entry.file][entry.row_group] = entry

    def products(file: str) -> set[str]:
        try:
            return product_files(read_tables(store, list(entries[file].values()), ending="_file"))
        except Failure as error:
            may_be_sound = isinstance(error, StorageFault) and not isinstance(error, Missing)
            if may_be_sound or file in needed:
                raise
            return set()

    files.update(entries, *in_threads(products, entries))
    return {file for file in files if file}
