"""`uiscope gaze train`: fit a saliency network to an eye-tracking study."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from uiscope.cli.command import RAY_ADDRESS, Command
from uiscope.cli.gaze import IMAGES_WHERE
from uiscope.cli.printing import say
from uiscope.parameters import Parameter, argument, switch

if TYPE_CHECKING:
    from uiscope.saliency.training.plan import TrainingResult


def _train(where: list[str], ray_address: str | None = None, **options: Any) -> "TrainingResult":
    from uiscope.saliency.training.plan import Epoch, TrainingPlan

    plan = TrainingPlan(where=tuple(where), **options)
    if address := ray_address or os.environ.get("RAY_ADDRESS"):
        from uiscope.pipelines.training import train_on_ray

        events = train_on_ray(plan, address)
    else:
        from uiscope.saliency.training.run import train

        events = train(plan)
    for event in events:
        if isinstance(event, Epoch):
            watched = "" if event.held_out_loss is None else f", held out {event.held_out_loss:.3f}"
            print(f"Epoch {event.epoch}/{plan.epochs}: loss {event.loss:.3f}{watched}", file=sys.stderr)
        else:
            outcome = event
    return outcome


def _show(outcome: "TrainingResult") -> None:
    say(
        f"Trained {outcome.architecture} on {len(outcome.trained_on)} images ({outcome.device}), "
        f"and held out {len(outcome.held_out)}."
    )
    say(f"Wrote {outcome.checkpoint}. Give it as the model to `saliency`, `index` or `gaze evaluate`.")


COMMANDS = [
    Command(
        "gaze train",
        "Train or fine-tune a saliency model on a data set. Repeat the command to resume it.",
        [
            argument("data", "a folder that `gaze import` made", "DATASET", type=Path),
            Parameter("out", "the safetensors checkpoint to create", "FILE", Path, required=True),
            Parameter("model", "default (the default), sam, resnet-sal, or a checkpoint to fine-tune", "M"),
            switch("fresh", "give `default` a new head instead of the shipped one"),
            Parameter("fit", "priors, decoder (the default: priors too) or all (the encoder too)", "PART"),
            Parameter("width", "a new decoder's channels (default: the network's)", "N", int, least=1),
            IMAGES_WHERE,
            Parameter(
                "holdout", "of images for testing (default: the data set's split, else 0.2)", "SHARE", float
            ),
            Parameter("balance", "hold out the same share of each of this column's values", "COLUMN"),
            Parameter("epochs", "passes over the images (default: 10)", "N", int, least=1),
            Parameter("batch", "images in a step (default: 10)", "N", int, least=1),
            Parameter("rate", "the decoder's peak learning rate (default: the network's)", "R", float),
            Parameter("seed", "of the split, the order and a new decoder (default: 0)", "N", int),
            Parameter("device", "cpu or cuda (default: a GPU if there is one)", "D", choices=("cpu", "cuda")),
            RAY_ADDRESS,
        ],
        _train,
        _show,
    )
]
