"""Run the stages of indexing here or on Ray, whichever suits the job, and keep count of what they do."""

from collections import Counter
from collections.abc import Generator
from contextlib import ExitStack, closing
from dataclasses import replace
from itertools import chain
from pathlib import Path

from uiscope.index.lookup import ProductLookup
from uiscope.pipelines.indexing import local
from uiscope.pipelines.indexing.runs import IndexRequest, IndexRun, NodeShare
from uiscope.pipelines.indexing.stages import ChunkResult, FetchQueue, IndexJob
from uiscope.pipelines.workers import ready_cluster
from uiscope.products.embedding import EmbeddingProduct
from uiscope.progress import progress_bar
from uiscope.storage.store import Missing

Outcomes = Generator[ChunkResult, None, None]


def execute(
    request: IndexRequest,
    job: IndexJob,
    work: FetchQueue,
    known: ProductLookup,
    run: IndexRun,
    stack: ExitStack,
) -> Outcomes:
    """Wait for Ray's workers, if `request` needs any. Then `work` is done as its results are taken."""
    index = job.store.uri
    if local.suits(work.files, request.ray_address, request.workers):
        return _counted(local.process(job, work, known, request.workers), work.files, index, run)
    with run.timing("wait"):
        first = next(work.wanted)
        work = replace(work, wanted=chain([first], work.wanted))
        read = [job.source.uri_of(first.file.key), job.source.uri]
        read += filter(None, (product.weights for product in job.products.values()))
        stack.enter_context(ready_cluster(request.ray_address, request.workers, read, [index]))
        from uiscope.pipelines.indexing import dataflow

    return _counted(dataflow.process(job, work, known, request.workers), work.files, index, run)


def _counted(outcomes: Outcomes, files: int, index: str, run: IndexRun) -> Outcomes:
    shares: Counter[tuple[str, str, str]] = Counter()
    warnings: set[str] = set()
    with closing(outcomes), progress_bar("Indexing", files, "screens") as bar:
        for outcome in outcomes:
            _check_stored(outcome, Path(index))
            run.embedded += sum(name == EmbeddingProduct.name for name, _ in outcome.made)
            shares.update(outcome.shares)
            warnings |= outcome.warnings
            bar.update(len(outcome.hashes) + len(outcome.faults))
            yield outcome
    run.workers += [NodeShare(*place, count) for place, count in sorted(shares.items())]
    run.warnings += sorted(warnings)


def _check_stored(outcome: ChunkResult, root: Path) -> None:
    """A node that joined after the start was never asked whether it shares the index's folder."""
    for file in {ref.file for ref in outcome.made.values()} if root.is_absolute() else ():
        if not (root / file).exists():
            raise Missing(f"A worker wrote {root / file}, which is not here. Do all nodes mount {root}?")
