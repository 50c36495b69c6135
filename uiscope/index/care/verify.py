"""Check that every file of a snapshot is there, byte for byte."""

import hashlib
from dataclasses import dataclass
from pathlib import PurePosixPath

from uiscope.index.care.references import referenced_files
from uiscope.index.manifest import manifest_key, read_kept, require_latest
from uiscope.index.parts import in_threads
from uiscope.storage.store import Location, Missing, Store, open_store


@dataclass(frozen=True)
class Damage:
    file: str
    problem: str


@dataclass(frozen=True)
class Verification:
    snapshot: int
    files: int
    damaged: list[Damage]

    @property
    def exit_code(self) -> int:
        return 1 if self.damaged else 0


def verify(index: Location, all_snapshots: bool = False) -> Verification:
    """Compare each part of the latest snapshot, or of all that are kept, with the checksum in its name."""
    store = open_store(index)
    latest = require_latest(store)  # Reading a manifest checks its projection.
    manifests = list(read_kept(store, latest)) if all_snapshots else [latest]
    # Screens tables first: only sound ones can say which other parts there are.
    files = {entry.file for manifest in manifests for entry in manifest.sets.values()}
    damaged = _damage(store, files)
    if not damaged:
        others = {file for file in referenced_files(store, manifests) - files if file.endswith(".parquet")}
        damaged, files = _damage(store, others), files | others
    if all_snapshots:
        unread = set(range(latest.oldest, latest.number)) - {manifest.number for manifest in manifests}
        damaged += [Damage(manifest_key(number), "it cannot be read") for number in sorted(unread)]
    return Verification(latest.number, len(files), damaged)


def _damage(store: Store, files: set[str]) -> list[Damage]:
    def check(file: str) -> Damage | None:
        try:
            checksum = hashlib.sha256(store.read(file)).hexdigest()
        except Missing:
            return Damage(file, "missing")
        return None if checksum == PurePosixPath(file).stem else Damage(file, "its checksum differs")

    return [damage for damage in in_threads(check, sorted(files)) if damage]
