"""The sizes that the classic models work at.

Their authors state sizes and blurs as fractions of a photograph's long side. On a scrolling capture that
would leave a map a few cells wide, so here they are fractions of one screenful's long side. Up to the shape
of the longest phones, the two are the same.
"""

from uiscope.imaging.decode import Pixels
from uiscope.saliency.framing import LONGEST_SCREEN, Shape, stretch

_MOST_SCREENFULS = 6  # bounds the time; a longer capture gets a coarser map


def screenful(shape: tuple[int, ...]) -> float:
    """The long side of one screenful of an image whose shape starts (height, width)."""
    short, long = sorted(shape[:2])
    return max(min(long, LONGEST_SCREEN * short), long / _MOST_SCREENFULS)


def scaled(shape: tuple[int, ...], long_side: float) -> Shape:
    """An image's `shape`, (height, width), scaled so that one screenful's long side is `long_side`."""
    factor = long_side / screenful(shape)
    return max(1, int(shape[0] * factor + 0.5)), max(1, int(shape[1] * factor + 0.5))


def limited(pixels: Pixels, long_side: int) -> Pixels:
    """The `pixels` with a screenful of at most `long_side`. Doing it twice changes nothing more."""
    # Rounding the short side moves a screenful by up to half of `LONGEST_SCREEN`.
    if screenful(pixels.shape) <= long_side + LONGEST_SCREEN / 2:
        return pixels
    return stretch(pixels, scaled(pixels.shape, long_side))
