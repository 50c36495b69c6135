"""A store in a local or mounted folder."""

import os
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from uiscope.errors import InputError
from uiscope.storage.store import Listed, Missing, StorageFault


@dataclass(frozen=True)
class DiskStore:
    """A `Store` in the folder `root`."""

    root: Path

    @property
    def uri(self) -> str:
        return str(self.root)

    def uri_of(self, key: str) -> str:
        return f"{self.uri}/{key}"

    def list(self, folder: str = "", deep: bool = True) -> Iterator[Listed]:
        if self.root.is_file():
            raise InputError(f"{self.root} is a file, not a folder.")
        top = self.root / folder
        with _faults("list", top):
            if top.exists():
                above = (os.path.realpath(self.root / parent) for parent in Path(folder).parents)
                yield from _walk(top, f"{folder}/" if folder else "", deep, tuple(above))

    def first(self, folder: str) -> str | None:
        path = self.root / folder
        with _faults("list", path):
            names = os.listdir(path) if path.exists() else []  # noqa: PTH208  (Paths cost more than the call.)
        return min((f"{folder}/{name}" for name in names if not name.startswith(".")), default=None)

    def read(self, key: str) -> bytes:
        with _faults("read", self.root / key):
            return (self.root / key).read_bytes()

    def open(self, key: str) -> BinaryIO:
        with _faults("read", self.root / key):
            return (self.root / key).open("rb")

    def create(self, key: str, data: bytes) -> bool:
        return self._write(key, data, os.link)  # Unlike a rename, a link never replaces.

    def replace(self, key: str, data: bytes) -> None:
        self._write(key, data, os.replace)

    def delete(self, key: str) -> None:
        with _faults("delete", self.root / key):
            (self.root / key).unlink(missing_ok=True)

    def _write(self, key: str, data: bytes, publish: Callable[[Path, Path], None]) -> bool:
        path = self.root / key
        draft = path.with_name(f".{secrets.token_hex(8)}.tmp")
        with _faults("write", path):
            path.parent.mkdir(parents=True, exist_ok=True)
            try:
                with draft.open("wb") as file:
                    file.write(data)
                    file.flush()
                    os.fsync(file.fileno())
                publish(draft, path)
            except FileExistsError:
                return False
            finally:
                draft.unlink(missing_ok=True)
            _sync_folder(path.parent)
        return True


def _walk(top: Path, top_prefix: str, deep: bool, above: tuple[str, ...]) -> Iterator[Listed]:
    """Each folder's files come together, before those of its subfolders."""
    folders = [(os.path.realpath(top), top_prefix, above)]
    while folders:
        folder, prefix, ancestors = folders.pop()
        if folder in ancestors:  # A link back up. Some mounts give every folder the same inode.
            continue
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)  # Spares each `stat` the whole path.
        try:
            for entry in list(os.scandir(descriptor)):
                if not entry.is_dir():
                    if file := _listed(entry, prefix):
                        yield file
                elif deep and not entry.name.startswith(".") and entry.name != "lost+found":
                    path = f"{folder.removesuffix('/')}/{entry.name}"
                    real = os.path.realpath(path) if entry.is_symlink() else path
                    folders.append((real, f"{prefix}{entry.name}/", (*ancestors, folder)))
        except OSError as error:  # It names only the entry.
            error.filename = f"{folder}/{error.filename}" if isinstance(error.filename, str) else folder
            raise
        finally:
            os.close(descriptor)


def _listed(entry: os.DirEntry[str], prefix: str) -> Listed | None:
    if not (entry.is_file() or entry.is_symlink()):
        return None
    try:
        status = entry.stat()
    except FileNotFoundError:  # A dangling link is listed, so that reading it is a fault.
        return Listed(prefix + entry.name, 0, "") if entry.is_symlink() else None
    # A copy or a build tool can set a file's mtime to anything, but not its ctime.
    stamp = f"{status.st_mtime_ns}-{status.st_ctime_ns}"
    return Listed(prefix + entry.name, status.st_size, stamp, status.st_ctime)


def _sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def _faults(action: str, path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        kind = Missing if isinstance(error, FileNotFoundError) else StorageFault
        raise kind(f"Cannot {action} {error.filename or path}: {error.strerror}.") from error
