"""SALICON's fixations: a Matlab file per image (2015 and 2017), or a COCO-style JSON file per split."""

import json
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from scipy.io import loadmat
from scipy.io.matlab import MatReadError

from uiscope.errors import InputError
from uiscope.gaze.fixations import Fixations
from uiscope.gaze.importing.source import Log, Units, Viewing


def read_mat(path: Path) -> Log:
    """Read `path`, whose `gaze` has a record per participant, with `fixations` (n, 2) as x, y."""
    try:
        records = loadmat(path, variable_names=["gaze"])["gaze"].ravel()
        parts = [_from_one(record["fixations"], str(number)) for number, record in enumerate(records, 1)]
    except (OSError, ValueError, KeyError, IndexError, NotImplementedError, MatReadError) as error:
        raise InputError(f"{path} is not a SALICON file with gaze.fixations: {error}.") from error
    return Log("salicon-mat", [Viewing(path.stem, Fixations.joined(parts), Units.IMAGE_PIXELS)])


def read_json(path: Path) -> Log:
    """Read `path`, where each annotation is one participant's `fixations`, (n, 2) as row, column."""
    try:
        release = json.loads(path.read_bytes())
        names = {image["id"]: image["file_name"] for image in release["images"]}
        viewings = []
        for note in release["annotations"]:
            fixations = _from_one(np.flip(note["fixations"], -1), str(note.get("worker_id", "")))
            viewings.append(Viewing(names[note["image_id"]], fixations, Units.IMAGE_PIXELS))
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is not a SALICON file with images and annotations: {error}.") from error
    return Log("salicon-json", viewings)


def _from_one(points: ArrayLike, participant: str) -> Fixations:
    """Both releases number pixels from 1."""
    x, y = np.asarray(points, np.float64).reshape(-1, 2).T - 0.5
    return Fixations.at(x, y, participant)
