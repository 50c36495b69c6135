"""Boolean Map Saliency (Zhang and Sclaroff 2013, 2016): what a threshold leaves surrounded is a figure."""

import cv2
import numpy as np

from uiscope.imaging.decode import Pixels
from uiscope.saliency.classic.maps import normalise
from uiscope.saliency.classic.scale import limited, scaled, screenful
from uiscope.saliency.framing import Plane, stretch

LONG_SIDE = 400

_VARIANCE_FLOOR = 50
_THRESHOLD_STEP = 8
_FIGURE_DILATION = np.ones((7, 7), np.uint8)
_FINAL_DILATION = np.ones((9, 9), np.uint8)
_BLUR_SIGMA, _BLUR_TAPS = 9, 37


def shrink(pixels: Pixels) -> Pixels:
    """The (h, w, 3) uint8 `pixels`, no larger than the size that the model works at."""
    return limited(pixels, LONG_SIDE)


def predict(pixels: Pixels) -> Plane:
    """Saliency of (h, w, 3) sRGB `pixels`: float32 in [0, 1], 400 cells along a screen, zeros if blank."""
    pixels = shrink(pixels)
    if screenful(pixels.shape) < LONG_SIDE:
        pixels = stretch(pixels, scaled(pixels.shape, LONG_SIDE))
    attention = np.zeros(pixels.shape[:2], np.float32)
    for channel in _whitened_channels(pixels):
        for threshold in range(channel.min(), channel.max(), _THRESHOLD_STEP):
            above = (channel > threshold).view(np.uint8)
            for boolean_map in (above, 1 - above):
                figures = cv2.dilate(surrounded(boolean_map), _FIGURE_DILATION)
                if area := cv2.countNonZero(figures):
                    # Unit L2 norm, which favours maps with few small figures.
                    attention += figures * np.float32(area**-0.5)
    attention = cv2.dilate(attention, _FINAL_DILATION)
    return normalise(cv2.GaussianBlur(attention, (_BLUR_TAPS, _BLUR_TAPS), _BLUR_SIGMA))


def surrounded(boolean_map: Pixels) -> Pixels:
    """The ones of an (h, w) uint8 `boolean_map` that no 8-connected path of ones joins to its border."""
    framed = cv2.copyMakeBorder(boolean_map, 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=1)
    cv2.floodFill(framed, None, (0, 0), 0, flags=8)
    return framed[1:-1, 1:-1]


def _whitened_channels(pixels: Pixels) -> list[Pixels]:
    """The principal axes of the image's Lab colours, each (h, w) uint8 stretched to 0..255."""
    # The authors' program swaps red and blue before Lab, and its published scores include that.
    colours = cv2.cvtColor(pixels, cv2.COLOR_BGR2Lab).astype(np.float32)
    covariance = np.cov(colours.reshape(-1, 3), rowvar=False, bias=True) + _VARIANCE_FLOOR * np.eye(3)
    variances, axes, _ = cv2.SVDecomp(covariance)
    whitened = cv2.transform(colours, axes.T / np.sqrt(variances))
    channels = (normalise(channel, noise=1e-3) for channel in cv2.split(whitened))
    return [cv2.medianBlur(np.rint(255 * channel).astype(np.uint8), 3) for channel in channels]
