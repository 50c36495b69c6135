"""Four measures of a recipe's quality. Each gives one score per set, NaN where it does not apply.

A catalogue's figure is `overall` of those scores, so that each set weighs the same.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from uiscope.transport.sets import PackedSets

SetScores = NDArray[np.float64]
"""(sets,) in [0, 1], or NaN."""

NEAREST_APPS = 3
FEWEST_SCREENS_FOR_INTRUDERS = 6
_POTENTIAL_T = 2.0


def overall(scores: SetScores) -> float:
    """The mean of `scores` over the sets that have one, or NaN if none has."""
    scored = scores[~np.isnan(scores)]
    return float(scored.mean()) if len(scored) else float("nan")


def same_app(distances: NDArray[np.floating], apps: Sequence[str]) -> SetScores:
    """1 if a set's nearest by `distances` has its name in `apps`, where another has. Ties share the point."""
    siblings = np.equal.outer(apps, apps)
    np.fill_diagonal(siblings, False)
    others = np.where(np.eye(len(apps), dtype=bool), np.inf, distances)
    nearest = others == others.min(axis=1, keepdims=True)
    return np.where(siblings.any(axis=1), (nearest & siblings).sum(axis=1) / nearest.sum(axis=1), np.nan)


def category(
    distances: NDArray[np.floating], apps: Sequence[str], categories: Sequence[str | None]
) -> SetScores:
    """The share of the 3 nearest other apps, by (sets, sets) `distances`, that are in the set's category.

    An app is as near as its nearest set. `apps` and `categories` have one entry per set.
    """
    scores = np.full(len(apps), np.nan)
    for query, own in enumerate(categories):
        nearest: dict[str, bool] = {}
        for other in np.argsort(distances[query], kind="stable"):
            if apps[other] != apps[query]:
                nearest.setdefault(apps[other], categories[other] == own)
            if len(nearest) == NEAREST_APPS:
                break
        if own and nearest:
            scores[query] = np.mean(list(nearest.values()))
    return scores


def zero_shot(
    screen_scores: NDArray[np.floating],
    offsets: NDArray[np.int64],
    labels: Sequence[str],
    categories: Sequence[str | None],
    top: int = 1,
) -> SetScores:
    """The share of a set's screens with its entry in `categories` among their `top` `labels`, if it is one.

    `screen_scores` is (screens, labels), and set `i` has the rows from `offsets[i]` to `offsets[i + 1]`.
    """
    best = np.argsort(-screen_scores, axis=1, kind="stable")[:, :top]
    columns = {label.casefold(): column for column, label in enumerate(labels)}
    scores = np.full(len(categories), np.nan)
    for index, own in enumerate(categories):
        if own and own.casefold() in columns:
            hits = best[offsets[index] : offsets[index + 1]] == columns[own.casefold()]
            scores[index] = hits.any(axis=1).mean()
    return scores


def intruder(sets: PackedSets, apps: Sequence[str], among: Sequence[int] | None = None) -> SetScores:
    """The AUC of telling a set's own screens from all other apps', for sets of 6 screens or more.

    A screen's score is its mean Gaussian potential to the set's screens, itself left out. With `among`,
    only those sets are scored.
    """
    scores = np.full(len(sets), np.nan)
    app_numbers = np.unique(apps, return_inverse=True)[1]
    screen_apps = np.repeat(app_numbers, sets.sizes)
    large = np.flatnonzero(sets.sizes >= FEWEST_SCREENS_FOR_INTRUDERS)
    for index in large if among is None else large[np.isin(large, among)]:
        potentials = np.exp(2 * _POTENTIAL_T * (sets.vectors @ sets[index].T - 1), dtype=np.float64)
        within = potentials[sets.offsets[index] : sets.offsets[index + 1]]
        own = (within.sum(axis=1) - within.diagonal()) / (len(within) - 1)
        foreign = np.sort(potentials[screen_apps != app_numbers[index]].mean(axis=1))
        if len(foreign):
            beaten = np.searchsorted(foreign, own, "left") + np.searchsorted(foreign, own, "right")
            scores[index] = beaten.mean() / (2 * len(foreign))
    return scores
