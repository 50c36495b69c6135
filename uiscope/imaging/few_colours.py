"""Pictures that were reduced to a palette, and the differences that this alone explains.

A thumbnail is a JPEG, whose pixels no longer show how few colours its picture had. Its comment lists them.
"""

import cv2
import numpy as np
from PIL import Image

from uiscope.imaging.decode import Pixels
from uiscope.imaging.origin import comment_of, with_comment

_MOST_COLOURS = 256
_SAMPLE_STEP = 8
_LABEL = b"colours:"
# Of 255. No more than the first is put down to a reduction, and nothing of a difference past the second.
_MOST_LEVELS, _VISIBLE_LEVELS = 20, 32
_AROUND_VISIBLE = 9
_FLAT_SIDE, _FLAT_LEVELS, _KEPT_LEVELS = 15, 2, 12
# A reduction may miss by this many times what the best match would, and the gap between its nearest colours.
_TIMES_BEST_MATCH, _TIMES_GAP = 8, 2
_TILE, _MOST_TILES, _SAME_MEAN_LEVELS = 16, 0.9, 0.9


def with_colours(jpeg: bytes, pixels: Pixels) -> bytes:
    """`jpeg`, with the colours of its source `pixels` in a comment if they are few."""
    sample = Image.fromarray(pixels[::_SAMPLE_STEP, ::_SAMPLE_STEP])
    counts = sample.getcolors(_MOST_COLOURS) and Image.fromarray(pixels).getcolors(_MOST_COLOURS)
    if not counts:
        return jpeg
    return with_comment(jpeg, _LABEL, np.array([colour for _, colour in counts], np.uint8).tobytes())


def colours_of(jpeg: bytes) -> bytes:
    """The RGB triples that `with_colours` kept in `jpeg`, or none."""
    return comment_of(jpeg, _LABEL)


def keeps_means(a: Pixels, b: Pixels) -> bool:
    """Whether most tiles have one mean colour in `a` and `b`, as after a reduction like pngquant's."""
    size = max(1, a.shape[1] // _TILE), max(1, len(a) // _TILE)
    old, new = (cv2.resize(it.astype(np.float32), size, interpolation=cv2.INTER_AREA) for it in (a, b))
    return bool(np.quantile(np.abs(new - old).max(axis=2), _MOST_TILES) < _SAME_MEAN_LEVELS)


def restored(reduced: Pixels, colours: bytes, other: Pixels) -> Pixels:
    """`reduced`, moved towards `other` as far as the choice among its few `colours` may have moved it away.

    That is not at all where they hold what `other` shows, and little where they lie close together.
    """
    palette = Image.new("P", (1, 1))
    palette.putpalette(colours)
    own, best = (
        np.asarray(Image.fromarray(pixels).quantize(palette=palette, dither=Image.Dither.NONE))
        for pixels in (reduced, other)
    )
    entries = np.frombuffer(colours, np.uint8).reshape(-1, 3).astype(np.int16)
    apart = np.abs(entries[:, None] - entries).max(axis=2)
    gaps = apart.min(axis=1, initial=_MOST_LEVELS, where=apart > 0)
    miss = np.maximum.reduce(cv2.split(np.abs(entries[best] - other)))
    slack = np.minimum(_TIMES_BEST_MATCH * miss, np.minimum(_TIMES_GAP * gaps, _MOST_LEVELS)[own])
    difference = other.astype(np.int16) - reduced
    # A visible difference is kept whole, fringe and all, or what is left of it might pass for noise.
    visible = np.maximum.reduce(cv2.split(np.abs(cv2.blur(difference, (3, 3))))) > _VISIBLE_LEVELS
    # A reduction keeps the colour of any flat area, so there a miss is a new colour.
    area = np.ones((_FLAT_SIDE,) * 2, np.uint8)
    flat = np.maximum.reduce(cv2.split(cv2.morphologyEx(other, cv2.MORPH_GRADIENT, area))) <= _FLAT_LEVELS
    slack[cv2.dilate((flat & (miss > _KEPT_LEVELS)).view(np.uint8), area) > 0] = 0
    slack[cv2.dilate(visible.view(np.uint8), np.ones((_AROUND_VISIBLE,) * 2, np.uint8)) > 0] = 0
    return (reduced + difference.clip(-slack[..., None], slack[..., None])).astype(np.uint8)
