"""What to train, and what came of it. Needs no torch."""

import math
from dataclasses import dataclass, replace
from pathlib import Path

from uiscope.errors import InputError, unknown
from uiscope.saliency.architectures import ARCHITECTURES
from uiscope.saliency.card import ModelCard, read_card
from uiscope.saliency.models import CLASSIC, resolve

FITS = ("priors", "decoder", "all")


@dataclass(frozen=True)
class TrainingPlan:
    """One run of training on the imported study in `data`.

    `model` is a network's name or a checkpoint to go on from. The name "default" means the shipped weights,
    unless `fresh`. `fit` is one of `FITS`, each of which includes those before it. `holdout` is the share of
    images kept for testing, evenly over the values of the column `balance`; with neither, a study's own
    `split` column decides, or else 0.2. `width` and `rate` default to the network's own.
    """

    data: Path
    out: Path
    model: str = "default"
    fresh: bool = False
    fit: str = "decoder"
    width: int | None = None
    where: tuple[str, ...] = ()
    holdout: float | None = None
    balance: str | None = None
    epochs: int = 10
    batch: int = 10
    rate: float | None = None
    seed: int = 0
    device: str | None = None

    def __post_init__(self) -> None:
        if self.fit not in FITS:
            raise unknown("part to fit", self.fit, FITS)
        if self.model in CLASSIC:
            raise InputError(f"{self.model} has nothing to train. Choose from: {', '.join(ARCHITECTURES)}.")
        if min(self.epochs, self.batch) < 1 or self.seed < 0:
            raise InputError("The epochs and the batch size must be above 0, and the seed not negative.")
        if self.holdout is not None and not 0 <= self.holdout < 1:
            raise InputError(f"The share to hold out must be at least 0 and under 1, not {self.holdout}.")
        if self.rate is not None and not 0 < self.rate < math.inf:
            raise InputError(f"The learning rate must be above 0, not {self.rate}.")
        if self.width is not None and (self.width < 8 or self.width % 8):
            raise InputError(f"The decoder's width must be a multiple of 8, not {self.width}.")

    def start(self) -> "StartingPoint":
        """The weights to go on from, once checked against the rest of the plan."""
        if self.model in ARCHITECTURES and (self.fresh or self.model != "default"):
            if self.fit == "priors":
                raise InputError(
                    "Fitting only the priors needs a trained decoder: give a checkpoint as --model."
                )
            return StartingPoint(ModelCard(self.model, self.width or ARCHITECTURES[self.model].width))
        if self.fresh:
            raise InputError(f"--fresh needs a network's name as --model: {', '.join(ARCHITECTURES)}.")
        spec = resolve(self.model)
        assert spec.weights is not None
        card = read_card(spec.weights)
        if self.width not in (None, card.width):
            raise InputError(
                f"The decoder of {spec.name} has width {card.width}, which training cannot change."
            )
        if self.fit == "priors" and card.architecture == "resnet-sal":
            raise InputError("resnet-sal has no priors to fit. Use --fit decoder.")
        return StartingPoint(card, spec.weights, spec.digest)

    def anywhere(self) -> "TrainingPlan":
        """The same plan with absolute paths, for a process with another working directory."""
        model = self.model if self.model in ARCHITECTURES else str(Path(self.model).expanduser().absolute())
        return replace(self, data=self.data.absolute(), out=self.out.absolute(), model=model)


@dataclass(frozen=True)
class StartingPoint:
    """The weights that training starts from: a checkpoint with its digest, or neither for a new network."""

    card: ModelCard
    checkpoint: Path | None = None
    digest: str | None = None


@dataclass(frozen=True)
class Epoch:
    """One epoch's mean losses. That of the held-out images is only reported."""

    epoch: int
    loss: float
    held_out_loss: float | None


@dataclass(frozen=True)
class TrainingResult:
    """A finished run. `trained_on` and `held_out` name images; `resumed_after` counts earlier epochs."""

    checkpoint: Path
    architecture: str
    device: str
    trained_on: list[str]
    held_out: list[str]
    resumed_after: int
    epochs: list[Epoch]
