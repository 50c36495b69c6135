"""Figure 4 of Park et al. (2023): are sets of the same app, category or platform nearer to each other?

Pairs share their sets, so a test that takes them as independent is far too sure of itself. The test to
trust shuffles the labels among whole apps, which keeps that dependence.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy import stats
from scipy.sparse import coo_array

from uiscope.errors import InputError
from uiscope.fanout import Mapper, in_process
from uiscope.ids import UNKNOWN_PLATFORM
from uiscope.index.distances import Distances, Indices
from uiscope.studies.all_pairs import all_distances
from uiscope.studies.sample import Provenance, Sample, StudyResult, projection_notes, table_of

CRITERIA = ("app", "category", "platform")
ALL_PAIRS, OTHER_APPS = "all pairs", "different apps"
_TASKS_PER_TEST, _SHUFFLES_PER_TASK = 33, 303
SHUFFLES = _TASKS_PER_TEST * _SHUFFLES_PER_TASK

_Labels = NDArray[np.int64]
"""(sets,): equal for sets with the same label, and -1 for a set without one."""


@dataclass(frozen=True)
class PairGroup:
    """The count and statistics of some pairs' distances."""

    pairs: int
    mean: float
    median: float
    sd: float


@dataclass(frozen=True)
class Contrast:
    """Pairs with the same label against pairs with different ones. `gap` is between their means.

    `auc` is the chance that a same pair is nearer than a different one. Both tests are one-sided.
    """

    criterion: str
    among: str
    same: PairGroup
    different: PairGroup
    gap: float
    auc: float
    p_mann_whitney: float
    p_permutation: float


@dataclass(frozen=True)
class DistanceStudy:
    """The findings of `study distances`."""

    data: list[Provenance]
    seed: int
    pairs: int
    shuffles: int
    contrasts: list[Contrast]
    notes: list[str]


@dataclass(frozen=True)
class _Units:
    """Pairs pooled by unit, which is the sets that keep one label together in a shuffle.

    `totals` is (2, units, units), symmetric: the sum of distances, then the number of pairs, with a pair
    inside one unit counted twice. `alike` is (2, count): the units with the same label, in both orders.
    """

    totals: NDArray[np.float64]
    alike: NDArray[np.int64]


def study_distances(sample: Sample, seed: int = 0, mapper: Mapper = in_process) -> StudyResult[DistanceStudy]:
    """Contrast the distances within `sample` on `mapper`, with labels shuffled from `seed`."""
    if len(sample.ids) < 3:
        raise InputError(
            f"Comparing distances needs 3 or more sets, and {sample.name} has {len(sample.ids)}."
        )
    platforms = [None if each.platform == UNKNOWN_PLATFORM else each.platform for each in sample.ids]
    codes = {"app": _codes(sample.apps), "category": _codes(sample.categories), "platform": _codes(platforms)}
    left, right = np.triu_indices(len(sample.ids), k=1)
    known = {name: (code[left] >= 0) & (code[right] >= 0) for name, code in codes.items()}
    same = {name: code[left] == code[right] for name, code in codes.items()}

    chosen = {(name, ALL_PAIRS): known[name] for name in CRITERIA}
    if same["app"].any():
        chosen |= {(name, OTHER_APPS): known[name] & ~same["app"] for name in CRITERIA[1:]}
    testable = {key: mask for key, mask in chosen.items() if len(np.unique(same[key[0]][mask])) == 2}
    if not testable:
        raise InputError(
            f"There is nothing to contrast in {sample.name}: no app, category or platform is shared by some "
            "sets and not by others. Give categories in a category column of the catalogue's apps.csv."
        )

    distances = all_distances(sample, mapper)[left, right]
    contrasts = []
    for (name, among), mask in testable.items():
        # An app's own label can only be shuffled among sets.
        owners = np.arange(len(sample.ids)) if name == "app" else codes["app"]
        units = _pool(owners, codes[name], left[mask], right[mask], distances[mask])
        near, far = distances[mask & same[name]], distances[mask & ~same[name]]
        contrasts.append(_contrast(name, among, near, far, _permutation_p(units, seed, mapper)))

    notes = projection_notes([sample])
    notes += [
        f"No test of {name} among {among}: it needs pairs that share one, and pairs that do not."
        for name, among in chosen
        if (name, among) not in testable
    ]
    notes += [
        f"Sets left out of the {name} tests because they have none: {missing:,}."
        for name, code in codes.items()
        if (missing := np.count_nonzero(code < 0))
    ]
    ids = pa.array(map(str, sample.ids))
    pairs = pa.table(
        {"a": ids.take(left), "b": ids.take(right), "distance": distances}
        | {f"same_{name}": pa.array(same[name], mask=~known[name]) for name in CRITERIA}
    )
    findings = DistanceStudy([sample.describe()], seed, len(distances), SHUFFLES, contrasts, notes)
    return StudyResult(findings, {"summary": table_of(contrasts), "pairs": pairs})


def _codes(labels: Sequence[str | None]) -> _Labels:
    numbers = {label: number for number, label in enumerate(dict.fromkeys(labels))} | {None: -1}
    return np.array([numbers[label] for label in labels])


def _contrast(
    criterion: str, among: str, same: NDArray[np.float64], different: NDArray[np.float64], shuffled_p: float
) -> Contrast:
    near, far = (PairGroup(len(d), *map(float, (d.mean(), np.median(d), d.std()))) for d in (same, different))
    test = stats.mannwhitneyu(different, same, alternative="greater")
    auc = float(test.statistic) / (near.pairs * far.pairs)
    return Contrast(criterion, among, near, far, far.mean - near.mean, auc, float(test.pvalue), shuffled_p)


def _pool(owners: _Labels, labels: _Labels, left: Indices, right: Indices, distances: Distances) -> _Units:
    """A unit is the sets with one owner and one label. `left` and `right` pair labelled sets only."""
    labelled = labels >= 0
    unit_of_set = np.full(len(labels), -1)
    units, unit_of_set[labelled] = np.unique(np.c_[owners, labels][labelled], axis=0, return_inverse=True)
    places, shape = (unit_of_set[left], unit_of_set[right]), (len(units), len(units))
    totals = np.stack([coo_array((v, places), shape).toarray() for v in (distances, np.ones(len(left)))])
    return _Units(totals + totals.mT, np.array(np.nonzero(np.equal.outer(units[:, 1], units[:, 1]))))


def _permutation_p(units: _Units, seed: int, mapper: Mapper) -> float:
    return (1 + sum(mapper(_count_as_wide, units, product([seed], range(_TASKS_PER_TEST))))) / (1 + SHUFFLES)


def _count_as_wide(units: _Units, seeds: tuple[int, int]) -> int:
    """How many of one task's shuffles give a gap as wide as the real labels do."""
    count = units.totals.shape[1]
    flat = units.totals.reshape(2, -1)
    all_sum, all_pairs = flat.sum(axis=1)

    def gap(order: NDArray[np.int64]) -> float:
        rows, columns = order[units.alike]
        same_sum, same_pairs = flat.take(rows * count + columns, axis=1).sum(axis=1)
        if same_pairs in (0, all_pairs):
            return np.inf  # A shuffle with nothing to contrast counts against the finding.
        return (all_sum - same_sum) / (all_pairs - same_pairs) - same_sum / same_pairs

    # The same labels in another order must count as a tie, whatever the rounding.
    real = gap(np.arange(count)) - 1e-12
    generator = np.random.default_rng(seeds)
    return sum(bool(gap(generator.permutation(count)) >= real) for _ in range(_SHUFFLES_PER_TASK))
