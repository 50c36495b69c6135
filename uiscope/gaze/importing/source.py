"""What a reader finds in a study, before anything is mapped onto its images."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from uiscope.gaze.fixations import Fixations
from uiscope.gaze.importing.display import Size, Viewport
from uiscope.gaze.importing.files import ImageFiles, NameLookup


class Units(Enum):
    """What a log's x and y measure."""

    IMAGE_PIXELS = auto()
    IMAGE_FRACTIONS = auto()
    MEDIA_PIXELS = auto()  # from the image's corner, at the size of its viewing's `area` if there is one
    SCREEN_PIXELS = auto()
    SCREEN_FRACTIONS = auto()
    PIXELS = auto()  # of the monitor if the user names its size, else of the image


@dataclass(frozen=True)
class Viewing:
    """Fixations on one stimulus, by the log's name for it. The log may also know `screen` and `area`."""

    stimulus: str
    fixations: Fixations
    units: Units
    screen: Size | None = None
    area: Viewport | None = None


@dataclass(frozen=True)
class Log:
    """One file of fixations. `invalid` counts those that the tracker flagged or left without a position."""

    format: str
    viewings: list[Viewing]
    invalid: int = 0

    def renamed(self, new_name: Callable[[str], str]) -> "Log":
        """The same log, with `new_name` applied to each participant."""

        def rename(fixations: Fixations) -> Fixations:
            return replace(fixations, participant=np.array([*map(new_name, fixations.participant)], object))

        return replace(self, viewings=[replace(it, fixations=rename(it.fixations)) for it in self.viewings])


@dataclass(frozen=True)
class Skipped:
    """A file, row or image that the import left out."""

    name: str
    reason: str


@dataclass(frozen=True)
class RawStudy:
    """A study's images, logs and maps as found, with the `screen` and degree that its layout implies."""

    layout: str
    images: ImageFiles
    logs: list[Log]
    maps: ImageFiles = field(default_factory=NameLookup)
    columns: dict[Path, dict[str, str]] = field(default_factory=dict)
    screen: Size | None = None
    pixels_per_degree: float | None = None
    skipped: list[Skipped] = field(default_factory=list)


def groups(*keys: Sequence[object]) -> list[NDArray[np.intp]]:
    """The rows that agree in all `keys`, which are columns, in order of first appearance."""
    rows: dict[tuple[object, ...], list[int]] = {}
    for row, key in enumerate(zip(*keys, strict=True)):
        rows.setdefault(key, []).append(row)
    return [np.array(members, np.intp) for members in rows.values()]


def since_onset(time: NDArray[np.float64], stimuli: list[str], *keys: list[str]) -> NDArray[np.float64]:
    """Each row's `time` less that of the first row of its showing. Rows that agree in `keys` share a clock.

    A showing lasts until a row names another of the `stimuli`, so an image shown again starts anew.
    """
    elapsed = np.empty_like(time)
    for rows in groups([None] * len(time), *keys):
        shown, onset = None, np.nan
        for row in rows[np.argsort(time[rows], kind="stable")].tolist():
            if shown is None or stimuli[row] not in ("", shown):
                shown, onset = stimuli[row], time[row]
            elapsed[row] = time[row] - onset
    return elapsed


def log_of(format: str, stimuli: Sequence[str], fixations: Fixations, units: Units) -> Log:
    """A log in `format` of `fixations` in `units`, split by `stimuli`, which name each one's image."""
    return Log(format, [Viewing(stimuli[rows[0]], fixations[rows], units) for rows in groups(stimuli)])
