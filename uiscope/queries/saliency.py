"""Where will people look on this screen, how much does this button get, and which design does better?"""

import math
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from uiscope.errors import InputError
from uiscope.imaging.decode import Pixels, decode_file
from uiscope.saliency.framing import Density
from uiscope.saliency.models import ModelSpec, Predictor, load, resolve, shrink
from uiscope.saliency.summary import Shift, Summary, grid, resample, share_within, shift, summarize
from uiscope.storage.store import Location

_SMOOTH_CELLS = 120_000


@dataclass(frozen=True)
class Box:
    """A named rectangle, in pixels from the top left corner of the upright image."""

    name: str
    x: float
    y: float
    width: float
    height: float

    def __post_init__(self) -> None:
        if not all(map(math.isfinite, (self.x, self.y, self.width, self.height))):
            raise InputError(f'Box "{self.name}" has a position or size that is not a number.')
        if min(self.width, self.height) <= 1:
            raise InputError(
                f'Box "{self.name}" is {self.width:g} x {self.height:g}. '
                "Give its width and height in pixels, each more than 1."
            )


@dataclass(frozen=True)
class BoxAttention:
    """The attention on the part of a box that is on the image; `clipped` says whether any was not.

    `share` is its fraction of the attention and `area` its fraction of the image. `lift` is their ratio: at
    2, the box gets twice what its size alone would earn.
    """

    name: str
    x: float
    y: float
    width: float
    height: float
    clipped: bool
    share: float
    area: float
    lift: float


@dataclass(frozen=True)
class Attention(Summary):
    """The figures of one image, whose size is in pixels."""

    width: int
    height: int
    boxes: list[BoxAttention]


@dataclass(frozen=True)
class Prediction:
    """Predicted attention. `density` is a smooth float32 map in the image's proportions that sums to 1."""

    density: Density
    attention: Attention


@dataclass(frozen=True)
class BoxChange:
    """One box on two designs; `change` is the second's share minus the first's."""

    name: str
    before: BoxAttention
    after: BoxAttention
    change: float


@dataclass(frozen=True)
class AttentionChange(Shift):
    """How attention moved from the first design to the second. `boxes` has those that both name."""

    boxes: list[BoxChange]


def predict_attention(
    pixels: Pixels, spec: ModelSpec, predictor: Predictor, boxes: Sequence[Box] = ()
) -> Prediction:
    """Attention on (h, w, 3) uint8 sRGB `pixels` and their `boxes`, by the `predictor` loaded from `spec`."""
    height, width = pixels.shape[:2]
    (coarse,) = predictor.predict([shrink(pixels, spec)])
    # Every figure comes from the smooth map that is drawn, since a button may be smaller than a model's cell.
    density = resample(coarse, grid((height, width), max(coarse.size, _SMOOTH_CELLS)))
    measured = [_measure(box, density, width, height) for box in boxes]
    return Prediction(
        density, Attention(**vars(summarize(density)), width=width, height=height, boxes=measured)
    )


class AttentionModel:
    """A saliency model, loaded and ready to predict where people will look.

    >>> AttentionModel().predict("home.png", {"Buy": (60, 1900, 960, 140)}).attention.boxes[0].lift

    Args:
        name: default, itti, gbvs, bms, or the path of a checkpoint from `gaze train`.
    """

    def __init__(self, name: Location = "default") -> None:
        self._spec = resolve(os.fspath(name))
        self._predictor = load(self._spec)

    def predict(
        self, image: Location | Pixels, boxes: Mapping[str, tuple[float, float, float, float]] | None = None
    ) -> Prediction:
        """The attention map of one screen, and its figures.

        Args:
            image: A screenshot's path, or (h, w, 3) uint8 sRGB pixels.
            boxes: Rectangles to measure, by name: x, y, width and height in pixels.
        """
        pixels = image if isinstance(image, np.ndarray) else decode_file(Path(image).expanduser())
        named = [Box(name, *edges) for name, edges in (boxes or {}).items()]
        return predict_attention(pixels, self._spec, self._predictor, named)


def compare_designs(before: Prediction, after: Prediction) -> AttentionChange:
    """How attention differs from `before` to `after`. Boxes pair up by name, and namesakes in order."""
    earlier, later = _by_name(before.attention.boxes), _by_name(after.attention.boxes)
    boxes = [
        BoxChange(box.name, box, later[key], later[key].share - box.share)
        for key, box in earlier.items()
        if key in later
    ]
    return AttentionChange(**vars(shift(before.density, after.density)), boxes=boxes)


def _measure(box: Box, density: Density, width: int, height: int) -> BoxAttention:
    edges = box.x, box.y, box.x + box.width, box.y + box.height
    left, top, right, bottom = max(edges[0], 0), max(edges[1], 0), min(edges[2], width), min(edges[3], height)
    if left >= right or top >= bottom:
        raise InputError(f'Box "{box.name}" at {box.x:g}, {box.y:g} is outside the {width} x {height} image.')
    share = min(1.0, share_within(density, left / width, top / height, right / width, bottom / height))
    area = (right - left) * (bottom - top) / (width * height)
    clipped = (left, top, right, bottom) != edges
    return BoxAttention(box.name, left, top, right - left, bottom - top, clipped, share, area, share / area)


def _by_name(boxes: Sequence[BoxAttention]) -> dict[tuple[str, int], BoxAttention]:
    seen: Counter[str] = Counter()
    keyed = {}
    for box in boxes:
        name = " ".join(box.name.casefold().split())
        seen[name] += 1
        keyed[name, seen[name]] = box
    return keyed
