"""The stages of indexing without Ray, for a job on one machine that is too small to repay Ray's start."""

import socket
import threading
from collections import deque
from collections.abc import Generator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import ExitStack
from itertools import islice

from uiscope.fanout import usable_cores
from uiscope.index.known import Known
from uiscope.pipelines.cluster import is_ray_named
from uiscope.pipelines.decoding import Decoded, DecoderProcess, Order
from uiscope.pipelines.sizing import Sizing, chunked
from uiscope.pipelines.stages import Claims, Job, Ledger, Models, Outcome, Prepared, Wanted, Work, prepare
from uiscope.pipelines.workers import Workers
from uiscope.runtime.devices import choose_device
from uiscope.transport.sets import MAX_SCREENS

MOST_FILES = MAX_SCREENS  # So that no one release needs Ray.
_MOST_DECODERS = 16


def suits(files: int, ray_address: str | None, workers: Workers) -> bool:
    """Whether the job is small, and the user has asked for nothing that only Ray gives."""
    return files <= MOST_FILES and not (is_ray_named(ray_address) or workers.gpus or workers.cpus)


def process(job: Job, work: Work, known: Known, workers: Workers) -> Generator[Outcome, None, None]:
    """As `dataflow.process`. Child processes decode a few chunks ahead of the models, which run here."""
    device, cores, host = (
        choose_device("cpu" if workers.gpus == 0 else None),
        usable_cores(),
        socket.gethostname(),
    )
    sizing = Sizing(device, actors=1, threads=cores, fetchers=min(cores, _MOST_DECODERS), spared=())
    chunks, models = chunked(work, sizing), Models(job, device, cores)
    ledger, lock, stopped, own = Ledger(known), threading.Lock(), threading.Event(), threading.local()
    started: list[DecoderProcess] = []

    def claim(needs: Claims) -> Claims:
        with lock:
            return ledger.claim(needs)

    def decode(order: Order) -> Decoded | str | None:
        if stopped.is_set():
            raise CancelledError
        if not hasattr(own, "decoder"):
            own.decoder = decoders.enter_context(DecoderProcess())
            started.append(own.decoder)
        return own.decoder.decode(order)

    def begin(chunk: list[Wanted]) -> Future[Prepared]:
        return pool.submit(prepare, job, chunk, claim, device, decode)

    with ExitStack() as decoders, ThreadPoolExecutor(sizing.fetchers) as pool:
        try:
            ahead = deque(map(begin, islice(chunks, sizing.fetchers)))
            while ahead:
                prepared = ahead.popleft().result()
                ahead.extend(map(begin, islice(chunks, 1)))
                outcome = models.finish(prepared)
                with lock:
                    ledger.close(outcome.made)
                outcome.shares[host, "decode", "cpu"] += len(outcome.hashes) + len(outcome.faults)
                outcome.shares[host, "model", device] += len(outcome.hashes)
                yield outcome
        finally:
            stopped.set()
            for decoder in started:  # The pool waits for its threads, and one may wait for a hung child.
                decoder.kill()
