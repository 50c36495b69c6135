"""A store under an S3 prefix. Endpoint, region and credentials follow the usual `AWS_*` settings."""

import io
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, BinaryIO, cast

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError, ParamValidationError

from uiscope.errors import InputError
from uiscope.storage.store import Listed, Missing, StorageFault

_LOST_THE_RACE = (409, 412)
_BODY_ATTEMPTS = 3
_TAIL_BYTES = 64 * 1024


@dataclass(frozen=True)
class S3Store:
    """A `Store` under `prefix` in `bucket`."""

    bucket: str
    prefix: str

    @property
    def uri(self) -> str:
        return f"s3://{self.bucket}/{self.prefix}".rstrip("/")

    def uri_of(self, key: str) -> str:
        return f"{self.uri}/{key}"

    def list(self, folder: str = "", deep: bool = True) -> Iterator[Listed]:
        start = len(self._path(""))
        with self._faults("list", folder):
            pages = _client().get_paginator("list_objects_v2")
            request = {"Bucket": self.bucket, "Prefix": self._path(f"{folder}/" if folder else "")}
            found = pages.paginate(**request, **({} if deep else {"Delimiter": "/"}))
            for item in _without_folder_markers(item for page in found for item in page.get("Contents", ())):
                etag, modified = item["ETag"].strip('"'), item["LastModified"].timestamp()
                yield Listed(item["Key"][start:], item["Size"], etag, modified)

    def first(self, folder: str) -> str | None:
        prefix = self._path(f"{folder}/")
        with self._faults("list", folder):
            # Starting after the dot passes over a folder marker and hidden files.
            page = _client().list_objects_v2(
                Bucket=self.bucket, Prefix=prefix, StartAfter=f"{prefix}.~", MaxKeys=1
            )
        return next((item["Key"][len(self._path("")) :] for item in page.get("Contents", ())), None)

    def read(self, key: str) -> bytes:
        return self.get(key)[0]

    def open(self, key: str) -> BinaryIO:
        return cast(BinaryIO, _RangedFile(self, key))

    def create(self, key: str, data: bytes) -> bool:
        with self._faults("write", key):
            try:
                _client().put_object(Bucket=self.bucket, Key=self._path(key), Body=data, IfNoneMatch="*")
            except ClientError as error:
                if error.response["ResponseMetadata"]["HTTPStatusCode"] in _LOST_THE_RACE:
                    return False
                raise
        return True

    def replace(self, key: str, data: bytes) -> None:
        with self._faults("write", key):
            _client().put_object(Bucket=self.bucket, Key=self._path(key), Body=data)

    def upload(self, key: str, file: BinaryIO) -> None:
        """As `replace`, for a file of any size. One request takes at most 5 GB."""
        with self._faults("write", key):
            _client().upload_fileobj(file, self.bucket, self._path(key))

    def delete(self, key: str) -> None:
        with self._faults("delete", key):
            _client().delete_object(Bucket=self.bucket, Key=self._path(key))

    def get(self, key: str, span: str | None = None) -> tuple[bytes, int]:
        """An object, or an HTTP byte range of it; and the size of the whole."""
        request = {"Bucket": self.bucket, "Key": self._path(key)}
        request |= {"Range": f"bytes={span}"} if span else {}
        attempts_left = _BODY_ATTEMPTS
        with self._faults("read", key):
            while True:
                try:
                    response = _client().get_object(**request)
                except ClientError as error:
                    if error.response["Error"].get("Code") != "InvalidRange":
                        raise
                    return b"", 0  # No range lies within an empty object.
                try:
                    data = response["Body"].read()
                except BotoCoreError:  # boto3 retries requests, but not a body that breaks off.
                    attempts_left -= 1
                    if not attempts_left:
                        raise
                else:
                    return data, int(response.get("ContentRange", f"/{len(data)}").rpartition("/")[2])

    def _path(self, key: str) -> str:
        return f"{self.prefix}/{key}" if self.prefix else key

    @contextmanager
    def _faults(self, action: str, key: str) -> Iterator[None]:
        try:
            yield
        except ParamValidationError as error:
            raise InputError(f'"{self.bucket}" is not a valid bucket name.') from error
        except (BotoCoreError, ClientError) as error:
            code = error.response["Error"].get("Code") if isinstance(error, ClientError) else None
            if code == "NoSuchBucket":
                raise InputError(f'There is no bucket "{self.bucket}".') from error
            kind = Missing if code == "NoSuchKey" else StorageFault
            cause = str(error)
            if isinstance(error, ClientError) and not code:
                status = error.response["ResponseMetadata"]["HTTPStatusCode"]
                cause = f"HTTP {status} from something that is not S3, such as a proxy."
            raise kind(f"Cannot {action} {self.uri}/{key}: {cause}") from error


def _without_folder_markers(items: Iterable[Any]) -> Iterator[Any]:
    """Consoles mark the folder `a/` with an object `a/`, and some gateways with an empty `a`.

    `items` are in key order, so an empty one is held back until the keys have passed `a/`.
    """
    empty: list[Any] = []
    for item in items:
        while empty and item["Key"] >= (folder := f"{empty[-1]['Key']}/"):
            held = empty.pop()
            if not item["Key"].startswith(folder):
                yield held
        if item["Key"].endswith("/"):
            continue
        if item["Size"]:
            yield item
        else:
            empty.append(item)
    yield from empty


class _RangedFile(io.RawIOBase):
    """An object as a seekable file. Opening fetches its size and its tail, where Parquet has its footer."""

    def __init__(self, store: S3Store, key: str) -> None:
        self._store, self._key, self._position = store, key, 0
        self._tail, self._size = store.get(key, f"-{_TAIL_BYTES}")

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def read(self, size: int | None = -1) -> bytes:
        start = min(self._position, self._size)
        self._position = end = self._size if size is None or size < 0 else min(start + size, self._size)
        tail_start = self._size - len(self._tail)
        if start >= tail_start or start == end:
            return self._tail[start - tail_start : end - tail_start]
        return self._store.get(self._key, f"{start}-{end - 1}")[0]


def _client() -> Any:
    return _client_for(frozenset(item for item in os.environ.items() if item[0].startswith("AWS_")))


@lru_cache(maxsize=4)
def _client_for(settings: frozenset[tuple[str, str]]) -> Any:
    """One client per process, until the settings that boto3 reads change."""
    attempts = int(dict(settings).get("AWS_MAX_ATTEMPTS", 6))
    config = Config(
        retries={"mode": "standard", "total_max_attempts": attempts},
        connect_timeout=10,
        read_timeout=30,
        max_pool_connections=32,
    )
    try:
        return boto3.session.Session().client("s3", config=config)
    except ValueError as error:
        raise InputError(
            f"Bad AWS_* setting. {error}. An endpoint starts with http:// or https://."
        ) from error
