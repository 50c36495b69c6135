"""Graph-Based Visual Saliency (Harel, Koch and Perona 2006), with the defaults of Harel's 2012 toolbox."""

import numpy as np

from uiscope.imaging.decode import Pixels
from uiscope.saliency.classic import features
from uiscope.saliency.classic.features import ROUNDING_NOISE, shrink
from uiscope.saliency.classic.maps import finish, normalise, resample
from uiscope.saliency.classic.scale import scaled, screenful
from uiscope.saliency.framing import Plane, Shape

__all__ = ["predict", "shrink"]

_MAP_LONG_SIDE = 32
_LEVELS = (2, 3, 4)
_CHANNELS = (features.dkl_colours, features.intensity, features.orientations)
_REACH = 0.15  # of the mean of the map's sides
_SHARPENING = 1.5  # the toolbox's default, in place of the paper's second Markov chain
_BLUR = 0.02


def predict(pixels: Pixels) -> Plane:
    """Saliency of (h, w, 3) sRGB `pixels`: float32 in [0, 1], 32 cells along a screen, zeros if blank."""
    pixels = shrink(pixels)
    shape = scaled(pixels.shape, _MAP_LONG_SIDE)
    levels = features.pyramid(pixels, max(_LEVELS))
    closeness = closeness_of_cells(shape)
    master = np.zeros(shape, np.float32)
    for channel in _CHANNELS:
        for number in _LEVELS:
            for feature in channel(levels[number]):
                cells = normalise(resample(feature, shape), ROUNDING_NOISE)
                master += equilibrium(cells, closeness) ** _SHARPENING
    return finish(master, _BLUR)


def closeness_of_cells(shape: Shape) -> Plane:
    """The Gaussian of the distance between each two cells of a map of `shape`: (cells, cells), row-major."""
    sigma = _REACH * (min(shape) + screenful(shape)) / 2

    def along(length: int) -> Plane:
        steps = np.arange(length, dtype=np.float32) / sigma
        # The cap keeps far cells out of the denormal range, where arithmetic crawls.
        return np.exp(-np.minimum(np.subtract.outer(steps, steps) ** 2 / 2, 25))

    return np.kron(along(shape[0]), along(shape[1]))


def equilibrium(feature: Plane, closeness: Plane) -> Plane:
    """Where a random walk over the cells of `feature` spends its time: same shape, summing to 1.

    An edge weighs its cells' difference times their `closeness`. The weights are symmetric, so the chain is
    reversible and each cell's share is exactly its total edge weight: there is no need to iterate.
    A constant feature has no edges and gives zeros.
    """
    values = feature.ravel()
    differences = np.subtract.outer(values, values)
    weight = np.einsum("ij,ij->i", np.abs(differences, out=differences), closeness)
    return (weight / (weight.sum() or 1)).reshape(feature.shape)
