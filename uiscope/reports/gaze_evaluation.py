"""The page of `gaze evaluate`."""

from collections.abc import Mapping
from dataclasses import dataclass

import cv2

from uiscope.fanout import Mapper, in_process
from uiscope.gaze import truth
from uiscope.gaze.dataset import Stimulus
from uiscope.gaze.metrics import LOWER_IS_BETTER, METRICS
from uiscope.gaze.truth import Map
from uiscope.imaging.thumbnail import thumbnail
from uiscope.reports.page import page_file, render_page
from uiscope.reports.plots import draw_estimates, figure_uri, new_figure
from uiscope.saliency.overlay import heat_overlay
from uiscope.storage.store import Location
from uiscope.studies.gaze_evaluation import BASELINE, Evaluation, EvaluationPlan, evaluate, predict_gallery

_PICTURE_WIDTH = 400


@dataclass(frozen=True)
class EvaluationReport(Evaluation):
    """An evaluation, with the location of its page."""

    page: Location | None


@dataclass(frozen=True)
class _Pictures:
    """JPEGs of one image under the real gaze, and under each model's prediction."""

    looked: bytes
    predicted: dict[str, bytes]
    is_wide: bool


def report_evaluation(
    plan: EvaluationPlan, page: Location | None, mapper: Mapper = in_process
) -> EvaluationReport:
    """Score the models of `plan`, fanning out with `mapper`, and write the `page` if one is named."""
    evaluation = evaluate(plan, mapper)
    if page:
        page_file(page).write(_render(evaluation, plan, predict_gallery(plan, evaluation, mapper)))
    return EvaluationReport(**vars(evaluation), page=page)


def _render(evaluation: Evaluation, plan: EvaluationPlan, gallery: Mapping[str, Mapping[str, Map]]) -> bytes:
    metrics = {metric: label for metric, label in METRICS.items() if metric in evaluation.tests}
    return render_page(
        "gaze_evaluation.html",
        evaluation=evaluation,
        metrics=metrics,
        lower_is_better=LOWER_IS_BETTER,
        baseline=next((row for row in evaluation.table if row.model == BASELINE), None),
        plot=_plot(evaluation, metrics),
        pictures={it.name: _pictures(it, gallery[it.name]) for it in plan.held_out if it.name in gallery},
    )


def _plot(evaluation: Evaluation, metrics: Mapping[str, str]) -> str:
    figure = new_figure(10, 0.7 + 0.3 * len(evaluation.table))
    names = [row.model for row in evaluation.table]
    panels = figure.subplots(1, len(metrics), sharey=True)
    for axes, (metric, label) in zip(panels, metrics.items(), strict=True):
        draw_estimates(axes, names, [getattr(row, metric) for row in evaluation.table], muted=BASELINE)
        axes.set_xlabel(f"{label} (lower is better)" if metric in LOWER_IS_BETTER else label)
    return figure_uri(figure)


def _pictures(stimulus: Stimulus, predictions: Mapping[str, Map]) -> _Pictures:
    scale = min(1, _PICTURE_WIDTH / stimulus.width)
    size = max(1, round(stimulus.width * scale)), max(1, round(stimulus.height * scale))
    small = cv2.resize(stimulus.pixels(), size, interpolation=cv2.INTER_AREA)
    predicted = {model: thumbnail(heat_overlay(small, density)) for model, density in predictions.items()}
    looked = thumbnail(heat_overlay(small, truth.density(stimulus)))
    return _Pictures(looked, predicted, stimulus.width > stimulus.height)
