"""List snapshots, go back to one, and keep sets out of an index."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from uiscope.errors import Failure, InputError, unknown
from uiscope.ids import fold
from uiscope.index.commit import commit
from uiscope.index.manifest import (
    TOMBSTONE,
    DamagedManifest,
    Exclusion,
    Manifest,
    latest_number,
    manifest_key,
    read_if_sound,
    read_kept,
    read_manifest,
    require_latest,
)
from uiscope.storage.store import Location, Store, open_store


@dataclass(frozen=True)
class SnapshotSummary:
    """One line of an index's history."""

    snapshot: int
    created: str
    command: str
    sets: int
    screens: int


@dataclass(frozen=True)
class History:
    """The kept snapshots, newest first. `damaged` are the numbers of those that cannot be read."""

    snapshots: list[SnapshotSummary]
    damaged: list[int]


@dataclass(frozen=True)
class HistoryEdit:
    """What a commit did to sets, and all exclusions that now stand."""

    snapshot: int
    removed: list[str]
    restored: list[str]
    excluded: list[str]


def list_snapshots(index: Location) -> History:
    """The snapshots that `index` keeps. It works when the latest manifest is damaged."""
    store = open_store(index)
    latest = _latest_or_last_sound(store)
    summaries = {
        kept.number: SnapshotSummary(kept.number, kept.created, kept.command, len(kept.sets), kept.screens)
        for kept in read_kept(store, latest)
        if kept.commit_id
    }
    damaged = [number for number in range(latest.number, latest.oldest - 1, -1) if number not in summaries]
    return History(list(summaries.values())[::-1], damaged)


def remove(index: Location, name: str) -> HistoryEdit:
    """Drop `name`, an `app`, `app/platform` or set, from `index`, and keep later runs from indexing it."""
    exclusion = Exclusion(_folded(name))

    def change(latest: Manifest) -> Manifest:
        if exclusion in latest.exclusions:
            return latest
        sets = {key: entry for key, entry in latest.sets.items() if not exclusion.names(key)}
        if len(sets) == len(latest.sets):
            raise unknown("app or set", name, map(str, latest.sets), "this index")
        return replace(latest, sets=sets, exclusions=(*latest.exclusions, exclusion))

    return _edit(index, "remove", change)


def rollback(index: Location, number: int) -> HistoryEdit:
    """Commit snapshot `number` of `index` again. Later runs leave out what this undoes, until it changes.

    What was removed stays so, until it is lifted. This is the one commit that can follow a damaged manifest.
    """
    store = open_store(index)

    def change(latest: Manifest) -> Manifest:
        latest.check_kept(number)
        past = read_manifest(store, number)
        removals = [rule for rule in latest.exclusions if rule.digest is None]
        allowed = {key: entry for key, entry in past.sets.items() if not any(r.names(key) for r in removals)}
        past = replace(past, sets=allowed)
        undone = [
            Exclusion(str(key), entry.digest, entry.listing)
            for key, entry in latest.sets.items()
            if key not in past.sets or past.sets[key].digest != entry.digest
        ]
        standing = [rule for rule in latest.exclusions if not any(map(rule.bars, past.sets.values()))]
        exclusions = tuple(dict.fromkeys([*standing, *undone]))
        return replace(past, exclusions=exclusions, oldest=latest.oldest, condemned=latest.condemned)

    return _edit(index, "rollback", change, _latest_or_last_sound)


def lift(index: Location, name: str) -> HistoryEdit:
    """End the exclusions in `index` of `name` and all below it, so that the next run indexes those sets."""
    prefix = f"{_folded(name)}/"

    def change(latest: Manifest) -> Manifest:
        standing = tuple(rule for rule in latest.exclusions if not f"{rule.name}/".startswith(prefix))
        if standing == latest.exclusions:
            raise unknown("exclusion", name, (rule.name for rule in standing), "this index")
        return replace(latest, exclusions=standing)

    return _edit(index, "lift", change)


def _folded(name: str) -> str:
    parts = [fold(part) for part in name.rstrip("/").split("/")]
    if len(parts) > 3 or not all(parts):
        raise InputError(f'"{name}" is none of app, app/platform and app/platform/version.')
    return "/".join(parts)


def _edit(
    index: Location,
    command: str,
    change: Callable[[Manifest], Manifest],
    read_base: Callable[[Store], Manifest] = require_latest,
) -> HistoryEdit:
    store = open_store(index)
    before = read_base(store)

    def remembering(latest: Manifest) -> Manifest:
        nonlocal before
        before = latest
        return change(latest)

    after = commit(store, before.recipe, command, remembering, read_base)
    return HistoryEdit(
        snapshot=after.number,
        removed=sorted(map(str, before.sets.keys() - after.sets.keys())),
        restored=sorted(str(key) for key, entry in after.sets.items() if before.sets.get(key) != entry),
        excluded=after.excluded,
    )


def _latest_or_last_sound(store: Store) -> Manifest:
    """The latest manifest. If that is damaged, the last sound one under its number, with no commit id."""
    try:
        return require_latest(store)
    except DamagedManifest:
        number = latest_number(store)
    sizes = {file.key: file.size for file in store.list("manifests")}
    earlier = range(number, max(0, number - len(sizes)), -1)
    sound = next(filter(None, (read_if_sound(store, each) for each in earlier)), None)
    if sound is None:
        raise Failure(
            f"No snapshot of {store.uri} can be read. Restore {manifest_key(number)} from a copy, "
            "or index the catalogue into a new folder."
        )
    # The damaged commit may have been a `gc`, which expired snapshots that `sound` still counts as kept.
    expired = (n for n in range(sound.oldest, sound.number) if sizes.get(manifest_key(n)) == len(TOMBSTONE))
    return replace(sound, number=number, commit_id="", oldest=max(expired, default=sound.oldest - 1) + 1)
