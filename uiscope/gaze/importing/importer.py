"""Import a study: map its fixations onto its images, count what is lost, and store the rest."""

import math
import shutil
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from uiscope.errors import InputError
from uiscope.gaze import dataset
from uiscope.gaze.dataset import Stimulus
from uiscope.gaze.fingerprint import fingerprint
from uiscope.gaze.fixations import Fixations
from uiscope.gaze.importing import display
from uiscope.gaze.importing.destination import check_destination, draft_of
from uiscope.gaze.importing.display import Size, Viewport
from uiscope.gaze.importing.files import NameLookup, images_in
from uiscope.gaze.importing.layouts import find_source
from uiscope.gaze.importing.source import RawStudy, Skipped, Units, Viewing
from uiscope.imaging.decode import BadImage, decode_file
from uiscope.runtime.downloads import file_sha256
from uiscope.tables import usual_spellings

# The set-up of Leiva et al. (2020), which stands in where a study's own is not given.
_PAPER_SCREEN = (1920, 1080)
_PAPER_PIXELS_PER_DEGREE = 50.0
_MOST_COLOUR_IN_A_MAP = 16


@dataclass(frozen=True)
class Options:
    """What a user says about a study that its files do not.

    `pixels_per_degree` counts the monitor's pixels if its size is known, and the image's otherwise.
    `placement` is one of `display.place`'s. `seconds` keeps the fixations that start that soon after onset.
    """

    images: Path | None = None
    maps: Path | None = None
    ignore_maps: bool = False
    screen: Size | None = None
    placement: str | None = None
    pixels_per_degree: float | None = None
    seconds: float | None = None
    replace: bool = False


@dataclass(frozen=True)
class Imported:
    """What an import kept. `outside`, `late`, `invalid` and `without_image` count dropped fixations."""

    formats: list[str]
    images: int
    maps: int
    participants: int
    fixations: int
    outside: int
    late: int
    invalid: int
    without_image: int
    pixels_per_degree: float  # the median over images, in their own pixels
    degrees_assumed: bool
    skipped: list[Skipped]


def import_study(paths: Sequence[Path], out: Path, options: Options) -> Imported:
    """Read `paths`, a folder or some logs, into the data set `out` with `options`, wholly or not at all."""
    for name, value in (("Pixels per degree", options.pixels_per_degree), ("Seconds", options.seconds)):
        if value is not None and not 0 < value < math.inf:
            raise InputError(f"{name} must be a number above 0, not {value:g}.")
    out = out.resolve()
    check_destination(out, options.replace, [path for path in (*paths, options.images, options.maps) if path])
    source = find_source(paths, options.images, options.seconds)
    with draft_of(out) as draft:
        return _Import(source, options, draft).run()


class _Import:
    """One import of `source` into the empty `folder`, which counts what it drops."""

    def __init__(self, source: RawStudy, options: Options, folder: Path) -> None:
        self._source, self._options, self._folder = source, options, folder
        # The release's maps of a time window are already cut to it. Any other map is of the whole viewing.
        self._seconds = None if source.layout == "ueyes-maps" else options.seconds
        unwanted = options.ignore_maps or self._seconds is not None
        self._maps = images_in(options.maps) if options.maps else NameLookup() if unwanted else source.maps
        self._skipped = list(source.skipped)
        self._lost: Counter[str] = Counter(invalid=sum(log.invalid for log in source.logs))
        self._degrees_assumed = False

    def run(self) -> Imported:
        viewings, maps = self._viewings_by_image(), self._maps_by_image()
        stimuli = []
        for name, path in self._source.images.named.items():
            try:
                if stimulus := self._stimulus(name, path, viewings.get(path, []), maps.get(path)):
                    stimuli.append(stimulus)
            except BadImage as error:
                self._skipped.append(Skipped(name, str(error)))
                self._lost["without_image"] += sum(len(each.fixations) for each in viewings.get(path, []))
        if not stimuli:
            raise InputError(self._why_nothing())
        imported = Imported(
            formats=[self._source.layout, *sorted({log.format for log in self._source.logs})],
            images=len(stimuli),
            maps=sum(stimulus.map_file is not None for stimulus in stimuli),
            participants=len({name for each in stimuli for name in each.fixations.participant} - {""}),
            fixations=sum(len(stimulus.fixations) for stimulus in stimuli),
            **{reason: self._lost[reason] for reason in ("outside", "late", "invalid", "without_image")},
            pixels_per_degree=float(np.median([stimulus.pixels_per_degree for stimulus in stimuli])),
            degrees_assumed=self._degrees_assumed,
            skipped=self._skipped,
        )
        dataset.save(self._folder, stimuli, self._degrees_assumed, asdict(imported))
        return imported

    def _viewings_by_image(self) -> dict[Path, list[Viewing]]:
        images, logs = self._source.images, self._source.logs
        usual = usual_spellings(p for log in logs for it in log.viewings for p in it.fixations.participant)
        viewings = [viewing for log in logs for viewing in log.renamed(usual.__getitem__).viewings]
        names = {viewing.stimulus for viewing in viewings}
        one_file_given = self._options.images is not None and self._options.images.is_file()
        if len(images.named) == 1 and (names == {""} or (one_file_given and len(names) == 1)):
            return dict.fromkeys(images.named.values(), viewings)
        if names == {""}:
            raise InputError(
                "The fixations do not say which image they were on. "
                "Add an image column, or name the one image with --images FILE."
            )
        by_image: dict[Path, list[Viewing]] = {}
        unmatched: Counter[str] = Counter()
        for viewing in viewings:
            if image := images.find(viewing.stimulus):
                by_image.setdefault(image, []).append(viewing)
            else:
                unmatched[viewing.stimulus or "(no stimulus)"] += len(viewing.fixations)
        self._lost["without_image"] += unmatched.total()
        for name, count in unmatched.items():
            self._skipped.append(Skipped(name, f"no image of this name, for {count} fixations"))
        return by_image

    def _maps_by_image(self) -> dict[Path, Path]:
        by_image: dict[Path, Path] = {}
        for name, path in self._maps.named.items():
            if not (image := self._source.images.find(name)):
                self._skipped.append(Skipped(name, "a map with no image of its name"))
            elif by_image.setdefault(image, path) != path:
                raise InputError(f"{image.name} has two maps: {by_image[image]} and {path}.")
        return by_image

    def _stimulus(
        self, name: str, path: Path, viewings: list[Viewing], map_file: Path | None
    ) -> Stimulus | None:
        if not viewings and not map_file:
            self._skipped.append(Skipped(name, "no fixations and no map"))
            return None
        pixels = decode_file(path)
        size = (pixels.shape[1], pixels.shape[0])
        fixations = Fixations.joined([self._on_image(viewing, size) for viewing in viewings])
        if map_file and not _has_density(map_file):
            map_file = None
        if not len(fixations) and not map_file:
            reason = "no fixations on the image" if viewings else "its map is blank"
            self._skipped.append(Skipped(name, reason))
            return None
        columns = self._source.columns.get(path, {})
        stored = self._store(path, "images")
        return Stimulus(
            name=name,
            sha256=stored.stem,
            fingerprint=fingerprint(pixels),
            width=size[0],
            height=size[1],
            pixels_per_degree=self._pixels_per_degree(name, size, viewings, columns),
            columns=columns,
            fixations=fixations,
            image_file=stored,
            map_file=self._store(map_file, "maps") if map_file else None,
        )

    def _area(self, size: Size, viewing: Viewing | None) -> Viewport | None:
        """Where the image lay on the monitor, if that is known."""
        if viewing and viewing.area and viewing.units is Units.MEDIA_PIXELS:
            # An area of another shape is a window onto a page that scrolled, unscaled.
            alike = math.isclose(viewing.area.width * size[1], viewing.area.height * size[0], rel_tol=0.01)
            return viewing.area if alike else Viewport(0, 0, *size)
        if viewing and viewing.area and not self._options.placement:
            return viewing.area
        screen = self._screen(viewing)
        return display.place(size, screen, self._options.placement or "fit") if screen else None

    def _screen(self, viewing: Viewing | None) -> Size | None:
        return self._options.screen or (viewing.screen if viewing else None) or self._source.screen

    def _on_image(self, viewing: Viewing, size: Size) -> Fixations:
        fixations, units = viewing.fixations, viewing.units
        x, y = fixations.x, fixations.y
        on_monitor = self._options.screen or self._options.placement
        if (units is Units.PIXELS and not on_monitor) or (units is Units.MEDIA_PIXELS and not viewing.area):
            units = Units.IMAGE_PIXELS
        if units is Units.IMAGE_FRACTIONS:
            x, y = x * size[0], y * size[1]
        elif units is not Units.IMAGE_PIXELS:
            area, screen = self._area(size, viewing), self._screen(viewing)
            if area is None:
                raise InputError(
                    "These fixations are in the monitor's coordinates. Give its size: --screen 1920x1080."
                )
            if screen and units is Units.SCREEN_FRACTIONS:
                x, y = x * screen[0], y * screen[1]
            x, y = (x - area.left) * size[0] / area.width, (y - area.top) * size[1] / area.height

        fixations = self._without("invalid", replace(fixations, x=x, y=y), np.isnan(x) | np.isnan(y))
        if self._seconds is not None:
            if np.isnan(fixations.start_ms).any():
                raise InputError(f"--seconds needs start times, which fixations on {viewing.stimulus} lack.")
            fixations = self._without("late", fixations, fixations.start_ms >= 1000 * self._seconds)
        x, y = fixations.x, fixations.y
        return self._without("outside", fixations, (x < 0) | (x >= size[0]) | (y < 0) | (y >= size[1]))

    def _without(self, reason: str, fixations: Fixations, lost: NDArray[np.bool_]) -> Fixations:
        self._lost[reason] += int(lost.sum())
        return fixations[~lost]

    def _pixels_per_degree(
        self, name: str, size: Size, viewings: list[Viewing], columns: dict[str, str]
    ) -> float:
        """In the image's own pixels."""
        if (cell := columns.get("pixels_per_degree")) and not self._options.pixels_per_degree:
            return _positive(cell, f"pixels_per_degree of {name}")
        given = self._options.pixels_per_degree or self._source.pixels_per_degree
        area = self._area(size, viewings[0] if viewings else None)
        if given and not area:
            return given
        self._degrees_assumed |= not given
        area = area or display.place(size, _PAPER_SCREEN, "fit")
        magnification = math.sqrt(area.width * area.height / (size[0] * size[1]))
        return (given or _PAPER_PIXELS_PER_DEGREE) / magnification

    def _store(self, path: Path, kind: str) -> Path:
        """Copy a file under its SHA-256, so that no name from a source becomes a path."""
        stored = self._folder / kind / (file_sha256(path, verify=True) + path.suffix.lower())
        stored.parent.mkdir(exist_ok=True)
        return shutil.copyfile(path, stored)

    def _why_nothing(self) -> str:
        if self._lost["outside"]:
            return "All fixations fall outside their images. Check --screen and --placement."
        if not self._source.logs and not self._maps.named:
            tables = "".join(f" {each.reason}" for each in self._source.skipped[:3])
            return f"Found images, but neither fixations nor a maps folder.{tables}"
        reasons = "; ".join(f"{each.name}: {each.reason}" for each in self._skipped[:4])
        return f"No image has fixations or a map. {reasons}."


def _has_density(map_file: Path) -> bool:
    pixels = decode_file(map_file)
    if (pixels.max(axis=2) - pixels.min(axis=2)).max() > _MOST_COLOUR_IN_A_MAP:
        raise InputError(f"{map_file} is in colour. A density map is grey, and brighter where people looked.")
    return bool(pixels[..., 0].any())


def _positive(cell: str, what: str) -> float:
    with suppress(ValueError):
        if 0 < (value := float(cell.replace(",", "."))) < math.inf:
            return value
    raise InputError(f'The {what} is "{cell}", not a number above 0.')
