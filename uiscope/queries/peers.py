"""What a consistency check needs of other apps: a bounded, repeatable choice, read once per machine."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from uiscope.consistency.likeness import OtherApps
from uiscope.consistency.reference import spread_rows
from uiscope.consistency.uniformity import size_free_uniformity
from uiscope.ids import fold
from uiscope.index.manifest import SetEntry
from uiscope.index.mapped import mapped_arrays, save_arrays
from uiscope.index.parts import row_numbers
from uiscope.index.products import EMBEDDING_COLUMNS, gather_embeddings
from uiscope.index.screens import read_tables
from uiscope.index.snapshot import Snapshot, newest
from uiscope.queries.query_screens import QueryScreens
from uiscope.transport.sets import Vectors

MOST_APPS = 48
_SCREENS_TO_CALIBRATE = 16
_SCREENS_TO_RANK = 256


@dataclass(frozen=True)
class Peer:
    """A set of another app, and how consistent it is."""

    set: str
    size_free_uniformity: float


@dataclass(frozen=True)
class Standing:
    """A set among other apps of its `category`, or among all other apps if that is None.

    `rank` 1 is the most consistent of the set and its `peers`, which are most consistent first.
    `percentile` is the share of them that the set beats, 0 to 100. They stand for `apps` apps.
    """

    category: str | None
    rank: int
    percentile: float
    median: float
    apps: int
    peers: list[Peer]

    @property
    def sentence(self) -> str:
        among = f"{self.category} apps" if self.category else "apps"
        sampled = f", drawn from {self.apps + 1:,}" if self.apps > len(self.peers) else ""
        return f"Number {self.rank} in consistency among {len(self.peers) + 1} {among}{sampled}."


def standing(snapshot: Snapshot, query: QueryScreens, own: float) -> Standing | None:
    """Where `own`, the query's size-free uniformity, stands. None if there is no other app."""
    rankable = [entry for entry in newest(snapshot.sets) if entry.screens > 1]
    category = query.entry.metadata.get("category") if query.entry else None
    kin = [entry for entry in rankable if fold(entry.metadata.get("category", "")) == fold(category or "")]
    if not category or not any(_is_other(entry, query) for entry in kin):
        category, kin = None, rankable
    apps = len({entry.id.app for entry in kin if _is_other(entry, query)})
    if not apps:
        return None
    chosen = one_set_per_app(kin)

    def write(folder: Path) -> None:
        values = [size_free_uniformity(vectors) for vectors in _samples(snapshot, chosen, _SCREENS_TO_RANK)]
        save_arrays(folder, {"values": np.array(values)})

    # There is one tiny array for each category, so keep many.
    identity = _identity(snapshot, chosen, _SCREENS_TO_RANK)
    values = mapped_arrays("standings", identity, write, kept=256)["values"]
    peers = [
        Peer(str(entry.id), value)
        for entry, value in zip(chosen, values.tolist(), strict=True)
        if _is_other(entry, query)
    ]
    peers.sort(key=lambda peer: -peer.size_free_uniformity)
    theirs = np.array([peer.size_free_uniformity for peer in peers])
    rank, percentile = int((theirs > own).sum()) + 1, 100 * float((theirs < own).mean())
    return Standing(category, rank, percentile, float(np.median(theirs)), apps, peers)


def other_apps(snapshot: Snapshot, query: QueryScreens) -> OtherApps:
    """Screens that do not belong to the query, to calibrate a verdict on."""
    chosen = one_set_per_app(newest(snapshot.sets))

    def write(folder: Path) -> None:
        samples = _samples(snapshot, chosen, _SCREENS_TO_CALIBRATE)
        save_arrays(folder, {str(number): vectors for number, vectors in enumerate(samples)})

    samples = mapped_arrays("other-apps", _identity(snapshot, chosen, _SCREENS_TO_CALIBRATE), write)
    return OtherApps(
        [samples[str(number)] for number, entry in enumerate(chosen) if _is_other(entry, query)],
        centred=snapshot.recipe.projection is not None,
    )


def _is_other(entry: SetEntry, query: QueryScreens) -> bool:
    return not query.entry or entry.id.app != query.entry.id.app


def one_set_per_app(entries: Iterable[SetEntry]) -> list[SetEntry]:
    """Each app's largest of `entries`. Apps are drawn by a hash, so a new app changes one choice at most."""
    largest = {entry.id.app: entry for entry in sorted(entries, key=lambda entry: entry.screens)}
    apps = sorted(largest, key=lambda app: hashlib.sha256(app.encode()).digest())
    return [largest[app] for app in apps[:MOST_APPS]]


def _samples(snapshot: Snapshot, entries: Sequence[SetEntry], most: int) -> Iterator[Vectors]:
    """Up to `most` vectors of each set, with each file of embeddings read once."""
    if not entries:
        return
    starts = np.cumsum([0, *(entry.screens for entry in entries[:-1])])
    rows = [start + spread_rows(entry.screens, most) for start, entry in zip(starts, entries, strict=True)]
    table = read_tables(snapshot.store, entries, EMBEDDING_COLUMNS)
    embeddings = np.empty((sum(map(len, rows)), snapshot.recipe.dim), np.float32)
    gather_embeddings(snapshot.store, table.take(row_numbers(np.concatenate(rows))), embeddings)
    yield from np.split(
        snapshot.recipe.project(embeddings), np.cumsum([len(part) for part in rows[:-1]], dtype=int)
    )


def _identity(snapshot: Snapshot, entries: Sequence[SetEntry], most: int) -> list[object]:
    return [snapshot.recipe.digest, most, *(entry.place for entry in entries)]
