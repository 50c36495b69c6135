"""One listing of a catalogue, taken through to a commit."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace

from uiscope.catalogue.listing import Rejected, list_again, list_catalogue, open_catalogue
from uiscope.errors import Failure, InputError
from uiscope.ids import SetId
from uiscope.index.commit import SetChange, apply_changes, check_create_only, commit
from uiscope.index.condemned import check_not_lost
from uiscope.index.health import FileHealth
from uiscope.index.lookup import ProductLookup
from uiscope.index.manifest import Exclusion, Manifest, ProductEntry, SetEntry, SourceEntry
from uiscope.index.rejects import DECODER_VERSION, Rejects, read_rejects, write_rejects
from uiscope.index.screens import NewSet, write_sets
from uiscope.pipelines.indexing.executors import execute
from uiscope.pipelines.indexing.moves import adopt, behind_same_path, link_to, moved_from
from uiscope.pipelines.indexing.options import choose_recipe, choose_settings, is_overruled, list_source
from uiscope.pipelines.indexing.plan import (
    SetUpdate,
    batches_of_sets,
    finished_updates,
    has_same_files,
    is_younger,
    plan_updates,
    stale_sets,
    work_of,
)
from uiscope.pipelines.indexing.repair import restore_projection, without_lost_caches
from uiscope.pipelines.indexing.runs import HeldSet, IndexPlan, IndexRequest, IndexRun
from uiscope.pipelines.indexing.set_metadata import read_metadata
from uiscope.pipelines.indexing.stages import IndexJob
from uiscope.pipelines.releases import note_due
from uiscope.products import known_products
from uiscope.storage.store import open_store


class IndexAttempt:
    """One try at a run: list and compare with `base` (None for a new index), then `process` and `commit`."""

    def __init__(self, request: IndexRequest, base: Manifest | None) -> None:
        source, store = open_catalogue(request.source), open_store(request.index)
        if f"{source.uri}/".startswith(f"{store.uri}/"):
            raise InputError(f"The index {store.uri} cannot be, or hold, its own catalogue.")
        self._request, self._store, self._source = request, store, source.uri
        self._link = link_to(request.source, source.uri)
        # This catalogue's locations, now and before.
        self._own = [source.uri, *(behind_same_path(base, source.uri, self._link) if base else [])]
        self._earlier = next(filter(None, map(base.sources.get, self._own)), None) if base else None
        self._listing = self._listing_now = list_source(source, store, self._earlier, request.layout)
        asked = {name: getattr(request, it.option) for name, it in known_products().items() if it.option}
        settings = choose_settings(base, asked)
        self._recipe = recipe = choose_recipe(store, base, request.recipe, request.model, request.augment)
        raw = replace(recipe, projection=None)  # No product needs it, so it need not travel with every task.
        products = {name: known_products()[name](raw, own) for name, own in settings.items()}
        self._job = IndexJob(source, store, products)
        self._base = base or Manifest(recipe)

        self._health = FileHealth(store, self._base)
        self._metadata = read_metadata(source, self._listing, self._base.sets, request.prune)

        sets, stored, redo = self._listing.sets, self._base.sets, set(self._health.damaged_sets)
        self._rejects_file = self._earlier.rejects if self._earlier else None
        is_outdated = self._earlier and self._earlier.decoder != DECODER_VERSION
        if self._rejects_file and (is_outdated or self._health.is_lost(self._rejects_file)):
            self._rejects_file = None
            redo |= {key for key in sets if key in stored and sets[key].size != stored[key].screens}
        self._known_rejects = read_rejects(store, self._rejects_file)
        self._excluded = {key for key in sets if self._base.excludes(key, listing=sets[key].digest)}
        stale = stale_sets(self._job, self._base, self._listing, redo, {it for it in asked if asked[it]})
        self._changed = {key for key in stale if not has_same_files(stored.get(key), source.uri, sets[key])}
        self._changed |= self._health.damaged_sets
        self._waiting = {
            key
            for key in stale.keys() - self._excluded
            if not (key in stored and stored[key].listing == sets[key].digest)
            and is_younger(sets[key], 60 * request.settle_minutes)
        }
        left_out = self._excluded | self._waiting
        due = {key: names for key, names in stale.items() if key not in left_out}
        self._planned = plan_updates(
            self._job, self._base, self._listing, due, self._known_rejects, self._health
        )
        # By the sets' ids alone, until `process` has compared their screens.
        self._moved_from = moved_from(self._base, source.uri, self._listing, self._planned)

        # What `process` finds, by set. It counts only for a set whose files have not changed meanwhile.
        self._changes: dict[SetId, SetChange] = {}
        self._new_rejects: dict[SetId, Rejects] = {}
        self._held: dict[SetId, tuple[str, list[Rejected]]] = {}
        self._barred: dict[SetId, str] = {}

    def plan(self) -> IndexPlan:
        """What `process` and `commit` would do."""
        departed, planned = _names(entry.id for entry in self._departed()), self._planned
        return IndexPlan(
            snapshot=self._base.number,
            new=_names(key for key in planned if planned[key].files and key not in self._base.sets),
            changed=_names(planned.keys() & self._base.sets.keys() & self._changed),
            files=sum(plan.files for plan in planned.values()),
            bytes=sum(plan.bytes for plan in planned.values()),
            pruned=departed if self._request.prune else [],
            waiting=_names(self._waiting),
            absent=[] if self._request.prune else departed,
            excluded=_names(self._excluded),
            damaged=_names(self._health.damaged_sets),
            warnings=list(self._metadata.warnings),
        )

    def process(self, run: IndexRun, stack: ExitStack) -> None:
        """Fetch what has changed, make its products, and write each set's table once it is whole."""
        job, work = self._job, work_of(self._planned)
        if not work.files:
            with run.timing("commit"):
                self._write(finished_updates(job, self._planned, [], ProductLookup()))
            return
        with run.timing("list"):
            check_create_only(self._store)
            known = ProductLookup.read(self._store, list(job.products.values()), self._base, self._health)
        outcomes = execute(self._request, job, work, known, run, stack)
        with run.timing("embed"), closing(outcomes):
            self._write(finished_updates(job, self._planned, outcomes, known))
        with run.timing("list"):
            self._health.check_again(known.spare & self._files_used())  # `verify` never sees spare parts.
            if self._request.prune and self._departed():  # They may have come back, anywhere.
                self._listing_now = list_catalogue(job.source, self._listing.layout, self._store.uri)
            else:
                self._listing_now = list_again(job.source, self._listing, self._planned, self._store.uri)

    def commit(self, run: IndexRun, report_releases: bool) -> bool:
        """Commit, and fill in `run`. False if another writer got to a set first: then list again."""
        rejects = self._rejects()
        self._describe(run, rejects)
        changes = [change for key, change in self._changes.items() if self._is_unchanged(key)]
        changes += self._amended_entries({change.id for change in changes})
        if self._request.prune:
            changes += [SetChange(entry.id, entry, None) for entry in self._departed()]
        if not (self._base.number or changes):
            if self._waiting and not run.failed:
                return True
            raise _nothing_to_index(self._source, run)

        if report_releases and self._base.number:  # The sets of an index's first load are history.
            note_due(self._store, changes)
        manifest = self._commit(changes, rejects)
        if manifest is None:
            return False
        landed = [change for change in changes if manifest.sets.get(change.id) == change.after]
        run.added += _names(change.id for change in landed if not change.before)
        run.changed += _names(change.id for change in landed if change.before and change.brings_screens)
        run.pruned += _names(change.id for change in landed if not change.after)
        run.snapshot, run.sets, run.screens = manifest.number, len(manifest.sets), manifest.screens
        listed = sum(entry.screens for key, entry in manifest.sets.items() if key in self._listing.sets)
        run.reused = max(0, listed - run.embedded)
        self._describe_changes(run, manifest, landed)

        own_rejects = {manifest.sources[self._source].rejects or ""} - {""}
        written = (self._files_used() | own_rejects) - self._health.sound.keys()
        self._health.save(manifest, [one.after for one in self._changes.values() if one.after], written)
        # A set that was held as another source's may have just become this one's.
        adopted = any(
            key in self._base.sets and self._base.sets[key].source in self._moved_from for key in self._held
        )
        return len(landed) == len(changes) and not adopted

    def _commit(self, changes: list[SetChange], rejects: Rejects) -> Manifest | None:
        """The new manifest, or None if another writer has changed the options that this attempt used."""
        store, base, earlier = self._store, self._base, self._earlier
        products = {name: ProductEntry(it.digest, it.settings) for name, it in self._job.products.items()}
        unchanged = self._rejects_file if rejects == self._known_rejects else None
        rejects_file = unchanged or write_rejects(store, rejects)
        layout_given = bool(self._request.layout or (earlier and earlier.layout_given))
        links = base.sources[self._source].links if self._source in base.sources else ()
        links = tuple(dict.fromkeys(filter(None, [*links, self._link])))
        source = SourceEntry(str(self._listing.layout), layout_given, rejects_file, links, DECODER_VERSION)
        overruled = False

        def change(latest: Manifest) -> Manifest:
            nonlocal overruled
            unknown = {name: it for name, it in latest.products.items() if name not in known_products()}
            wanted = replace(
                latest,
                sources=latest.sources | {self._source: source},
                recipe=self._recipe,  # The same, but its weights may have moved.
                products=unknown | products,
            )
            if overruled := is_overruled(base, latest, wanted, self._source):
                return latest
            check_not_lost(store, base, latest, [rejects_file] if rejects_file else [])
            changed = apply_changes(store, base, wanted, changes)
            changed = adopt(changed, [*self._own[1:], *self._moved_from], self._source)
            changed = replace(changed, exclusions=tuple(map(self._with_new_listing, latest.exclusions)))
            return without_lost_caches(store, base, changed, self._health)

        if base.number:
            restore_projection(store, base, self._health)
        manifest = commit(store, self._recipe, "index", change)
        return None if overruled else manifest

    def _with_new_listing(self, rule: Exclusion) -> Exclusion:
        """A rolled-back state whose files only have new stamps need not be fetched by every run."""
        for key, digest in self._barred.items():
            if rule.digest == digest and rule.names(key) and self._is_unchanged(key):
                return replace(rule, listing=self._listing.sets[key].digest)
        return rule

    def _files_used(self) -> set[str]:
        return {file for change in self._changes.values() for file in change.files}

    def _write(self, updates: Iterable[SetUpdate]) -> None:
        for batch in batches_of_sets((new, len(new.screens)) for new in self._new_sets(updates)):
            written = write_sets(self._store, self._base, batch, confirm_sizes=self._request.prune)
            self._changes |= {change.id: change for change in written}
            batch.clear()  # Before the next one fills.
        if self._moved_from:
            confirmed = self._changes.keys() | self._barred.keys()
            self._moved_from = moved_from(self._base, self._source, self._listing, confirmed)

    def _new_sets(self, updates: Iterable[SetUpdate]) -> Iterator[NewSet]:
        """Yield the sets to write, and record the held, excluded and emptied ones."""
        job = self._job
        for update in updates:
            key, screens = update.id, list(update.screens.values())
            if update.rejects:
                self._new_rejects[key] = update.rejects
            if not update.faults and self._base.excludes(key, update.digest):
                self._barred[key] = update.digest
            elif reason := update.reason_to_hold(self._own, self._request.prune):
                failed = [Rejected(job.source.uri_of(file.key), why) for file, why in update.faults.items()]
                self._held[key] = reason, sorted(failed, key=lambda file: file.uri)
            elif screens:
                listing, metadata = self._listing.sets[key].digest, self._metadata.by_set[key]
                yield NewSet(key, screens, self._source, listing, update.product_digests(job), metadata)
            elif update.before and update.before.source in self._own:
                self._changes[key] = SetChange(key, update.before, None)

    def _describe(self, run: IndexRun, rejects: Rejects) -> None:
        """Put in `run` what was rejected, held and left out, in place of an earlier attempt's findings."""
        uri_of = self._job.source.uri_of
        rejected = [Rejected(uri_of(file.key), reason) for file, reason in rejects.items()]
        run.rejected = sorted(rejected + self._listing.rejected, key=lambda file: file.uri)
        run.layout, run.unmatched_metadata = str(self._listing.layout), self._metadata.unmatched
        plan = self.plan()
        run.waiting, run.absent = plan.waiting, plan.absent
        run.excluded = plan.excluded + _names(filter(self._is_unchanged, self._barred))
        run.held, run.failed = [], []
        for key in self._planned:
            if not self._is_unchanged(key):
                run.held.append(HeldSet(str(key), "its files changed during the run"))
            elif key in self._held:
                reason, failed = self._held[key]
                run.held.append(HeldSet(str(key), reason))
                run.failed += failed

    def _describe_changes(self, run: IndexRun, manifest: Manifest, landed: Sequence[SetChange]) -> None:
        damaged, rewritten = self._health.damaged_sets, {one.id for one in landed if one.files}
        run.repaired += _names(damaged & rewritten)
        reasons = {held.set: held.reason for held in run.held}
        reasons |= dict.fromkeys(run.waiting, "its files have yet to settle")
        reasons |= dict.fromkeys(run.excluded, "its files are those of a rolled-back state; lift it")
        run.damaged = [
            HeldSet(str(key), reasons.get(str(key), f"index it from {entry.source}, or remove it"))
            for key in sorted(damaged)
            if (entry := manifest.sets.get(key)) and entry.place == self._base.sets[key].place
        ]
        warnings = list(self._metadata.warnings) + [
            f"{one.id} went from {one.before.screens} screens to {one.after.screens}."
            for one in landed
            if one.before and one.after and one.after.screens < one.before.screens
        ]
        run.warnings += [warning for warning in warnings if warning not in run.warnings]

    def _is_unchanged(self, key: SetId) -> bool:
        now = self._listing_now.sets.get(key)
        return now is not None and now.digest == self._listing.sets[key].digest

    def _rejects(self) -> Rejects:
        listed = self._listing.among(self._known_rejects)
        rejects = {file: reason for file, reason in self._known_rejects.items() if file in listed}
        for key in filter(self._is_unchanged, self._new_rejects):
            rejects |= self._new_rejects[key]
        return rejects

    def _amended_entries(self, rewritten: set[SetId]) -> list[SetChange]:
        """Changes to sets not `rewritten`: new metadata, and the sizes that `--prune` confirms."""
        changes = []
        for key, metadata in self._metadata.by_set.items():
            if key not in rewritten and (entry := self._base.sets.get(key)) and entry.source == self._source:
                shrunk_from = None if self._request.prune else entry.shrunk_from
                if (entry.metadata, entry.shrunk_from) != (metadata, shrunk_from):
                    amended = replace(entry, metadata=metadata, shrunk_from=shrunk_from)
                    changes.append(SetChange(key, entry, amended))
        return changes

    def _departed(self) -> list[SetEntry]:
        listed = self._listing.sets.keys() | self._listing_now.sets.keys()
        own = {*self._own, *self._moved_from}
        return [entry for key, entry in self._base.sets.items() if entry.source in own and key not in listed]


def _names(ids: Iterable[SetId]) -> list[str]:
    return sorted(map(str, ids))


def _nothing_to_index(source: str, run: IndexRun) -> Exception:
    problems = [f"{file.uri}: {file.reason}" for file in run.failed + run.rejected]
    problems += [f"{held.set}: {held.reason}" for held in run.held]
    kind = Failure if run.held else InputError
    return kind("\n".join([f"Nothing in {source} could be indexed.", *problems[:5]]))
