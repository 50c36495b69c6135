"""How a study showed its images: from the monitor's coordinates to an image's own."""

import math
import re
from dataclasses import dataclass

from uiscope.errors import InputError

Size = tuple[int, int]
"""Width, height."""

PLACEMENTS = ("fit", "actual", "fill")
_SIZE = re.compile(r"([1-9]\d{0,5}) *[x\N{MULTIPLICATION SIGN}] *([1-9]\d{0,5})", re.IGNORECASE)
_SIZE_AT = re.compile(_SIZE.pattern + r"(?:([+-]\d+)([+-]\d+))?", re.IGNORECASE)


@dataclass(frozen=True)
class Viewport:
    """The part of the monitor that an image covered, in the monitor's pixels."""

    left: float
    top: float
    width: float
    height: float


def parse_size(text: str) -> Size:
    """The width and height in `text`, such as "1920x1080"."""
    if not (match := _SIZE.fullmatch(text.strip())):
        raise InputError(f'Write the size "{text}" as WIDTHxHEIGHT in pixels, such as 1920x1080.')
    return int(match[1]), int(match[2])


def place(image: Size, screen: Size, placement: str) -> Viewport:
    """Where an image of the size `image` lay on a monitor of the size `screen`, under `placement`.

    `fit` scales it to fit, `actual` keeps its size and `fill` stretches it. `WxH` is a given size. All are
    centred, except `WxH+LEFT+TOP`.
    """
    width: float
    height: float
    if placement in ("fit", "actual"):
        scale = min(screen[0] / image[0], screen[1] / image[1]) if placement == "fit" else 1
        width, height = image[0] * scale, image[1] * scale
    elif placement == "fill":
        width, height = screen
    elif match := _SIZE_AT.fullmatch(placement):
        width, height = int(match[1]), int(match[2])
        if match[3]:
            return Viewport(int(match[3]), int(match[4]), width, height)
    else:
        raise InputError(f'No placement "{placement}". Give {", ".join(PLACEMENTS)}, WxH or WxH+LEFT+TOP.')
    return Viewport((screen[0] - width) / 2, (screen[1] - height) / 2, width, height)


def pixels_per_degree(screen: Size, diagonal_inches: float, distance_cm: float) -> float:
    """The pixels in one degree, at the centre of a `screen` of `diagonal_inches`, from `distance_cm`."""
    if not (0 < diagonal_inches < math.inf and 0 < distance_cm < math.inf):
        raise InputError("The monitor's diagonal and distance must be numbers above 0.")
    pixels_per_cm = math.hypot(*screen) / (diagonal_inches * 2.54)
    return 2 * distance_cm * math.tan(math.radians(0.5)) * pixels_per_cm
