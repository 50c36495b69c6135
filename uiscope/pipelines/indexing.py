"""Bring an index up to date with a catalogue."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack

from uiscope.index.commit import SetChange, open_for_writing
from uiscope.index.health import note_damage, problem_of
from uiscope.index.manifest import Manifest
from uiscope.index.parts import Damaged
from uiscope.pipelines.passes import Pass
from uiscope.pipelines.races import starting_over
from uiscope.pipelines.releases import refresh_reports
from uiscope.pipelines.repair import open_for_repair
from uiscope.pipelines.runs import IndexRun, Plan, Request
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
    """Embed what is new in `source`, and commit it to `index`. A small job starts no Ray."""
    options = recipe, model, augment, saliency, layout, prune
    return run_index(Request(source, index, *options, ray_address=ray_address, workers=workers or Workers()))


def run_index(request: Request) -> IndexRun:
    with ExitStack() as stack:
        run = catch_up(request, IndexRun(), stack)
    if run.added or run.changed or run.pruned:
        run.warnings += refresh_reports(open_store(request.index)).warnings
    return run


def catch_up(
    request: Request,
    run: IndexRun,
    stack: ExitStack,
    before_commit: Callable[[Manifest, Sequence[SetChange]], None] = lambda base, changes: None,
) -> IndexRun:
    """Fill in `run` as the work goes. Ray, if it is needed, stays up until `stack` closes."""
    store = open_store(request.index)

    def attempt(base: Manifest | None) -> IndexRun | None:
        try:
            with run.timing("list"):
                one_pass = Pass(request, base)
            one_pass.process(run, stack)
            with run.timing("commit"):
                return run if one_pass.commit(run, before_commit) else None
        except Damaged as error:  # It kept its stamp, so only reading it could tell.
            if base is None or not problem_of(store, error.file):
                raise
            note_damage(store, [error.file])
            return None

    return starting_over(store, open_for_repair(store), attempt)


def plan(request: Request) -> Plan:
    """Writes nothing, and fetches no screen."""
    store = open_store(request.index)
    return starting_over(store, open_for_writing(store), lambda base: Pass(request, base).plan())
