"""Text, image and face bias: whether that content gets more fixations than its area or place explains."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from uiscope.gaze.boxes import FACE, Boxes, ElementBox
from uiscope.gaze.dataset import Stimulus
from uiscope.gaze.elements import owners
from uiscope.gaze.location import GRID, gaze_grid
from uiscope.gaze.statistics import ChiSquare, Effect, effect, goodness_of_fit
from uiscope.gaze.truth import resize

CONTENT = {"text": ("Text", "Text group"), "image": ("Image",), "face": (FACE,)}
_PICTURES = ("Image", "Card")
_ON_FACE, _ON_TEXT, _ON_REST, _OFF_PICTURE = range(4)


@dataclass(frozen=True)
class Bias:
    """One kind of content's mean share of `fixations` and of the `area`, over the `images` that show it.

    `over_area` tests the first less the second. `over_position` takes away instead the share that the same
    places got on the other images, since designers put content where people look anyway.
    """

    images: int
    fixations: float
    area: float
    lift: float
    over_area: Effect | None
    over_position: Effect | None


@dataclass(frozen=True)
class FacePictures:
    """The fixations inside images and cards that show a face. `test` compares them with the three areas."""

    pictures: int
    on_face: int
    on_text: int
    elsewhere: int
    test: ChiSquare | None


@dataclass(frozen=True)
class Content:
    """Text, image and face biases. One is None if no box has its types."""

    text: Bias | None
    image: Bias | None
    face: Bias | None
    faces_alone: FacePictures | None
    faces_with_text: FacePictures | None


def analyse_content(stimuli: Sequence[Stimulus], boxes: Boxes) -> Content:
    """Measure the biases on `stimuli` that have both fixations and `boxes`."""
    everywhere = np.sum([gaze_grid(stimulus) for stimulus in stimuli], axis=0)
    shares: dict[str, list[tuple[float, float, float]]] = {kind: [] for kind in CONTENT}
    for stimulus in stimuli:
        elsewhere = everywhere - gaze_grid(stimulus)
        for kind, covered in _masks(stimulus, boxes.by_image[stimulus.name]).items():
            if covered.any():
                shares[kind].append(_shares(stimulus, covered, elsewhere))
    text, image, face = (_bias(shares[kind]) for kind in CONTENT)
    alone, with_text = (_face_pictures(stimuli, boxes, has_text) for has_text in (False, True))
    return Content(text, image, face, alone, with_text)


def _masks(stimulus: Stimulus, boxes: Sequence[ElementBox]) -> dict[str, NDArray[np.bool_]]:
    """(height, width) for each kind of content. A face is also part of its picture."""
    faces, elements = [box for box in boxes if box.type == FACE], [box for box in boxes if box.type != FACE]
    owner = owners(stimulus, elements)
    # The last entry stands for the background, whose owner is -1.
    types = np.array([*(box.type for box in elements), ""])
    masks = {kind: np.isin(types, wanted)[owner] for kind, wanted in CONTENT.items()}
    return masks | {"face": owners(stimulus, faces) >= 0}


def _shares(
    stimulus: Stimulus, covered: NDArray[np.bool_], elsewhere: NDArray[np.float64]
) -> tuple[float, float, float]:
    """The covered share of this image's fixations, of its area, and of the other images' fixations."""
    coarse = resize(covered.astype(np.float32), (GRID, GRID))
    by_position = float((coarse * elsewhere).sum() / elsewhere.sum()) if elsewhere.any() else np.nan
    return covered[stimulus.fixations.rows, stimulus.fixations.columns].mean(), covered.mean(), by_position


def _bias(shares: Sequence[tuple[float, float, float]]) -> Bias | None:
    if not shares:
        return None
    fixations, area, position = np.array(shares).T
    means = float(fixations.mean()), float(area.mean())
    lift = means[0] / means[1]
    return Bias(len(shares), *means, lift, effect(fixations - area), effect(fixations - position))


def _face_pictures(stimuli: Sequence[Stimulus], boxes: Boxes, with_text: bool) -> FacePictures | None:
    pictures, observed, expected = 0, np.zeros(3), np.zeros(3)
    for stimulus in stimuli:
        for parts in _parts_of_face_pictures(stimulus, boxes.by_image[stimulus.name]):
            if (parts == _ON_TEXT).any() == with_text:
                fixated = parts[stimulus.fixations.rows, stimulus.fixations.columns]
                counts = np.bincount(fixated, minlength=4)[:3]
                areas = np.bincount(parts.ravel(), minlength=4)[:3]
                pictures += 1
                observed += counts
                expected += counts.sum() * areas / areas.sum()
    on_face, on_text, elsewhere = map(int, observed)
    test = goodness_of_fit(observed, expected)
    return FacePictures(pictures, on_face, on_text, elsewhere, test) if pictures else None


def _parts_of_face_pictures(stimulus: Stimulus, boxes: Sequence[ElementBox]) -> Iterator[NDArray[np.uint8]]:
    """For the smallest picture around each face, (height, width): which part of it each pixel is."""
    faces = [box for box in boxes if box.type == FACE]
    around = ([box for box in boxes if box.type in _PICTURES and box.holds_centre_of(face)] for face in faces)
    pictures = dict.fromkeys(min(holders, key=lambda box: box.area) for holders in around if holders)
    for picture in pictures:
        labels = np.full((stimulus.height, stimulus.width), _ON_REST, np.uint8)
        for face in faces:
            labels[face.pixels] = _ON_FACE
        for box in boxes:
            if box.type in CONTENT["text"] and picture.holds_centre_of(box) and box.area < picture.area:
                labels[box.pixels] = _ON_TEXT
        parts = np.full_like(labels, _OFF_PICTURE)
        parts[picture.pixels] = labels[picture.pixels]
        yield parts
