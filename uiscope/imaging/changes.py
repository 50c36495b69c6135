"""Where two thumbnails of a screen differ.

Between two lossless files every pixel counts. Otherwise a change is what their noise does not explain.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from uiscope.imaging import noise
from uiscope.imaging.decode import Pixels
from uiscope.imaging.few_colours import colours_of, keeps_means, restored
from uiscope.imaging.ground import WHITE
from uiscope.imaging.home_indicator import home_indicator
from uiscope.imaging.noise import JPEG_BLOCK, Mask
from uiscope.imaging.origin import BAND_ROWS, Origin, origin_of
from uiscope.imaging.status_bar import Area, status_bar

_Grey = NDArray[np.uint8]
"""(height, width)."""

_FULL_PALETTE = 250
_FLAT_LEVELS = 12

# Lengths, as fractions of the short side.
_REGION_GAP = 0.04
_REGION_MARGIN = 0.01
_LEAST_REGION_GAP = 16  # In pixels: a small component has text as large as a whole screen's.

_LAYOUT_SHAPE = (24, 48)


@dataclass(frozen=True)
class Region:
    """A rectangle from the top left corner. All four are fractions of the picture's width."""

    left: float
    top: float
    right: float
    bottom: float


@dataclass(frozen=True)
class Changes:
    """Where two pictures differ. `regions` is in reading order, and empty if they show the same.

    `share` is the part of the area in or right beside a change. `status_bar` says that differences in it or
    in the home indicator were passed over, and `few_colours` that faint ones were, since one picture was
    reduced to a palette. `other_ground` says that transparency was not laid on the same grey in both.
    """

    regions: list[Region]
    share: float
    status_bar: bool
    few_colours: bool = False
    other_ground: bool = False


def find_changes(before: bytes, after: bytes, with_status_bar: bool = False) -> Changes:
    """Compare thumbnails `before` and `after` at one width, top to top. Extra length is a change."""
    if before == after:
        return Changes([], 0.0, False)
    old, new = origin_of(before), origin_of(after)
    a, b = _decoded(before), _decoded(after)
    is_rescaled = a.shape != b.shape
    a, b = _at_one_width(a, b)
    shared, longest = sorted((len(a), len(b)))
    a, b = a[:shared], b[:shared]
    palettes = _reduced_palette(before, after), _reduced_palette(after, before)
    if old and new and not any(palettes) and _are_exact(old, new):
        rows, few_colours = _differing_rows(old, new, *a.shape[:2]), False
        mask = noise.at_all(a, b) & rows[:, None]
    else:
        rows = np.zeros(shared, bool)
        mask, few_colours = _beyond_palette(a, b, *palettes, is_rescaled)
        if not any(palettes) and all(origin is None or origin.bands for origin in (old, new)):
            mask |= noise.beyond_rounding(a, b)

    passed_over = False
    if not with_status_bar and (mask.any() or rows.any()):
        for area in _system_areas(mask, a, b):
            passed_over |= bool(mask[area].any() or rows[area[0]].any())
            mask[area] = rows[area[0]] = False
    # What is too faint for the thumbnails is known only by its rows.
    mask[rows & ~_rows_near(mask)] = True
    if old and new and old.height == new.height and old.width != new.width:  # No rescaling does that.
        mask[:, -1] = True
    if longest > shared:
        mask = np.pad(mask, [(0, longest - shared), (0, 0)], constant_values=True)
    grounds = {origin.ground if origin else WHITE for origin in (old, new)}
    return Changes(*_regions(mask), passed_over, few_colours, other_ground=len(grounds) > 1)


def layout(thumbnail: bytes) -> NDArray[np.float32]:
    """A unit vector (0 if blank) that says where the edges of `thumbnail` are, whatever their colours.

    What whole rows or columns share is taken out, since any two lists have that in common.
    """
    grey = cv2.imdecode(np.frombuffer(thumbnail, np.uint8), cv2.IMREAD_REDUCED_GRAYSCALE_2)
    columns, rows = _LAYOUT_SHAPE
    edges = noise.local_contrast(cv2.resize(grey, (8 * columns, 8 * rows), interpolation=cv2.INTER_AREA), 3)
    cells = np.sqrt(cv2.resize(edges, _LAYOUT_SHAPE, interpolation=cv2.INTER_AREA), dtype=np.float32)
    cells -= cells.mean(axis=0)
    cells -= cells.mean(axis=1, keepdims=True)
    return cells.ravel() / max(float(np.linalg.norm(cells)), 1.0)


def _decoded(jpeg: bytes) -> Pixels:
    return cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR_RGB)


def _at_one_width(*pictures: NDArray[np.uint8]) -> list[NDArray[np.uint8]]:
    width = min(picture.shape[1] for picture in pictures)
    heights = [max(1, round(len(picture) * width / picture.shape[1])) for picture in pictures]
    if max(heights) - min(heights) <= 1 + min(heights) / width:  # Rescaling rounds both sides.
        heights = [len(min(pictures, key=lambda picture: picture.shape[1]))] * len(pictures)
    return [
        cv2.resize(picture, (width, height), interpolation=cv2.INTER_AREA)
        for picture, height in zip(pictures, heights, strict=True)
    ]


def _reduced_palette(jpeg: bytes, other_jpeg: bytes) -> bytes:
    """The colours of a picture that may have had more. A palette with room to spare may hold all it had."""
    colours, origin, other = colours_of(jpeg), origin_of(jpeg), origin_of(other_jpeg)
    others = colours_of(other_jpeg)
    if origin is None:
        return b"" if others else colours
    is_poorer = not (other and other.has_palette) and (not others or len(others) > len(colours))
    return colours if origin.has_palette and (is_poorer or len(colours) >= 3 * _FULL_PALETTE) else b""


def _are_exact(old: Origin, new: Origin) -> bool:
    """Whether the same screen would have given both files the same checksums."""
    return (
        bool(old.bands and new.bands)
        and (old.width, old.colour_space) == (new.width, new.colour_space)
        and (old.ground == new.ground or bool(old.alpha_bands and new.alpha_bands))
    )


def _differing_rows(old: Origin, new: Origin, height: int, width: int) -> NDArray[np.bool_]:
    """Which of the top `height` rows differ at full size, when the pictures are `width` across."""
    shared = min(len(old.bands), len(new.bands))
    differs = np.not_equal(old.bands[:shared], new.bands[:shared])
    if old.alpha_bands and new.alpha_bands:  # Else one was flattened, and looks as it does on white.
        differs |= np.not_equal(old.alpha_bands[:shared], new.alpha_bands[:shared])
    differs[-1] |= old.height != new.height
    edges = np.flatnonzero(differs)[:, None] + np.array([0, 1])
    rows = np.zeros(height, bool)
    for top, bottom in (edges * BAND_ROWS * width / old.width).astype(int).clip(max=[height - 1, height]):
        rows[top : max(bottom, top + 1)] = True
    return rows


def _rows_near(mask: Mask) -> NDArray[np.bool_]:
    marked = mask.view(np.uint8).max(axis=1, keepdims=True)
    return cv2.dilate(marked, np.ones((JPEG_BLOCK + 1, 1), np.uint8))[:, 0] > 0


def _beyond_palette(
    a: Pixels, b: Pixels, old_palette: bytes, new_palette: bytes, is_rescaled: bool
) -> tuple[Mask, bool]:
    """The changes, and whether more were put down to one picture's reduction to a palette."""
    mask, palette = noise.beyond_noise(a, b), old_palette or new_palette
    is_faithful = not palette or keeps_means(a, b)
    is_coarse = is_rescaled or not is_faithful
    moved = noise.shifted(a, b, mask, is_coarse)
    if not (palette and (mask | moved).any()):
        return mask | moved, False
    excused = (restored(a, palette, b), b) if old_palette else (a, restored(b, palette, a))
    unexplained = mask & noise.beyond_noise(*excused)
    # A reduction that keeps the mean colour nearly everywhere is no excuse where it moved.
    unexplained |= noise.shifted(*((a, b) if is_faithful else excused), unexplained, is_coarse)
    return unexplained, bool(((mask | moved) & ~unexplained).any())


def _system_areas(mask: Mask, *pictures: Pixels) -> list[Area]:
    """What the system draws, and not the app: the status bar and the home indicator."""
    greys = [cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY) for pixels in pictures]
    bars = list(map(status_bar, greys))
    areas = [area for bar in bars for area in bar]
    if not all(bars) or any(mask[area].mean() > 0.5 for area in areas):  # Then its colour has changed.
        areas = []
    indicators = list(map(home_indicator, greys))
    for area in filter(None, indicators):
        # It fades out, and may take the colour of the page.
        if all(own or np.ptp(it[area]) <= _FLAT_LEVELS for own, it in zip(indicators, greys, strict=True)):
            areas.append(area)
    return areas


def _regions(mask: Mask) -> tuple[list[Region], float]:
    """Boxes around groups of marked pixels, and the share of tiles that hold any."""
    if not mask.any():
        return [], 0.0
    height, width = mask.shape
    marked = mask.view(np.uint8)
    gap = max(_LEAST_REGION_GAP, round(_REGION_GAP * min(height, width)))
    margin = max(1, round(_REGION_MARGIN * min(height, width)))
    canvas = cv2.dilate(marked, np.ones((gap, gap), np.uint8))
    boxes: list[tuple[int, int, int, int]] = []
    # Filling the boxes joins those that overlap, until none does.
    while boxes != (boxes := _outlines(canvas)):
        for x, y, across, down in boxes:
            canvas[y : y + down, x : x + across] = 1
    regions = []
    for x, y, across, down in boxes:
        left, top, across, down = cv2.boundingRect(marked[y : y + down, x : x + across])
        corners = np.add([x + left, y + top] * 2, [-margin, -margin, across + margin, down + margin])
        regions.append(Region(*(corners.clip(0, [width, height] * 2) / width).tolist()))
    return sorted(regions, key=lambda it: (it.top, it.left)), float(noise.tile_maxima(marked).mean())


def _outlines(canvas: _Grey) -> list[tuple[int, int, int, int]]:
    """The x, y, width and height of each separate blob."""
    contours, _ = cv2.findContours(canvas, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return sorted(map(cv2.boundingRect, contours))
