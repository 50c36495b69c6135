"""Predicting with a trained network. On a CPU, only a checkpoint's first use imports torch."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from safetensors import safe_open

from uiscope.encoding.samples import sample_screens
from uiscope.imaging.decode import Pixels
from uiscope.runtime import runners
from uiscope.runtime.devices import choose_device
from uiscope.saliency import layout
from uiscope.saliency.architectures import ARCHITECTURES
from uiscope.saliency.card import read_card
from uiscope.saliency.framing import Density, Plane, Shape, as_density, stitch, stretch, windows

if TYPE_CHECKING:
    from torch import nn

_SAMPLES = 6


class LearnedPredictor:
    """A `Predictor` for the network in `checkpoint`. `digest` names its compiled form in the cache."""

    def __init__(self, checkpoint: Path, digest: str, device: str | None, threads: int | None) -> None:
        architecture = read_card(checkpoint).architecture
        self._checkpoint, self._digest = checkpoint, digest
        self._device, self._threads = choose_device(device), threads
        self._canvases = ARCHITECTURES[architecture].canvases
        self._layout = _layout_numbers(checkpoint) if architecture == "default" else None
        self._runners: dict[Shape, runners.Runner] = {}

    def predict(self, images: Sequence[Pixels]) -> list[Density]:
        canvases = [self._canvases.for_shape(image.shape) for image in images]
        seen = [windows(image, canvas) for image, canvas in zip(images, canvases, strict=True)]
        inputs: dict[Shape, list[Pixels]] = defaultdict(list)
        for canvas, views in zip(canvases, seen, strict=True):
            inputs[canvas] += views
        outputs = {canvas: iter(self._runner(canvas)(views)) for canvas, views in inputs.items()}
        return [
            self._density([next(outputs[canvas]) for _ in views], image.shape)
            for image, canvas, views in zip(images, canvases, seen, strict=True)
        ]

    def _density(self, planes: list[Plane], image_shape: tuple[int, ...]) -> Density:
        logits = stitch(planes, image_shape)
        if self._layout is not None:
            aspect = np.array([image_shape[0] / image_shape[1]], np.float32)
            logits = layout.arrange(logits[None], aspect, self._layout, np)[0]
        return as_density(np.exp(logits - logits.max()))

    def _runner(self, canvas: Shape) -> runners.Runner:
        """Loaded on first use, since many catalogues never need the landscape one."""
        if canvas not in self._runners:
            key, samples = f"saliency/{self._digest}", partial(_samples, canvas)
            network = runners.NetworkSpec(key, self._build, (*canvas, 3), "uint8", samples=samples)
            self._runners[canvas] = runners.load(network, self._device, self._threads)
        return self._runners[canvas]

    def _build(self) -> "nn.Module":
        from uiscope.saliency.networks.weights import load_network

        return load_network(self._checkpoint)


def _layout_numbers(checkpoint: Path) -> dict[str, Plane]:
    with safe_open(checkpoint, framework="numpy") as file:
        return {name: file.get_tensor(f"priors.{name}") for name in layout.NUMBERS}


def _samples(canvas: Shape) -> Pixels:
    """(n, height, width, 3) drawn screens, on which the runtime checks its low precision."""
    return np.stack([stretch(screen, canvas) for screen in sample_screens(_SAMPLES)])
