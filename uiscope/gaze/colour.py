"""Whether brightness and colour draw the eye (Leiva et al. 2020, section 4.2)."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import stats

from uiscope.fanout import on_threads
from uiscope.gaze.dataset import Stimulus
from uiscope.gaze.statistics import Effect, effect

TOP_COLOURS = 32
BRIGHTNESS_BINS = 32
_REC_709 = np.array([0.2126, 0.7152, 0.0722]) / 255
_NEAREST_OF_16 = np.rint(np.arange(256) / 17).astype(np.uint8)  # merges shades that only compression split
_ABOVE_LEAST = ((np.arange(256) + 8) % 17).astype(np.uint8)  # of the 17 that round to one level
_COLOURS = 16**3


@dataclass(frozen=True)
class Bartlett:
    """Bartlett's test of equal variances."""

    statistic: float
    p: float


@dataclass(frozen=True)
class Luma:
    """The luma of some pixels, from 0 to 1. `histogram` is the share in each of 32 equal bins."""

    mean: float
    deviation: float
    histogram: list[float]


@dataclass(frozen=True)
class Brightness:
    """Fixated pixels against as many unfixated ones, drawn from the same images.

    `bartlett` compares their variances, and is None if either is constant. `d` is Cohen's. `difference`
    compares their means, with one value per image.
    """

    fixated: Luma
    unfixated: Luma
    bartlett: Bartlett | None
    d: float | None
    difference: Effect | None


@dataclass(frozen=True)
class Colour:
    """A colour's share of the pixels shown, and of those fixated. Images weigh by their fixations.

    Colours are binned to 16 levels a channel, and `hex` is the mean of the pixels shown in the bin.
    """

    hex: str
    shown: float
    fixated: float


@dataclass(frozen=True)
class TopColours:
    """The colours that were shown most, and those that were fixated most."""

    most_shown: list[Colour]
    most_fixated: list[Colour]


def luma(pixels: NDArray[np.uint8]) -> NDArray[np.float64]:
    """Rec. 709 luma, from 0 to 1, of (..., 3) sRGB `pixels`."""
    return pixels @ _REC_709


def analyse_appearance(stimuli: Sequence[Stimulus]) -> tuple[Brightness, TopColours]:
    """Measure `stimuli` that have fixations. The same images always give the same unfixated pixels."""
    fixated, unfixated = [], []
    shown_sums, fixated_sums = np.zeros((2, 4, _COLOURS))
    for stimulus, (pixels, sums) in zip(stimuli, on_threads(_shown, stimuli), strict=True):
        hits = stimulus.fixations.rows * stimulus.width + stimulus.fixations.columns
        missed = np.ones(len(pixels), bool)
        missed[hits] = False
        candidates = np.flatnonzero(missed) if missed.any() else hits
        draw = np.random.default_rng(int(stimulus.sha256, 16)).choice(candidates, len(hits))
        fixated.append(luma(pixels[hits]))
        unfixated.append(luma(pixels[draw]))
        shown_sums += sums * (len(hits) / len(pixels))
        fixated_sums += _colour_sums(pixels[hits])
    return _brightness(fixated, unfixated), _top_colours(shown_sums, fixated_sums)


def _shown(stimulus: Stimulus) -> tuple[NDArray[np.uint8], NDArray[np.float64]]:
    pixels = stimulus.pixels().reshape(-1, 3)
    return pixels, _colour_sums(pixels)


def _brightness(fixated: list[NDArray[np.float64]], unfixated: list[NDArray[np.float64]]) -> Brightness:
    pooled = np.concatenate(fixated), np.concatenate(unfixated)
    seen, unseen = map(_sample, pooled)
    test = stats.bartlett(*pooled) if seen.deviation and unseen.deviation else None
    deviation = float(np.sqrt((seen.deviation**2 + unseen.deviation**2) / 2))
    return Brightness(
        fixated=seen,
        unfixated=unseen,
        bartlett=Bartlett(float(test.statistic), float(test.pvalue)) if test else None,
        d=(seen.mean - unseen.mean) / deviation if deviation else None,
        difference=effect([a.mean() - b.mean() for a, b in zip(fixated, unfixated, strict=True)]),
    )


def _sample(values: NDArray[np.float64]) -> Luma:
    histogram = np.histogram(values.clip(0, 1), BRIGHTNESS_BINS, (0, 1))[0] / len(values)
    deviation = float(values.std(ddof=1)) if np.ptp(values) else 0.0
    return Luma(float(values.mean()), deviation, histogram.tolist())


def _colour_sums(pixels: NDArray[np.uint8]) -> NDArray[np.float64]:
    """(4, 4096): for each bin of (n, 3) pixels, their count and their sums of red, green and blue."""
    planes = [cv2.LUT(pixels[None], table) for table in (_NEAREST_OF_16, _ABOVE_LEAST)]
    ranges = [0, 16] * 3 + [0, 17]
    found = [cv2.calcHist(planes, [0, 1, 2, 3 + channel], None, ranges[1::2], ranges) for channel in range(3)]
    counts = np.array(found, np.float64).reshape(3, _COLOURS, 17)
    least = 17 * np.indices((16, 16, 16)).reshape(3, _COLOURS) - 8
    totals = counts[0].sum(axis=1)
    return np.vstack([totals, least * totals + counts @ np.arange(17.0)])


def _top_colours(shown_sums: NDArray[np.float64], fixated_sums: NDArray[np.float64]) -> TopColours:
    shown, fixated = (sums[0] / sums[0].sum() for sums in (shown_sums, fixated_sums))

    def colour(index: int) -> Colour:
        mean = np.rint(shown_sums[1:, index] / shown_sums[0, index]).astype(np.uint8)
        return Colour(f"#{mean.tobytes().hex()}", float(shown[index]), float(fixated[index]))

    def top(shares: NDArray[np.float64]) -> list[Colour]:
        return [colour(index) for index in np.argsort(-shares, kind="stable")[:TOP_COLOURS] if shares[index]]

    return TopColours(top(shown), top(fixated))
