"""Does a draft look like the set? Its vector is placed between other apps' screens and the set's own."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from uiscope.consistency.reference import Reference
from uiscope.consistency.uniformity import T, potentials

# A draft must beat this share of other apps' screens, and then cover this much of the way to the set's own.
_OTHERS_BEATEN = 0.9
_TOWARDS_OWN = 0.05
_HIGHEST_LIMIT = 0.6  # Where other apps look much like the set, its own screens must still pass.

# Where other apps' screens lie if the index has none: their median, and the 90th percentile on the scale.
_UNCENTRED_OTHERS_DISTANCE = 1.65  # Times the distance between the set's own screens.
_USUAL_CLOSE_OTHERS = {"centred": 0.22, "uncentred": 0.38}


@dataclass(frozen=True)
class OtherApps:
    """A sample of each other app's vectors, (screens, dim). `centred` says that strangers are at cosine 0."""

    samples: Sequence[NDArray[np.float32]]
    centred: bool


@dataclass(frozen=True, eq=False)
class LikenessScale:
    """The scale of likeness: 0 for a typical screen of another app, and 1 for a typical one of the set.

    `zero` and `one` are those screens' affinities, and `limit` is the least likeness that fits. `apps` is
    how many other apps it was calibrated on.
    """

    reference: Reference
    zero: float
    one: float
    limit: float
    apps: int

    @classmethod
    def calibrate(cls, reference: Reference, others: OtherApps) -> "LikenessScale":
        weights = reference.left_out_weights
        comparable = weights.any(axis=1)  # A screen may be a near-duplicate of every other.
        own = affinity(reference.vectors[comparable], reference.vectors, weights[comparable])
        shares = reference.weights[comparable]
        low, one = np.quantile(own, [0.25, 0.5], weights=shares, method="inverted_cdf").tolist()
        # The set itself may be in the index under another name, or be a folder of an indexed app's screens.
        by_app = [affinity(sample, reference.vectors, reference.weights) for sample in others.samples]
        by_app = [sample for sample in by_app if np.median(sample) < low]

        zero = 0.0 if others.centred else 1 - _UNCENTRED_OTHERS_DISTANCE * (1 - one)
        close = zero + _USUAL_CLOSE_OTHERS["centred" if others.centred else "uncentred"] * (one - zero)
        if by_app:  # The usual values count as one more app.
            foreign, trust = np.concatenate(by_app), len(by_app) / (len(by_app) + 1)
            zero += trust * (float(np.median(foreign)) - zero)
            close += trust * (float(np.quantile(foreign, _OTHERS_BEATEN)) - close)
        one = max(one, zero + 0.01)  # A set of unrelated screens is no more alike than strangers.
        close = max(close - zero, 0) / (one - zero)
        limit = min(close + _TOWARDS_OWN * (1 - close), _HIGHEST_LIMIT)
        return cls(reference, zero, one, limit, len(by_app))

    def measure(self, drafts: NDArray[np.float32]) -> NDArray[np.float64]:
        """(drafts,) likenesses."""
        affinities = affinity(drafts, self.reference.vectors, self.reference.weights)
        return (affinities - self.zero) / (self.one - self.zero)


def affinity(
    vectors: NDArray[np.float32], screens: NDArray[np.float32], weights: NDArray[np.float64]
) -> NDArray[np.float64]:
    """For each of `vectors`, the cosine that gives its mean potential over `screens`, by their `weights`."""
    mean = (potentials(vectors, screens) * weights).sum(axis=-1) / weights.sum(axis=-1)
    return 1 + np.log(mean) / (2 * T)
