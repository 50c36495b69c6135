"""The stages of indexing without Ray, for a job on one machine that is too small to repay Ray's start."""

import socket
from collections import deque
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import cycle, islice

from uiscope.fanout import usable_cores
from uiscope.index.lookup import ProductLookup
from uiscope.pipelines.execution.cluster import is_ray_named
from uiscope.pipelines.indexing import stages
from uiscope.pipelines.indexing.decoding import DecoderProcess
from uiscope.pipelines.indexing.sizing import Sizing, chunked
from uiscope.pipelines.indexing.stages import ChunkResult, FetchQueue, IndexJob
from uiscope.pipelines.workers import Workers
from uiscope.runtime.devices import choose_device
from uiscope.transport.sets import MAX_SCREENS

MOST_FILES = MAX_SCREENS  # So that no one release needs Ray.
_MOST_DECODERS = 16


def suits(files: int, ray_address: str | None, workers: Workers) -> bool:
    """Whether `files` are few, and neither `ray_address` nor `workers` asks for what only Ray gives."""
    return files <= MOST_FILES and not (is_ray_named(ray_address) or workers.gpus or workers.cpus)


def process(
    job: IndexJob, work: FetchQueue, known: ProductLookup, workers: Workers
) -> Generator[ChunkResult, None, None]:
    """As `dataflow.process`. Child processes decode a few chunks ahead of the models, which run here."""
    device = choose_device("cpu" if workers.gpus == 0 else None)
    cores, host = usable_cores(), socket.gethostname()
    sizing = Sizing(device, actors=1, threads=cores, fetchers=min(cores, _MOST_DECODERS), spared=())
    chunks, models = chunked(work, sizing), stages.ModelStage(job, device, cores)
    claims, decoders = stages.WorkClaims(known), [DecoderProcess() for _ in range(sizing.fetchers)]
    with ExitStack() as stack, ThreadPoolExecutor(sizing.fetchers) as pool:
        # A chunk begins when the one that last had its decoder has ended.
        turns = zip(chunks, cycle(map(stack.enter_context, decoders)))
        begun = (pool.submit(stages.prepare, job, it, claims.claim, device, own.decode) for it, own in turns)
        try:
            ahead = deque(islice(begun, sizing.fetchers))
            while ahead:
                prepared = ahead.popleft().result()
                ahead.extend(islice(begun, 1))
                outcome = models.finish(prepared)
                claims.close(outcome.made)
                outcome.shares[host, "decode", "cpu"] += len(outcome.hashes) + len(outcome.faults)
                outcome.shares[host, "model", device] += len(outcome.hashes)
                yield outcome
        finally:
            for decoder in decoders:  # The pool waits for its threads, and one may wait for a hung child.
                decoder.cancel()
