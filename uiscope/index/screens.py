"""The screens tables: for each set, one row group that names its screens and points to their products."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import pyarrow as pa

from uiscope.ids import SetId
from uiscope.index.commit import SetChange
from uiscope.index.manifest import Manifest, SetEntry
from uiscope.index.parts import Ref, in_threads, open_part, write_part
from uiscope.storage.store import Store

SETS_PER_FILE = 128
_FILE_FIELDS = pa.schema(
    {"screen": "string", "uri": "string", "size": "int64", "stamp": "string", "sha256": "string"}
)


@dataclass(frozen=True)
class StoredScreen:
    """An indexed screen: its file as it was when read, and by product name where its rows lie."""

    name: str
    uri: str
    size: int
    stamp: str
    sha256: str
    products: dict[str, Ref]


@dataclass(frozen=True)
class NewSet:
    """A set whose screens have yet to be written. The other fields are `SetEntry`'s."""

    id: SetId
    screens: list[StoredScreen]
    source: str
    listing: str
    products: dict[str, str]
    metadata: dict[str, str]


def content_digest(set_id: SetId, hashes: Mapping[str, str]) -> str:
    """A digest of what decides the vectors of `set_id`: its platform, and its screens' `hashes` by name."""
    content = [set_id.platform, *(f"{name}\0{sha256}" for name, sha256 in sorted(hashes.items()))]
    return hashlib.sha256("\0".join(content).encode()).hexdigest()[:32]


def write_sets(
    store: Store, base: Manifest, sets: Sequence[NewSet], confirm_sizes: bool = False
) -> list[SetChange]:
    """Write the sets' screens, in name order, and return the changes that put them in `base`.

    A set remembers the size that it has shrunk from, unless `confirm_sizes`.
    """
    changes = []
    for start in range(0, len(sets), SETS_PER_FILE):
        batch = sets[start : start + SETS_PER_FILE]
        names = sorted({name for new in batch for screen in new.screens for name in screen.products})
        file = write_part(store, "screens", [_as_table(new.screens, names) for new in batch], compress=True)
        for row_group, new in enumerate(batch):
            before = base.sets.get(new.id)
            most = before.most_screens if before and not confirm_sizes else 0
            entry = SetEntry(
                id=new.id,
                source=new.source,
                digest=content_digest(new.id, {screen.name: screen.sha256 for screen in new.screens}),
                listing=new.listing,
                screens=len(new.screens),
                file=file,
                row_group=row_group,
                products=new.products,
                metadata=new.metadata,
                shrunk_from=most if most > len(new.screens) else None,
            )
            files = {file, *(ref.file for screen in new.screens for ref in screen.products.values())}
            changes.append(SetChange(new.id, before, entry, frozenset(files)))
    return changes


def read_tables(
    store: Store, entries: Sequence[SetEntry], columns: list[str] | None = None, ending: str = ""
) -> pa.Table:
    """The rows of the sets `entries`, one after another. A product that a screen lacks is null.

    It has the given `columns`, or those whose names have this `ending`, or else all.
    """
    groups = defaultdict(list)
    for entry in entries:
        groups[entry.file].append(entry.row_group)

    def read(key: str) -> dict[tuple[str, int], pa.Table]:
        with open_part(store, key, whole=len(groups[key]) > 1) as part:
            names = [it for it in part.schema.names if it.endswith(ending)] if ending else columns
            return {(key, at): part.read_row_group(at, names, use_threads=False) for at in groups[key]}

    tables = {place: table for found in in_threads(read, groups) for place, table in found.items()}
    ordered = [tables[entry.file, entry.row_group] for entry in entries] or [_FILE_FIELDS.empty_table()]
    return pa.concat_tables(ordered, promote_options="default")


def read_names(store: Store, entries: Sequence[SetEntry]) -> list[str]:
    """The names of the screens of `entries`, one set after another."""
    return read_tables(store, entries, ["screen"])["screen"].to_pylist()


def read_screens(store: Store, entries: Sequence[SetEntry]) -> dict[SetId, list[StoredScreen]]:
    """The screens of each of `entries`, in name order."""
    table, start, screens = read_tables(store, entries), 0, {}
    pointers = [(name, f"{name}_file", f"{name}_row") for name in product_names(table)]
    for entry in entries:
        screens[entry.id] = [
            StoredScreen(
                *(row["screen"], row["uri"], row["size"], row["stamp"], row["sha256"]),
                {name: Ref(row[file], row[number]) for name, file, number in pointers if row[file]},
            )
            for row in table.slice(start, entry.screens).to_pylist()
        ]
        start += entry.screens
    return screens


def product_names(table: pa.Table) -> list[str]:
    """The products that a screens `table` has columns for, whether or not this uiscope knows them."""
    return [name.removesuffix("_file") for name in table.column_names if name.endswith("_file")]


def product_files(table: pa.Table) -> set[str]:
    """The parts that the rows of a screens `table` point to."""
    columns = (table[f"{name}_file"] for name in product_names(table))
    return {file for column in columns for file in column.unique().to_pylist() if file}


def _as_table(screens: Iterable[StoredScreen], products: Sequence[str]) -> pa.Table:
    rows = [
        [screen.name, screen.uri, screen.size, screen.stamp, screen.sha256]
        + [part for name in products for part in screen.products.get(name, (None, None))]
        for screen in sorted(screens, key=lambda screen: screen.name)
    ]
    pointers = [it for name in products for it in [(f"{name}_file", "string"), (f"{name}_row", "int32")]]
    return pa.table(list(map(list, zip(*rows, strict=True))), schema=pa.schema([*_FILE_FIELDS, *pointers]))
