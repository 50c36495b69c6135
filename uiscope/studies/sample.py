"""The sets that a study looks at, and what every study hands back."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Generic, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from uiscope.errors import InputError
from uiscope.ids import SetId, fold
from uiscope.index.snapshot import Snapshot
from uiscope.queries.filters import matching_sets
from uiscope.transport.sets import PackedSets

Findings = TypeVar("Findings")


@dataclass(frozen=True)
class StudyResult(Generic[Findings]):
    """A study's findings, and the tables behind them by name."""

    findings: Findings
    tables: dict[str, pa.Table]


@dataclass(frozen=True)
class Provenance:
    """A description of the data behind a figure. `index` is the name that tables give it."""

    index: str
    uri: str
    snapshot: int
    recipe: str
    model: str | None
    augment: str | None
    projected: bool
    apps: int
    sets: int
    screens: int
    median_screens: float


class Sample:
    """Some sets of a snapshot, which is only read. Every list and array follows the order of `ids`."""

    def __init__(self, name: str, snapshot: Snapshot, categories: Mapping[SetId, str | None]) -> None:
        self.name = name
        self.snapshot = snapshot
        self.ids = list(categories)
        self.categories = list(categories.values())
        self.apps = [set_id.app for set_id in self.ids]
        self.positions = np.array([snapshot.position[set_id] for set_id in self.ids])
        self.sizes = np.diff(snapshot.offsets)[self.positions]

    @cached_property
    def vectors(self) -> PackedSets:
        return self._of(self.snapshot.vectors)

    @cached_property
    def embeddings(self) -> PackedSets:
        return self._of(self.snapshot.raw_embeddings)

    def stored_distances(self) -> NDArray[np.float64]:
        """(sets, sets), a copy to fill in: NaN where the index has no distance."""
        if (stored := self.snapshot.stored_distances) is not None:
            return np.array(stored[np.ix_(self.positions, self.positions)])
        return np.where(np.eye(len(self.ids), dtype=bool), 0.0, np.nan)

    def batches(self, size: int) -> list[range]:
        """The sets' positions, cut into tasks of `size`."""
        positions = range(len(self.ids))
        return [positions[start : start + size] for start in positions[::size]]

    def columns(self) -> dict[str, Any]:
        """The start of a table with a row for each set."""
        names, categories = list(map(str, self.ids)), pa.array(self.categories, pa.string())
        return {"set": names, "app": self.apps, "category": categories, "screens": self.sizes}

    def scores_table(self, setting: dict[str, str], names: Iterable[str], scores: NDArray[Any]) -> pa.Table:
        """A row for each set: the `setting`, then its (names, sets) `scores`, in which NaN is null."""
        columns = {name: pa.array(row, mask=np.isnan(row)) for name, row in zip(names, scores, strict=True)}
        return pa.table({key: [it] * len(self.ids) for key, it in setting.items()} | self.columns() | columns)

    def describe(self) -> Provenance:
        recipe = self.snapshot.recipe
        return Provenance(
            index=self.name,
            uri=self.snapshot.store.uri,
            snapshot=self.snapshot.number,
            recipe=recipe.name,
            model=recipe.model,
            augment=recipe.augment,
            projected=recipe.projection is not None,
            apps=len(set(self.apps)),
            sets=len(self.ids),
            screens=int(self.sizes.sum()),
            median_screens=float(np.median(self.sizes)),
        )

    def _of(self, packed: PackedSets) -> PackedSets:
        if len(self.positions) == len(packed):
            return packed
        return PackedSets.of([packed[position] for position in self.positions])


def shared_samples(snapshots: Sequence[Snapshot], where: Sequence[str] = ()) -> list[Sample]:
    """A sample for each of `snapshots`, of the sets that all of them hold, so that their figures compare.

    Imported vectors often come without metadata. So a set's category is the first that any index gives it,
    and `where` is asked of the first index.
    """
    names = _names(snapshots)
    matching = (entry.id for entry in matching_sets(snapshots[0], where))
    ids = [each for each in matching if all(each in snapshot.position for snapshot in snapshots)]
    if not ids:
        meets = f" that meets {' and '.join(where)}" if where else ""
        raise InputError(f"There is no set in {' and also in '.join(names)}{meets}.")
    spellings: dict[str, str] = {}

    def category(set_id: SetId) -> str | None:
        given = (snapshot.manifest.sets[set_id].metadata.get("category") for snapshot in snapshots)
        return next((spellings.setdefault(fold(name), name) for name in given if name), None)

    categories = {set_id: category(set_id) for set_id in ids}
    return [Sample(name, snapshot, categories) for name, snapshot in zip(names, snapshots, strict=True)]


def mismatch_notes(samples: Sequence[Sample]) -> list[str]:
    """How the samples' indexes differ in what they hold."""
    first, notes = samples[0], []
    everywhere = set.intersection(*(set(sample.snapshot.position) for sample in samples))
    for sample in samples:
        if extra := len(sample.snapshot.sets) - len(everywhere):
            notes.append(f"Sets of {sample.name} left out because another index lacks them: {extra:,}.")
        if unlike := np.count_nonzero(sample.sizes != first.sizes):
            notes.append(
                f"Sets with more or fewer screens in {sample.name} than in {first.name}: {unlike:,}."
            )
    return notes


def projection_notes(samples: Sequence[Sample]) -> list[str]:
    """A note for each of `samples` whose figures may be in-sample."""
    return [
        f"{sample.name} uses a fitted projection. For apps that it was fitted on, figures from distances "
        "or L_u are in-sample, and may be better than new apps would get."
        for sample in samples
        if sample.snapshot.recipe.projection
    ]


def table_of(rows: Sequence[Any]) -> pa.Table:
    """Dataclasses as rows. A field that is itself one becomes columns such as `top1_mean`."""
    table = pa.Table.from_pylist(list(map(asdict, rows))).flatten()
    return table.rename_columns([name.replace(".", "_") for name in table.column_names])


def _names(snapshots: Sequence[Snapshot]) -> list[str]:
    """Each index's last path part, or its whole location where that is not enough."""
    uris = [snapshot.store.uri for snapshot in snapshots]
    for uri, count in Counter(uris).items():
        if count > 1:
            raise InputError(f"The index {uri} is given more than once.")
    short = [uri.rpartition("/")[2] for uri in uris]
    return [name if short.count(name) == 1 else uri for name, uri in zip(short, uris, strict=True)]
