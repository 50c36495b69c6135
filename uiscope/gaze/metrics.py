"""How well a saliency map predicts gaze: AUC-Judd, NSS, SIM, CC and KL (Bylinskii et al. 2019)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from uiscope.errors import InputError
from uiscope.gaze.fixations import Fixations
from uiscope.gaze.truth import Map, resize

METRICS = {"auc": "AUC", "nss": "NSS", "sim": "SIM", "cc": "CC", "kl": "KL"}
LOWER_IS_BETTER = frozenset({"kl"})

_EPSILON = np.float32(2.2204e-16)  # the MIT benchmark's guard in KL


@dataclass(frozen=True)
class Scores:
    """One prediction's metrics, never NaN. `auc` and `nss` are None for an image without fixations."""

    auc: float | None
    nss: float | None
    sim: float
    cc: float
    kl: float
    constant: bool  # the map was, so these are the scores of chance


class GroundTruth:
    """One image's gaze, prepared once for scoring any number of predictions.

    `density` is (height, width) and non-negative, at any scale. A pixel fixated twice counts twice.
    """

    def __init__(self, density: Map, fixations: Fixations) -> None:
        self._shape = (density.shape[0], density.shape[1])
        values = np.asarray(density, np.float32).ravel()
        self._distribution = _distribution(values)
        self._standardised = _standardised(values)
        self._fixated = np.ravel_multi_index((fixations.rows, fixations.columns), self._shape)

    def score(self, prediction: Map) -> Scores:
        """Score a 2-D `prediction` of any size and scale, after resizing it to the image.

        A constant map says nothing, and scores chance: AUC 0.5, NSS 0 and CC 0.
        """
        if not np.isfinite(prediction).all():
            raise InputError("A saliency map holds NaN or infinite values, so it cannot be scored.")
        # Interpolating a constant leaves rounding noise, which standardising would magnify.
        constant = bool(prediction.min() == prediction.max())
        resized = np.ones(self._shape, np.float32)
        if not constant:
            resized = resize(np.asarray(prediction, np.float32), self._shape)
        values = resized.ravel()
        standardised, predicted, seen = _standardised(values), _distribution(values), self._distribution
        fixated = len(self._fixated) > 0
        return Scores(
            auc=_auc_judd(values, self._fixated) if fixated else None,
            nss=float(standardised[self._fixated].mean()) if fixated else None,
            sim=float(np.minimum(predicted, seen).sum()),
            cc=float((standardised * self._standardised).mean()),
            kl=float((seen * np.log(_EPSILON + seen / (predicted + _EPSILON))).sum()),
            constant=constant,
        )


def _auc_judd(values: Map, fixated: NDArray[np.intp]) -> float:
    """Area under the ROC curve of fixations against unfixated pixels, with a threshold at each fixation.

    Pixels that tie with a threshold pass it together, and the curve runs straight there: no jitter is added.
    """
    thresholds, hits = np.unique(values[fixated], return_counts=True)
    fixated_pixels = np.sort(values[np.unique(fixated)])
    unfixated = len(values) - len(fixated_pixels)
    if unfixated == 0:
        return 0.5
    rejected = np.searchsorted(np.sort(values), thresholds) - np.searchsorted(fixated_pixels, thresholds)
    false_alarm_rate = np.concatenate([[0], 1 - rejected[::-1] / unfixated, [1]])
    hit_rate = np.concatenate([[0], np.cumsum(hits[::-1]) / len(fixated), [1]])
    return float((np.diff(false_alarm_rate) * (hit_rate[1:] + hit_rate[:-1])).sum() / 2)


def _standardised(values: Map) -> Map:
    """Mean 0 and deviation 1; all zeros if constant."""
    lowest, highest = values.min(), values.max()
    if lowest == highest:
        return np.zeros_like(values)
    centred = values - lowest
    centred /= highest - lowest  # squares of a density's tiny values would underflow
    centred -= centred.mean()
    centred /= np.sqrt(np.square(centred).mean())
    return centred


def _distribution(values: Map) -> Map:
    """Non-negative and summing to 1; uniform if there is no mass."""
    lowest = values.min()
    lifted = values - lowest if lowest < 0 else values
    total = lifted.sum()
    return lifted / total if total > 0 else np.full_like(values, 1 / len(values))
