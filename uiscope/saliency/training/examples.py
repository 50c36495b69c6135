"""A study's images and gaze, at the sizes that a network trains on."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor

from uiscope.fanout import on_threads
from uiscope.gaze import truth
from uiscope.gaze.dataset import Stimulus
from uiscope.saliency.framing import Canvases, as_density, compact_shape, shrink_to_cover, stretch


@dataclass(frozen=True, eq=False)
class Example:
    """A training image: `pixels` at the network's input shape, (h, w, 3) uint8, and its own `aspect`.

    `density`, which sums to 1, and the counts of `fixations` are (h, w) float32 on the canvas's compact grid.
    """

    pixels: Tensor
    aspect: float
    density: Tensor
    fixations: Tensor


def read_examples(stimuli: Sequence[Stimulus], canvases: Canvases) -> list[Example]:
    """Each of `stimuli` at its input shape among `canvases`."""
    return list(on_threads(partial(_example, canvases=canvases), stimuli, torch.get_num_threads()))


def _example(stimulus: Stimulus, canvases: Canvases) -> Example:
    canvas = canvases.for_shape((stimulus.height, stimulus.width))
    grid = compact_shape(canvas)
    pixels = stretch(shrink_to_cover(stimulus.pixels(), canvases), canvas)
    density = as_density(truth.resize(truth.density(stimulus), grid))
    extent = (0, stimulus.height), (0, stimulus.width)
    counts = np.histogram2d(stimulus.fixations.y, stimulus.fixations.x, grid, extent)[0]
    gaze = torch.from_numpy(density), torch.from_numpy(counts).float()
    return Example(torch.from_numpy(pixels), stimulus.height / stimulus.width, *gaze)
