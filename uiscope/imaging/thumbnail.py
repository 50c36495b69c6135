"""The picture that an index keeps of each screen: small, yet sharp enough to show one edited digit."""

import cv2
import numpy as np

from uiscope.imaging.decode import Picture, Pixels
from uiscope.imaging.few_colours import with_colours
from uiscope.imaging.origin import with_origin

_WIDEST_PHONE = 1.62
# The least that halving leaves of the short side. A tablet fits more text across it.
_PHONE_SIDE = 540
_TABLET_SIDE = 700
_PREVIEW_SIDE = 360
_MAX_LONG_SIDE = 32_000  # JPEG ends at 65,535.
_JPEG_QUALITY = 85


def thumbnail(pixels: Pixels) -> bytes:
    """A JPEG of the whole screen's `pixels`, halved for as long as small text stays legible.

    Halving is several times as fast as any other reduction, and blurs least.
    """
    least = _TABLET_SIDE if is_tablet(*pixels.shape[:2]) else _PHONE_SIDE
    small: np.ndarray = pixels
    while min(small.shape[:2]) >= 2 * least or max(small.shape[:2]) > _MAX_LONG_SIDE:
        height, width = small.shape[:2]
        small = cv2.resize(small, ((width + 1) // 2, (height + 1) // 2), interpolation=cv2.INTER_LINEAR)
    return with_colours(_jpeg(small), pixels)


def stored_thumbnail(picture: Picture) -> bytes:
    """The `thumbnail` of `picture`, with the record of its origin that `diff` reads."""
    return with_origin(thumbnail(picture.pixels), picture)


def preview(pixels: Pixels) -> bytes:
    """A smaller JPEG, for pages that show many screens. `pixels` is a thumbnail's."""
    height, width = pixels.shape[:2]
    scale = min(1, _PREVIEW_SIDE / min(height, width))
    size = round(width * scale), round(height * scale)
    return _jpeg(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA))


def is_tablet(height: int, width: int) -> bool:
    """Whether a screen of `height` by `width`, held either way, is squarer than a phone's."""
    return max(height, width) < _WIDEST_PHONE * min(height, width)


def _jpeg(pixels: np.ndarray) -> bytes:
    bgr = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1].tobytes()
