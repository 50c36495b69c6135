"""Which images of a study to train on, and which to keep for testing."""

import hashlib
from collections import defaultdict
from dataclasses import dataclass

from uiscope.errors import InputError
from uiscope.gaze.dataset import Dataset, Stimulus
from uiscope.gaze.fingerprint import resembles_any
from uiscope.saliency.card import ModelCard

_HOLDOUT = 0.2


@dataclass(frozen=True)
class Split:
    """A study's images for training, and those for testing."""

    train: list[Stimulus]
    held_out: list[Stimulus]


def split(dataset: Dataset, card: ModelCard, holdout: float | None, balance: str | None, seed: int) -> Split:
    """Divide `dataset` by a plan's `holdout`, `balance` and `seed`. `card`'s images are not held out."""
    named = [stimulus.columns.get("split", "").casefold() for stimulus in dataset.stimuli]
    if holdout is None and balance is None and "train" in named:
        held = [name != "train" for name in named]
    else:
        groups = dataset.column(balance) if balance else [""] * len(named)
        held = _draw(dataset, groups, _HOLDOUT if holdout is None else holdout, seed)
    train = [stimulus for stimulus, is_held in zip(dataset.stimuli, held, strict=True) if not is_held]
    rest = [stimulus for stimulus, is_held in zip(dataset.stimuli, held, strict=True) if is_held]
    if not train:
        raise InputError(f"No image of {dataset.name} is left to train on. Lower --holdout.")
    fitted = [*card.trained_on.values(), *(stimulus.fingerprint for stimulus in train)]
    seen = resembles_any([stimulus.fingerprint for stimulus in rest], fitted)
    return Split(train, [stimulus for stimulus, is_seen in zip(rest, seen, strict=True) if not is_seen])


def _draw(dataset: Dataset, groups: list[str], share: float, seed: int) -> list[bool]:
    """Whether each image is held out. The total and each group's part are within one image of `share`."""
    members = defaultdict(list)
    for row, group in enumerate(groups):
        members[group.casefold()].append(row)

    def lot(row: int) -> bytes:
        return hashlib.sha256(f"{seed}/{dataset.stimuli[row].sha256}".encode()).digest()

    queue = [row for group in sorted(members) for row in sorted(members[group], key=lot)]
    held = {row for place, row in enumerate(queue) if round((place + 1) * share) > round(place * share)}
    return [row in held for row in range(len(groups))]
