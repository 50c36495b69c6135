"""How every command writes a file for its user: whole or not at all, and never over someone else's."""

import csv
import io
import os
import secrets
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, cast

from uiscope.errors import Failure, InputError
from uiscope.storage.store import Location, Missing, open_store

if TYPE_CHECKING:
    from uiscope.storage.s3 import S3Store

Recogniser = Callable[[BinaryIO], bool]
"""Whether an existing file is an earlier output of this kind, which a new one may replace."""

_HEAD_BYTES = 64 * 1024
_MOST_BYTES_CREATED = 2**29  # They are held in memory.


class OutputFile:
    """A path or `s3://` URI to write to. It is checked when made, so a command can refuse before it works."""

    def __init__(self, location: Location, is_earlier_output: Recogniser) -> None:
        self.name, self._is_earlier_output = os.fspath(location), is_earlier_output
        self._path = None if self.name.startswith("s3://") else Path(self.name).expanduser()
        folder, self._key = os.path.split(open_store(location).uri)
        if self.name.endswith("/") or (self._path.is_dir() if self._path else folder == "s3:"):
            raise InputError(f"{self.name} is a folder. Name a file to write.")
        self._store = open_store(folder)
        self._check_replaceable()

    def write(self, data: bytes) -> None:
        with self.open() as file:
            file.write(data)

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        """What is written takes the place of the earlier file only once all of it is stored."""
        try:
            if self._path is None:
                with tempfile.TemporaryFile() as file:
                    yield file
                    size, _ = file.tell(), file.seek(0)
                    # Creating comes first, since a role may be allowed nothing else.
                    if size > _MOST_BYTES_CREATED or not self._store.create(self._key, file.read()):
                        self._check_replaceable()
                        file.seek(0)
                        cast("S3Store", self._store).upload(self._key, file)
            elif self._is_stream():
                with self._path.open("wb") as file:
                    yield file
            else:
                with self._draft_of(Path(self._store.uri, self._key)) as file:
                    yield file
        except OSError as error:
            raise Failure(f"Cannot write {self.name}: {error.strerror or error}.") from error

    @contextmanager
    def _draft_of(self, path: Path) -> Iterator[BinaryIO]:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(f".{secrets.token_hex(8)}.tmp")
        try:
            with draft.open("xb") as file:
                with suppress(FileNotFoundError):  # A private file stays private.
                    shutil.copymode(path, draft)
                yield file
                file.flush()
                os.fsync(file.fileno())
            self._check_replaceable()
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)

    def _is_stream(self) -> bool:
        """Such as `/dev/stdout`, which has nothing to lose and must not be replaced."""
        return self._path is not None and self._path.exists() and not self._path.is_file()

    def _check_replaceable(self) -> None:
        if self._is_stream():
            return
        with suppress(Missing), self._store.open(self._key) as file:
            is_empty = not file.read(1)
            file.seek(0)
            if not (is_empty or self._is_earlier_output(file)):
                raise InputError(
                    f"{self.name} exists, and is no earlier output of this kind. Delete it, or name another."
                )


def output_in(folder: Location, name: str) -> str:
    """The location of the file `name` in `folder`, which may be an `s3://` prefix, as the user spelled it."""
    given = os.fspath(folder)
    return f"{given.rstrip('/')}/{name}" if "://" in given else str(Path(given, name))


def marked_with(mark: bytes) -> Recogniser:
    """A test that recognises a file by `mark` near its start."""
    return lambda file: mark in file.read(_HEAD_BYTES)


def table_starting_with(*headers: Sequence[str]) -> Recogniser:
    """Recognises a CSV or Parquet file whose first columns are one of `headers`."""

    def recognises(file: BinaryIO) -> bool:
        import pyarrow as pa
        import pyarrow.parquet as pq

        names = next(csv.reader(io.StringIO(file.read(1024).decode(errors="replace"), newline="")))
        with suppress(pa.ArrowException):
            names = pq.read_schema(file).names
        return any(names[: len(header)] == list(header) for header in headers)

    return recognises
