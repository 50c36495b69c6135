"""Convert a screenshot's colours once for each run of equal pixels, of which it has far fewer."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

_PACKINGS = {"RGB": ("RGBX", np.uint32), "RGBA": ("RGBA", np.uint32), "P": ("P", np.uint8)}
_LEAST_MEAN_RUN = 3


def convert_by_runs(image: Image.Image, convert: Callable[[Image.Image], Image.Image]) -> NDArray[np.uint8]:
    """`convert(image)` as (h, w, 3), where `convert` makes each RGB pixel from that pixel alone."""
    if image.mode in _PACKINGS:
        packing, dtype = _PACKINGS[image.mode]
        packed = np.frombuffer(image.tobytes("raw", packing), dtype)
        ends = np.append(np.flatnonzero(packed[1:] != packed[:-1]), len(packed) - 1)
        if _LEAST_MEAN_RUN * len(ends) <= len(packed):
            colours = image.crop((0, 0, len(ends), 1))  # A crop keeps the palette and the profile.
            colours.frombytes(packed[ends].tobytes(), "raw", packing)
            converted = np.frombuffer(convert(colours).tobytes("raw", "RGBX"), np.uint32)
            rgbx = np.repeat(converted, np.diff(ends, prepend=-1)).view(np.uint8)
            return cv2.cvtColor(rgbx.reshape(image.height, image.width, 4), cv2.COLOR_RGBA2RGB)
    return np.asarray(convert(image))
