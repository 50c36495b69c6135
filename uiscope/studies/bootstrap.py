"""Intervals that resample whole apps, since one app's screens and versions are far from independent."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from uiscope.gaze.statistics import SIGNIFICANCE, Estimate

RESAMPLES = 2000


def mean_over_apps(
    scores: NDArray[np.float64], apps: Sequence[str], seed: int, weights: NDArray[np.integer] | None = None
) -> Estimate | None:
    """The mean of the (sets,) `scores` that are not NaN, with a 95% percentile interval. `n` counts apps.

    `apps` and `weights` are by set, and `seed` fixes the resamples. For a paired test, give the differences.
    """
    scored = ~np.isnan(scores)
    if not scored.any():
        return None
    app_of_set = np.unique(np.asarray(apps)[scored], return_inverse=True)[1]
    weight = np.ones(len(app_of_set)) if weights is None else weights[scored]
    totals, masses = np.bincount(app_of_set, scores[scored] * weight), np.bincount(app_of_set, weight)
    mean, count = float(totals.sum() / masses.sum()), len(totals)
    if count == 1:
        return Estimate(mean, None, None, count)
    drawn = np.random.default_rng(seed).integers(count, size=(RESAMPLES, count))
    means = totals[drawn].sum(axis=1) / masses[drawn].sum(axis=1)
    low, high = np.quantile(means, [SIGNIFICANCE / 2, 1 - SIGNIFICANCE / 2]).tolist()
    return Estimate(mean, low, high, count)
