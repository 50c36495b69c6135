"""Table 1 of Park et al. (2023): zero-shot categories of single screens, by prompts and augmentation."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from uiscope.encoding.prompts import PROMPTS, label_scores
from uiscope.encoding.recipe import Recipe
from uiscope.errors import InputError
from uiscope.fanout import Mapper, in_process
from uiscope.gaze.statistics import Estimate
from uiscope.ids import fold
from uiscope.studies import measures, paper
from uiscope.studies.bootstrap import mean_over_apps
from uiscope.studies.sample import Provenance, Sample, StudyResult, mismatch_notes, table_of
from uiscope.transport.sets import PackedSets

AUGMENTATIONS = ("none", "mockup", "mockup-square")
PROMPT_SETS = ("imagenet", "ui", "default")
TOPS = (1, 5)

Setting = tuple[str, str]
"""Prompts and augmentation."""


@dataclass(frozen=True)
class Accuracy:
    """One setting's accuracy. `top1` and `top5` weigh screens equally, and `top1_by_set` weighs sets so."""

    prompts: str
    augment: str
    top1: Estimate | None
    top5: Estimate | None
    top1_by_set: float
    paper_top1: float | None
    paper_top5: float | None


@dataclass(frozen=True)
class Gain:
    """What a change of one setting adds to top 1, on the same screens, with the other setting at `given`."""

    before: str
    after: str
    given: str
    top1: Estimate | None
    paper_top1: float


@dataclass(frozen=True)
class ClassificationStudy:
    """The findings of `study classification`."""

    data: list[Provenance]
    seed: int
    labels: list[str]
    chance_top1: float
    chance_top5: float
    table: list[Accuracy]
    gains: list[Gain]
    notes: list[str]


@dataclass(frozen=True)
class _Screens:
    """What a task needs to classify every screen of a sample."""

    recipe: Recipe
    embeddings: PackedSets
    labels: list[str]
    categories: list[str | None]


def labels_of(categories: Sequence[str | None]) -> list[str]:
    """The catalogue's own categories, which are the classes, as in the paper."""
    labels = sorted({fold(name): name for name in categories if name}.values())
    if len(labels) < 2:
        raise InputError(
            f"Classification needs sets in 2 or more categories, and these have {len(labels)}. "
            "Give them in a category column of the catalogue's apps.csv."
        )
    return labels


def study_classification(
    samples: Sequence[Sample], seed: int = 0, mapper: Mapper = in_process
) -> StudyResult[ClassificationStudy]:
    """Classify `samples`, one for each of `AUGMENTATIONS`, on `mapper`. `seed` fixes the intervals."""
    first = samples[0]
    labels = labels_of(first.categories)
    hits: dict[Setting, NDArray[np.float64]] = {}
    for augment, sample in zip(AUGMENTATIONS, samples, strict=True):
        screens = _Screens(sample.snapshot.recipe, sample.embeddings, labels, sample.categories)
        for prompts in PROMPT_SETS:  # This caches the labels, so that workers here load no text model.
            label_scores(screens.recipe, sample.embeddings[0], labels, PROMPTS[prompts])
        found = mapper(_hit_rates, screens, PROMPT_SETS)
        hits |= {(prompts, augment): rates for prompts, rates in zip(PROMPT_SETS, found, strict=True)}

    def by_screen(rates: NDArray[np.float64]) -> Estimate | None:
        return mean_over_apps(rates, first.apps, seed, weights=first.sizes)

    def accuracy(setting: Setting) -> Accuracy:
        top1, top5 = hits[setting]
        published = paper.ACCURACY.get(setting, (None, None))
        return Accuracy(*setting, by_screen(top1), by_screen(top5), measures.overall(top1), *published)

    def gain(before: Setting, after: Setting) -> Gain:
        changed = int(before[0] == after[0])
        ours, theirs = hits[after][0] - hits[before][0], paper.ACCURACY[after][0] - paper.ACCURACY[before][0]
        return Gain(before[changed], after[changed], before[1 - changed], by_screen(ours), round(theirs, 4))

    table = [accuracy((prompts, augment)) for prompts in PROMPT_SETS for augment in AUGMENTATIONS]
    gains = [gain(("imagenet", augment), ("ui", augment)) for augment in AUGMENTATIONS]
    gains += [gain((each, "none"), (each, to)) for each in PROMPT_SETS[:2] for to in AUGMENTATIONS[1:]]
    chance_top1, chance_top5 = (min(1.0, top / len(labels)) for top in TOPS)
    data = [sample.describe() for sample in samples]
    notes = _notes(samples, labels)
    findings = ClassificationStudy(data, seed, labels, chance_top1, chance_top5, table, gains, notes)
    by_set = pa.concat_tables(
        first.scores_table({"prompts": prompts, "augment": augment}, (f"top{top}" for top in TOPS), rates)
        for (prompts, augment), rates in hits.items()
    )
    return StudyResult(findings, {"summary": table_of(table), "sets": by_set})


def _hit_rates(screens: _Screens, prompts: str) -> NDArray[np.float64]:
    """(len(TOPS), sets): the share of each set's screens that are classed right, NaN without a category."""
    scores = label_scores(screens.recipe, screens.embeddings.vectors, screens.labels, PROMPTS[prompts])
    offsets, labels = screens.embeddings.offsets, screens.labels
    return np.stack([measures.zero_shot(scores, offsets, labels, screens.categories, k) for k in TOPS])


def _notes(samples: Sequence[Sample], labels: Sequence[str]) -> list[str]:
    notes = mismatch_notes(samples)
    if unlabelled := samples[0].categories.count(None):
        notes.append(f"Sets left out because they have no category: {unlabelled:,}.")
    if len(labels) <= TOPS[-1]:
        notes.append(f"With {len(labels)} categories, top 5 is always right.")
    return notes
