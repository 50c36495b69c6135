"""Ground truth: where people looked, as a density over an image's pixels."""

import cv2
import numpy as np
from numpy.typing import NDArray

from uiscope.gaze.dataset import Stimulus
from uiscope.gaze.fixations import Fixations
from uiscope.imaging.decode import decode

Map = NDArray[np.float32]

BLUR_DEGREES = 0.5
_KERNEL_SIGMAS = 4.0


def density(stimulus: Stimulus) -> Map:
    """(height, width), summing to 1: the `stimulus`'s own map if it has one, else its blurred fixations."""
    return density_from(stimulus, stimulus.map_file.read_bytes() if stimulus.map_file else None)


def density_from(stimulus: Stimulus, map_bytes: bytes | None) -> Map:
    """The `density` of `stimulus`, on a machine that was sent its map's file as `map_bytes`."""
    shape = (stimulus.height, stimulus.width)
    if map_bytes is None:
        looked = blur_fixations(stimulus.fixations, shape, BLUR_DEGREES * stimulus.pixels_per_degree)
    else:
        looked = resize(decode(map_bytes)[..., 0].astype(np.float32), shape)
    return looked / looked.sum()


def blur_fixations(fixations: Fixations, shape: tuple[int, int], sigma: float) -> Map:
    """A map of `shape` with a Gaussian of peak 1 on each of `fixations`, cut off at 4 `sigma`.

    Only the fixated rows and columns take part, which makes the blur two small matrix products.
    """
    rows, row_of = np.unique(fixations.rows, return_inverse=True)
    columns, column_of = np.unique(fixations.columns, return_inverse=True)
    counts = np.zeros((len(rows), len(columns)), np.float32)
    np.add.at(counts, (row_of, column_of), 1)
    down, across = _gaussians(rows, shape[0], sigma), _gaussians(columns, shape[1], sigma)
    return np.linalg.multi_dot([down.T, counts, across])


def _gaussians(centres: NDArray[np.intp], length: int, sigma: float) -> Map:
    """(centres, length): a Gaussian around each centre."""
    offsets = np.arange(1 - length, length)
    bell = np.exp(-0.5 * (offsets / sigma) ** 2) * (abs(offsets) <= int(_KERNEL_SIGMAS * sigma + 0.5))
    return np.lib.stride_tricks.sliding_window_view(bell.astype(np.float32), length)[length - 1 - centres]


def resize(values: Map, shape: tuple[int, int]) -> Map:
    """The 2-D `values` at `shape`, (height, width): averaged when shrinking, bilinear otherwise."""
    if values.shape == shape:
        return values
    shrinking = values.shape[0] >= shape[0] and values.shape[1] >= shape[1]
    return cv2.resize(values, shape[::-1], interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR)
