"""Indexes side by side on the four quality measures, with mean pooling as the baseline for transport."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from uiscope.encoding.prompts import CATEGORIES, PROMPTS, label_scores
from uiscope.encoding.vectors import unit
from uiscope.errors import InputError, unknown
from uiscope.fanout import Mapper, in_process
from uiscope.gaze.statistics import Estimate
from uiscope.ids import fold
from uiscope.studies import measures
from uiscope.studies.all_pairs import all_distances
from uiscope.studies.bootstrap import mean_over_apps
from uiscope.studies.measures import SetScores
from uiscope.studies.sample import Provenance, Sample, StudyResult, mismatch_notes, projection_notes, table_of
from uiscope.transport.sets import PackedSets

MEASURES = {"same_app": "Same app", "category": "Category", "zero_shot": "Zero-shot", "intruder": "Intruder"}
TRANSPORT, MEAN_POOLING = "transport", "mean pooling"
_SETS_PER_TASK = 32


@dataclass(frozen=True)
class Quality:
    """One index's and method's means over sets, with intervals over apps; None where one does not apply."""

    index: str
    method: str
    same_app: Estimate | None
    category: Estimate | None
    zero_shot: Estimate | None
    intruder: Estimate | None


@dataclass(frozen=True)
class Difference(Quality):
    """One row of `Quality` less another, set by set."""

    less_index: str
    less_method: str


@dataclass(frozen=True)
class RetrievalStudy:
    """The findings of `study retrieval`. `differences` compare the two methods, then indexes to the first."""

    data: list[Provenance]
    seed: int
    prompts: str
    table: list[Quality]
    differences: list[Difference]
    notes: list[str]


def study_retrieval(
    samples: Sequence[Sample], seed: int = 0, prompts: str = "default", mapper: Mapper = in_process
) -> StudyResult[RetrievalStudy]:
    """Measure `samples`, the same sets in each index, on `mapper`, with `prompts` and a resampling `seed`."""
    first = samples[0]
    if prompts not in PROMPTS:
        raise unknown("prompts", prompts, PROMPTS)
    if len(set(first.apps)) < 2:
        raise InputError(f"Retrieval needs 2 or more apps, and all these sets are of {first.apps[0]}.")
    scores: dict[tuple[str, str], NDArray[np.float64]] = {}
    for sample in samples:
        of_screens = [_zero_shot(sample, prompts), _intruder(sample, mapper)]
        exact = _of_sets(sample, all_distances(sample, mapper))
        scores[sample.name, TRANSPORT] = np.stack(exact + of_screens)
        pooled = _of_sets(sample, _mean_pooled_distances(sample.vectors))
        scores[sample.name, MEAN_POOLING] = np.stack(pooled + [np.full(len(sample.ids), np.nan)] * 2)

    def means(by_measure: NDArray[np.float64]) -> dict[str, Estimate | None]:
        estimates = (mean_over_apps(row, first.apps, seed) for row in by_measure)
        return dict(zip(MEASURES, estimates, strict=True))

    table = [Quality(index, method, **means(rows)) for (index, method), rows in scores.items()]
    compared = [((sample.name, TRANSPORT), (sample.name, MEAN_POOLING)) for sample in samples]
    compared += [((sample.name, TRANSPORT), (first.name, TRANSPORT)) for sample in samples[1:]]
    differences = [
        Difference(a[0], a[1], **means(scores[a] - scores[b]), less_index=b[0], less_method=b[1])
        for a, b in compared
    ]
    by_set = pa.concat_tables(
        first.scores_table({"index": index, "method": method}, MEASURES, rows)
        for (index, method), rows in scores.items()
    )
    data = [sample.describe() for sample in samples]
    findings = RetrievalStudy(data, seed, prompts, table, differences, _notes(samples, table))
    return StudyResult(findings, {"summary": table_of(table), "sets": by_set})


def _mean_pooled_distances(sets: PackedSets) -> NDArray[np.float64]:
    """(sets, sets) cosine distances between the sets' mean vectors."""
    centres = unit([sets[position].mean(axis=0) for position in range(len(sets))]).astype(np.float64)
    return 1 - centres @ centres.T


def _of_sets(sample: Sample, distances: NDArray[np.float64]) -> list[SetScores]:
    apps, categories = sample.apps, sample.categories
    return [measures.same_app(distances, apps), measures.category(distances, apps, categories)]


def _zero_shot(sample: Sample, prompts: str) -> SetScores:
    recipe = sample.snapshot.recipe
    if recipe.model is None or not any(map(_is_app_store_category, sample.categories)):
        return np.full(len(sample.ids), np.nan)
    scores = label_scores(recipe, sample.embeddings.vectors, CATEGORIES, PROMPTS[prompts])
    return measures.zero_shot(scores, sample.embeddings.offsets, CATEGORIES, sample.categories)


def _is_app_store_category(name: str | None) -> bool:
    return name is not None and fold(name) in map(fold, CATEGORIES)


def _intruder(sample: Sample, mapper: Mapper) -> SetScores:
    tasks = sample.batches(_SETS_PER_TASK)
    return np.concatenate(list(mapper(_intruder_of_some, (sample.vectors, sample.apps), tasks)))


def _intruder_of_some(shared: tuple[PackedSets, list[str]], positions: range) -> SetScores:
    return measures.intruder(*shared, among=positions)[positions]


def _notes(samples: Sequence[Sample], table: Sequence[Quality]) -> list[str]:
    notes = mismatch_notes(samples) + projection_notes(samples)
    for sample in samples:
        if sample.snapshot.recipe.model is None:
            notes.append(f"{sample.name} holds imported vectors, which have no text model for zero-shot.")
    categories = samples[0].categories
    if unlabelled := categories.count(None):
        notes.append(f"Sets with no category, and so no category or zero-shot score: {unlabelled:,}.")
    if foreign := sum(not _is_app_store_category(name) for name in categories if name):
        notes.append(
            f"Sets whose category is not the App Store's, and so have no zero-shot score: {foreign:,}."
        )
    if table[0].same_app is None:
        notes.append("No app has a second set, so there is no same-app score.")
    if table[0].intruder is None:
        fewest = measures.FEWEST_SCREENS_FOR_INTRUDERS
        notes.append(f"No set has {fewest} or more screens, so there is no intruder score.")
    return notes
