"""Where a study keeps its images, fixations and maps: a plain folder, or the UEyes or SALICON release."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from uiscope.errors import InputError
from uiscope.gaze.fixations import Fixations
from uiscope.gaze.importing import salicon
from uiscope.gaze.importing.files import ImageFiles, NameLookup, child, images_in, visible_files
from uiscope.gaze.importing.logs import read_log, read_logs_in, without_copies
from uiscope.gaze.importing.plain import read_columns
from uiscope.gaze.importing.source import Log, RawStudy, Skipped, Units, Viewing
from uiscope.imaging.decode import decode_file

_IMAGE_FOLDERS = ("images", "ui_screenshots", "screenshots", "stimuli")
_MAP_FOLDERS = ("maps", "density_maps")
_DOT_MAP_FOLDERS = ("fixmaps", "fixation_maps")
_UEYES_SCREEN = (1920, 1200)
_UEYES_PIXELS_PER_DEGREE = 40.0  # the sigma of its authors' own maps
_UEYES_COLUMNS = {"category": "type", "train/test": "split"}


def find_source(paths: Sequence[Path], images: Path | None, seconds: float | None) -> RawStudy:
    """Read `paths`, a folder or some logs. `images` says where those are; `seconds` picks UEyes' maps."""
    if missing := [path for path in paths if not path.exists()]:
        raise InputError(f"No folder or file {missing[0]}.")
    if all(path.is_file() for path in paths):
        beside = _images_of(paths[0].parent, images)
        logs, copies = without_copies({path: read_log(path) for path in paths})
        return RawStudy("logs", beside, logs, skipped=copies)
    if len(paths) > 1:
        raise InputError("Give one folder, or any number of files.")
    folder = paths[0]
    if child(folder, "eyetracker_logs", "saliency_maps") and child(folder, "image_types.csv", "info.csv"):
        return _ueyes(folder, _images_of(folder, images), seconds)
    mat_files = visible_files(folder, [".mat"], "fixations/**/COCO_*")
    json_files = visible_files(folder, [".json"], "**/fixations_*2014.json")
    if mat_files or json_files:
        return _salicon(folder, images, mat_files, json_files)
    return _plain(folder, _images_of(folder, images))


def _images_of(folder: Path, override: Path | None) -> ImageFiles:
    place = override or child(folder, *_IMAGE_FOLDERS)
    images = images_in(place) if place else images_in(folder, "*")
    if not images.named:
        raise InputError(
            f"No images in {place or folder}. Put them in {folder / 'images'}, or give --images."
        )
    return images


def _plain(folder: Path, images: ImageFiles) -> RawStudy:
    about_images, table = child(folder, "images.csv"), child(folder, "fixations.csv")
    by_file, skipped = ({table: read_log(table)}, []) if table else read_logs_in(folder, ignored=about_images)
    logs, copies = without_copies(by_file)
    skipped += copies
    if not logs and (dot_maps := child(folder, *_DOT_MAP_FOLDERS)):
        logs = [_read_dot_maps(dot_maps)]
    columns: dict[Path, dict[str, str]] = {}
    if about_images:
        columns, unmatched = read_columns(about_images, images)
        skipped += unmatched
        unlisted = (name for name, path in images.named.items() if path not in columns)
        skipped += [Skipped(f"the columns of {name}", "images.csv has no row for it") for name in unlisted]
    return RawStudy("folder", images, logs, images_in(child(folder, *_MAP_FOLDERS)), columns, skipped=skipped)


def _ueyes(folder: Path, images: ImageFiles, seconds: float | None) -> RawStudy:
    """The trackers' logs if they are there, else the authors' maps of the first 1, 3 or 7 seconds."""
    types = child(folder, "image_types.csv") or folder / "info.csv"
    columns = {
        image: {_UEYES_COLUMNS.get(name, name): value.casefold() for name, value in row.items()}
        for image, row in read_columns(types, images, key="image_name")[0].items()
    }
    source = RawStudy("ueyes", images, [], NameLookup(), columns, _UEYES_SCREEN, _UEYES_PIXELS_PER_DEGREE)
    if log_folder := child(folder, "eyetracker_logs"):
        logs, skipped = read_logs_in(log_folder)
        return replace(source, logs=[_by_ueyes_participant(log) for log in logs.values()], skipped=skipped)
    window = f"{seconds or 7:g}s"
    dots, maps = (child(folder / "saliency_maps", f"{kind}_{window}") for kind in ("fixmaps", "heatmaps"))
    if not (dots or maps):
        raise InputError(
            f"{folder} has neither eyetracker_logs nor saliency_maps/heatmaps_{window}. "
            "UEyes has maps of 1, 3 and 7 seconds."
        )
    dot_logs = [_read_dot_maps(dots)] if dots else []
    return replace(source, layout="ueyes-maps", logs=dot_logs, maps=images_in(maps))


def _by_ueyes_participant(log: Log) -> Log:
    """Logs are named BLOCK_khNUMBER, and one person saw several blocks."""
    return log.renamed(lambda name: name.rpartition("_")[2].casefold())


def _salicon(folder: Path, override: Path | None, mat_files: list[Path], json_files: list[Path]) -> RawStudy:
    maps = child(folder, "maps")
    found = images_in(override or child(folder, "images") or folder).named.values()
    # Names are unique across splits. The test split's gaze is not public, so it holds nothing to import.
    public = [path for path in found if "COCO_test" not in path.name and maps not in path.parents]
    images = NameLookup((path.name, path) for path in public)
    logs = [salicon.read_mat(path) for path in mat_files if "COCO_test" not in path.name]
    splits = {path: re.match("COCO_([a-z]+)", path.name) for path in images.named.values()}
    columns = {path: {"split": match[1]} for path, match in splits.items() if match}
    logs = logs or [salicon.read_json(path) for path in json_files]
    return RawStudy("salicon", images, logs, images_in(maps), columns)


def _read_dot_maps(folder: Path) -> Log:
    """A fixation at the centre of each bright dot. Dots that touch count once."""
    viewings = []
    for name, path in images_in(folder).named.items():
        grey = decode_file(path)[..., 0]
        *_, centres = cv2.connectedComponentsWithStats((grey > grey.max() // 2).astype(np.uint8))
        x, y = ((centres[1:] + 0.5) / grey.shape[::-1]).T
        viewings.append(Viewing(name, Fixations.at(x, y), Units.IMAGE_FRACTIONS))
    return Log("fixation-maps", viewings)
