"""Saliency models against real gaze: Table 2 of Leiva et al. (2020), with intervals, tests and a baseline."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, combinations

import numpy as np
from numpy.typing import NDArray

from uiscope.errors import InputError
from uiscope.fanout import Mapper, in_process
from uiscope.gaze import baseline, statistics
from uiscope.gaze.dataset import Dataset, Stimulus
from uiscope.gaze.fingerprint import resembles_any
from uiscope.gaze.metrics import METRICS, Scores
from uiscope.gaze.statistics import ChiSquare, Effect, Estimate, effect, estimate, holm
from uiscope.gaze.truth import Map
from uiscope.progress import progress_bar
from uiscope.saliency.models import ModelSpec
from uiscope.studies import gaze_scoring

BASELINE = "position-only"
_GALLERY_SIZE = 3
_PAPER_METRICS = ("auc", "nss", "sim", "cc")


@dataclass(frozen=True)
class EvaluationPlan:
    """What will be scored: `models` by their labels, on the images of `dataset` that none was trained on."""

    dataset: Dataset
    models: dict[str, ModelSpec]
    held_out: list[Stimulus]
    trained_on: dict[str, list[str]]


@dataclass(frozen=True)
class ModelScores:
    """One model's mean scores. `auc` and `nss` are over the images with fixations, or None without any.

    `best` and `worst` name images, by CC. `constant_maps` counts the images on which it predicted nothing.
    """

    model: str
    auc: Estimate | None
    nss: Estimate | None
    sim: Estimate | None
    cc: Estimate | None
    kl: Estimate | None
    constant_maps: int
    best: list[str]
    worst: list[str]


@dataclass(frozen=True)
class ModelPair:
    """The scores of model `a` less those of `b`. Both p-values are Holm-corrected within the metric.

    `p` is of the paired t-test over images, and `p_proportions` of the paper's test.
    """

    a: str
    b: str
    difference: Effect | None
    p: float | None
    p_proportions: float | None


@dataclass(frozen=True)
class MetricTests:
    """Whether the models differ on one metric.

    `proportions` is the paper's section 5.5, which reads each mean as a proportion of the images. It is None
    for KL, and if a mean lies outside 0 to 1.
    """

    friedman: ChiSquare | None
    proportions: ChiSquare | None
    pairs: list[ModelPair]


@dataclass(frozen=True)
class Evaluation:
    """The models' results. `trained_on` names each one's training images; `scores` is by image and model."""

    dataset: str
    images: int
    table: list[ModelScores]
    tests: dict[str, MetricTests]
    notes: list[str]
    trained_on: dict[str, list[str]]
    scores: dict[str, dict[str, Scores]]


def plan_evaluation(dataset: Dataset, specs: Sequence[ModelSpec]) -> EvaluationPlan:
    """Choose the images of `dataset` that none of the models `specs` was trained on, to score them all on.

    A model that was trained on every image is left out itself.
    """
    distinct = list(dict.fromkeys(specs))
    uses = Counter([BASELINE, *(spec.name for spec in distinct)])
    labelled = {it.name if uses[it.name] == 1 else it.checkpoint or it.name: it for it in distinct}
    trained_on = {name: seen for name, spec in labelled.items() if (seen := _seen_by(spec, dataset.stimuli))}
    total = len(dataset.stimuli)
    scored = {label: spec for label, spec in labelled.items() if len(trained_on.get(label, ())) < total}
    excluded = {name for label in scored for name in trained_on.get(label, ())}
    held_out = [stimulus for stimulus in dataset.stimuli if stimulus.name not in excluded]
    if not held_out or not scored:
        counts = ", ".join(f"{label} on {len(seen)}" for label, seen in trained_on.items())
        raise InputError(
            f"All {total} images were used in training ({counts}). "
            "Choose other images, or other models with --model."
        )
    return EvaluationPlan(dataset, scored, held_out, trained_on)


def _seen_by(spec: ModelSpec, stimuli: Sequence[Stimulus]) -> list[str]:
    files = spec.trained_on
    copies = resembles_any((stimulus.fingerprint for stimulus in stimuli), files.values())
    return [each.name for each, copy in zip(stimuli, copies, strict=True) if copy or each.sha256 in files]


def evaluate(plan: EvaluationPlan, mapper: Mapper = in_process) -> Evaluation:
    """Score the models of `plan` and the baseline, with the work done by `mapper`."""
    position_only = _position_only(plan.dataset.stimuli, mapper)
    labels = [*plan.models, BASELINE] if position_only else list(plan.models)
    tasks = gaze_scoring.batches(plan.held_out, position_only)
    results = chain.from_iterable(mapper(gaze_scoring.score, list(plan.models.values()), tasks))
    scores = {}
    with progress_bar("Scoring", len(plan.held_out), "images") as bar:
        for stimulus, by_model in zip(plan.held_out, results, strict=True):
            scores[stimulus.name] = dict(zip(labels, by_model, strict=True))
            bar.update()
    table = [_row(label, {image: by_model[label] for image, by_model in scores.items()}) for label in labels]
    tests = {metric: _tests(metric, labels, scores) for metric in METRICS if getattr(table[0], metric)}
    notes = _notes(plan, table)
    return Evaluation(plan.dataset.title, len(scores), table, tests, notes, plan.trained_on, scores)


def predict_gallery(
    plan: EvaluationPlan, evaluation: Evaluation, mapper: Mapper = in_process
) -> dict[str, dict[str, Map]]:
    """The maps of the best and worst cases in `plan`'s `evaluation`, by image and model, made on `mapper`."""
    names = {name for row in evaluation.table if row.model in plan.models for name in (*row.best, *row.worst)}
    stimuli = [stimulus for stimulus in plan.held_out if stimulus.name in names]
    tasks = gaze_scoring.batches(stimuli, {})
    maps = chain.from_iterable(mapper(gaze_scoring.predict, list(plan.models.values()), tasks))
    by_image = zip(stimuli, maps, strict=True)
    return {each.name: dict(zip(plan.models, found, strict=True)) for each, found in by_image}


def _position_only(stimuli: Sequence[Stimulus], mapper: Mapper) -> dict[str, Map]:
    if len(stimuli) < 2:
        return {}
    tasks = gaze_scoring.batches(stimuli, {}, with_images=False)
    maps = baseline.leave_one_out(list(chain.from_iterable(mapper(gaze_scoring.position_maps, None, tasks))))
    return {stimulus.name: others for stimulus, others in zip(stimuli, maps, strict=True)}


def _values(metric: str, scores: Sequence[Scores]) -> NDArray[np.float64]:
    """One for each image on which the metric is defined."""
    return np.array([value for each in scores if (value := getattr(each, metric)) is not None])


def _row(label: str, scores: Mapping[str, Scores]) -> ModelScores:
    ranked = sorted(scores, key=lambda image: -scores[image].cc)
    best = ranked[: min(_GALLERY_SIZE, (len(ranked) + 1) // 2)]
    return ModelScores(
        model=label,
        **{metric: estimate(_values(metric, list(scores.values()))) for metric in METRICS},
        constant_maps=sum(each.constant for each in scores.values()),
        best=best,
        worst=ranked[len(best) :][::-1][:_GALLERY_SIZE],
    )


def _tests(metric: str, labels: Sequence[str], scores: Mapping[str, Mapping[str, Scores]]) -> MetricTests:
    values = {label: _values(metric, [by_model[label] for by_model in scores.values()]) for label in labels}

    def as_proportions(among: Sequence[str]) -> ChiSquare | None:
        means = [float(values[label].mean()) for label in among]
        images = len(values[among[0]])
        return statistics.equal_proportions(means, images) if metric in _PAPER_METRICS else None

    names = list(combinations(labels, 2))
    differences = [effect(values[a] - values[b]) for a, b in names]
    families = differences, [as_proportions(pair) for pair in names]
    corrected = (holm([test.p if test else None for test in family]) for family in families)
    pairs = [ModelPair(*pair, *tests) for pair, *tests in zip(names, differences, *corrected, strict=True)]
    return MetricTests(statistics.friedman(list(values.values())), as_proportions(labels), pairs)


def _notes(plan: EvaluationPlan, table: Sequence[ModelScores]) -> list[str]:
    """Everything that a reader must know to read the means."""
    total = len(plan.held_out)
    notes = [
        f"{label} was trained on {len(seen)} of the {len(plan.dataset.stimuli)} images, so "
        + ("those are left out for every model." if label in plan.models else "it is not scored.")
        for label, seen in plan.trained_on.items()
    ]
    if unfixated := sum(not len(stimulus.fixations) for stimulus in plan.held_out):
        notes.append(f"{unfixated} of {total} images have a map but no fixations, so no AUC or NSS.")
    supplied = sum(stimulus.map_file is not None for stimulus in plan.held_out)
    if supplied:
        notes.append(f"For {supplied} of {total} images, SIM, CC and KL are against the study's own maps.")
    if supplied < total:
        hint = " The import assumed the size of a degree: give --pixels-per-degree."
        assumed = hint if plan.dataset.degrees_assumed else ""
        notes.append(
            f"For {total - supplied} of {total} images, fixations are blurred by half a degree.{assumed}"
        )
    notes += [
        f"{row.model} gave a constant map for {row.constant_maps} of {total} images, which scores chance."
        for row in table
        if row.constant_maps
    ]
    if table[-1].model == BASELINE:
        others = len(plan.dataset.stimuli) - 1
        notes.append(
            f"{BASELINE} ignores the image: it is the mean gaze on the other {others} selected images."
        )
    else:
        notes.append(f"There is no {BASELINE} baseline, which needs two or more images.")
    return notes
