"""The two stages of indexing, which know nothing of the executor: `prepare` on CPUs, then `Models`."""

import hashlib
import json
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from uiscope.catalogue.listing import Source
from uiscope.encoding import preprocess
from uiscope.ids import SetId
from uiscope.imaging.decode import Pixels
from uiscope.index.known import Known
from uiscope.index.parts import Ref, in_threads
from uiscope.index.products import Attention, Product, Shelves, Thumbnail
from uiscope.pipelines.decoding import Decode, Order, decode_here
from uiscope.saliency import models as saliency
from uiscope.saliency.summary import pack, summarize
from uiscope.storage.store import Listed, StorageFault

if TYPE_CHECKING:
    from uiscope.encoding.images import ImageEncoder


@dataclass(frozen=True)
class Job:
    source: Source
    shelves: Shelves
    saliency: saliency.ModelSpec | None

    @property
    def weights(self) -> list[str]:
        """The names or paths of the models that workers load."""
        return list(
            filter(None, [self.shelves.recipe.model, self.saliency.checkpoint if self.saliency else None])
        )


@dataclass(frozen=True)
class Wanted:
    file: Listed
    set_id: SetId


@dataclass(frozen=True)
class Work:
    """The files to fetch, set by set. `wanted` can be gone through once."""

    files: int
    wanted: Iterator[Wanted]


@dataclass
class Outcome:
    """What became of a chunk of files. `rejects` is by SHA-256, since a copy of a bad file is not decoded.

    `shares` counts files by node, stage and device.
    """

    hashes: dict[Wanted, str] = field(default_factory=dict)
    faults: dict[Wanted, str] = field(default_factory=dict)
    rejects: dict[str, str] = field(default_factory=dict)
    made: dict[Product, Ref] = field(default_factory=dict)
    shares: Counter[tuple[str, str, str]] = field(default_factory=Counter)
    warnings: set[str] = field(default_factory=set)


@dataclass
class Prepared:
    """Shrunk screens by content key, for each model that has yet to see them. `first` is a file's key."""

    first: str
    outcome: Outcome = field(default_factory=Outcome)
    to_embed: dict[str, preprocess.ScreenViews] = field(default_factory=dict)
    to_attend: dict[str, Pixels] = field(default_factory=dict)


Claims = dict[str, list[Product]]
"""Products by file key."""


class Ledger:
    """Gives each product to one file, so that the same bytes are processed once in a run. Counts crashes too.

    Losing it to a crash costs repeated work, and nothing else.
    """

    def __init__(self, known: Known) -> None:
        self._known = known
        self._owners: dict[Product, str] = {}
        self._attempts: Counter[tuple[str, str]] = Counter()

    def close(self, made: Mapping[Product, Ref]) -> None:
        """These exist now. Give them to nobody, and forget whose they were."""
        self._known.add(made)
        for product in made:
            self._owners.pop(product, None)

    def claim(self, needs: Claims) -> Claims:
        """What each file is to make. A task that is retried gets the same answer."""
        return {
            key: [
                one
                for one in products
                if not self._known.get(one) and self._owners.setdefault(one, key) == key
            ]
            for key, products in needs.items()
        }

    def begin(self, stage: str, chunk: str) -> int:
        """How often this stage has been begun on this chunk before."""
        self._attempts[stage, chunk] += 1
        return self._attempts[stage, chunk] - 1


def prepare(
    job: Job,
    chunk: Sequence[Wanted],
    claim: Callable[[Claims], Claims],
    device: str,
    decode: Decode = decode_here,
) -> Prepared:
    """Fetch each file and decode it once, store its thumbnail, and shrink it for the models on `device`."""
    prepared = Prepared(chunk[0].file.key)
    outcome, shelves = prepared.outcome, job.shelves
    fetched = {}
    for wanted, data in zip(
        chunk, in_threads(lambda wanted: _fetch(job.source, wanted.file), chunk), strict=True
    ):
        if isinstance(data, bytes):
            fetched[wanted] = data
            outcome.hashes[wanted] = hashlib.sha256(data).hexdigest()
        else:
            outcome.faults[wanted] = str(data)
    claims = claim(
        {one.file.key: shelves.products_of(outcome.hashes[one], one.set_id.platform) for one in fetched}
    )

    thumbnails = {}
    for wanted, data in fetched.items():
        if not (keys := dict(claims[wanted.file.key])):
            continue
        recipe = shelves.recipe if "embedding" in keys else None
        spec = job.saliency if "attention" in keys else None
        result = decode(Order(data, "thumbnail" in keys, recipe, spec, wanted.set_id.platform, device))
        if result is None:
            del outcome.hashes[wanted]
            outcome.faults[wanted] = f"Decoding {job.source.uri_of(wanted.file.key)} crashes the process."
        elif isinstance(result, str):
            outcome.rejects[outcome.hashes[wanted]] = result
        else:
            if result.thumbnail:
                thumbnails[keys["thumbnail"]] = Thumbnail(result.thumbnail, result.width, result.height)
            if result.to_embed:
                prepared.to_embed[keys["embedding"]] = result.to_embed
            if result.to_attend is not None:
                prepared.to_attend[keys["attention"]] = result.to_attend
    outcome.made |= shelves.put_thumbnails(thumbnails)
    return prepared


class Models:
    """Embeds and predicts attention, and stores each result as a part. A model loads when first needed."""

    def __init__(self, job: Job, device: str, threads: int) -> None:
        self._job, self._device, self._threads = job, device, threads

    def finish(self, prepared: Prepared) -> Outcome:
        outcome, shelves = prepared.outcome, self._job.shelves
        if prepared.to_embed:
            embeddings = self._encoder.embed(list(prepared.to_embed.values()))
            outcome.made |= shelves.put_embeddings(list(prepared.to_embed), embeddings)
        if prepared.to_attend:
            densities = self._predictor.predict(list(prepared.to_attend.values()))
            maps = [Attention(pack(density), json.dumps(asdict(summarize(density)))) for density in densities]
            outcome.made |= shelves.put_attention(dict(zip(prepared.to_attend, maps, strict=True)))
        return outcome

    @cached_property
    def _encoder(self) -> "ImageEncoder":
        from uiscope.encoding.images import ImageEncoder

        return ImageEncoder(self._job.shelves.recipe, self._device, self._threads)

    @cached_property
    def _predictor(self) -> saliency.Predictor:
        assert self._job.saliency
        return saliency.load(self._job.saliency, self._device, self._threads)


def _fetch(source: Source, file: Listed) -> bytes | StorageFault:
    try:
        return source.read(file.key)
    except StorageFault as fault:
        return fault
