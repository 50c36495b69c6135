"""The page of `gaze analyze`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter

from uiscope.gaze.colour import Brightness
from uiscope.gaze.dataset import Dataset, Stimulus
from uiscope.gaze.elements import ElementType
from uiscope.gaze.location import LocationBias, gaze_grid
from uiscope.reports.page import page_file, render_page
from uiscope.reports.plots import COLOURS, draw_estimates, figure_uri, new_figure
from uiscope.storage.store import Location
from uiscope.studies.gaze_analysis import Analysis, analyse, analysed_stimuli

_MOST_TYPES_PLOTTED = 24
_LABEL_AT = {
    "top right": (0.75, 0.25),
    "top left": (0.25, 0.25),
    "bottom left": (0.25, 0.75),
    "bottom right": (0.75, 0.75),
}


@dataclass(frozen=True)
class AnalysisReport(Analysis):
    """An analysis, with the location of its page."""

    page: Location | None


def report_analysis(dataset: Dataset, box_file: Path | None, page: Location | None) -> AnalysisReport:
    """Analyse `dataset`, with the elements in `box_file` if given, and write the `page` if one is named."""
    analysis = analyse(dataset, box_file)
    if page:
        page_file(page).write(_render(analysis, dataset))
    return AnalysisReport(**vars(analysis), page=page or None)


def _render(analysis: Analysis, dataset: Dataset) -> bytes:
    types = [each for each in analysis.elements.types if each.elements] if analysis.elements else []
    return render_page(
        "gaze_analysis.html",
        analysis=analysis,
        location_plot=_location_plot(analysis.location, analysed_stimuli(dataset)),
        brightness_plot=_brightness_plot(analysis.brightness) if analysis.brightness else None,
        types_plot=_types_plot(types[:_MOST_TYPES_PLOTTED]) if types else None,
    )


def _location_plot(location: LocationBias, stimuli: Sequence[Stimulus]) -> str:
    aspect = float(np.clip(np.median([stimulus.height / stimulus.width for stimulus in stimuli]), 0.4, 2.2))
    figure = new_figure(10, 3.4)
    screen, shares = figure.subplots(1, 2, width_ratios=[min(1.4, 1 / aspect), 1])
    counts = np.sum([gaze_grid(stimulus) for stimulus in stimuli], axis=0)
    gaze = gaussian_filter(counts, (1.8 / aspect**0.5, 1.8 * aspect**0.5))
    screen.imshow(gaze, extent=(0, 1, 1, 0), aspect=aspect, cmap="magma", interpolation="bicubic", vmin=0)
    for draw_line in (screen.axhline, screen.axvline):
        draw_line(0.5, color="white", linestyle="--", linewidth=1)
    screen.set_axis_off()
    for quadrant in location.quadrants:
        plate = {"boxstyle": "round", "facecolor": "white", "edgecolor": "none", "alpha": 0.85}
        screen.text(*_LABEL_AT[quadrant.name], f"{quadrant.share:.1%}", ha="center", va="center", bbox=plate)

    quadrants = sorted(location.quadrants, key=lambda quadrant: -quadrant.share)
    draw_estimates(shares, [it.name for it in quadrants], [it.by_image for it in quadrants], scale=100)
    shares.axvline(25, color=COLOURS[4], linestyle="--", linewidth=1)
    shares.set_xlabel("Share of an image's gaze (%)")
    return figure_uri(figure)


def _brightness_plot(brightness: Brightness) -> str:
    figure = new_figure(10, 2.8)
    axes = figure.subplots()
    edges = np.linspace(0, 1, len(brightness.fixated.histogram) + 1)
    unfixated, fixated = (100 * np.array(it.histogram) for it in (brightness.unfixated, brightness.fixated))
    axes.stairs(unfixated, edges, fill=True, color="#cbd5e1", label="not fixated")
    axes.stairs(fixated, edges, color=COLOURS[0], linewidth=1.8, label="fixated")
    axes.set(xlabel="Rec. 709 luma, from black to white", ylabel="Share of pixels (%)", xlim=(0, 1.003))
    axes.legend(loc="upper center", ncols=2)
    return figure_uri(figure)


def _types_plot(types: Sequence[ElementType]) -> str:
    figure = new_figure(10, 0.8 + 0.24 * len(types))
    names = [each.name for each in types]
    panels = {
        "Duration (ms)": ([each.duration_ms for each in types], 1),
        "Area (% of the screen)": ([each.area for each in types], 100),
        "Width over height": ([each.aspect for each in types], 1),
    }
    panels = {label: panel for label, panel in panels.items() if any(panel[0])}
    first, *rest = figure.subplots(1, 1 + len(panels), sharey=True)
    first.barh(range(len(types)), [100 * each.share for each in types], height=0.65)
    first.set_xlabel("Fixations on elements (%)")
    for axes, (label, (estimates, scale)) in zip(rest, panels.items(), strict=True):
        draw_estimates(axes, names, estimates, scale)
        axes.set_xlabel(label)
    return figure_uri(figure)
