"""Intervals and tests. Where one is undefined the answer is None, never NaN."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class Estimate:
    """A mean of `n` values with its 95% interval (Student's t), which one value does not have."""

    mean: float
    low: float | None
    high: float | None
    n: int


@dataclass(frozen=True)
class Effect(Estimate):
    """An `Estimate`, with the two-sided t-test of whether its mean is `chance`."""

    chance: float
    p: float | None

    @property
    def direction(self) -> int:
        """1 if significantly above chance, -1 if below, else 0."""
        if not is_significant(self.p):
            return 0
        return 1 if self.mean > self.chance else -1


@dataclass(frozen=True)
class ChiSquare:
    """A chi-square test over `n` observations."""

    statistic: float
    df: int
    n: int
    p: float
    phi: float  # sqrt(statistic / n)


@dataclass(frozen=True)
class Correlation:
    """Pearson's correlation over `n` pairs."""

    r: float
    p: float
    n: int


def is_significant(p: float | None) -> bool:
    """Whether the p-value `p` exists and is under 5%."""
    return p is not None and p < SIGNIFICANCE


def estimate(values: ArrayLike) -> Estimate | None:
    """The mean and interval of the `values` that are not NaN."""
    found = effect(values)
    return Estimate(found.mean, found.low, found.high, found.n) if found else None


def effect(values: ArrayLike, chance: float = 0.0) -> Effect | None:
    """Test the mean of the `values` that are not NaN against `chance`. For pairs, give the differences."""
    known = np.asarray(values, np.float64)
    known = known[~np.isnan(known)]
    if len(known) < 2:
        return Effect(float(known[0]), None, None, 1, chance, None) if len(known) else None
    mean, error, df = float(known.mean()), float(known.std(ddof=1) / np.sqrt(len(known))), len(known) - 1
    margin = float(stats.t.isf(SIGNIFICANCE / 2, df)) * error
    if np.isclose(mean, chance, rtol=0, atol=1e-9):
        p = 1.0
    else:
        p = float(2 * stats.t.sf(abs(mean - chance) / error, df)) if error else 0.0
    return Effect(mean, mean - margin, mean + margin, len(known), chance, p)


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Holm's step-down correction of the `p_values` that are not None."""
    tested = sorted((p, position) for position, p in enumerate(p_values) if p is not None)
    corrected: list[float | None] = [None] * len(p_values)
    highest = 0.0
    for rank, (p, position) in enumerate(tested):
        highest = corrected[position] = max(highest, min(1.0, p * (len(tested) - rank)))
    return corrected


def goodness_of_fit(counts: ArrayLike, weights: ArrayLike | None = None) -> ChiSquare | None:
    """Whether `counts` are in proportion to `weights` (by default equal), over the cells that have any."""
    observed = np.asarray(counts, np.float64)
    expected = np.ones_like(observed) if weights is None else np.asarray(weights, np.float64)
    observed, expected = observed[expected > 0], expected[expected > 0]
    if len(observed) < 2 or not observed.sum():
        return None
    result = stats.chisquare(observed, expected * observed.sum() / expected.sum())
    return _chi_square(result.statistic, len(observed) - 1, round(observed.sum()))


def equal_proportions(proportions: Sequence[float], n: int) -> ChiSquare | None:
    """Whether proportions of `n` trials each are equal, as R's `prop.test`: a pair gets Yates' correction.

    None if a value lies outside 0 to 1, and so is no proportion.
    """
    shares = np.asarray(proportions)
    if len(shares) < 2 or shares.min() < 0 or shares.max() > 1 or shares.mean() in (0, 1):
        return None
    result = stats.chi2_contingency(n * np.stack([shares, 1 - shares]), correction=True)
    return _chi_square(result.statistic, len(shares) - 1, n)


def friedman(scores: ArrayLike) -> ChiSquare | None:
    """Whether three or more models rank alike, from (models, images) scores."""
    table = np.asarray(scores, np.float64)
    if len(table) < 3 or table.shape[1] < 2 or (table == table[0]).all():
        return None
    return _chi_square(stats.friedmanchisquare(*table).statistic, len(table) - 1, table.shape[1])


def correlation(x: ArrayLike, y: ArrayLike) -> Correlation | None:
    """Pearson's r of `x` and `y` where neither is NaN; None for under three pairs, or a constant side."""
    pairs = np.array([x, y], np.float64)
    pairs = pairs[:, ~np.isnan(pairs).any(axis=0)]
    if pairs.shape[1] < 3 or np.isclose(pairs, pairs[:, :1], rtol=1e-9, atol=0).all(axis=1).any():
        return None
    result = stats.pearsonr(*pairs)
    return Correlation(float(result.statistic), float(result.pvalue), pairs.shape[1])


def _chi_square(statistic: float, df: int, n: int) -> ChiSquare:
    p, phi = stats.chi2.sf(statistic, df), np.sqrt(statistic / n)
    return ChiSquare(float(statistic), df, n, float(p), float(phi))
