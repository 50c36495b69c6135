"""What an attention map says in a few numbers, how two maps differ, and a map's stored form.

Positions are fractions of the image's width (`x`) and height (`y`), from its top left corner. A share is a
fraction of all the attention that the image gets. Maps may have any resolution.
"""

import struct
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from uiscope.errors import Failure
from uiscope.saliency.framing import Density, as_density

SPOT_RADIUS = 0.1
"""A spot is a disc of this radius, as a fraction of the image's short side."""

_HEADER = struct.Struct("<HH")
_STORED_CELLS = 2048
_SUMMARY_CELLS = 4096
_SPOTS_PER_SCREEN = 5
_MOST_SPOTS = 15
_LEAST_PEAK_LIFT = 1.1
_LEAST_PEAK_OF_HIGHEST = 0.15
_LEAST_SHARE_MOVED = 0.005


@dataclass(frozen=True)
class Quadrants:
    """One share, or change of share, for each quarter of the image."""

    top_left: float
    top_right: float
    bottom_left: float
    bottom_right: float


@dataclass(frozen=True)
class Point:
    """A position, as fractions of the image's width and height."""

    x: float
    y: float


@dataclass(frozen=True)
class Spot:
    """A peak, and the share that lies within `SPOT_RADIUS` of it. No two spots of a map overlap."""

    x: float
    y: float
    share: float


@dataclass(frozen=True)
class Summary:
    """A map's quadrants, centre of mass and hot spots, the largest share first. A flat map has no spots."""

    quadrants: Quadrants
    centre: Point
    hot_spots: list[Spot]


@dataclass(frozen=True)
class Shift:
    """How attention differs between two maps.

    `moved` is the share that lies elsewhere afterwards (the total variation distance: 0 to 1). `quadrants`
    is after minus before. `gained` and `lost` are the spots where most arrived and most left, with the share
    that did, or None if hardly any did.
    """

    moved: float
    quadrants: Quadrants
    gained: Spot | None
    lost: Spot | None


def pack(density: Density) -> bytes:
    """An (h, w) `density` in about 2 kB. Cells hold square roots, so faint regions keep their precision."""
    cells = resample(density, grid(density.shape, min(density.size, _STORED_CELLS)))
    levels = np.rint(255 * np.sqrt(cells / cells.max())).astype(np.uint8)
    return _HEADER.pack(*levels.shape) + levels.tobytes()


def unpack(data: bytes) -> Density:
    """The map that `pack` stored as `data`: float32, summing to 1, in the proportions of the original."""
    height, width = _HEADER.unpack_from(data.ljust(_HEADER.size, b"\0"))
    if not 0 < height * width == len(data) - _HEADER.size:
        raise Failure(f"A stored attention map is damaged: {len(data)} bytes for {width} x {height} cells.")
    levels = np.frombuffer(data, np.uint8, offset=_HEADER.size).reshape(height, width)
    return as_density(np.square(levels, dtype=np.float32))


def summarize(density: Density) -> Summary:
    """Quadrants, centre and hot spots of an (h, w) `density` that has its image's proportions."""
    cells = resample(density, grid(density.shape, _SUMMARY_CELLS))
    height, width = density.shape
    x = float(density.sum(axis=0) @ (np.arange(width) + 0.5)) / width
    y = float(density.sum(axis=1) @ (np.arange(height) + 0.5)) / height
    screens = max(1, round(height / width / 2))
    spots = _spots(cells, floor=_LEAST_PEAK_LIFT / cells.size)
    return Summary(_quadrants(density), Point(x, y), spots[: min(screens * _SPOTS_PER_SCREEN, _MOST_SPOTS)])


def shift(before: Density, after: Density) -> Shift:
    """How attention moved from the map `before` to `after`, laid over each other corner to corner."""
    change = difference(before, after)

    def strongest(part: NDArray[np.float32]) -> Spot | None:
        spots = _spots(np.maximum(part, 0), floor=0)
        return spots[0] if spots and spots[0].share >= _LEAST_SHARE_MOVED else None

    moved = min(1.0, float(np.abs(change).sum()) / 2)
    return Shift(moved, _quadrants(after, less=before), strongest(change), strongest(-change))


def difference(before: Density, after: Density) -> NDArray[np.float32]:
    """`after` minus `before` on one small grid, whose proportions lie between theirs. It sums to 0."""
    between = np.sqrt(np.multiply(before.shape, after.shape))
    shape = grid(tuple(between), _STORED_CELLS)
    return resample(after, shape) - resample(before, shape)


def share_within(density: Density, left: float, top: float, right: float, bottom: float) -> float:
    """The share of `density` within `left`, `top`, `right`, `bottom` (fractions), cut cells in proportion."""

    def covered(cells: int, start: float, stop: float) -> NDArray[np.float64]:
        return np.diff(np.clip(np.arange(cells + 1.0), start * cells, stop * cells))

    return float(covered(density.shape[0], top, bottom) @ density @ covered(density.shape[1], left, right))


def grid(shape: tuple[float, ...], cells: int) -> tuple[int, int]:
    """The (height, width) that has about `cells` cells, in the proportions of `shape`."""
    height = min(cells, max(1, round((cells * shape[0] / shape[1]) ** 0.5)))
    return height, max(1, round(cells / height))


def resample(density: Density, shape: tuple[int, int]) -> Density:
    """The `density` at `shape`, summing to 1: averaged when it shrinks, smooth when it grows."""
    shrinks = shape[0] <= density.shape[0] and shape[1] <= density.shape[1]
    interpolation = cv2.INTER_AREA if shrinks else cv2.INTER_CUBIC
    return as_density(np.maximum(cv2.resize(density, shape[::-1], interpolation=interpolation), 0))


def _quadrants(density: Density, less: Density | None = None) -> Quadrants:
    def share(left: float, top: float) -> float:
        quarter = left, top, left + 0.5, top + 0.5
        return share_within(density, *quarter) - (0 if less is None else share_within(less, *quarter))

    return Quadrants(share(0, 0), share(0.5, 0), share(0, 0.5), share(0.5, 0.5))


def _spots(cells: NDArray[np.float32], floor: float) -> list[Spot]:
    """Disjoint discs around the peaks of a non-negative map that rise above `floor`, largest share first."""
    height, width = cells.shape
    radius = max(1.0, SPOT_RADIUS * min(height, width))
    smooth = cv2.GaussianBlur(cells, (0, 0), radius / 3, borderType=cv2.BORDER_REFLECT)
    floor = max(floor, _LEAST_PEAK_OF_HIGHEST * smooth.max())
    peaks = np.argwhere((smooth >= cv2.dilate(smooth, None)) & (smooth > floor))
    peaks = peaks[np.argsort(-smooth[peaks[:, 0], peaks[:, 1]], kind="stable")]
    rows, columns = np.ogrid[:height, :width]
    spots: list[Spot] = []
    while len(peaks) and len(spots) < 2 * _MOST_SPOTS:
        row, column = peaks[0]
        # The disc's edge is soft, so that a share hardly depends on how the grid happens to fall.
        disc = np.clip(radius + 0.5 - np.hypot(rows - row, columns - column), 0, 1)
        x, y = _summit(smooth[row], column), _summit(smooth[:, column], row)
        spots.append(Spot(x, y, float((disc * cells).sum())))
        peaks = peaks[np.hypot(*(peaks - peaks[0]).T) >= 2 * radius + 1]
    return sorted(spots, key=lambda spot: -spot.share)


def _summit(profile: NDArray[np.float32], peak: int) -> float:
    """Where a parabola through a peak and its neighbours is highest, as a fraction of the profile."""
    offset = 0.0
    if 0 < peak < len(profile) - 1:
        before, top, after = profile[peak - 1 : peak + 2].tolist()
        if curvature := 2 * top - before - after:
            offset = (after - before) / (2 * curvature)
    return float(peak + 0.5 + offset) / len(profile)
