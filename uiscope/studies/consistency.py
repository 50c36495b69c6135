"""Figures 7 and 8 of Park et al. (2023): L_u by category, and its change when screens are replaced."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from uiscope.consistency.uniformity import size_free_uniformity, uniformity
from uiscope.errors import InputError
from uiscope.fanout import Mapper, in_process
from uiscope.gaze.statistics import Correlation, Effect, correlation, effect, holm
from uiscope.progress import progress_bar
from uiscope.studies.sample import Provenance, Sample, StudyResult, projection_notes, table_of
from uiscope.transport.sets import PackedSets, Vectors

CONDITIONS = ("random", "held-out")
HELD_OUT = 5
FEWEST_SCREENS = 2 * HELD_OUT
NO_CATEGORY = "(no category)"
_REPLACED = range(1, HELD_OUT + 1)
_SETS_PER_TASK = 16


@dataclass(frozen=True)
class CategoryMedian:
    """A category's median L_u over sets of 2 or more screens, with and without self pairs."""

    category: str
    apps: int
    sets: int
    uniformity: float
    size_free: float


@dataclass(frozen=True)
class Replacement:
    """The change in L_u when `replaced` screens are swapped, with a t-test over apps.

    `fell` is the share of single trials in which L_u fell. `p_holm` is corrected within the condition.
    """

    condition: str
    replaced: int
    delta: Effect | None
    p_holm: float | None
    fell: float


@dataclass(frozen=True)
class ConsistencyStudy:
    """The findings of `study consistency`. `categories` go from least to most consistent, by `size_free`.

    `size_effect` correlates L_u with the logarithm of the set's size, and `size_free_effect` does so without
    self pairs. `replaced_sets` counts the sets that are large enough for replacement.
    """

    data: list[Provenance]
    seed: int
    trials: int
    lowest: float
    highest: float
    size_effect: Correlation | None
    size_free_effect: Correlation | None
    categories: list[CategoryMedian]
    replaced_sets: int
    replacements: list[Replacement]
    notes: list[str]


@dataclass(frozen=True)
class _Protocol:
    """What a task needs to run the trials. `app_of_screen` is (screens,), equal within one app."""

    sets: PackedSets
    app_of_screen: NDArray[np.int64]
    seed: int
    trials: int


@dataclass(frozen=True)
class _Measured:
    """One set's L_u and its changes: `deltas` is (trials, conditions, replaced), or None without trials."""

    uniformity: float
    size_free: float
    deltas: NDArray[np.float64] | None


def study_consistency(
    sample: Sample, seed: int = 0, trials: int = 10, mapper: Mapper = in_process
) -> StudyResult[ConsistencyStudy]:
    """Measure each set of `sample` on `mapper`, replacing screens in `trials` draws from `seed`."""
    if trials < 1:
        raise InputError(f"Give 1 or more trials, not {trials}.")
    judged = sample.sizes > 1
    if not judged.any():
        raise InputError(f"Consistency needs a set of 2 or more screens, and {sample.name} has none.")
    app_of_set = np.unique(sample.apps, return_inverse=True)[1]
    protocol = _Protocol(sample.vectors, np.repeat(app_of_set, sample.sizes), seed, trials)
    measured: list[_Measured] = []
    with progress_bar("Replacing screens", len(sample.ids), "sets") as bar:
        for found in mapper(_measure_sets, protocol, sample.batches(_SETS_PER_TASK)):
            measured += found
            bar.update(len(found))

    losses, size_free = np.array([(each.uniformity, each.size_free) for each in measured]).T
    taking_part = np.flatnonzero([each.deltas is not None for each in measured])
    deltas = np.reshape([measured[at].deltas for at in taking_part], (-1, trials, len(CONDITIONS), HELD_OUT))
    replacements = _replacements(deltas, app_of_set[taking_part]) if len(deltas) else []
    findings = ConsistencyStudy(
        data=[sample.describe()],
        seed=seed,
        trials=trials,
        lowest=float(losses[judged].min()),
        highest=float(losses[judged].max()),
        size_effect=correlation(np.log(sample.sizes[judged]), losses[judged]),
        size_free_effect=correlation(np.log(sample.sizes), size_free),
        categories=_categories(sample, losses, size_free),
        replaced_sets=len(deltas),
        replacements=replacements,
        notes=_notes(sample, len(deltas)),
    )
    by_set = sample.columns() | {"uniformity": losses, "size_free": pa.array(size_free, mask=~judged)}
    tables = {"sets": pa.table(by_set), "categories": table_of(findings.categories)}
    tables |= {"summary": table_of(replacements), "trials": _by_trial(by_set["set"], taking_part, deltas)}
    return StudyResult(findings, tables)


def _measure_sets(protocol: _Protocol, positions: range) -> list[_Measured]:
    return [_measure(protocol, position) for position in positions]


def _measure(protocol: _Protocol, position: int) -> _Measured:
    own = protocol.sets[position]
    apps = protocol.app_of_screen
    foreign = np.flatnonzero(apps != apps[protocol.sets.offsets[position]])
    deltas = None
    if len(own) >= FEWEST_SCREENS and len(foreign) >= HELD_OUT:
        # Each set has a stream of its own, so no result depends on how the sets are shared out.
        generator = np.random.default_rng([protocol.seed, position])
        trials = []
        for _ in range(protocol.trials):
            strangers = protocol.sets.vectors[generator.choice(foreign, HELD_OUT, replace=False)]
            trials.append(_trial(generator.permutation(own), strangers))
        deltas = np.array(trials)
    return _Measured(uniformity(own), size_free_uniformity(own) if len(own) > 1 else np.nan, deltas)


def _trial(shuffled: Vectors, strangers: Vectors) -> list[list[float]]:
    """Both conditions set the same screens aside and replace the same ones (the paper's footnote 6)."""
    held_out, kept = shuffled[:HELD_OUT], shuffled[HELD_OUT:]
    before = uniformity(kept)
    return [
        [uniformity(np.concatenate([new[:count], kept[count:]])) - before for count in _REPLACED]
        for new in (strangers, held_out)
    ]


def _replacements(deltas: NDArray[np.float64], app_of_set: NDArray[np.int64]) -> list[Replacement]:
    """From (sets, trials, conditions, replaced). An app counts once: its versions repeat each other."""
    by_app = np.stack([deltas[app_of_set == app].mean(axis=(0, 1)) for app in np.unique(app_of_set)])
    fell = (deltas < -1e-9).mean(axis=(0, 1))
    rows = []
    for side, condition in enumerate(CONDITIONS):
        effects = [effect(values) for values in by_app[:, side].T]
        corrected = holm([each.p if each else None for each in effects])
        by_count = zip(_REPLACED, effects, corrected, fell[side].tolist(), strict=True)
        rows += [Replacement(condition, *row) for row in by_count]
    return rows


def _by_trial(names: Sequence[str], taking_part: NDArray[np.int64], deltas: NDArray[np.float64]) -> pa.Table:
    members, trials, sides, counts = np.indices(deltas.shape).reshape(deltas.ndim, -1)
    sets, conditions = pa.array(names).take(taking_part[members]), pa.array(CONDITIONS).take(sides)
    columns = [sets, trials, conditions, counts + 1, deltas.ravel()]
    return pa.table(columns, names=["set", "trial", "condition", "replaced", "delta"])


def _categories(
    sample: Sample, losses: NDArray[np.float64], size_free: NDArray[np.float64]
) -> list[CategoryMedian]:
    names, judged = np.array([name or NO_CATEGORY for name in sample.categories]), sample.sizes > 1
    medians = []
    for name in np.unique(names[judged]).tolist():
        members = np.flatnonzero(judged & (names == name))
        apps = len({sample.apps[member] for member in members})
        loss, free = np.median([losses[members], size_free[members]], axis=1).tolist()
        medians.append(CategoryMedian(name, apps, len(members), loss, free))
    return sorted(medians, key=lambda median: median.size_free)


def _notes(sample: Sample, replaced_sets: int) -> list[str]:
    notes = projection_notes([sample])
    if lone := np.count_nonzero(sample.sizes == 1):
        notes.append(f"Sets of one screen, whose L_u is always 0, are left out: {lone:,}.")
    if replaced_sets < len(sample.ids):
        notes.append(
            f"Replacement needs a set of {FEWEST_SCREENS} or more screens, and {HELD_OUT} screens of other "
            f"apps. That leaves {replaced_sets:,} of {len(sample.ids):,} sets."
        )
    return notes
