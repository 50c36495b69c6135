"""Compare a catalogue with the last snapshot: what to fetch, and then what each set becomes."""

import time
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from uiscope.catalogue.listing import Files, ListedSet, Listing
from uiscope.catalogue.packed import Packed
from uiscope.errors import InputError
from uiscope.fanout import Item
from uiscope.ids import SetId
from uiscope.imaging.decode import BadImage, check_size
from uiscope.index.health import FileHealth
from uiscope.index.lookup import ProductLookup
from uiscope.index.manifest import Manifest, SetEntry
from uiscope.index.parts import Ref, in_batches
from uiscope.index.products import parts_folder
from uiscope.index.rejects import Rejects
from uiscope.index.screens import SETS_PER_FILE, StoredScreen, content_digest, read_screens
from uiscope.pipelines.indexing.stages import ChunkResult, FetchQueue, FileToFetch, IndexJob
from uiscope.storage.store import Listed
from uiscope.transport.sets import MAX_SCREENS

_SCREENS_AT_ONCE = 16_384


@dataclass
class SetUpdate:
    """The next state of a set that is new or damaged, or whose files have changed, or that lacks a product.

    Each file ends up in `screens`, `rejects` or `faults`, or until then in `to_fetch`. They need the named
    `products`, and `carried` has their rows of any others, by SHA-256. `foreign` has the SHA-256 of each
    screen of `before`, if that came from another source.
    """

    id: SetId
    before: SetEntry | None
    products: tuple[str, ...]
    carried: dict[str, dict[str, Ref]] = field(default_factory=dict)
    foreign: list[str] = field(default_factory=list)
    screens: dict[str, StoredScreen] = field(default_factory=dict)
    rejects: Rejects = field(default_factory=dict)
    faults: dict[Listed, str] = field(default_factory=dict)
    to_fetch: Files = field(default_factory=dict)
    hashes: dict[Listed, str] = field(default_factory=dict)

    def sort_fetched(self, job: IndexJob, known: ProductLookup, bad: Mapping[str, str]) -> None:
        """Take out of `to_fetch` each file whose fate is clear. `bad` is why some bytes are no screen."""
        for name, file in list(self.to_fetch.items()):
            if sha256 := self.hashes.get(file):
                needed = job.keys_of(self.products, sha256, self.id.platform)
                refs = {key[0]: ref for key in needed if (ref := known.get(key))}
                if sha256 in bad:
                    self.rejects[file] = bad[sha256]
                elif len(refs) == len(needed):
                    uri, refs = job.source.uri_of(file.key), self.carried.get(sha256, {}) | refs
                    self.screens[name] = StoredScreen(name, uri, file.size, file.stamp, sha256, refs)
                else:
                    continue  # A copy of it, in another chunk, is still under way.
            elif file not in self.faults:
                continue
            del self.to_fetch[name]

    @property
    def digest(self) -> str:
        return content_digest(self.id, {name: screen.sha256 for name, screen in self.screens.items()})

    def product_digests(self, job: IndexJob) -> dict[str, str]:
        """Those of the products that every screen has, whether made now or carried over."""
        earlier, screens = self.before.products if self.before else {}, self.screens.values()
        kept = {name: it for name, it in earlier.items() if all(name in one.products for one in screens)}
        return kept | {name: job.products[name].digest for name in self.products}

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
class PlannedUpdate:
    """An update, packed until its turn comes. It is to fetch `files` files, of `bytes` in all."""

    files: int
    bytes: int
    update: Packed[SetUpdate]


def stale_sets(
    job: IndexJob, base: Manifest, listing: Listing, redo: Container[SetId], asked: Container[str]
) -> dict[SetId, tuple[str, ...]]:
    """The sets of `listing` that differ from `base` or are to `redo`, with the products of `job` they need.

    Another set is stale only for a product that it lacks or has with another digest. It keeps an older one
    that has an option, unless that is among the names `asked` for: so an upgrade runs no model unasked.
    """
    stale, digests = {}, {name: product.digest for name, product in job.products.items()}
    optional = {name for name, product in job.products.items() if product.option and name not in asked}
    for key, listed in listing.sets.items():
        entry = base.sets.get(key)
        if entry is None or key in redo or not has_same_files(entry, job.source.uri, listed):
            stale[key] = tuple(digests)
        elif outdated := {name for name in digests if entry.products.get(name) != digests[name]}:
            kept = outdated & optional & entry.products.keys()
            if kept != outdated:
                stale[key] = tuple(name for name in digests if name not in kept)
    return stale


def has_same_files(entry: SetEntry | None, source: str, listed: ListedSet) -> bool:
    """Whether `entry` was made from exactly the files that are `listed` in `source`."""
    return entry is not None and (entry.source, entry.listing) == (source, listed.digest)


def is_younger(listed: ListedSet, seconds: float) -> bool:
    """Whether a `listed` file came within `seconds`. One dated far ahead, by a wrong clock, did not."""
    now = time.time()
    return seconds > 0 and any(abs(now - file.modified) < seconds for file in listed.files().values())


def plan_updates(
    job: IndexJob,
    base: Manifest,
    listing: Listing,
    sets: Mapping[SetId, tuple[str, ...]],
    known_rejects: Rejects,
    health: FileHealth,
) -> dict[SetId, PlannedUpdate]:
    """Compare each of `sets`, which need the named products, with its screens in `base`, file by file."""
    planned = {}
    for batch in batches_of_sets((key, base.sets[key].screens if key in base.sets else 0) for key in sets):
        entries = filter(None, map(base.sets.get, batch))
        old = read_screens(job.store, [entry for entry in entries if entry.file in health.sound])
        for key in batch:
            if (size := listing.sets[key].size) > MAX_SCREENS:
                raise InputError(
                    f"The set {key} has {size:,} files, and the limit is {MAX_SCREENS:,}. Split it into "
                    f"folders, or check the layout ({listing.layout})."
                )
            update = SetUpdate(key, base.sets.get(key), sets[key])
            _compare(job, update, old.pop(key, []), listing.sets[key].files(), known_rejects, health)
            sizes = [file.size for file in update.to_fetch.values()]
            planned[key] = PlannedUpdate(len(sizes), sum(sizes), Packed(update))
    return planned


def work_of(planned: Mapping[SetId, PlannedUpdate]) -> FetchQueue:
    """The files that the `planned` updates have to fetch."""
    updates = (plan.update.unpack() for plan in planned.values() if plan.files)
    wanted = (FileToFetch(file, it.id, it.products) for it in updates for file in it.to_fetch.values())
    return FetchQueue(sum(plan.files for plan in planned.values()), wanted)


def finished_updates(
    job: IndexJob,
    planned: Mapping[SetId, PlannedUpdate],
    outcomes: Iterable[ChunkResult],
    known: ProductLookup,
) -> Iterator[SetUpdate]:
    """Each `planned` update once `outcomes` tell of all its files, so that few are unpacked at a time."""
    untouched = dict(planned)
    under_way: dict[SetId, SetUpdate] = {}
    bad: dict[str, str] = {}

    def update_of(key: SetId) -> SetUpdate:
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


def batches_of_sets(sets: Iterable[tuple[Item, int]]) -> Iterator[list[Item]]:
    """`sets`, each given with its number of screens, in as many as may be in memory together."""
    return in_batches(sets, _SCREENS_AT_ONCE, SETS_PER_FILE)


def _compare(
    job: IndexJob,
    update: SetUpdate,
    old_screens: list[StoredScreen],
    files: Files,
    known_rejects: Rejects,
    health: FileHealth,
) -> None:
    if update.before and update.before.source != job.source.uri:
        update.foreign = [screen.sha256 for screen in old_screens]
    folders, usable = {parts_folder(job.products[name]) for name in update.products}, {}
    for screen in old_screens:
        sound = {name: ref for name, ref in screen.products.items() if not health.is_lost(ref.file)}
        if sound == screen.products and folders <= {ref.file.rpartition("/")[0] for ref in sound.values()}:
            usable[screen.name] = screen
        if others := {name: ref for name, ref in sound.items() if name not in update.products}:
            update.carried[screen.sha256] = others
    for name, file in files.items():
        old = usable.get(name)
        if old and (old.uri, old.size, old.stamp) == (job.source.uri_of(file.key), file.size, file.stamp):
            update.screens[name] = old
        elif reason := known_rejects.get(file) or _oversized(file):
            update.rejects[file] = reason
        else:
            update.to_fetch[name] = file


def _oversized(file: Listed) -> str | None:
    try:
        check_size(file.size)
    except BadImage as error:
        return str(error)
    return None
