"""Run the stages of indexing here or on Ray, whichever suits the job, and keep count of what they do."""

from collections import Counter
from collections.abc import Generator
from contextlib import ExitStack, closing
from dataclasses import replace
from itertools import chain
from pathlib import Path

from uiscope.index.known import Known
from uiscope.pipelines import local
from uiscope.pipelines.runs import IndexRun, Request, Share
from uiscope.pipelines.stages import Job, Outcome, Work
from uiscope.pipelines.workers import ready_cluster
from uiscope.progress import progress_bar
from uiscope.storage.store import Missing

Outcomes = Generator[Outcome, None, None]


def execute(
    request: Request, job: Job, work: Work, known: Known, run: IndexRun, stack: ExitStack
) -> Outcomes:
    """Waits for Ray's workers now, if any are needed. The work goes on as outcomes are taken."""
    # Workers make raw embeddings, so the projection need not travel with every task.
    job = replace(job, shelves=replace(job.shelves, recipe=replace(job.shelves.recipe, projection=None)))
    index = job.shelves.store.uri
    if local.suits(work.files, request.ray_address, request.workers):
        return _counted(local.process(job, work, known, request.workers), work.files, index, run)
    with run.timing("wait"):
        first = next(work.wanted)
        work = replace(work, wanted=chain([first], work.wanted))
        read = [job.source.uri_of(first.file.key), job.source.uri, *job.weights]
        stack.enter_context(ready_cluster(request.ray_address, request.workers, read, [index]))
        from uiscope.pipelines import dataflow

    return _counted(dataflow.process(job, work, known, request.workers), work.files, index, run)


def _counted(outcomes: Outcomes, files: int, index: str, run: IndexRun) -> Outcomes:
    shares: Counter[tuple[str, str, str]] = Counter()
    warnings: set[str] = set()
    with closing(outcomes), progress_bar("Indexing", files, "screens") as bar:
        for outcome in outcomes:
            _check_stored(outcome, Path(index))
            run.embedded += sum(kind == "embedding" for kind, _ in outcome.made)
            shares.update(outcome.shares)
            warnings |= outcome.warnings
            bar.update(len(outcome.hashes) + len(outcome.faults))
            yield outcome
    run.workers += [Share(*place, count) for place, count in sorted(shares.items())]
    run.warnings += sorted(warnings)


def _check_stored(outcome: Outcome, root: Path) -> None:
    """A node that joined after the start was never asked whether it shares the index's folder."""
    for file in {ref.file for ref in outcome.made.values()} if root.is_absolute() else ():
        if not (root / file).exists():
            raise Missing(f"A worker wrote {root / file}, which is not here. Do all nodes mount {root}?")
