"""One interface over a folder and an `s3://` prefix."""

import os
import re
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, Protocol

from uiscope.errors import Failure, InputError

Location = str | os.PathLike[str]


class StorageFault(Failure):
    """A failure of the store to do what was asked. It may work another time."""


class Missing(StorageFault):
    """The store's answer that there is no such file."""


@dataclass(slots=True, unsafe_hash=True)  # Not frozen, which would make it take as long as its `stat`.
class Listed:
    """A file in a listing. `stamp` (an ETag, or mtime and ctime) changes when the file does.

    `modified` is when it arrived or last changed, in seconds since the epoch, by the store's clock.
    """

    key: str
    size: int
    stamp: str
    modified: float = field(default=0, compare=False)


class Store(Hashable, Protocol):
    """Files by key, a `/`-separated path below `uri`. Stores are picklable and hold no credentials."""

    @property
    def uri(self) -> str:
        """The canonical location, with no trailing slash."""

    def uri_of(self, key: str) -> str: ...

    def list(self, folder: str = "", deep: bool = True) -> Iterator[Listed]:
        """Every file, at any depth if `deep`. A folder that does not exist is empty."""

    def first(self, folder: str) -> str | None:
        """The least key in a flat folder, at a cost that does not grow with it."""

    def read(self, key: str) -> bytes: ...

    def open(self, key: str) -> BinaryIO:
        """A seekable file that fetches only what is read."""

    def create(self, key: str, data: bytes) -> bool:
        """Write a whole file atomically, unless it exists. False if another writer had it or was at it."""

    def replace(self, key: str, data: bytes) -> None:
        """Write a whole file atomically, over any that exists."""

    def delete(self, key: str) -> None:
        """A file that is already gone is no error."""


def check_recordable(uri: str) -> None:
    """Refuse a `uri` that is not UTF-8: a path may hold any bytes, but an index and S3 take only text."""
    if uri.encode(errors="replace").decode() != uri:
        raise InputError(f"The name {uri!a} is not UTF-8. Rename it.")


def open_store(location: Location) -> Store:
    """The store at `location`, a folder or an `s3://` prefix. Nothing is read yet."""
    uri = os.fspath(location)
    if re.match(r"\w+://[^/]*(@|:.*@)", uri):
        raise InputError("A location must not hold credentials. Give them in the usual AWS_* settings.")
    if uri.startswith("s3://"):
        from uiscope.storage.s3 import S3Store

        check_recordable(uri)
        bucket, _, prefix = uri.removeprefix("s3://").partition("/")
        if not bucket:
            raise InputError(f'"{uri}" names no bucket.')
        return S3Store(bucket, prefix.strip("/"))
    if not uri or "://" in uri or uri.startswith("s3:/"):  # `Path` drops a slash of s3://.
        raise InputError(f'"{uri}" is neither a folder nor an s3:// prefix.')
    from uiscope.storage.disk import DiskStore

    return DiskStore(Path(uri).expanduser().resolve())
