"""Indexing for a schedule: it also keeps stored pairs whole, reports on releases and leaves a record."""

import json
import secrets
from contextlib import ExitStack, suppress
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime

from uiscope.errors import UiscopeError
from uiscope.index.manifest import latest_number, require_latest
from uiscope.index.snapshot import Snapshot
from uiscope.pipelines.indexing.runs import IndexRequest, IndexRun
from uiscope.pipelines.indexing.sync import sync_catalogue
from uiscope.pipelines.pairs import solve_pairs
from uiscope.pipelines.releases import refresh_reports
from uiscope.storage.store import Store, open_store


@dataclass
class ReindexRun(IndexRun):
    """The run record, which is kept at `record`. `pairs_computed` is None if the index stores no pairs."""

    pairs_computed: int | None = None
    reports: list[str] = field(default_factory=list)
    started: str = field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="milliseconds"))
    error: str | None = None
    record: str | None = None


def reindex(request: IndexRequest) -> ReindexRun:
    """Carry out `request`, update stored pairs and release reports, and write the run record."""
    store, run = open_store(request.index), ReindexRun()
    try:
        with run.timing("total"), ExitStack() as stack:
            _run_stages(request, store, run, stack)
    except UiscopeError as error:
        run.error = str(error)
        with suppress(UiscopeError):  # The store itself may be what failed.
            _write_record(store, run)
        raise
    _write_record(store, run)
    return run


def _run_stages(request: IndexRequest, store: Store, run: ReindexRun, stack: ExitStack) -> None:
    sync_catalogue(request, run, stack, report_releases=True)
    if not run.snapshot:
        return
    latest = require_latest(store)
    if latest.stores_pairs:
        with run.timing("pairs"):
            pairs = solve_pairs(Snapshot(store, latest), request.ray_address)
        run.snapshot, run.pairs_computed = pairs.snapshot, pairs.computed
    stack.close()  # Reports need no workers, so let them go.
    with run.timing("reports"):
        refreshed = refresh_reports(store)
    run.reports = refreshed.pages
    run.warnings += refreshed.warnings


def _write_record(store: Store, run: ReindexRun) -> None:
    """Only into an index: the location may be a mistake."""
    if latest_number(store):
        key = f"runs/{datetime.fromisoformat(run.started):%Y%m%dT%H%M%S.%f}"[:-3]
        key += f"Z-{secrets.token_hex(4)}.json"
        run.record = store.uri_of(key)
        store.replace(key, json.dumps(asdict(run), indent=2).encode())
