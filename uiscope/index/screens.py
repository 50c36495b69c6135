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
from uiscope.index.products import KINDS, Kind
from uiscope.storage.store import Store

SETS_PER_FILE = 128
_SCHEMA = pa.schema(
    [("screen", pa.string()), ("uri", pa.string()), ("size", pa.int64()), ("stamp", pa.string())]
    + [("sha256", pa.string())]
    + [field for kind in KINDS for field in [(f"{kind}_file", pa.string()), (f"{kind}_row", pa.int32())]]
)


@dataclass(frozen=True)
class Screen:
    """`size` and `stamp` are those of the file at `uri` when it was read."""

    name: str
    uri: str
    size: int
    stamp: str
    sha256: str
    products: dict[Kind, Ref]


@dataclass(frozen=True)
class NewSet:
    """A set's screens before they are written. The other fields are `SetEntry`'s."""

    id: SetId
    screens: list[Screen]
    source: str
    listing: str
    saliency: str | None
    metadata: dict[str, str]

    @property
    def digest(self) -> str:
        return content_digest(self.id, {screen.name: screen.sha256 for screen in self.screens})


def content_digest(set_id: SetId, hashes: Mapping[str, str]) -> str:
    """Of all that decides a set's vectors, but for the recipe: its platform, and each screen's SHA-256."""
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
        file = write_part(store, "screens", [_as_table(new.screens) for new in batch], compress=True)
        for row_group, new in enumerate(batch):
            before = base.sets.get(new.id)
            most = before.most_screens if before and not confirm_sizes else 0
            entry = SetEntry(
                id=new.id,
                source=new.source,
                digest=new.digest,
                listing=new.listing,
                screens=len(new.screens),
                file=file,
                row_group=row_group,
                saliency=new.saliency,
                metadata=new.metadata,
                shrunk_from=most if most > len(new.screens) else None,
            )
            files = {file, *(ref.file for screen in new.screens for ref in screen.products.values())}
            changes.append(SetChange(new.id, before, entry, frozenset(files)))
    return changes


def read_tables(store: Store, entries: Sequence[SetEntry], columns: list[str] | None = None) -> pa.Table:
    """The sets' rows, one set after another."""
    groups = defaultdict(list)
    for entry in entries:
        groups[entry.file].append(entry.row_group)

    def read(key: str) -> dict[tuple[str, int], pa.Table]:
        with open_part(store, key, whole=len(groups[key]) > 1) as part:
            return {
                (key, group): part.read_row_group(group, columns, use_threads=False) for group in groups[key]
            }

    tables = {place: table for found in in_threads(read, groups) for place, table in found.items()}
    if not tables:
        return _SCHEMA.empty_table().select(columns or _SCHEMA.names)
    return pa.concat_tables(tables[entry.file, entry.row_group] for entry in entries)


def read_names(store: Store, entries: Sequence[SetEntry]) -> list[str]:
    return read_tables(store, entries, ["screen"])["screen"].to_pylist()


def read_screens(store: Store, entries: Sequence[SetEntry]) -> dict[SetId, list[Screen]]:
    table, start, screens = read_tables(store, entries), 0, {}
    for entry in entries:
        screens[entry.id] = [
            Screen(
                row["screen"],
                row["uri"],
                row["size"],
                row["stamp"],
                row["sha256"],
                {kind: Ref(row[f"{kind}_file"], row[f"{kind}_row"]) for kind in KINDS if row[f"{kind}_file"]},
            )
            for row in table.slice(start, entry.screens).to_pylist()
        ]
        start += entry.screens
    return screens


def _as_table(screens: Iterable[Screen]) -> pa.Table:
    rows = [
        [screen.name, screen.uri, screen.size, screen.stamp, screen.sha256]
        + [part for kind in KINDS for part in screen.products.get(kind, (None, None))]
        for screen in sorted(screens, key=lambda screen: screen.name)
    ]
    return pa.table(list(map(list, zip(*rows, strict=True))), schema=_SCHEMA)
