"""Compare a catalogue with the last snapshot: what to fetch, and then what each set becomes."""

import time
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from uiscope.catalogue.listing import Files, ListedSet, Listing
from uiscope.catalogue.packed import Packed
from uiscope.errors import InputError
from uiscope.ids import SetId
from uiscope.imaging.decode import BadImage, check_size
from uiscope.index.health import Health
from uiscope.index.known import Known, Rejects
from uiscope.index.manifest import Manifest, SetEntry
from uiscope.index.screens import SETS_PER_FILE, Screen, content_digest, read_screens
from uiscope.pipelines.stages import Job, Outcome, Wanted, Work
from uiscope.storage.store import Listed
from uiscope.transport.sets import MAX_SCREENS

_SCREENS_AT_ONCE = 16_384
_Set = TypeVar("_Set")


@dataclass
class Update:
    """A set that is new, or damaged, or whose files or saliency model have changed.

    Each file ends up in `screens`, `rejects` or `faults`, or until then in `to_fetch`. `foreign` has the
    SHA-256 of each screen of `before`, if that came from another source.
    """

    id: SetId
    before: SetEntry | None
    foreign: list[str] = field(default_factory=list)
    screens: dict[str, Screen] = field(default_factory=dict)
    rejects: Rejects = field(default_factory=dict)
    faults: dict[Listed, str] = field(default_factory=dict)
    to_fetch: Files = field(default_factory=dict)
    hashes: dict[Listed, str] = field(default_factory=dict)

    def sort_fetched(self, job: Job, known: Known, bad: Mapping[str, str]) -> None:
        """Take out of `to_fetch` each file whose fate is clear. `bad` is why some bytes are no screen."""
        for name, file in list(self.to_fetch.items()):
            if sha256 := self.hashes.get(file):
                needed = job.shelves.products_of(sha256, self.id.platform)
                refs = {product[0]: ref for product in needed if (ref := known.get(product))}
                if sha256 in bad:
                    self.rejects[file] = bad[sha256]
                elif len(refs) == len(needed):
                    uri = job.source.uri_of(file.key)
                    self.screens[name] = Screen(name, uri, file.size, file.stamp, sha256, refs)
                else:
                    continue  # A copy of it, in another chunk, is still under way.
            elif file not in self.faults:
                continue
            del self.to_fetch[name]

    @property
    def digest(self) -> str:
        return content_digest(self.id, {name: screen.sha256 for name, screen in self.screens.items()})

    def clashes(self, own_sources: Container[str]) -> bool:
        """Whether another source has mostly other screens under this id."""
        if self.before is None or self.before.source in own_sources or self.before.digest == self.digest:
            return False
        hashes = {screen.sha256 for screen in self.screens.values()}
        return 2 * sum(sha256 in hashes for sha256 in self.foreign) < self.before.screens

    def reason_to_hold(self, own_sources: Container[str], prune: bool) -> str | None:
        """Why the set must keep its last state, if it must."""
        if self.faults:
            return f"{len(self.faults)} of its files could not be read"
        if self.before is None:
            return None
        if self.clashes(own_sources):
            return f"it has other screens, from {self.before.source}; to replace them, remove and lift it"
        if not prune and 2 * len(self.screens) < (most := self.before.most_screens):
            return f"it went from {most} screens to {len(self.screens)}; --prune confirms that"
        return None


@dataclass(frozen=True, slots=True)
class Planned:
    """An update before its turn. It is to fetch `files` files, of `bytes` in all."""

    files: int
    bytes: int
    update: Packed[Update]


def stale_sets(
    job: Job,
    base: Manifest,
    listing: Listing,
    excluded: Container[SetId],
    redo: Container[SetId],
    remap: bool,
) -> list[SetId]:
    """The sets that differ from `base`, and those to `redo`. The others are never read.

    Maps from another saliency model count as a difference only with `remap`, so an upgrade fetches nothing.
    """
    stale = [
        key
        for key, listed in listing.sets.items()
        if key not in excluded and (key in redo or not _is_current(job, base.sets.get(key), listed, remap))
    ]
    for key in stale:
        if (size := listing.sets[key].size) > MAX_SCREENS:
            raise InputError(
                f"The set {key} has {size:,} files, and the limit is {MAX_SCREENS:,}. Split it into "
                f"folders, or check the layout ({listing.layout})."
            )
    return stale


def is_younger(listed: ListedSet, seconds: float) -> bool:
    """A file dated far ahead comes from a wrong clock, and must not hold its set back until then."""
    now = time.time()
    return seconds > 0 and any(abs(now - file.modified) < seconds for file in listed.files().values())


def plan_updates(
    job: Job, base: Manifest, listing: Listing, sets: Sequence[SetId], known_rejects: Rejects, health: Health
) -> dict[SetId, Planned]:
    planned = {}
    for batch in in_batches((key, base.sets[key].screens if key in base.sets else 0) for key in sets):
        readable = [
            base.sets[key] for key in batch if key in base.sets and base.sets[key].file in health.sound
        ]
        old = read_screens(job.shelves.store, readable)
        for key in batch:
            update = Update(key, base.sets.get(key))
            _compare(job, update, old.pop(key, []), listing.sets[key].files(), known_rejects, health)
            sizes = [file.size for file in update.to_fetch.values()]
            planned[key] = Planned(len(sizes), sum(sizes), Packed(update))
    return planned


def work_of(planned: Mapping[SetId, Planned]) -> Work:
    wanted = (
        Wanted(file, key)
        for key, plan in planned.items()
        if plan.files
        for file in plan.update.unpack().to_fetch.values()
    )
    return Work(sum(plan.files for plan in planned.values()), wanted)


def finished_updates(
    job: Job, planned: Mapping[SetId, Planned], outcomes: Iterable[Outcome], known: Known
) -> Iterator[Update]:
    """Each update as soon as `outcomes` have told of all its files, so that few are unpacked at a time."""
    untouched = dict(planned)
    under_way: dict[SetId, Update] = {}
    bad: dict[str, str] = {}

    def update_of(key: SetId) -> Update:
        if key not in under_way:
            under_way[key] = untouched.pop(key).update.unpack()
        return under_way[key]

    for outcome in outcomes:
        known.add(outcome.made)
        bad |= outcome.rejects
        for wanted, sha256 in outcome.hashes.items():
            update_of(wanted.set_id).hashes[wanted.file] = sha256
        for wanted, fault in outcome.faults.items():
            update_of(wanted.set_id).faults[wanted.file] = fault
        for key, update in list(under_way.items()):
            if len(update.hashes) + len(update.faults) == planned[key].files:
                update.sort_fetched(job, known, bad)
                if not update.to_fetch:
                    yield under_way.pop(key)
    for key in [*under_way, *untouched]:
        update = update_of(key)
        for file in update.to_fetch.values():
            update.faults.setdefault(file, "A copy of it was to be processed in its place, and was not.")
        yield under_way.pop(key)


def in_batches(sets: Iterable[tuple[_Set, int]]) -> Iterator[list[_Set]]:
    """Sets, each given with its number of screens, in as many as may be in memory together."""
    batch, screens = [], 0
    for one, size in sets:
        batch.append(one)
        screens += size
        if len(batch) == SETS_PER_FILE or screens >= _SCREENS_AT_ONCE:
            yield batch
            batch, screens = [], 0
    if batch:
        yield batch


def _compare(
    job: Job, update: Update, old_screens: list[Screen], files: Files, known_rejects: Rejects, health: Health
) -> None:
    if update.before and update.before.source != job.source.uri:
        update.foreign = [screen.sha256 for screen in old_screens]
    usable = {screen.name: screen for screen in old_screens if _is_complete(job, screen, health)}
    for name, file in files.items():
        old = usable.get(name)
        if old and (old.uri, old.size, old.stamp) == (job.source.uri_of(file.key), file.size, file.stamp):
            update.screens[name] = old
        elif reason := known_rejects.get(file) or _oversized(file):
            update.rejects[file] = reason
        else:
            update.to_fetch[name] = file


def _is_current(job: Job, entry: SetEntry | None, listed: ListedSet, remap: bool) -> bool:
    return (
        entry is not None
        and entry.source == job.source.uri
        and entry.listing == listed.digest
        and (job.shelves.saliency in (None, entry.saliency) or not (remap or entry.saliency is None))
    )


def _is_complete(job: Job, screen: Screen, health: Health) -> bool:
    files = [ref.file for ref in screen.products.values()]
    folders = {file.rpartition("/")[0] for file in files}
    return folders >= set(job.shelves.folders.values()) and not any(map(health.is_lost, files))


def _oversized(file: Listed) -> str | None:
    try:
        check_size(file.size)
    except BadImage as error:
        return str(error)
    return None
