"""Arrays in the disk cache, memory-mapped so that all processes on a machine share one copy."""

import mmap
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from uiscope.runtime.cache import cached, entries_in, read_entry

Arrays = dict[str, NDArray[Any]]


def mapped_arrays(
    kind: str, key: object, write: Callable[[Path], None], kept: int = 6, verify: bool = True
) -> Arrays:
    """The `.npy` files that `write` puts in a folder, mapped read-only. The arguments are `cached`'s."""
    return cached(kind, key, write, _load, kept, verify)


def earlier_arrays(draft: Path, is_useful: Callable[[Arrays], bool]) -> Iterator[Arrays]:
    """For a `write` that is filling `draft`: verified entries of its kind, if `is_useful`, newest first."""
    for entry in entries_in(draft.parent):
        unverified = read_entry(entry, _load, verify=False)
        if unverified and is_useful(unverified) and (arrays := read_entry(entry, _load)):
            yield arrays


def save_arrays(folder: Path, arrays: Mapping[str, NDArray[Any]]) -> None:
    """Save each of `arrays` in `folder`, as NAME.npy."""
    for name, array in arrays.items():
        save_in_parts(folder, [{name: array}], len(array))


def save_in_parts(folder: Path, parts: Iterable[Mapping[str, NDArray[Any]]], rows: int) -> None:
    """Save arrays of `rows` rows in `folder`. `parts` gives them some at a time."""
    with ExitStack() as stack:
        files = {}
        for part in parts:
            for name, array in part.items():
                if name not in files:
                    files[name] = stack.enter_context((folder / f"{name}.npy").open("wb"))
                    shape = rows, *array.shape[1:]
                    header = {"descr": array.dtype.str, "fortran_order": False, "shape": shape}
                    np.lib.format.write_array_header_1_0(files[name], header)
                files[name].write(np.ascontiguousarray(array).data)  # NumPy's writers can miss a full disk.


def new_array(path: Path, shape: tuple[int, int]) -> NDArray[np.float32]:
    """A mapped float32 file of `shape` at `path`. Space is claimed now: a full disk would be a bus error."""
    array = np.lib.format.open_memmap(path, "w+", np.float32, shape)
    if hasattr(os, "posix_fallocate"):
        with path.open("r+b") as file:
            os.posix_fallocate(file.fileno(), 0, path.stat().st_size)
    return array


def release(array: NDArray[Any]) -> None:
    """Hand a mapped array's pages back, so that one pass over it holds little. It stays valid."""
    owner: Any = array
    while isinstance(owner, np.ndarray):
        owner = owner.base
    if isinstance(owner, mmap.mmap):
        owner.madvise(mmap.MADV_DONTNEED)


def _load(folder: Path) -> Arrays:
    return {file.stem: np.asarray(np.load(file, mmap_mode="r")) for file in folder.glob("[!.]*.npy")}
