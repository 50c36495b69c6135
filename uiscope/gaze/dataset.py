"""An imported eye-tracking study: a folder that holds everything needed to analyse, train or evaluate.

dataset.json       the format version, and what the import kept and dropped
stimuli.parquet    one row per image
fixations.parquet  one row per fixation, in the order of the stimuli
images/, maps/     the source's files, byte for byte
"""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from uiscope.errors import InputError, unknown
from uiscope.gaze.fixations import Fixations
from uiscope.imaging.decode import decode
from uiscope.tables import column_name, tidy

FORMAT_VERSION = 1
MANIFEST = "dataset.json"
STIMULI = "stimuli.parquet"
FIXATIONS = "fixations.parquet"
_PLAIN_FIELDS = ("name", "sha256", "fingerprint", "width", "height", "pixels_per_degree")


@dataclass(frozen=True, eq=False)
class Stimulus:
    """One image and where people looked at it. It has fixations, a supplied density map, or both."""

    name: str
    sha256: str  # of the file's bytes
    fingerprint: str  # see `uiscope.gaze.fingerprint`
    width: int
    height: int
    pixels_per_degree: float  # in this image's own pixels
    columns: Mapping[str, str]  # whatever the source says of the image, such as split or category
    fixations: Fixations
    image_file: Path
    map_file: Path | None

    def pixels(self) -> NDArray[np.uint8]:
        """(height, width, 3) RGB."""
        return decode(self.image_file.read_bytes())


@dataclass(frozen=True, eq=False)
class Dataset:
    """An imported study, or some of its images."""

    name: str
    stimuli: tuple[Stimulus, ...]
    degrees_assumed: bool = False  # the import was not told the viewing geometry
    conditions: tuple[str, ...] = ()  # that chose these stimuli

    @property
    def title(self) -> str:
        return f"{self.name} ({', '.join(self.conditions)})" if self.conditions else self.name

    def where(self, conditions: Sequence[str]) -> "Dataset":
        """The stimuli that meet all `conditions`: `column=value`, `column=one,other` or `column!=value`."""
        stimuli = self.stimuli
        for condition in conditions:
            name, equals, listed = (part.strip() for part in tidy(condition).casefold().partition("="))
            if not equals:
                raise InputError(f'Write "{condition}" as column=value, such as split=test.')
            column, negated = column_name(name.removesuffix("!")), name.endswith("!")
            present = {value.casefold() for value in self.column(column)}
            wanted = {listed} if listed in present else {value.strip() for value in listed.split(",")}
            if absent := wanted - present:
                raise unknown(column, min(absent), present - {""}, self.name)
            stimuli = tuple(s for s in stimuli if (s.columns.get(column, "").casefold() in wanted) != negated)
            if not stimuli:
                raise InputError(f'No image of {self.name} meets "{condition}" and the conditions before it.')
        return replace(self, stimuli=stimuli, conditions=(*self.conditions, *conditions))

    def column(self, name: str) -> list[str]:
        """Each stimulus's value in the column `name`, or "" where it has none."""
        names = {column for stimulus in self.stimuli for column in stimulus.columns}
        if column_name(name) not in names:
            raise unknown("column", name, names, self.name)
        return [stimulus.columns.get(column_name(name), "") for stimulus in self.stimuli]


def load(folder: Path) -> Dataset:
    """Open a folder that `uiscope gaze import` wrote. Images are read only when asked for."""
    folder = folder.resolve()
    if not (folder / MANIFEST).is_file():
        raise InputError(f"{folder} is not an imported data set. Make one: uiscope gaze import SOURCE OUT")
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if manifest["format"] != FORMAT_VERSION:
            raise ValueError(f"it is in format {manifest['format']}, and this uiscope reads {FORMAT_VERSION}")
        return Dataset(folder.name, tuple(_read_stimuli(folder)), manifest["degrees_assumed"])
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"Cannot read the data set {folder}: {error}. Import it again.") from error


def _read_stimuli(folder: Path) -> Iterable[Stimulus]:
    # Arrow's `read_table` and `to_numpy` both import pandas, which takes longer than all this.
    columns = pq.ParquetFile(folder / FIXATIONS).read().to_pydict()
    fixations = Fixations.at(*(columns[field.name] for field in fields(Fixations)))
    start = 0
    for row in pq.ParquetFile(folder / STIMULI).read().to_pylist():
        yield Stimulus(
            **{name: row[name] for name in _PLAIN_FIELDS},
            columns=json.loads(row["columns"]),
            fixations=fixations[start : start + row["fixations"]],
            image_file=_stored_file(folder, row["image_file"]),
            map_file=_stored_file(folder, row["map_file"]) if row["map_file"] else None,
        )
        start += row["fixations"]


def _stored_file(folder: Path, relative: str) -> Path:
    if Path(relative).is_absolute() or ".." in Path(relative).parts or not (folder / relative).is_file():
        raise ValueError(f"it does not hold {relative}")
    return folder / relative


def save(folder: Path, stimuli: Sequence[Stimulus], degrees_assumed: bool, summary: dict[str, Any]) -> None:
    """Write tables of `stimuli`, whose files are in `folder`, and a manifest of the other arguments."""
    rows = [
        {name: getattr(stimulus, name) for name in _PLAIN_FIELDS}
        | {
            "columns": json.dumps(dict(stimulus.columns)),
            "fixations": len(stimulus.fixations),
            "image_file": stimulus.image_file.relative_to(folder).as_posix(),
            "map_file": stimulus.map_file.relative_to(folder).as_posix() if stimulus.map_file else "",
        }
        for stimulus in stimuli
    ]
    pq.write_table(pa.Table.from_pylist(rows), folder / STIMULI)

    fixations = Fixations.joined([stimulus.fixations for stimulus in stimuli])
    images = np.repeat(np.array([s.name for s in stimuli], object), [len(s.fixations) for s in stimuli])
    columns = {field.name: getattr(fixations, field.name) for field in fields(Fixations)}
    pq.write_table(pa.table({"image": images} | columns), folder / FIXATIONS)

    manifest = {"format": FORMAT_VERSION, "degrees_assumed": degrees_assumed, "import": summary}
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=2), encoding="utf-8")
