"""Where on the screen people look (Leiva et al. 2020, section 4.1)."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from uiscope.gaze import truth
from uiscope.gaze.dataset import Stimulus
from uiscope.gaze.statistics import ChiSquare, Effect, effect, goodness_of_fit, holm, is_significant

GRID = 64
_HALF, _QUARTER = GRID // 2, GRID // 4
_CELL_CENTRES = (np.arange(GRID) + 0.5) / GRID

# In the paper's order: anticlockwise from the top right.
QUADRANTS = {
    "top right": np.s_[..., :_HALF, _HALF:],
    "top left": np.s_[..., :_HALF, :_HALF],
    "bottom left": np.s_[..., _HALF:, :_HALF],
    "bottom right": np.s_[..., _HALF:, _HALF:],
}


@dataclass(frozen=True)
class Quadrant:
    """The gaze on a quarter of the screen. `share` pools fixations; `by_image` weighs images equally."""

    name: str
    fixations: int | None
    share: float
    by_image: Effect | None


@dataclass(frozen=True)
class QuadrantPair:
    """Two quadrants' Holm-corrected tests: `p` of `test`, on counts, and `p_by_image` of a paired t-test."""

    a: str
    b: str
    test: ChiSquare | None
    p: float | None
    p_by_image: float | None


@dataclass(frozen=True)
class Spread:
    """The standard deviation of gaze along one side of an image, averaged over images."""

    fraction: float
    degrees: float


@dataclass(frozen=True)
class LocationBias:
    """Where gaze falls. Each `Effect` has one value per image. Tests on counts are None for maps alone.

    `centre` is the share in the middle half of both axes. `horizontal` is the spread across less the spread
    down, as fractions. `favoured` is the quadrant that beats all three others.
    """

    quadrants: list[Quadrant]
    test: ChiSquare | None
    pairs: list[QuadrantPair]
    favoured: str | None
    top: Effect | None
    left: Effect | None
    centre: Effect | None
    horizontal: Effect | None
    across: Spread
    down: Spread


def gaze_grid(stimulus: Stimulus) -> NDArray[np.float64]:
    """(64, 64) over the whole `stimulus`: the fixations in each cell, or without any, the map's share."""
    fixations = stimulus.fixations
    if not len(fixations):
        grid = truth.resize(truth.density(stimulus), (GRID, GRID)).astype(np.float64)
        return grid / grid.sum()
    extent = [(0, stimulus.height), (0, stimulus.width)]
    return np.histogram2d(fixations.y, fixations.x, GRID, extent)[0]


def analyse_location(stimuli: Sequence[Stimulus]) -> LocationBias:
    """Measure the location biases of `stimuli` that all have fixations, or all lack them."""
    grids = np.stack([gaze_grid(stimulus) for stimulus in stimuli])
    shares = grids / grids.sum(axis=(1, 2), keepdims=True)
    counted = len(stimuli[0].fixations) > 0
    totals = {name: float(grids[part].sum()) for name, part in QUADRANTS.items()}
    by_image = {name: shares[part].sum(axis=(1, 2)) for name, part in QUADRANTS.items()}

    names = list(combinations(QUADRANTS, 2))
    tests = [goodness_of_fit([totals[a], totals[b]]) if counted else None for a, b in names]
    paired = [effect(by_image[a] - by_image[b]) for a, b in names]
    corrected = (holm([test.p if test else None for test in family]) for family in (tests, paired))
    pairs = [QuadrantPair(*pair, *results) for pair, *results in zip(names, tests, *corrected, strict=True)]

    across, down = _spread(shares.sum(axis=1)), _spread(shares.sum(axis=2))
    width, height = np.array([np.divide((s.width, s.height), s.pixels_per_degree) for s in stimuli]).T
    leader = max(QUADRANTS, key=lambda name: by_image[name].mean())
    leads = all(is_significant(pair.p_by_image) for pair in pairs if leader in (pair.a, pair.b))
    everywhere = float(grids.sum())
    quadrants = [
        Quadrant(name, round(total) if counted else None, total / everywhere, effect(by_image[name], 0.25))
        for name, total in totals.items()
    ]
    return LocationBias(
        quadrants=quadrants,
        test=goodness_of_fit(list(totals.values())) if counted else None,
        pairs=pairs,
        favoured=leader if leads else None,
        top=effect(by_image["top left"] + by_image["top right"], 0.5),
        left=effect(by_image["top left"] + by_image["bottom left"], 0.5),
        centre=effect(shares[:, _QUARTER:-_QUARTER, _QUARTER:-_QUARTER].sum(axis=(1, 2)), 0.25),
        horizontal=effect(across - down),
        across=Spread(float(across.mean()), float((across * width).mean())),
        down=Spread(float(down.mean()), float((down * height).mean())),
    )


def _spread(profiles: NDArray[np.float64]) -> NDArray[np.float64]:
    """The standard deviation of position, for (images, 64) shares along one axis."""
    offsets = _CELL_CENTRES - (profiles @ _CELL_CENTRES)[:, None]
    return np.sqrt((profiles * offsets**2).sum(axis=1))
