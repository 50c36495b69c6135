"""The studies' pages. Each `render_` gives the HTML of an outcome: our figures, plots and the paper's."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from uiscope.gaze.statistics import Estimate
from uiscope.reports.page import render_page
from uiscope.reports.plots import COLOURS, draw_estimates, figure_uri, new_figure
from uiscope.studies import paper
from uiscope.studies.bootstrap import RESAMPLES
from uiscope.studies.classification import AUGMENTATIONS, PROMPT_SETS, ClassificationStudy
from uiscope.studies.consistency import CONDITIONS, NO_CATEGORY, ConsistencyStudy
from uiscope.studies.distances import ALL_PAIRS, DistanceStudy
from uiscope.studies.ratings import CRITERIA, RatingsStudy
from uiscope.studies.ratings_sheet import RatingSheet
from uiscope.studies.retrieval import MEAN_POOLING, MEASURES, TRANSPORT, RetrievalStudy
from uiscope.studies.sample import StudyResult

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_WIDTH = 9
_GREY, _INK = "#94a3b8", "#0f172a"
_BINS = 60


def render_classification(outcome: StudyResult[ClassificationStudy]) -> bytes:
    """The HTML page for the `outcome` of `study classification`."""
    findings = outcome.findings
    figure = new_figure(_WIDTH, 3.2)
    panels = figure.subplots(1, len(PROMPT_SETS), sharey=True)
    for axes, prompts in zip(panels, PROMPT_SETS, strict=True):
        rows = [row for row in findings.table if row.prompts == prompts]
        _draw_bars(axes, AUGMENTATIONS, [row.top1 for row in rows])
        published = np.array([row.paper_top1 for row in rows], float)
        axes.plot(published, "D", color=_INK, markerfacecolor="white", label="the paper, on other data")
        axes.axhline(findings.chance_top1, color=_INK, linestyle=":", label="our chance")
        axes.set_title(f"{prompts} prompts")
    panels[0].set_ylabel("top 1")
    panels[0].yaxis.set_major_formatter("{x:.0%}")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    return _render("classification", findings, plot=figure_uri(figure))


def render_distances(outcome: StudyResult[DistanceStudy]) -> bytes:
    """The HTML page for the `outcome` of `study distances`."""
    pairs = outcome.tables["pairs"]
    criteria = [each.criterion for each in outcome.findings.contrasts if each.among == ALL_PAIRS]
    edges = np.histogram_bin_edges(pairs["distance"], _BINS)
    figure = new_figure(_WIDTH, 2.8)
    for axes, criterion in zip(figure.subplots(1, len(criteria), squeeze=False)[0], criteria, strict=True):
        for same, word in (True, "same"), (False, "different"):
            distances = pairs.filter(pc.field(f"same_{criterion}") == same)["distance"]
            shares = np.histogram(distances, edges)[0] / len(distances)
            axes.stairs(shares, edges, fill=True, alpha=0.6, label=f"{word} ({len(distances):,})")
        axes.set(title=criterion.capitalize(), xlabel="transport distance", yticks=[])
        axes.spines["left"].set_visible(False)
        axes.margins(y=0.3)
        axes.legend(loc="upper left")
    return _render("distances", outcome.findings, plot=figure_uri(figure))


def render_consistency(outcome: StudyResult[ConsistencyStudy]) -> bytes:
    """The HTML page for the `outcome` of `study consistency`."""
    findings, tables = outcome.findings, outcome.tables
    by_category = _categories_plot(tables["sets"].filter(pc.field("screens") > 1), findings)
    changes = _replacements_plot(tables["trials"]) if findings.replacements else None
    return _render("consistency", findings, by_category=by_category, changes=changes)


def render_retrieval(outcome: StudyResult[RetrievalStudy]) -> bytes:
    """The HTML page for the `outcome` of `study retrieval`."""
    table = outcome.findings.table
    names = [row.index if row.method == TRANSPORT else MEAN_POOLING for row in table]
    figure = new_figure(_WIDTH, 0.9 + 0.36 * len(table))
    panels = figure.subplots(1, len(MEASURES), sharey=True)
    for axes, (measure, title) in zip(panels, MEASURES.items(), strict=True):
        draw_estimates(axes, names, [getattr(row, measure) for row in table], muted=MEAN_POOLING)
        axes.set(title=title, xlim=(0, 1.02), xticks=[0, 0.5, 1])
    return _render("retrieval", outcome.findings, plot=figure_uri(figure), measures=MEASURES)


def render_sheet(outcome: StudyResult[RatingSheet]) -> bytes:
    """The HTML page for the `outcome` of `study ratings sheet`."""
    found = outcome.findings.found
    figure = new_figure(_WIDTH, 1.2 + 0.36 * len(found))
    axes, names = figure.subplots(), [each.index for each in found]
    alone = [each.alone for each in found]
    axes.barh(names, alone, 0.65, label="found by this index alone")
    shared = [each.pairs - each.alone for each in found]
    axes.barh(names, shared, 0.65, left=alone, color=_GREY, label="also found by another")
    axes.set(xlabel="pairs", ylim=(len(found) - 0.4, -0.6))
    figure.legend(loc="outside upper center", ncols=2)
    return _render("sheet", outcome.findings, plot=figure_uri(figure))


def render_ratings(outcome: StudyResult[RatingsStudy]) -> bytes:
    """The HTML page for the `outcome` of `study ratings score`."""
    table = outcome.findings.table
    ours = {row.index: (row.mean, row.sd or 0.0) for row in table}
    figure = new_figure(_WIDTH, 1 + 0.34 * max(len(ours), len(paper.RATINGS)))
    sides = [("These ratings", ours, COLOURS[0]), ("The paper, on other data", paper.RATINGS, _GREY)]
    for axes, (title, scores, colour) in zip(figure.subplots(1, 2), sides, strict=True):
        means, deviations = zip(*scores.values(), strict=True)
        axes.errorbar(means, list(scores), xerr=deviations, fmt="o", color=colour)
        axes.set(title=title, xlim=(0.8, 5.2), xticks=range(1, 6), ylim=(len(scores) - 0.5, -0.5))
    return _render("ratings", outcome.findings, plot=figure_uri(figure), criteria=CRITERIA)


def _render(study: str, findings: object, **values: Any) -> bytes:
    return render_page(f"study_{study}.html", findings=findings, paper=paper, resamples=RESAMPLES, **values)


def _draw_bars(axes: "Axes", names: Sequence[str], estimates: Sequence[Estimate | None]) -> None:
    axes.bar(names, [each.mean if each else 0 for each in estimates], 0.6)
    for position, each in enumerate(estimates):
        if each and each.low is not None and each.high is not None:
            axes.vlines(position, each.low, each.high, color=COLOURS[1], linewidth=2)


def _draw_boxes(axes: "Axes", groups: Sequence[Any], colour: str, horizontal: bool = False) -> None:
    axes.boxplot(
        groups,
        orientation="horizontal" if horizontal else "vertical",
        widths=0.6,
        patch_artist=True,
        boxprops={"facecolor": colour, "alpha": 0.45, "linewidth": 0},
        medianprops={"color": _INK},
        whiskerprops={"color": _GREY},
        showcaps=False,
        flierprops={"marker": ".", "markersize": 3, "markeredgecolor": _GREY},
    )


def _categories_plot(sets: pa.Table, findings: ConsistencyStudy) -> str:
    categories = np.array(sets["category"].fill_null(NO_CATEGORY).to_pylist())
    names = [each.category for each in findings.categories]
    figure = new_figure(_WIDTH, 1.1 + 0.22 * len(names))
    titles = {"uniformity": "L_u, as the paper defines it", "size_free": "without self pairs"}
    panels = figure.subplots(1, 2, sharey=True)
    for axes, (column, title), colour in zip(panels, titles.items(), COLOURS[::2], strict=False):
        values = sets[column].to_numpy()
        _draw_boxes(axes, [values[categories == name] for name in names], colour, horizontal=True)
        axes.set(title=title, xlabel="more consistent →")
    panels[0].axvspan(*paper.UNIFORMITY_RANGE, color=_GREY, alpha=0.18, linewidth=0, zorder=0)
    panels[0].set_yticks(range(1, len(names) + 1), names)
    panels[0].invert_yaxis()
    return figure_uri(figure)


def _replacements_plot(trials: pa.Table) -> str:
    figure = new_figure(_WIDTH, 3)
    panels = figure.subplots(1, len(CONDITIONS), sharey=True)
    for axes, condition, colour in zip(panels, CONDITIONS, COLOURS[::2], strict=False):
        own = trials.filter(pc.field("condition") == condition)
        counts, deltas = own["replaced"].to_numpy(), own["delta"].to_numpy()
        _draw_boxes(axes, [deltas[counts == count] for count in np.unique(counts)], colour)
        axes.axhline(0, color=_INK, linestyle=":", linewidth=1)
        axes.set(title=f"{condition} screens", xlabel="N, the screens replaced")
    panels[0].set_ylabel("ΔL_u")
    return figure_uri(figure)
