"""Files derived from a snapshot, cached so that all processes on a machine share one copy."""

import hashlib
import mmap
import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, suppress
from itertools import accumulate
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from uiscope.cache import cache_dir
from uiscope.errors import Failure

Arrays = dict[str, NDArray[Any]]
_Loaded = TypeVar("_Loaded")

_ALWAYS_KEPT = 2
_BYTES_KEPT = 4e9


def cached(
    kind: str,
    identity: Iterable[object],
    write: Callable[[Path], None],
    load: Callable[[Path], _Loaded],
    kept: int = 6,
) -> _Loaded:
    """`load` of the folder that `write` fills, once per identity.

    The `kept` most recently used of each kind stay, or fewer if they are large.
    """
    shelf = cache_dir("arrays", kind)
    folder = shelf / hashlib.sha256("\0".join(map(str, identity)).encode()).hexdigest()[:32]
    with suppress(FileNotFoundError):  # Not written yet, or evicted just now.
        os.utime(folder)
        return load(folder)

    from filelock import FileLock

    with FileLock(shelf / ".lock"):
        if not folder.exists():
            draft = shelf / ".draft"
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir()
            try:
                write(draft)
                for file in draft.iterdir():
                    with file.open("rb") as written:
                        os.fsync(written.fileno())
                os.utime(draft)
                draft.rename(folder)
            except OSError as error:
                raise Failure(f"Cannot write to the cache in {shelf}: {error.strerror}.") from error
            finally:
                shutil.rmtree(draft, ignore_errors=True)
            _evict(shelf, kept)
        return load(folder)


def mapped_arrays(
    kind: str, identity: Iterable[object], write: Callable[[Path], None], kept: int = 6
) -> Arrays:
    """The `.npy` files that `write` puts in a cached folder, memory-mapped read-only."""
    return cached(kind, identity, write, _load, kept)


def earlier_arrays(draft: Path) -> Iterator[Arrays]:
    """For a `write` that is filling `draft`: the others of its kind, the most recently used first."""
    return map(_load, _by_last_use(draft.parent))


def save_arrays(folder: Path, arrays: Mapping[str, NDArray[Any]]) -> None:
    for name, array in arrays.items():
        save_in_parts(folder, [{name: array}], len(array))


def save_in_parts(folder: Path, parts: Iterable[Mapping[str, NDArray[Any]]], rows: int) -> None:
    """Save arrays of `rows` rows, which `parts` gives some at a time."""
    with ExitStack() as stack:
        files = {}
        for part in parts:
            for name, array in part.items():
                if name not in files:
                    files[name] = stack.enter_context((folder / f"{name}.npy").open("wb"))
                    header = {
                        "descr": array.dtype.str,
                        "fortran_order": False,
                        "shape": (rows, *array.shape[1:]),
                    }
                    np.lib.format.write_array_header_1_0(files[name], header)
                files[name].write(np.ascontiguousarray(array).data)  # NumPy's writers can miss a full disk.


def new_array(path: Path, shape: tuple[int, int]) -> NDArray[np.float32]:
    """A mapped float32 file to fill. Its space is claimed now: a full disk would later be a bus error."""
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
    arrays = {file.stem: np.asarray(np.load(file, mmap_mode="r")) for file in folder.iterdir()}
    folder.stat()  # Eviction renames before it deletes, so a folder that is still here was whole.
    return arrays


def _by_last_use(shelf: Path) -> list[Path]:
    return sorted(shelf.glob("[!.]*"), key=lambda folder: folder.stat().st_mtime_ns, reverse=True)


def _evict(shelf: Path, kept: int) -> None:
    """Drop the least recently used. Processes that have them mapped keep them."""
    folders = _by_last_use(shelf)
    totals = accumulate(sum(file.stat().st_size for file in folder.iterdir()) for folder in folders)
    kept = min(kept, max(_ALWAYS_KEPT, sum(total <= _BYTES_KEPT for total in totals)))
    for folder in folders[kept:]:
        shutil.rmtree(shelf / ".evicted", ignore_errors=True)
        shutil.rmtree(folder.rename(shelf / ".evicted"))
