"""Bring an index up to date with a catalogue."""

from contextlib import ExitStack

from uiscope.index.commit import open_for_writing, retry_on_conflict
from uiscope.index.health import note_damage, problem_of
from uiscope.index.manifest import Manifest
from uiscope.index.parts import Damaged
from uiscope.pipelines.indexing.attempt import IndexAttempt
from uiscope.pipelines.indexing.repair import open_for_repair
from uiscope.pipelines.indexing.runs import IndexPlan, IndexRequest, IndexRun
from uiscope.pipelines.releases import refresh_reports
from uiscope.pipelines.workers import Workers
from uiscope.storage.store import Location, open_store


def index_catalogue(
    source: Location,
    index: Location,
    *,
    recipe: str | None = None,
    model: str | None = None,
    augment: str | None = None,
    saliency: str | None = None,
    layout: str | None = None,
    prune: bool = False,
    ray_address: str | None = None,
    workers: Workers | None = None,
) -> IndexRun:
    """Make the products of what is new in `source`, and commit them to `index`. A small job starts no Ray.

    The keywords are the options of `uiscope index`. Those left out are the index's own.
    """
    options = recipe, model, augment, saliency, layout, prune
    request = IndexRequest(source, index, *options, ray_address=ray_address, workers=workers or Workers())
    return run_index(request)


def run_index(request: IndexRequest) -> IndexRun:
    """Carry out `request`, and keep any release reports true."""
    with ExitStack() as stack:
        run = sync_catalogue(request, IndexRun(), stack)
    if run.snapshot:
        run.warnings += refresh_reports(open_store(request.index)).warnings
    return run


def sync_catalogue(
    request: IndexRequest, run: IndexRun, stack: ExitStack, report_releases: bool = False
) -> IndexRun:
    """Carry out `request`, filling in `run`. Ray, if it is needed, stays up until `stack` closes."""
    store = open_store(request.index)

    def attempt(base: Manifest | None) -> IndexRun | None:
        try:
            with run.timing("list"):
                current = IndexAttempt(request, base)
            current.process(run, stack)
            with run.timing("commit"):
                return run if current.commit(run, report_releases) else None
        except Damaged as error:  # It kept its stamp, so only reading it could tell.
            if base is None or not problem_of(store, error.file):
                raise
            note_damage(store, [error.file])
            return None

    return retry_on_conflict(store, open_for_repair(store), attempt)


def plan_index(request: IndexRequest) -> IndexPlan:
    """What `request` would do. This writes nothing, and fetches no screen."""
    store = open_store(request.index)
    return retry_on_conflict(store, open_for_writing(store), lambda base: IndexAttempt(request, base).plan())
