"""What a run of indexing is asked to do, and what it did."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from uiscope.catalogue.listing import Rejected
from uiscope.pipelines.workers import Workers
from uiscope.storage.store import Location


@dataclass(frozen=True)
class IndexRequest:
    """The arguments of `index` and `reindex`. Options left out are the index's own.

    Each `Product.option` is a field here. A set with a file younger than `settle_minutes` waits.
    """

    source: Location
    index: Location
    recipe: str | None = None
    model: str | None = None
    augment: str | None = None
    saliency: str | None = None
    layout: str | None = None
    prune: bool = False
    settle_minutes: float = 0
    ray_address: str | None = None
    workers: Workers = field(default_factory=Workers)


@dataclass(frozen=True)
class HeldSet:
    """A set that keeps its last state."""

    set: str
    reason: str


@dataclass(frozen=True)
class NodeShare:
    """How many files one node took through one stage, "decode" or "model"."""

    node: str
    stage: str
    device: str
    files: int


@dataclass
class IndexRun:
    """What a run did. `sets` and `screens` count the whole index; the rest is about this source.

    `failed` files could not be read. `waiting` sets have yet to settle. `absent` sets have left the source
    and stay in the index. `excluded` sets were removed or rolled back. `repaired` sets had a damaged or
    missing part, and `damaged` ones, of any source, still have. `seconds` is by stage.
    """

    snapshot: int = 0
    sets: int = 0
    screens: int = 0
    embedded: int = 0
    reused: int = 0
    layout: str = ""
    added: list[str] = field(default_factory=list)
    changed: list[str] = field(default_factory=list)
    pruned: list[str] = field(default_factory=list)
    rejected: list[Rejected] = field(default_factory=list)
    failed: list[Rejected] = field(default_factory=list)
    held: list[HeldSet] = field(default_factory=list)
    waiting: list[str] = field(default_factory=list)
    absent: list[str] = field(default_factory=list)
    excluded: list[str] = field(default_factory=list)
    repaired: list[str] = field(default_factory=list)
    damaged: list[HeldSet] = field(default_factory=list)
    unmatched_metadata: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    workers: list[NodeShare] = field(default_factory=list)
    seconds: dict[str, float] = field(default_factory=dict)

    @property
    def exit_code(self) -> int:
        return 1 if self.failed or self.damaged else 0

    @contextmanager
    def timing(self, stage: str) -> Iterator[None]:
        start = time.monotonic()
        try:
            yield
        finally:
            self.seconds[stage] = round(self.seconds.get(stage, 0) + time.monotonic() - start, 3)


@dataclass(frozen=True)
class IndexPlan:
    """What a run would do. Until their `files` are fetched, `changed` sets may prove to be the same."""

    snapshot: int
    new: list[str]
    changed: list[str]
    files: int
    bytes: int
    pruned: list[str]
    waiting: list[str]
    absent: list[str]
    excluded: list[str]
    damaged: list[str]
    warnings: list[str]
