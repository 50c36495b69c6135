"""Somewhere for libraries to write when the home folder is not, as in a container with an arbitrary uid."""

import os
from pathlib import Path


def redirect_library_caches() -> None:
    """If the user's cache folder cannot be written, point libraries at `$UISCOPE_CACHE/libraries`.

    They read these variables when they are imported. Variables that are already set stay.
    """
    own = os.environ.get("UISCOPE_CACHE")
    usual = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111  (Never raises.)
    if not own or _can_create(Path(usual)):
        return
    folders = {"HF_HOME": "huggingface", "MPLCONFIGDIR": "matplotlib", "NUMBA_CACHE_DIR": "numba"}
    if os.access(Path(usual, "huggingface"), os.R_OK):  # A read-only image may come with its models.
        del folders["HF_HOME"]
    for variable, folder in folders.items():
        os.environ.setdefault(variable, str(Path(own, "libraries", folder).absolute()))


def _can_create(folder: Path) -> bool:
    nearest = next((path for path in (folder, *folder.parents) if os.access(path, os.F_OK)), folder)
    return folder.is_absolute() and nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)
