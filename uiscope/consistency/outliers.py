"""Which screens stand out from the rest of their set? In most sets, none does."""

import numpy as np
from numpy.typing import NDArray

from uiscope.consistency.likeness import affinity
from uiscope.consistency.reference import Reference

_FEWEST_SCREENS = 4  # Distinct ones. Of three, one is always the odd one out.
_DEVIATIONS = 3
_DEVIATION_PER_MAD = 1.4826  # As in a normal distribution.
# Cosines. A small or very even set has almost no deviation, so there is a floor.
_LEAST_GAP = {"centred": 0.2, "uncentred": 0.1}


def outliers(vectors: NDArray[np.float32], centred: bool) -> NDArray[np.bool_]:
    """(screens,) true for each of a set's `vectors` whose affinity to the others is far below the median.

    This is Hampel's rule, with near-duplicates counted once, so copies neither hide an outlier nor make one.
    `centred` says that strangers are at cosine 0.
    """
    reference = Reference.of(vectors)
    if reference.distinct < _FEWEST_SCREENS:
        return np.zeros(len(vectors), bool)
    others = reference.left_out_weights
    comparable = others.any(axis=1)  # A screen may be a near-duplicate of every other.
    affinities = np.ones(len(vectors))
    affinities[comparable] = affinity(vectors[comparable], vectors, others[comparable])

    def median(values: NDArray[np.float64]) -> float:
        return float(np.quantile(values, 0.5, weights=reference.weights, method="inverted_cdf"))

    gaps = median(affinities) - affinities
    deviation = _DEVIATION_PER_MAD * median(np.abs(gaps))
    return gaps > max(_DEVIATIONS * deviation, _LEAST_GAP["centred" if centred else "uncentred"])
