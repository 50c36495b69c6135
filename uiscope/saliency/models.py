"""The saliency models by name. Nothing here imports torch until a model needs it.

spec = resolve("default")
(density,) = load(spec).predict([shrink(pixels, spec)])
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Protocol

from uiscope.errors import InputError, unknown
from uiscope.imaging.decode import Pixels
from uiscope.saliency.architectures import ARCHITECTURES
from uiscope.saliency.card import SHIPPED_DEFAULT, read_card
from uiscope.saliency.framing import Density, as_density, shrink_to_cover

CLASSIC = ("itti", "gbvs", "bms")
NAMES = ("default", *CLASSIC, "sam", "resnet-sal")

# Raise this whenever the same weights would give another map, so that stored maps are made again.
_PREPROCESSING_VERSION = 1


@dataclass(frozen=True)
class ModelSpec:
    """A saliency model's name and weights, not yet loaded.

    `name` is for people: one of `NAMES`, or a checkpoint's file name without its suffix. `architecture` is
    always one of `NAMES`. Equal `digest`s give equal maps. `checkpoint` is an absolute path, which every
    worker must be able to read, or None for the models that ship with uiscope.
    """

    name: str
    architecture: str
    digest: str
    checkpoint: str | None = None

    @property
    def weights(self) -> Path | None:
        if self.architecture in CLASSIC:
            return None
        return Path(self.checkpoint) if self.checkpoint else SHIPPED_DEFAULT

    @property
    def trained_on(self) -> dict[str, str]:
        """The images that training fitted: by each file's SHA-256, a fingerprint that survives resizing."""
        return read_card(self.weights).trained_on if self.weights else {}


class Predictor(Protocol):
    """A loaded saliency model."""

    def predict(self, images: Sequence[Pixels]) -> list[Density]:
        """A compact map for each of `images`, from `shrink`. Each covers its whole image and sums to 1."""


def resolve(name: str) -> ModelSpec:
    """The model called `name`, or the checkpoint whose path is `name`."""
    if name in CLASSIC:
        return ModelSpec(name, name, _digest(name, None))
    if name == "default":
        return ModelSpec(name, name, _digest(name, SHIPPED_DEFAULT))
    if name in ARCHITECTURES:
        raise InputError(
            f"{name} ships without weights. Make them with `uiscope gaze train DATA --model {name} "
            f"--out {name}.safetensors`, then give that file as the model."
        )
    if not (Path(name).suffix or Path(name).is_file()):
        raise unknown("saliency model", name, NAMES)
    path = Path(name).expanduser().absolute()
    architecture = read_card(path).architecture
    return ModelSpec(path.stem, architecture, _digest(architecture, path), str(path))


def shrink(pixels: Pixels, spec: ModelSpec) -> Pixels:
    """The (h, w, 3) uint8 `pixels`, scaled down to the size that the model `spec` needs."""
    if spec.architecture in CLASSIC:
        return _classic(spec.architecture).shrink(pixels)
    return shrink_to_cover(pixels, ARCHITECTURES[spec.architecture].canvases)


def load(spec: ModelSpec, device: str | None = None, threads: int | None = None) -> Predictor:
    """The model `spec`, to run on `threads` and `device`: "cpu", "cuda", or by default the best there is."""
    if spec.weights is None:
        return _ClassicPredictor(spec.architecture)
    from uiscope.saliency.predictor import LearnedPredictor

    if not spec.weights.is_file():
        raise InputError(
            f"No checkpoint at {spec.weights} on this machine. Every worker must reach it there."
        )
    if _digest(spec.architecture, spec.weights) != spec.digest:
        raise InputError(f"The saliency model {spec.name} has changed since it was chosen. Name it again.")
    return LearnedPredictor(spec.weights, spec.digest, device, threads)


def prefetch(spec: ModelSpec) -> None:
    """Download what `load(spec)` would into the hub's cache, `$HF_HOME`, for workers with no internet."""
    if spec.architecture in ARCHITECTURES:
        ARCHITECTURES[spec.architecture].backbone.weights()


@dataclass(frozen=True)
class _ClassicPredictor:
    """Itti, GBVS or BMS, as a `Predictor`."""

    name: str

    def predict(self, images: Sequence[Pixels]) -> list[Density]:
        return [as_density(_classic(self.name).predict(image)) for image in images]


def _classic(name: str) -> ModuleType:
    return import_module(f"uiscope.saliency.classic.{name}")


def _digest(architecture: str, weights: Path | None) -> str:
    digest = hashlib.sha256(f"{architecture}/{_PREPROCESSING_VERSION}".encode())
    if weights is not None:
        digest.update(weights.read_bytes())
    return digest.hexdigest()
