"""The two stages of indexing, which know nothing of the executor: `prepare` on CPUs, then `ModelStage`."""

import hashlib
import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from uiscope.catalogue.listing import Source
from uiscope.ids import SetId
from uiscope.index.lookup import ProductLookup
from uiscope.index.parts import Ref, in_threads
from uiscope.index.products import ProductKey, write_rows
from uiscope.pipelines.indexing.decoding import Decode, DecodeRequest, decode_here
from uiscope.products import Product
from uiscope.storage.store import Listed, StorageFault, Store


@dataclass(frozen=True)
class IndexJob:
    """What every worker is told: where to read, where to write, and by name the products to make."""

    source: Source
    store: Store
    products: Mapping[str, Product[Any]]

    def keys_of(self, names: Sequence[str], sha256: str, platform: str) -> list[ProductKey]:
        """The rows of the products `names` that a screen with this `sha256` and `platform` needs."""
        return [(name, self.products[name].key(sha256, platform)) for name in names]


@dataclass(frozen=True)
class FileToFetch:
    """A file of the catalogue, its set, and the names of the products that it needs."""

    file: Listed
    set_id: SetId
    products: tuple[str, ...]


@dataclass(frozen=True)
class FetchQueue:
    """The files to fetch, set by set. `wanted` can be gone through once."""

    files: int
    wanted: Iterator[FileToFetch]


@dataclass
class ChunkResult:
    """What became of a chunk of files. `rejects` is by SHA-256, since a copy of a bad file is not decoded.

    `shares` counts files by node, stage and device.
    """

    hashes: dict[FileToFetch, str] = field(default_factory=dict)
    faults: dict[FileToFetch, str] = field(default_factory=dict)
    rejects: dict[str, str] = field(default_factory=dict)
    made: dict[ProductKey, Ref] = field(default_factory=dict)
    shares: Counter[tuple[str, str, str]] = field(default_factory=Counter)
    warnings: set[str] = field(default_factory=set)


@dataclass
class PreparedChunk:
    """A decoded chunk: `inputs` for the products' `run`, by name and key. `first` is its first file's key."""

    first: str
    outcome: ChunkResult = field(default_factory=ChunkResult)
    inputs: dict[str, dict[str, Any]] = field(default_factory=lambda: defaultdict(dict))


Claims = dict[str, list[ProductKey]]
"""The rows to make, by file key."""


class WorkClaims:
    """A run's record of which file makes each row, so that the same bytes are processed once.

    It counts crashes too. Losing it to a crash costs repeated work, and nothing else.
    """

    def __init__(self, known: ProductLookup) -> None:
        self._known, self._lock = known, threading.Lock()
        self._owners: dict[ProductKey, str] = {}
        self._attempts: Counter[tuple[str, str]] = Counter()

    def close(self, made: Mapping[ProductKey, Ref]) -> None:
        """Record the rows that were `made`, so that no file claims them again."""
        with self._lock:
            self._known.add(made)
            for row in made:
                self._owners.pop(row, None)

    def claim(self, needs: Claims) -> Claims:
        """Those of its `needs` that each file is to make. A task that is retried gets the same answer."""

        def takes(file: str, row: ProductKey) -> bool:
            return not self._known.get(row) and self._owners.setdefault(row, file) == file

        with self._lock:
            return {file: [row for row in rows if takes(file, row)] for file, rows in needs.items()}

    def begin(self, stage: str, chunk: str) -> int:
        """How often this stage has been begun on this chunk before."""
        self._attempts[stage, chunk] += 1
        return self._attempts[stage, chunk] - 1


def prepare(
    job: IndexJob,
    chunk: Sequence[FileToFetch],
    claim: Callable[[Claims], Claims],
    device: str,
    decode: Decode = decode_here,
) -> PreparedChunk:
    """Fetch a `chunk` of `job`'s files, `claim` their rows, and `decode` each once for models on `device`.

    Products that have no model are stored at once.
    """
    prepared = PreparedChunk(chunk[0].file.key)
    outcome, hashes, fetched = prepared.outcome, prepared.outcome.hashes, {}
    for wanted, data in zip(chunk, in_threads(lambda it: _fetch(job.source, it.file), chunk), strict=True):
        if isinstance(data, bytes):
            fetched[wanted], hashes[wanted] = data, hashlib.sha256(data).hexdigest()
        else:
            outcome.faults[wanted] = str(data)
    claims = claim({it.file.key: job.keys_of(it.products, hashes[it], it.set_id.platform) for it in fetched})

    for wanted, data in fetched.items():
        if not (keys := claims[wanted.file.key]):
            continue
        products = [job.products[name] for name, _ in keys]
        result = decode(DecodeRequest(data, products, wanted.set_id.platform, device))
        if result is None:
            del hashes[wanted]
            outcome.faults[wanted] = f"Decoding {job.source.uri_of(wanted.file.key)} crashes the process."
        elif isinstance(result, str):
            outcome.rejects[hashes[wanted]] = result
        else:
            for (name, key), model_input in zip(keys, result, strict=True):
                prepared.inputs[name][key] = model_input
    for name in [name for name in prepared.inputs if not job.products[name].uses_model]:
        _run(job, name, prepared, None)
    return prepared


class ModelStage:
    """The second stage, which runs the products' models. Each loads when it is first needed."""

    def __init__(self, job: IndexJob, device: str, threads: int) -> None:
        self._job, self._model = job, cache(lambda name: job.products[name].load(device, threads))

    def finish(self, prepared: PreparedChunk) -> ChunkResult:
        """Make and store the rows that `prepared` still has inputs for."""
        # Optional products go last, so that a run that stops midway has stored the embeddings.
        for name in sorted(prepared.inputs, key=lambda name: bool(self._job.products[name].option)):
            _run(self._job, name, prepared, self._model(name))
        return prepared.outcome


def _run(job: IndexJob, name: str, prepared: PreparedChunk, model: Any) -> None:
    product, inputs = job.products[name], prepared.inputs.pop(name)
    rows = product.run(list(inputs.values()), model)
    prepared.outcome.made |= write_rows(job.store, product, dict(zip(inputs, rows, strict=True)))


def _fetch(source: Source, file: Listed) -> bytes | StorageFault:
    try:
        return source.read(file.key)
    except StorageFault as fault:
        return fault
