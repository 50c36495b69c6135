"""The model of Itti, Koch and Niebur (1998), with the parameters of `ittikochmap` in Harel's toolbox."""

import cv2
import numpy as np

from uiscope.imaging.decode import Pixels
from uiscope.saliency.classic import features
from uiscope.saliency.classic.features import ROUNDING_NOISE, shrink
from uiscope.saliency.classic.maps import finish, normalise, resample
from uiscope.saliency.classic.scale import scaled, screenful
from uiscope.saliency.framing import Plane

__all__ = ["predict", "shrink"]

_PIXELS_PER_CELL = 8
_CENTRE_AND_SURROUND_LEVELS = ((2, 4), (3, 5))
_CHANNELS = (features.opponent_colours, features.intensity, features.orientations)
_LOWEST_PEAK = 0.1
_BLUR = 0.03


def predict(pixels: Pixels) -> Plane:
    """Saliency of (h, w, 3) sRGB `pixels`: float32 in [0, 1], an eighth of `shrink`'s size; 0 if blank."""
    pixels = shrink(pixels)
    shape = scaled(pixels.shape, round(screenful(pixels.shape) / _PIXELS_PER_CELL))
    levels = features.pyramid(pixels, _CENTRE_AND_SURROUND_LEVELS[-1][1])
    master = np.zeros(shape, np.float32)
    for channel in _CHANNELS:
        conspicuity = np.zeros(shape, np.float32)
        for fine, coarse in _CENTRE_AND_SURROUND_LEVELS:
            for centre, surround in zip(channel(levels[fine]), channel(levels[coarse]), strict=True):
                contrast = (centre - resample(surround, (centre.shape[0], centre.shape[1]))) ** 2
                conspicuity += promote_lone_peaks(resample(contrast, shape))
        master += promote_lone_peaks(conspicuity)
    return finish(master, _BLUR)


def promote_lone_peaks(plane: Plane) -> Plane:
    """The paper's N operator: scale `plane` to [0, 1], then by (1 - m)², m being the mean local maximum.

    A map with a single peak keeps its full weight, and one with many equal peaks vanishes.
    """
    plane = normalise(plane, ROUNDING_NOISE**2)
    highest_around = cv2.dilate(plane, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)))
    is_peak = (plane >= highest_around) & (plane >= _LOWEST_PEAK)
    peaks = plane[1:-1, 1:-1][is_peak[1:-1, 1:-1]]
    return plane * (1 - peaks.mean()) ** 2 if len(peaks) > 1 else plane
