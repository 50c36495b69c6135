"""Carry out a training plan, from a study on disk to a checkpoint."""

import hashlib
import json
import os
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file

from uiscope.errors import InputError
from uiscope.gaze import dataset
from uiscope.runtime.devices import choose_device
from uiscope.saliency.architectures import ARCHITECTURES
from uiscope.saliency.card import Stage
from uiscope.saliency.networks.weights import load_network, own_weights, untrained, write_tensors
from uiscope.saliency.training.examples import read_examples
from uiscope.saliency.training.plan import Epoch, StartingPoint, TrainingPlan, TrainingResult
from uiscope.saliency.training.split import Split, split
from uiscope.saliency.training.trainer import Trainer

_FINE_TUNING_RATE = 0.2  # of the rate for a new decoder


def train(plan: TrainingPlan) -> Iterator[Epoch | TrainingResult]:
    """Run `plan`: yield every epoch as it ends, then write `plan.out` and yield the result.

    After an interruption, the same plan yields the epochs that it had finished and goes on from there.
    """
    if os.path.lexists(plan.out):
        raise InputError(f"{plan.out} exists. Move it, or choose another --out.")
    start, device = plan.start(), choose_device(plan.device)
    study = dataset.load(plan.data).where(plan.where)
    images = split(study, start.card, plan.holdout, plan.balance, plan.seed)
    plan.out.parent.mkdir(parents=True, exist_ok=True)
    saved, identity = plan.out.with_name(f"{plan.out.name}.resume"), _identity(plan, start, images)
    history = _saved_history(saved, identity)
    resumed_after = len(history)
    # Ray drives a generator with `send`, which a list's iterator lacks.
    yield from (epoch for epoch in history)

    torch.manual_seed(plan.seed)
    network = load_network(start.checkpoint) if start.checkpoint else untrained(start.card)
    architecture = ARCHITECTURES[start.card.architecture]
    slowing = _FINE_TUNING_RATE if start.checkpoint and plan.fit != "priors" else 1
    trainer = Trainer(network, plan, plan.rate or architecture.rate * slowing, device)
    if history:
        trainer.restore(load_file(saved))
    examples, held_out = (read_examples(it, architecture.canvases) for it in (images.train, images.held_out))
    for epoch in range(resumed_after, plan.epochs):
        loss = trainer.train(examples, epoch)
        history.append(Epoch(epoch + 1, loss, trainer.loss(held_out) if held_out else None))
        header = {"identity": identity, "history": json.dumps([asdict(each) for each in history])}
        write_tensors(saved, trainer.state(), header)
        yield history[-1]

    network.drop_tracker_bias()
    stage = Stage(study.name, plan.fit, plan.epochs, {each.sha256: each.fingerprint for each in images.train})
    card = replace(start.card, stages=(*start.card.stages, stage))
    if os.path.lexists(plan.out):
        raise InputError(f"{plan.out} appeared during training. Move it, and repeat the command to finish.")
    write_tensors(plan.out, own_weights(network, card), card.to_header())
    saved.unlink()
    yield TrainingResult(
        checkpoint=plan.out,
        architecture=card.architecture,
        device=device,
        trained_on=[stimulus.name for stimulus in images.train],
        held_out=[stimulus.name for stimulus in images.held_out],
        resumed_after=resumed_after,
        epochs=history,
    )


def _identity(plan: TrainingPlan, start: StartingPoint, images: Split) -> str:
    """Names all that shapes the weights. A run may resume on another device, or from moved files."""
    settings = [start.card.architecture, start.card.width, start.digest, plan.fit]
    settings += [plan.epochs, plan.batch, plan.rate, plan.seed]
    gaze = [(s.sha256, s.pixels_per_degree, s.fixations.x.sum(), s.fixations.y.sum()) for s in images.train]
    maps = [each.map_file and each.map_file.name for each in images.train]  # named by their content
    return hashlib.sha256(json.dumps([settings, gaze, maps]).encode()).hexdigest()


def _saved_history(saved: Path, identity: str) -> list[Epoch]:
    if not saved.exists():
        return []
    try:
        with safe_open(saved, framework="numpy") as file:
            header = file.metadata() or {}
    except SafetensorError as error:
        raise InputError(f"{saved} is damaged, or not from `gaze train`. Move it to start again.") from error
    if header.get("identity") != identity:
        raise InputError(
            f"{saved} is from an unfinished run with other options or data. "
            "Repeat that command to resume it, or delete the file to start again."
        )
    return [Epoch(**fields) for fields in json.loads(header["history"])]
