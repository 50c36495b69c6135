"""What a checkpoint says about itself. The card lives in the safetensors header, so it needs no torch."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from safetensors import SafetensorError, safe_open

from uiscope.errors import InputError
from uiscope.saliency.architectures import ARCHITECTURES

SHIPPED_DEFAULT = Path(__file__).with_name("default.safetensors")
_HEADER_KEY = "uiscope"


@dataclass(frozen=True)
class Stage:
    """One finished run of training.

    `fit` is how much of the network it changed: "priors", "decoder" (and priors) or "all". `images` maps the
    SHA-256 of each file that it fitted to the picture's fingerprint, by which resized copies are known too.
    """

    data: str
    fit: str
    epochs: int
    images: dict[str, str]


@dataclass(frozen=True)
class ModelCard:
    """A checkpoint's description: its network, its decoder's width, and every stage of its training."""

    architecture: str
    width: int
    stages: tuple[Stage, ...] = ()

    @property
    def trained_on(self) -> dict[str, str]:
        """Every stage's `images`."""
        return {digest: mark for stage in self.stages for digest, mark in stage.images.items()}

    @property
    def tuned_encoder(self) -> bool:
        return any(stage.fit == "all" for stage in self.stages)

    def to_header(self) -> dict[str, str]:
        return {_HEADER_KEY: json.dumps(asdict(self))}


def read_card(checkpoint: Path) -> ModelCard:
    """The card of a checkpoint that `gaze train` finished."""
    if not checkpoint.is_file():
        raise InputError(f"No checkpoint at {checkpoint}.")
    try:
        with safe_open(checkpoint, framework="numpy") as file:
            fields = json.loads((file.metadata() or {})[_HEADER_KEY])
        card = ModelCard(fields["architecture"], fields["width"], tuple(Stage(**s) for s in fields["stages"]))
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{checkpoint} is not a finished checkpoint of `uiscope gaze train`.") from error
    if card.architecture not in ARCHITECTURES:
        raise InputError(f'{checkpoint} holds an unknown network, "{card.architecture}".')
    if not card.stages:
        raise InputError(f"{checkpoint} holds untrained weights. Train them with `uiscope gaze train`.")
    return card
