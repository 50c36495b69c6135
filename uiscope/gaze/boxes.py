"""The elements on a study's screens, from a CSV table or a COCO file of boxes."""

import json
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from uiscope.errors import InputError
from uiscope.gaze.dataset import Stimulus
from uiscope.gaze.importing.files import NameLookup
from uiscope.gaze.importing.sheet import TableView
from uiscope.tables import name_key, read_table

# Table 1 of Leiva et al. (2020).
ELEMENT_TYPES = (
    *("Icon", "Header", "Text", "Text button", "Text group", "Label", "Image", "Card"),
    *("Popup", "Dialog box", "Multi-tab", "Bottom bar", "Switch", "Slider", "Date picker", "Search bar"),
)
FACE = "Face"  # marks a part of a picture, and is no element itself


@dataclass(frozen=True)
class ElementBox:
    """An element's box in whole pixels, at least one each way. `right` and `bottom` lie just outside it."""

    type: str
    left: int
    top: int
    right: int
    bottom: int

    @property
    def area(self) -> int:
        return (self.right - self.left) * (self.bottom - self.top)

    @property
    def aspect(self) -> float:
        return (self.right - self.left) / (self.bottom - self.top)

    @property
    def pixels(self) -> tuple[slice, slice]:
        return np.s_[self.top : self.bottom, self.left : self.right]

    def holds_centre_of(self, other: "ElementBox") -> bool:
        """Whether the centre of `other` lies in this box."""
        x, y = (other.left + other.right) / 2, (other.top + other.bottom) / 2
        return self.left <= x < self.right and self.top <= y < self.bottom


@dataclass(frozen=True)
class Boxes:
    """Boxes by the name of their stimulus, cut to its edges, and counts of the file's other boxes."""

    by_image: dict[str, list[ElementBox]]
    outside: int
    on_other_images: int


@dataclass(frozen=True)
class _Entry:
    """A box as its file gives it, before it is scaled and cut to its image."""

    image: str
    type: str
    edges: tuple[float, float, float, float]  # left, top, right, bottom
    image_size: tuple[float, float] | None = None  # that the edges refer to, if the file says


def read_boxes(path: Path, stimuli: Sequence[Stimulus]) -> Boxes:
    """The boxes in `path` that lie on `stimuli`. Types match the paper's whatever their case and spacing."""
    entries = list(_read_coco(path) if path.suffix.lower() == ".json" else _read_csv(path))
    if not entries:
        raise InputError(f"{path} holds no boxes.")
    if all(max(entry.edges) <= 1.001 for entry in entries):
        raise InputError(f"The boxes in {path} look like fractions of the image. Give them in pixels.")
    names = NameLookup((stimulus.name, stimulus) for stimulus in stimuli)
    types = {_type_key(name): name for name in (*ELEMENT_TYPES, FACE)}
    by_image: dict[str, list[ElementBox]] = {}
    outside = on_other_images = 0
    for entry in entries:
        if not (stimulus := names.find(entry.image)):
            on_other_images += 1
        elif box := _on_image(entry, types.setdefault(_type_key(entry.type), entry.type), stimulus):
            by_image.setdefault(stimulus.name, []).append(box)
        else:
            outside += 1
    if not by_image:
        raise InputError(
            f"No box in {path} lies on an image with fixations: {outside} are outside their image, "
            f'and {on_other_images} are on other images. The file starts with "{entries[0].image}", '
            f'and the data set with "{stimuli[0].name}".'
        )
    return Boxes(by_image, outside, on_other_images)


def _type_key(name: str) -> str:
    return re.sub(r"[\s_-]", "", name_key(name))


def _on_image(entry: _Entry, type: str, stimulus: Stimulus) -> ElementBox | None:
    size = np.array([stimulus.width, stimulus.height] * 2)
    edges = np.array(entry.edges) * (size / (entry.image_size * 2) if entry.image_size else 1)
    left, top, right, bottom = np.floor(edges.clip(0, size) + 0.5).astype(int).tolist()
    return ElementBox(type, left, top, right, bottom) if left < right and top < bottom else None


def _read_csv(path: Path) -> Iterator[_Entry]:
    table = read_table(path, ["image"])
    sheet = TableView.of(table)
    types = sheet.text(sheet.need("type", "(element_)?type", "category", "label", "class"))
    left = table.numbers(sheet.need("x", "x", "left", "x_?min", "x1"))
    top = table.numbers(sheet.need("y", "y", "top", "y_?min", "y1"))
    if right_column := sheet.find("right", "x_?max", "x2"):
        right = table.numbers(right_column)
        bottom = table.numbers(sheet.need("bottom", "bottom", "y_?max", "y2"))
    else:
        right = left + table.numbers(sheet.need("width", "width", "w"))
        bottom = top + table.numbers(sheet.need("height", "height", "h"))
    for row, (image, type) in enumerate(zip(table.columns["image"], types, strict=True)):
        if not type:
            raise table.error(row, "the box has no type")
        if right[row] < left[row] or bottom[row] < top[row]:
            raise table.error(row, "the box has a negative width or height")
        yield _Entry(image, type, (left[row], top[row], right[row], bottom[row]))


def _read_coco(path: Path) -> Iterator[_Entry]:
    try:
        coco = json.loads(path.read_bytes())
        images = {image["id"]: image for image in coco["images"]}
        types = {category["id"]: str(category["name"]) for category in coco["categories"]}
        for annotation in coco["annotations"]:
            image = images[annotation["image_id"]]
            left, top, width, height = map(float, annotation["bbox"])
            if not math.isfinite(left + top + width + height) or min(width, height) < 0:
                raise ValueError(f"{annotation['bbox']} is no x, y, width and height")
            size = float(image.get("width") or 0), float(image.get("height") or 0)
            edges = left, top, left + width, top + height
            type = types[annotation["category_id"]]
            yield _Entry(str(image["file_name"]), type, edges, size if min(size) > 0 else None)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except KeyError as error:
        raise InputError(f"{path} is not a whole COCO file: it lacks the key or id {error}.") from error
    except (ValueError, TypeError) as error:
        raise InputError(f"{path} is not a COCO file of boxes: {error}.") from error
