"""Check that every file of a snapshot is there, byte for byte, and leave word of damage for `index`."""

from collections.abc import Collection
from dataclasses import dataclass

from uiscope.index.health import note_damage, problems_of
from uiscope.index.maintenance.references import referenced_files
from uiscope.index.manifest import (
    DamagedProjection,
    Manifest,
    latest_number,
    manifest_key,
    read_kept,
    require_latest,
)
from uiscope.storage.store import Location, StorageFault, Store, open_store

_REMAKE = "To remake what is damaged from the catalogue, run: uiscope index SOURCE INDEX"


@dataclass(frozen=True)
class Damage:
    """A file that is missing, or does not match its checksum."""

    file: str
    problem: str


@dataclass(frozen=True)
class Verification:
    """What `verify` found. `remedy` says how to repair it, and is None if nothing is damaged."""

    snapshot: int
    files: int
    damaged: list[Damage]
    remedy: str | None = None

    @property
    def exit_code(self) -> int:
        return 1 if self.damaged else 0


def verify(index: Location, all_snapshots: bool = False) -> Verification:
    """Check each part of `index`'s latest snapshot, or `all_snapshots`, against the checksum in its name."""
    store = open_store(index)
    try:
        latest = require_latest(store)
    except DamagedProjection as error:  # No snapshot opens without it.
        return Verification(latest_number(store), 1, [Damage(error.file, error.problem)], _REMAKE)
    manifests = list(read_kept(store, latest)) if all_snapshots else [latest]
    files = referenced_files(store, manifests)
    problems = problems_of(store, files)
    if all_snapshots:
        unread = set(range(latest.oldest, latest.number)) - {manifest.number for manifest in manifests}
        problems |= dict.fromkeys(map(manifest_key, unread), "it cannot be read")
    if not problems:
        return Verification(latest.number, len(files), [])

    remedy = _remedy(store, latest, problems)
    try:
        note_damage(store, problems)
    except StorageFault:
        remedy = f"{remedy}\nFirst run verify with the right to write: it could not note this in the index."
    damaged = [Damage(file, problem) for file, problem in sorted(problems.items())]
    return Verification(latest.number, len(files), damaged, remedy)


def _remedy(store: Store, latest: Manifest, damaged: Collection[str]) -> str:
    if referenced_files(store, [latest]).isdisjoint(damaged):
        return "The latest snapshot is whole. Earlier ones cannot be remade, and go when gc expires them."
    if all(file.startswith(("distances/", "nearest/")) for file in damaged):
        return "To solve those pairs again, run: uiscope pairs INDEX"
    if latest.recipe.model is None:
        return "To store the vectors again, remove and lift their sets, and run: uiscope import VECTORS INDEX"
    return _REMAKE
