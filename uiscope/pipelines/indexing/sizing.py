"""Fit the indexing pipeline to a cluster, so that neither stage can starve the other."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from uiscope.pipelines.indexing.stages import FetchQueue, FileToFetch

_THREADS_PER_ACTOR = 4  # An actor's threads share one copy of the weights.
_LEAST_DECODING_SHARE = 1 / 4  # Of all cores. Nodes with fewer could not keep the GPUs fed.
_SMALLEST_CHUNK = 8
_LARGEST_CHUNK = {"cpu": 128, "cuda": 256}
_LARGEST_CHUNK_BYTES = 128 * 2**20
_CHUNKS_PER_ACTOR = 32  # A crash loses the chunks in hand, and the progress bar moves by chunks.
_CHUNKS_PER_FETCHER = 8  # A GPU stands idle until the first chunks are decoded, and the cores after the last.


@dataclass(frozen=True)
class ClusterNode:
    """A Ray node's resources. `has_gpu_driver` is false where GPUs are only declared."""

    id: str
    cpus: int
    gpus: int = 0
    has_gpu_driver: bool = False


@dataclass(frozen=True)
class Sizing:
    """How many workers each stage gets. Models run on `device`, and `spared` nodes do only GPU work.

    Only one stage reserves CPUs, half of one for each of its threads. If both did, the actors of runs that
    start together could take them all, and wait for ever on fetchers that have no room.
    """

    device: str
    actors: int
    threads: int
    fetchers: int
    spared: tuple[str, ...]
    actor_cpus: float = 0
    actor_gpus: int = 0
    fetcher_cpus: float = 0


def size_pipeline(nodes: Sequence[ClusterNode], free_cpus: float, gpus: int) -> Sizing:
    """The sizing for a run that may use `free_cpus` and `gpus` of these `nodes`."""
    cores = max(1, int(free_cpus))
    share = int(min(0.5, free_cpus / cores / 2) * 100) / 100
    spared = tuple(node.id for node in nodes if not node.cpus)
    if not gpus:
        smallest = min(cores, min((node.cpus for node in nodes if node.cpus), default=1))
        threads = smallest // max(1, smallest // _THREADS_PER_ACTOR)
        return Sizing("cpu", cores // threads, threads, cores, spared, actor_cpus=share * threads)

    fetchers, without_gpus = cores - gpus, sum(node.cpus for node in nodes if not node.gpus)
    if without_gpus >= _LEAST_DECODING_SHARE * sum(node.cpus for node in nodes):
        fetchers = min(cores, without_gpus)
        spared = tuple(node.id for node in nodes if node.gpus or not node.cpus)
    device = "cuda" if any(node.has_gpu_driver for node in nodes) else "cpu"
    return Sizing(device, gpus, 1, max(1, fetchers), spared, actor_gpus=1, fetcher_cpus=share)


def chunked(work: FetchQueue, sizing: Sizing) -> Iterator[list[FileToFetch]]:
    """`work` in runs as `sizing` says. Each becomes one task, one call of an actor and one part."""
    count = _CHUNKS_PER_ACTOR * sizing.actors
    if sizing.device == "cuda":
        count = max(count, _CHUNKS_PER_FETCHER * sizing.fetchers)
    even = work.files // count // _SMALLEST_CHUNK * _SMALLEST_CHUNK
    most = min(max(even, _SMALLEST_CHUNK), _LARGEST_CHUNK[sizing.device])
    chunk: list[FileToFetch] = []
    size = 0
    for wanted in work.wanted:
        if chunk and (len(chunk) == most or size + wanted.file.size > _LARGEST_CHUNK_BYTES):
            yield chunk
            chunk, size = [], 0
        chunk.append(wanted)
        size += wanted.file.size
    yield chunk
