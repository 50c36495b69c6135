"""Plots for the gaze and study pages."""

import io
from collections.abc import Sequence
from typing import TYPE_CHECKING

from uiscope.gaze.statistics import Estimate
from uiscope.reports.page import data_uri

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

COLOURS = ("#4f46e5", "#f59e0b", "#0d9488", "#e11d48", "#64748b", "#0ea5e9", "#a855f7")
_LONGEST_LABEL = 28


def new_figure(width: float, height: float) -> "Figure":
    """A figure of `width` by `height` inches, to draw on and then hand to `figure_uri`."""
    from cycler import cycler
    from matplotlib import rcParams
    from matplotlib.figure import Figure

    rcParams.update(
        {
            "axes.prop_cycle": cycler(color=COLOURS),
            "axes.spines.top": False,
            "axes.spines.right": False,
            "axes.edgecolor": "#94a3b8",
            "font.size": 9,
            "legend.frameon": False,
            "text.parse_math": False,  # A `$` in a user's label is no formula.
        }
    )
    return Figure(figsize=(width, height), layout="constrained")


def figure_uri(figure: "Figure") -> str:
    """`figure` as a PNG that a page can embed."""
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=160)
    return data_uri(buffer.getvalue(), "image/png")


def draw_estimates(
    axes: "Axes",
    names: Sequence[str],
    estimates: Sequence[Estimate | None],
    scale: float = 1,
    muted: str | None = None,
) -> None:
    """Draw on `axes`, top down, a bar for each of `names`: its `estimates` times `scale`. `muted` is grey."""
    for position, (name, estimate) in enumerate(zip(names, estimates, strict=True)):
        if estimate is None:
            continue
        colour = "#94a3b8" if name == muted else COLOURS[0]
        axes.barh(position, scale * estimate.mean, height=0.65, color=colour)
        if estimate.low is not None and estimate.high is not None:
            interval = [scale * estimate.low, scale * estimate.high]
            axes.plot(interval, [position] * 2, color=COLOURS[1], linewidth=2)
    labels = [name if len(name) <= _LONGEST_LABEL else "…" + name[1 - _LONGEST_LABEL :] for name in names]
    axes.set_yticks(range(len(names)), labels)
    axes.set_ylim(len(names) - 0.4, -0.6)
