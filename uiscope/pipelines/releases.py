"""Keep release reports true to the latest snapshot.

A report is made from a set and the version before it. It is written again when either changes, and deleted
with its set. Each is noted as due before its set is committed, so that no crash loses one.
"""

import hashlib
import re
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field

from uiscope.catalogue.layout import TABLE, Layout
from uiscope.ids import SetId
from uiscope.index.commit import SetChange, retry_on_conflict
from uiscope.index.maintenance.collect import KEEP_DAYS
from uiscope.index.manifest import Manifest, SetEntry, latest_number, require_latest
from uiscope.index.parts import Damaged, in_threads
from uiscope.index.rejects import read_rejects
from uiscope.index.report_files import (
    REPORT_NAME,
    ReportOrigin,
    put_report_file,
    read_origin,
    report_files,
    report_stem,
)
from uiscope.index.snapshot import Snapshot
from uiscope.storage.store import Listed, Missing, Store

_DUE, _NOTE_TEXT = "runs/due", b"due"
_NOTE_NAME = re.compile(rf"{_DUE}/[0-9a-f]{{32}}")
_CHECKED = "runs/.checked-reports"
"""A hash for each file in `reports/` that needed no change, so that it is not read on every run."""


@dataclass
class RefreshedReports:
    """What a refresh did: the URIs of the pages written, and a warning for each that could not be."""

    pages: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def note_due(store: Store, changes: Sequence[SetChange]) -> None:
    """Ask for a report on each of `changes` whose files are new. A retried reject makes no release."""
    released = [
        it for it in changes if not (it.before and it.after and it.before.listing == it.after.listing)
    ]
    entries = [change.after for change in released if change.after and change.brings_screens]
    _write_notes(store, (_note(str(entry.id), entry.digest) for entry in entries))


def refresh_reports(store: Store) -> RefreshedReports:
    """Write the reports that are due or outdated, and delete those of sets that are gone."""
    pages: set[str] = set()

    def attempt(base: Manifest) -> RefreshedReports | None:
        if not any(True for folder in ("reports", _DUE) for _ in store.list(folder)):
            return RefreshedReports()
        snapshot = Snapshot(store, base)
        origins = _origins(snapshot)
        outdated = _outdated_files(store, origins)
        if outdated and latest_number(store) != base.number:
            return None  # They may be right for the newer snapshot.
        _retire(store, outdated, origins)
        written = _write_due(snapshot, origins.values())
        pages.update(written.pages)
        if written.pages and latest_number(store) != base.number:
            return None  # A set may have been removed while its pictures were being written.
        return RefreshedReports(sorted(pages), written.warnings)

    return retry_on_conflict(store, require_latest(store), attempt)


def _origins(snapshot: Snapshot) -> dict[str, ReportOrigin]:
    """What each set's report must be made from, by the report's stem."""
    from uiscope.queries.release import previous_version

    rejected = defaultdict(list)
    for uri, source in snapshot.manifest.sources.items():
        with suppress(Damaged, Missing):  # The next `index` lists them again.
            for file in read_rejects(snapshot.store, source.rejects) if source.layout != TABLE else ():
                if place := Layout.parse(source.layout).place(uri, file.key):
                    rejected[place[0]].append(place[1])

    def origin(entry: SetEntry) -> ReportOrigin:
        before = previous_version(snapshot, entry)
        names = sorted(rejected[entry.id]), sorted(rejected[before.id]) if before else []
        own = ReportOrigin(
            str(entry.id), entry.digest, rejects_digest=_hash(repr(names)) if any(names) else None
        )
        return own._replace(previous=str(before.id), previous_digest=before.digest) if before else own

    return {report_stem(entry.id): origin(entry) for entry in snapshot.sets}


def _outdated_files(store: Store, origins: dict[str, ReportOrigin]) -> dict[str, ReportOrigin]:
    """The report files that were made from anything else than `origins`, and from what."""

    def wanted(file: Listed) -> ReportOrigin | None:
        return origins.get(file.key.rpartition(".")[0])

    def if_outdated(file: Listed) -> ReportOrigin | None:
        try:
            origin = read_origin(store, file.key)
        except Missing:
            return None
        return None if origin == wanted(file) else origin

    hashes = {
        file: _hash(repr((file.key, file.size, file.stamp, wanted(file))))
        for file in store.list("reports")
        if REPORT_NAME.fullmatch(file.key)
    }
    checked = set(_read_if_any(store, _CHECKED).decode(errors="replace").split())
    unchecked = [file for file in hashes if hashes[file] not in checked]
    found = zip(unchecked, in_threads(if_outdated, unchecked), strict=True)
    outdated = {file.key: origin for file, origin in found if origin}
    if (settled := {hashes[file] for file in hashes if file.key not in outdated}) != checked:
        store.replace(_CHECKED, "\n".join(settled).encode())
    return outdated


def _retire(store: Store, outdated: dict[str, ReportOrigin], origins: dict[str, ReportOrigin]) -> None:
    """Note each report as due, and delete it. If its set is gone, the note waits for a rollback."""
    due = {origins.get(key.rpartition(".")[0], origin) for key, origin in outdated.items()}
    _write_notes(store, {_note(origin.set, origin.digest) for origin in due})
    list(in_threads(store.delete, outdated))


def _write_due(snapshot: Snapshot, origins: Iterable[ReportOrigin]) -> RefreshedReports:
    store, written = snapshot.store, RefreshedReports()
    notes = [file for file in store.list(_DUE) if _NOTE_NAME.fullmatch(file.key)]
    by_note = {_note(it.set, digest): it for it in origins for digest in (it.digest, None)} if notes else {}
    expiry = time.time() - KEEP_DAYS * 86_400
    for note in notes:
        if origin := by_note.get(note.key):
            try:
                files = _render(snapshot, origin)
            except (Damaged, Missing) as error:
                if latest_number(store) != snapshot.number:  # Then a `gc` may be the cause.
                    raise
                written.warnings.append(f"The report on {origin.set} waits for a repair. {error}")
                continue
            taken = [key for key, content in files.items() if not put_report_file(store, key, content)]
            written.pages += [store.uri_of(key) for key in files if key.endswith(".html") and not taken]
            written.warnings += [
                f"{store.uri_of(key)} is not uiscope's. Move it, and the next run puts the report there."
                for key in taken
            ]
            if not taken:
                store.delete(note.key)
        elif note.modified < expiry and _read_if_any(store, note.key) == _NOTE_TEXT:
            store.delete(note.key)  # Its set never came, or never came back.
    return written


def _render(snapshot: Snapshot, origin: ReportOrigin) -> dict[str, bytes]:
    from uiscope.queries.query_screens import indexed_query
    from uiscope.queries.release import previous_version, release
    from uiscope.reports.release import render_release

    entry = snapshot.manifest.sets[SetId(*origin.set.split("/"))]
    previous = previous_version(snapshot, entry)
    before, new = indexed_query(snapshot, previous) if previous else None, indexed_query(snapshot, entry)
    answer = release(snapshot, before, new)
    return report_files(origin, asdict(answer), render_release(snapshot, before, new, answer))


def _write_notes(store: Store, keys: Iterable[str]) -> None:
    list(in_threads(lambda key: store.replace(key, _NOTE_TEXT), keys))


def _read_if_any(store: Store, key: str) -> bytes:
    try:
        return store.read(key)
    except Missing:
        return b""


def _note(name: str, digest: str | None) -> str:
    """Without a digest, it stands for the set in any state."""
    return f"{_DUE}/{_hash(f'{name}/{digest}')}"


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]
