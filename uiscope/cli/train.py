"""`uiscope gaze train`: fit a saliency network to an eye-tracking study."""

import os
import sys
from dataclasses import fields
from typing import TYPE_CHECKING

from uiscope.cli.command import Arguments, Commands, add_command, local_path, positive, say

if TYPE_CHECKING:
    from uiscope.saliency.training.plan import TrainingResult


def register(commands: Commands) -> None:
    summary = "Train or fine-tune a saliency model on a data set. Repeat the command to resume it."
    add = add_command(commands, "train", summary, _train, _show).add_argument
    add("data", metavar="DATASET", type=local_path, help="a folder that `gaze import` made")
    add("--out", metavar="FILE", type=local_path, required=True, help="the safetensors checkpoint to create")
    add("--model", metavar="M", help="default (the default), sam, resnet-sal, or a checkpoint to fine-tune")
    add("--fresh", action="store_true", help="give `default` a new head instead of the shipped one")
    add("--fit", metavar="PART", help="priors, decoder (the default: priors too) or all (the encoder too)")
    add("--width", metavar="N", type=positive, help="a new decoder's channels (default: the network's)")
    add("--where", metavar="COLUMN=VALUE", action="append", default=[], help="use only these images")
    add(
        "--holdout",
        metavar="SHARE",
        type=float,
        help="of images kept for testing (default: the data set's own split, else 0.2)",
    )
    add("--balance", metavar="COLUMN", help="hold out the same share of each of this column's values")
    add("--epochs", metavar="N", type=positive, help="passes over the images (default: 10)")
    add("--batch", metavar="N", type=positive, help="images in a step (default: 10)")
    add("--rate", metavar="R", type=float, help="the decoder's peak learning rate (default: the network's)")
    add("--seed", metavar="N", type=int, help="of the split, the order and a new decoder (default: 0)")
    add("--device", choices=("cpu", "cuda"), help="default: a GPU if there is one")
    add("--ray-address", metavar="ADDRESS", help="train on this cluster (default: $RAY_ADDRESS, else here)")


def _train(arguments: Arguments) -> "TrainingResult":
    from uiscope.saliency.training.plan import Epoch, TrainingPlan

    given = {field.name: getattr(arguments, field.name) for field in fields(TrainingPlan)}
    given["where"] = tuple(given["where"])
    plan = TrainingPlan(**{name: value for name, value in given.items() if value is not None})
    if address := arguments.ray_address or os.environ.get("RAY_ADDRESS"):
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
