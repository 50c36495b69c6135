"""Read file names as UTF-8 whatever the locale, so that ids and screen names do not depend on it."""

import os
import sys
from collections.abc import Iterator
from dataclasses import replace
from typing import BinaryIO

from uiscope.storage.disk import DiskStore
from uiscope.storage.store import Listed, Store, open_store


class _Utf8Folder(DiskStore):
    """A folder to read, in a process that decodes file names in some other way."""

    @property
    def uri(self) -> str:
        return as_utf8(super().uri)

    def list(self, folder: str = "", deep: bool = True) -> Iterator[Listed]:
        return (replace(file, key=as_utf8(file.key)) for file in super().list(_as_local(folder), deep))

    def read(self, key: str) -> bytes:
        return super().read(_as_local(key))

    def open(self, key: str) -> BinaryIO:
        return super().open(_as_local(key))


def with_utf8_names(store: Store) -> Store:
    """`store`, made to give its file names as UTF-8 if this process would not."""
    if isinstance(store, DiskStore) and sys.getfilesystemencoding() != "utf-8":
        return _Utf8Folder(**vars(store))
    return store


def open_folder(uri: str) -> Store:
    """The store at a `uri` that was read as UTF-8, as from a table, and not from the system."""
    return with_utf8_names(open_store(uri if "://" in uri else _as_local(uri)))


def as_utf8(location: str) -> str:
    """A `location` that came from the system, such as an argument, read as UTF-8."""
    return location if "://" in location else os.fsencode(location).decode(errors="surrogateescape")


def _as_local(text: str) -> str:
    return os.fsdecode(text.encode(errors="surrogateescape"))
