"""One listing of a catalogue, taken through to a commit."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace

from uiscope.catalogue.listing import Rejected, list_again, list_catalogue, open_catalogue
from uiscope.catalogue.metadata import Metadata, parse_metadata
from uiscope.errors import Failure, InputError
from uiscope.ids import SetId
from uiscope.index.commit import SetChange, apply_changes, check_create_only, commit
from uiscope.index.condemned import lost_since
from uiscope.index.known import Known, Rejects, read_rejects, write_rejects
from uiscope.index.manifest import Manifest, SetEntry, SourceEntry
from uiscope.index.products import Shelves
from uiscope.index.screens import NewSet, write_sets
from uiscope.pipelines.execution import execute
from uiscope.pipelines.options import choose_recipe, choose_saliency, list_source
from uiscope.pipelines.runs import Held, IndexRun, Plan, Request
from uiscope.pipelines.stages import Job
from uiscope.pipelines.update import (
    Update,
    finished_updates,
    in_batches,
    is_younger,
    plan_updates,
    stale_sets,
    work_of,
)
from uiscope.storage.store import open_store


class Pass:
    """Making one lists the catalogue and compares it with `base`, which is None for a new index."""

    def __init__(self, request: Request, base: Manifest | None) -> None:
        source, store = open_catalogue(request.source), open_store(request.index)
        if f"{source.uri}/".startswith(f"{store.uri}/"):
            raise InputError(f"The index {store.uri} cannot be, or hold, its own catalogue.")
        self._request, self._store, self._source = request, store, source.uri
        self._earlier = base.sources.get(source.uri) if base else None
        self._listing = self._listing_now = list_source(source, store, self._earlier, request.layout)
        spec = choose_saliency(base, request.saliency)
        recipe = choose_recipe(store, base, request.recipe, request.model, request.augment)
        self._job = Job(source, Shelves(store, recipe, spec.digest if spec else None), spec)
        self._base = base or Manifest(recipe)

        self._metadata = self._read_metadata()
        self._known_rejects = read_rejects(store, self._earlier.rejects if self._earlier else None)
        sets = self._listing.sets
        self._excluded = {key for key in sets if self._base.excludes(key, listing=sets[key].digest)}
        stale = stale_sets(self._job, self._base, self._listing, self._excluded, request.saliency is not None)
        self._waiting = {key for key in stale if is_younger(sets[key], 60 * request.settle_minutes)}
        due = [key for key in stale if key not in self._waiting]
        self._planned = plan_updates(self._job, self._base, self._listing, due, self._known_rejects)

        # What `process` finds, by set. It counts only for a set that has stood still.
        self._changes: dict[SetId, SetChange] = {}
        self._new_rejects: dict[SetId, Rejects] = {}
        self._held: dict[SetId, tuple[str, list[Rejected]]] = {}
        self._barred: set[SetId] = set()

    def plan(self) -> Plan:
        departed, planned = _names(entry.id for entry in self._departed()), self._planned
        return Plan(
            snapshot=self._base.number,
            new=_names(key for key in planned if planned[key].files and key not in self._base.sets),
            changed=_names(key for key in planned if key in self._base.sets),
            files=sum(plan.files for plan in planned.values()),
            bytes=sum(plan.bytes for plan in planned.values()),
            pruned=departed if self._request.prune else [],
            waiting=_names(self._waiting),
            absent=[] if self._request.prune else departed,
            excluded=_names(self._excluded),
        )

    def process(self, run: IndexRun, stack: ExitStack) -> None:
        """Fetch what has changed, make its products, and write each set's table once it is whole."""
        job, work = self._job, work_of(self._planned)
        if not work.files:
            with run.timing("commit"):
                self._write(finished_updates(job, self._planned, [], Known()))
            return
        with run.timing("list"):
            check_create_only(self._store)
            known = Known.read(job.shelves, self._base)
        outcomes = execute(self._request, job, work, known, run, stack)
        with run.timing("embed"), closing(outcomes):
            self._write(finished_updates(job, self._planned, outcomes, known))
        with run.timing("list"):
            if self._request.prune and self._departed():  # They may have come back, anywhere.
                self._listing_now = list_catalogue(job.source, self._listing.layout, self._store.uri)
            else:
                self._listing_now = list_again(job.source, self._listing, self._planned, self._store.uri)

    def commit(self, run: IndexRun, before_commit: Callable[[Manifest, Sequence[SetChange]], None]) -> bool:
        """False if another writer got to one of the sets first, so that it has to be listed again."""
        rejects = self._rejects()
        self._describe(run, rejects)
        changes = [change for key, change in self._changes.items() if self._stood_still(key)]
        changes += self._changed_metadata({change.id for change in changes})
        if self._request.prune:
            changes += [SetChange(entry.id, entry, None) for entry in self._departed()]
        if not (self._base.number or changes):
            if self._waiting and not run.failed:
                return True
            raise _nothing_to_index(self._source, run)

        before_commit(self._base, changes)
        manifest = self._commit(changes, rejects)
        landed = [change for change in changes if manifest.sets.get(change.id) == change.after]
        run.added += _names(change.id for change in landed if not change.before)
        run.changed += _names(change.id for change in landed if change.before and change.brings_screens)
        run.pruned += _names(change.id for change in landed if not change.after)
        run.snapshot, run.sets, run.screens = manifest.number, len(manifest.sets), manifest.screens
        listed = sum(entry.screens for key, entry in manifest.sets.items() if key in self._listing.sets)
        run.reused = max(0, listed - run.embedded)
        return len(landed) == len(changes)

    def _commit(self, changes: list[SetChange], rejects: Rejects) -> Manifest:
        earlier, saliency = self._earlier, self._job.saliency
        unchanged = earlier.rejects if earlier and rejects == self._known_rejects else None
        layout_given = bool(self._request.layout or (earlier and earlier.layout_given))
        rejects_file = unchanged or write_rejects(self._store, rejects)
        source = SourceEntry(str(self._listing.layout), layout_given, rejects_file)

        def change(latest: Manifest) -> Manifest:
            # Without its list of rejects, the next run fetches those files again, and that is all.
            lost = rejects_file and lost_since(self._store, self._base, latest, [rejects_file])
            return replace(
                apply_changes(self._store, self._base, latest, changes),
                sources=latest.sources | {self._source: replace(source, rejects=None) if lost else source},
                recipe=self._job.shelves.recipe,  # The same, but its weights may have moved.
                saliency=saliency.to_json() if saliency else None,
            )

        return commit(self._store, self._job.shelves.recipe, "index", change)

    def _write(self, updates: Iterable[Update]) -> None:
        for batch in in_batches((new, len(new.screens)) for new in self._new_sets(updates)):
            self._changes |= {change.id: change for change in write_sets(self._store, self._base, batch)}
            batch.clear()  # Before the next one fills.

    def _new_sets(self, updates: Iterable[Update]) -> Iterator[NewSet]:
        """Those that need a table. What becomes of the others is noted."""
        job = self._job
        for update in updates:
            key, screens = update.id, list(update.screens.values())
            if update.rejects:
                self._new_rejects[key] = update.rejects
            if reason := update.reason_to_hold(self._source, self._request.prune):
                failed = [Rejected(job.source.uri_of(file.key), why) for file, why in update.faults.items()]
                self._held[key] = reason, sorted(failed, key=lambda file: file.uri)
            elif screens:
                listing, metadata = self._listing.sets[key].digest, self._metadata.by_set[key]
                new = NewSet(key, screens, self._source, listing, job.shelves.saliency, metadata)
                if self._base.excludes(key, new.digest):
                    self._barred.add(key)
                else:
                    yield new
            elif update.before and update.before.source == self._source:
                self._changes[key] = SetChange(key, update.before, None)

    def _describe(self, run: IndexRun, rejects: Rejects) -> None:
        """What an earlier pass found no longer counts."""
        uri_of = self._job.source.uri_of
        rejected = [Rejected(uri_of(file.key), reason) for file, reason in rejects.items()]
        run.rejected = sorted(rejected + self._listing.rejected, key=lambda file: file.uri)
        run.layout, run.unmatched_metadata = str(self._listing.layout), self._metadata.unmatched
        plan = self.plan()
        run.waiting, run.absent = plan.waiting, plan.absent
        run.excluded = plan.excluded + _names(filter(self._stood_still, self._barred))
        run.held, run.failed = [], []
        for key in self._planned:
            if not self._stood_still(key):
                run.held.append(Held(str(key), "its files changed during the run"))
            elif key in self._held:
                reason, failed = self._held[key]
                run.held.append(Held(str(key), reason))
                run.failed += failed

    def _read_metadata(self) -> Metadata:
        source = self._job.source
        if key := self._listing.metadata_key:
            return parse_metadata(source.read(key), source.uri_of(key), self._listing.sets)
        return Metadata({key: {} for key in self._listing.sets}, [])

    def _stood_still(self, key: SetId) -> bool:
        now = self._listing_now.sets.get(key)
        return now is not None and now.digest == self._listing.sets[key].digest

    def _rejects(self) -> Rejects:
        listed = self._listing.among(self._known_rejects)
        rejects = {file: reason for file, reason in self._known_rejects.items() if file in listed}
        for key in filter(self._stood_still, self._new_rejects):
            rejects |= self._new_rejects[key]
        return rejects

    def _changed_metadata(self, rewritten: set[SetId]) -> list[SetChange]:
        return [
            SetChange(key, entry, replace(entry, metadata=metadata))
            for key, metadata in self._metadata.by_set.items()
            if key not in rewritten
            and (entry := self._base.sets.get(key))
            and entry.source == self._source
            and entry.metadata != metadata
        ]

    def _departed(self) -> list[SetEntry]:
        listed = self._listing.sets.keys() | self._listing_now.sets.keys()
        return [
            entry
            for key, entry in self._base.sets.items()
            if entry.source == self._source and key not in listed
        ]


def _names(ids: Iterable[SetId]) -> list[str]:
    return sorted(map(str, ids))


def _nothing_to_index(source: str, run: IndexRun) -> Exception:
    problems = [f"{file.uri}: {file.reason}" for file in run.failed + run.rejected]
    problems += [f"{held.set}: {held.reason}" for held in run.held]
    kind = Failure if run.held else InputError
    return kind("\n".join([f"Nothing in {source} could be indexed.", *problems[:5]]))
