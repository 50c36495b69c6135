"""The stages of indexing as a Ray Data pipeline: fetch tasks that feed a pool of model actors."""

import logging
import pickle
import socket
from collections.abc import Generator
from typing import Any

import cv2
import pyarrow as pa
import ray
import ray.data
from ray.data.exceptions import ExecutionTimeoutError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from uiscope.catalogue.packed import Packed
from uiscope.errors import Failure
from uiscope.index.lookup import ProductLookup
from uiscope.pipelines.execution.cluster import is_embedded
from uiscope.pipelines.indexing import stages
from uiscope.pipelines.indexing.decoding import DecoderProcess, decode_here
from uiscope.pipelines.indexing.sizing import ClusterNode, Sizing, chunked, size_pipeline
from uiscope.pipelines.indexing.stages import ChunkResult, FetchQueue, FileToFetch, IndexJob, PreparedChunk
from uiscope.pipelines.workers import Workers, live_nodes, node_name
from uiscope.runtime.devices import choose_device

_BUFFER_BYTES_PER_WORKER = 96 * 2**20
_MOST_ATTEMPTS = 4
_SECONDS_TO_CLOSE = 5


def process(
    job: IndexJob, work: FetchQueue, known: ProductLookup, workers: Workers
) -> Generator[ChunkResult, None, None]:
    """Make the products of `job` that `work` needs and `known` lacks, on `workers`. Ray must be running."""
    beside_driver = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=True)
    claims = ray.remote(num_cpus=0, max_restarts=-1, max_task_retries=-1)(stages.WorkClaims)
    claims = claims.options(scheduling_strategy=beside_driver).remote(known)
    logging.getLogger("ray.data").setLevel(logging.CRITICAL)
    closing = []
    try:
        dataset = _pipeline(job, work, claims, _size_for_cluster(workers))
        for block in dataset.iter_batches(prefetch_batches=0, batch_size=None, batch_format="pyarrow"):
            for outcome in _contents(block):
                closing = [claims.close.remote(outcome.made)]
                yield outcome
        ray.wait(closing, timeout=_SECONDS_TO_CLOSE)  # Ray would print that the last call was killed.
    except ExecutionTimeoutError as error:
        raise Failure(f"Indexing stalled. Run again: finished work is kept. Ray says: {error}") from error
    finally:
        ray.kill(claims)


def _pipeline(job: IndexJob, work: FetchQueue, claims: Any, sizing: Sizing) -> Any:
    chunks = [_block(Packed(chunk)) for chunk in chunked(work, sizing)]
    actors = min(sizing.actors, len(chunks))
    placement = {}
    if sizing.spared:
        placement = {
            "label_selector": {"ray.io/node-id": f"!in({','.join(sizing.spared)})"},
            "fallback_strategy": [{"label_selector": {}}],  # Should only those nodes be left.
        }
    # `from_arrow` would wait for a whole free CPU, to run a task for each block.
    dataset = ray.data.from_blocks(chunks)
    _configure(dataset.context, sizing)
    return dataset.map_batches(
        _prepare_block,
        fn_args=(job, claims, sizing.device),
        batch_size=None,
        batch_format="pyarrow",
        compute=ray.data.TaskPoolStrategy(size=min(sizing.fetchers, len(chunks))),
        num_cpus=sizing.fetcher_cpus,
        **placement,
    ).map_batches(
        ModelActor,
        fn_constructor_args=(job, claims, bool(sizing.actor_gpus), sizing.threads),
        batch_size=1,  # One chunk. Ray Data refuses GPUs to a stage that names no size.
        batch_format="pyarrow",
        # One actor is enough to finish, should the others find no room.
        compute=ray.data.ActorPoolStrategy(min_size=1, initial_size=actors, max_size=actors),
        num_cpus=sizing.actor_cpus,
        num_gpus=sizing.actor_gpus,
        **({} if sizing.actor_gpus else placement),
    )


class ModelActor:
    """A Ray Data actor that runs the `ModelStage` on one GPU, or on some cores."""

    def __init__(self, job: IndexJob, claims: Any, holds_gpu: bool, threads: int) -> None:
        cv2.setNumThreads(1)  # Attention maps are too small to share out.
        self._claims = claims
        self._holds_gpu, self._device = holds_gpu, choose_device(None if holds_gpu else "cpu")
        self._models = stages.ModelStage(job, self._device, threads)

    def __call__(self, block: pa.Table) -> pa.Table:
        return _block(*map(self._finish, _contents(block)))

    def _finish(self, prepared: PreparedChunk) -> ChunkResult:
        _begin(self._claims, "model", prepared.first)
        outcome = self._models.finish(prepared)
        outcome.shares[_this_node(), "model", self._device] += len(outcome.hashes)
        if self._holds_gpu and self._device == "cpu":
            outcome.warnings.add(f"The node {_this_node()} has no GPU that torch can use, and used its CPU.")
        return outcome


def _prepare_block(block: pa.Table, job: IndexJob, claims: Any, device: str) -> pa.Table:
    cv2.setNumThreads(1)  # There is a task for every core.

    def claim(needs: stages.Claims) -> stages.Claims:
        return ray.get(claims.claim.remote(needs))

    def prepare_chunk(chunk: list[FileToFetch]) -> PreparedChunk:
        is_retry = _begin(claims, "decode", chunk[0].file.key) > 0
        with DecoderProcess() as apart:  # One of these files may be what killed the last task.
            decode = apart.decode if is_retry else decode_here
            prepared = stages.prepare(job, chunk, claim, device, decode)
        prepared.outcome.shares[_this_node(), "decode", "cpu"] += len(chunk)
        return prepared

    return _block(*(prepare_chunk(chunk.unpack()) for chunk in _contents(block)))


def _begin(claims: Any, stage: str, first: str) -> int:
    """The number of earlier attempts. Left to itself, Ray Data would retry a crash for ever."""
    earlier: int = ray.get(claims.begin.remote(stage, first))
    if earlier >= _MOST_ATTEMPTS:
        logs = "" if is_embedded() else ", and the cluster's logs may name another"
        raise Failure(
            f"The {stage} stage crashed {earlier} times on the files from {first} on. Too little memory is "
            f"the usual cause{logs}. Finished work is kept."
        )
    return earlier


def _this_node() -> str:
    return node_name(socket.gethostname(), ray.get_runtime_context().get_node_id())


def _block(*chunks: object) -> pa.Table:
    """A row is a whole chunk, so Ray Data never splits or regroups the screens of a part."""
    return pa.table({"chunk": pa.array(map(pickle.dumps, chunks), pa.large_binary())})


def _contents(block: pa.Table) -> list[Any]:
    return [pickle.loads(chunk.as_buffer()) for chunk in block["chunk"]]


def _size_for_cluster(workers: Workers) -> Sizing:
    nodes = [
        ClusterNode(
            node["NodeID"],
            cpus=int(node["Resources"].get("CPU", 0)),
            gpus=int(node["Resources"].get("GPU", 0)),
            has_gpu_driver=any(name.startswith("accelerator_type:") for name in node["Resources"]),
        )
        for node in live_nodes()
    ]
    free = ray.available_resources()
    gpus = int(free.get("GPU", 0)) if workers.gpus is None else workers.gpus
    return size_pipeline(nodes, free.get("CPU", 0), gpus)


def _configure(context: Any, sizing: Sizing) -> None:
    context.enable_progress_bars = context.print_on_execution_start = False
    # Decoding is faster than embedding, and would otherwise run ahead until the object store is full.
    buffer = _BUFFER_BYTES_PER_WORKER * (sizing.fetchers + sizing.actors)
    limits = ray.data.ExecutionResources.for_limits(object_store_memory=buffer)
    context.execution_options.resource_limits = limits
