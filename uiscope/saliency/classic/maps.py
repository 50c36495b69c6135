"""Operations on the 2-D float32 maps of Itti and GBVS."""

import cv2
import numpy as np
from PIL import Image

from uiscope.saliency.classic.scale import screenful
from uiscope.saliency.framing import Plane, Shape

_MASTER_BORDER = 4


def resample(plane: Plane, shape: Shape) -> Plane:
    """Bicubic resampling of `plane` to `shape`, (height, width), antialiased when shrinking."""
    return np.asarray(Image.fromarray(plane).resize(shape[::-1], Image.Resampling.BICUBIC))


def normalise(plane: Plane, noise: float = 0.0) -> Plane:
    """`plane` mapped onto [0, 1], or zeros if its values span no more than `noise`."""
    low, high = plane.min(), plane.max()
    return (plane - low) / (high - low) if high - low > noise else np.zeros_like(plane)


def fade_borders(plane: Plane, width: int) -> Plane:
    """`plane` with its outer `width` cells fading linearly towards the edge."""
    width = min(width, min(plane.shape) // 2)

    def ramp(length: int) -> Plane:
        steps = np.arange(1, length + 1, dtype=np.float32)
        return np.minimum(np.minimum(steps, steps[::-1]) / (width + 1), 1)

    return plane * ramp(plane.shape[0])[:, None] * ramp(plane.shape[1])


def finish(master: Plane, blur: float) -> Plane:
    """The `master` map in [0, 1], with its borders faded, then blurred by `blur` of the long side."""
    sigma = blur * screenful(master.shape)
    taps = 2 * round(2 * sigma) + 1
    faded = fade_borders(master, _MASTER_BORDER)
    return normalise(cv2.GaussianBlur(faded, (taps, taps), sigma, borderType=cv2.BORDER_REPLICATE))
