"""The folder that an import writes to. Files that uiscope did not write are left as they are."""

import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pyarrow.parquet as pq

from uiscope.errors import InputError
from uiscope.gaze.dataset import FIXATIONS, MANIFEST, STIMULI

_STORED_PICTURE = re.compile(r"(images|maps)/[0-9a-f]{64}(\.[^/]*)?")


def check_destination(out: Path, replace: bool, inputs: Sequence[Path]) -> None:
    """Refuse `out` unless it is new, has only hidden files, or is a data set to `replace`.

    The `inputs` of the import must not be among the files that it replaces.
    """
    if not out.exists() or (out.is_dir() and not any(out.glob("[!.]*"))):
        return
    pictures = _stored_pictures(out)
    if not (pictures or _has_manifest(out)):
        raise InputError(f"{out} exists and is not a data set. Name a new folder, after the source.")
    if not replace:
        raise InputError(f"{out} already holds a data set. Add --replace to import over it.")
    inside = [path.resolve() for path in inputs if path.resolve().is_relative_to(out)]
    if any(picture.is_relative_to(path) for path in inside for picture in pictures):
        raise InputError(f"Replacing {out} would delete the files being imported. Name another folder.")


@contextmanager
def draft_of(out: Path) -> Iterator[Path]:
    """An empty folder to write a data set in. If the block succeeds, it becomes the data set in `out`."""
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".importing-", dir=out if out.exists() else out.parent) as name:
        draft = Path(name) / "new"
        draft.mkdir()
        yield draft
        if out.exists():
            _replace_files(draft, out, backups=Path(name))
        else:
            draft.rename(out)


def _replace_files(draft: Path, out: Path, backups: Path) -> None:
    """Pictures are named by content, so the new ones can join the old before the tables change."""
    old = _stored_pictures(out)
    new = {out / file.relative_to(draft): file for file in draft.glob("*/*")}
    with ExitStack() as undo:
        for target, file in new.items():
            target.parent.mkdir(exist_ok=True)
            if not target.exists():
                undo.callback(target.unlink, missing_ok=True)
            shutil.move(file, target)
        for name in MANIFEST, STIMULI, FIXATIONS:
            if (out / name).exists():
                undo.callback(os.replace, shutil.copy(out / name, backups), out / name)
            else:
                undo.callback((out / name).unlink, missing_ok=True)
        # With no manifest, a reader refuses the data set instead of mixing old and new tables.
        (out / MANIFEST).unlink(missing_ok=True)
        for name in FIXATIONS, STIMULI, MANIFEST:
            (draft / name).replace(out / name)
        undo.pop_all()
    for picture in old - new.keys():
        picture.unlink(missing_ok=True)


def _stored_pictures(folder: Path) -> set[Path]:
    """The images and maps that the data set lists. None if its table is missing, damaged or a user's."""
    try:
        columns = pq.ParquetFile(folder / STIMULI).read().to_pydict()
        listed = columns["image_file"] + columns["map_file"]
    except (OSError, ValueError, KeyError):
        return set()
    return {folder / name for name in listed if _STORED_PICTURE.fullmatch(str(name))}


def _has_manifest(folder: Path) -> bool:
    """Other programs write a `dataset.json` too."""
    try:
        return {"format", "degrees_assumed", "import"} <= set(json.loads((folder / MANIFEST).read_bytes()))
    except (OSError, ValueError, TypeError):
        return False
