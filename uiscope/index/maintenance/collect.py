"""`gc`: compact, expire old snapshots, and delete what nothing uses, safely beside readers and writers."""

import time
from collections.abc import Container
from dataclasses import dataclass, replace
from datetime import datetime

from uiscope.errors import InputError
from uiscope.ids import SetId
from uiscope.index.commit import commit
from uiscope.index.condemned import read_condemned, write_condemned
from uiscope.index.maintenance.compact import compact
from uiscope.index.maintenance.references import referenced_files
from uiscope.index.maintenance.traces import redact_records
from uiscope.index.manifest import TOMBSTONE, Manifest, manifest_key, read_if_sound, read_kept, require_latest
from uiscope.index.ownership import foreign_files, is_part_name, is_temporary
from uiscope.index.parts import in_threads
from uiscope.storage.store import Listed, Location, Store, open_store

KEEP_DAYS = 30.0
GRACE_HOURS = 24.0


@dataclass(frozen=True)
class GcRun:
    """What `gc` did. `waiting` files are condemned, and a `gc` after their grace period deletes them."""

    snapshot: int
    oldest: int
    deleted: int
    deleted_bytes: int
    waiting: int


def collect_garbage(index: Location, keep_days: float = KEEP_DAYS, grace_hours: float = GRACE_HOURS) -> GcRun:
    """Keep each snapshot of `index` that was the latest within `keep_days`, and each younger part.

    All else is condemned in a commit, and deleted once it has been so for `grace_hours`. Files that
    uiscope did not write are left alone.
    """
    if not (keep_days >= 0 and grace_hours >= 0):
        raise InputError("The days to keep and the hours of grace must be 0 or more.")
    store = open_store(index)
    recipe = compact(store, require_latest(store)).recipe
    files: dict[str, Listed] = {}
    condemned: dict[str, float] = {}
    expired_sets: set[SetId] = set()
    kept: list[Manifest] = []

    def condemn(latest: Manifest) -> Manifest:
        nonlocal files, condemned, expired_sets, kept
        now = time.time()
        files = {file.key: file for file in store.list() if not _is_tombstone(file)}
        expired_sets, kept = _split_history(store, latest, now - keep_days * 86_400)
        earlier = read_condemned(store, latest)
        garbage = _garbage(store, kept, files, earlier, now - keep_days * 86_400)
        condemned = {key: earlier.get(key, now) for key in sorted(garbage)}
        if garbage == earlier.keys() & files.keys():
            return replace(latest, oldest=kept[0].number)
        return replace(latest, oldest=kept[0].number, condemned=write_condemned(store, condemned))

    manifest = commit(store, recipe, "gc", condemn)
    kept_sets = {key for each in kept for key in each.sets}
    redact_records(store, files, expired_sets, kept_sets, manifest.oldest)
    due = {key for key, at in condemned.items() if at <= time.time() - grace_hours * 3600}
    manifests = due & _expired_manifests(files, manifest.oldest).keys()
    # Emptied first, so that none that can be read lacks a part. A freed number could be won by a slow writer.
    list(in_threads(lambda key: store.replace(key, TOMBSTONE), manifests))
    list(in_threads(store.delete, due - manifests))
    freed = sum(files[key].size for key in due)
    return GcRun(manifest.number, manifest.oldest, len(due), freed, len(condemned) - len(due))


def _split_history(store: Store, latest: Manifest, cutoff: float) -> tuple[set[SetId], list[Manifest]]:
    """The sets of the snapshots that expire; and the last snapshot made before `cutoff`, with all since."""
    expired_sets: set[SetId] = set()
    kept: list[Manifest] = []
    for manifest in read_kept(store, latest):
        if datetime.fromisoformat(manifest.created).timestamp() <= cutoff:
            expired_sets.update(*(each.sets for each in kept))
            kept.clear()
        kept.append(manifest)
    return expired_sets, kept


def _garbage(
    store: Store, kept: list[Manifest], files: dict[str, Listed], condemned: Container[str], cutoff: float
) -> set[str]:
    """The files that no kept snapshot uses, and that uiscope is sure to have written.

    To be `condemned` already is no proof of that, since the first release listed others' files too.
    """
    used = referenced_files(store, kept, needed={entry.file for entry in kept[-1].sets.values()})
    # A young part that no snapshot has may be a running writer's, or serve a crashed one's rerun.
    unused = {key for key in files.keys() - used if files[key].modified <= cutoff or key in condemned}
    expired, parts = _expired_manifests(files, kept[0].number), set(filter(is_part_name, unused))
    if unproven := set(foreign_files(store, parts)):
        # Damage may have cost a part its footer. Then the snapshots that used it vouch for it.
        manifests = in_threads(lambda number: read_if_sound(store, number), expired.values())
        unproven -= referenced_files(store, filter(None, manifests))
    return {*expired, *(parts - unproven), *filter(is_temporary, unused)}


def _expired_manifests(files: dict[str, Listed], oldest: int) -> dict[str, int]:
    return {key: number for number in range(1, oldest) if (key := manifest_key(number)) in files}


def _is_tombstone(file: Listed) -> bool:
    return file.key.startswith("manifests/") and file.size == len(TOMBSTONE)
