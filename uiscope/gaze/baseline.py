"""The position-only baseline: where people looked on other screens, whatever this one shows."""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import gaussian_filter

from uiscope.errors import InputError
from uiscope.gaze.truth import Map, resize

_GRID = (64, 64)
_SIGMA = 2.0


def position_map(density: Map) -> Map:
    """One screen's part in the baseline: its (h, w) density on a (64, 64) grid, at mean 1, blurred."""
    grid = resize(density, _GRID)
    return gaussian_filter(grid / grid.mean(), _SIGMA)


def leave_one_out(position_maps: Sequence[Map]) -> Map:
    """(screens, 64, 64): for each screen, the mean of all the other screens' `position_maps`."""
    if len(position_maps) < 2:
        raise InputError("The position-only baseline is a mean over other screens, so it needs two or more.")
    maps = np.stack(position_maps)
    others = (maps.sum(axis=0, dtype=np.float64) - maps) / (len(maps) - 1)
    return others.astype(np.float32)
