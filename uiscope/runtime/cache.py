"""This machine's disk cache, for all that can be made again. It is bounded, and checksummed."""

import hashlib
import json
import os
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import accumulate
from pathlib import Path
from typing import TypeVar

from uiscope.errors import Failure

Loaded = TypeVar("Loaded")

_ALWAYS_KEPT = 2
_BYTES_KEPT = 4e9
_BYTES_ALWAYS_VERIFIED = 64e6
_SECONDS_VERIFIED = 24 * 3600  # A failing disk changes bytes and no timestamp.
_DIGEST = "[0-9a-f]" * 32


def cache_root() -> Path:
    """`$UISCOPE_CACHE`, or else the platform's cache folder for uiscope."""
    from platformdirs import user_cache_path

    return Path(os.environ.get("UISCOPE_CACHE") or user_cache_path("uiscope"))


def digest_of(key: object) -> str:
    """32 hex digits for `key`, which is any JSON value."""
    return hashlib.sha256(json.dumps(key, sort_keys=True).encode()).hexdigest()[:32]


def cached(
    kind: str,
    key: object,
    write: Callable[[Path], object],
    load: Callable[[Path], Loaded],
    kept: int = 6,
    verify: bool = True,
) -> Loaded:
    """`load` of the folder that `write` fills for `key`, any JSON value.

    If the entry is missing or damaged, one process writes it while the others wait. Of each `kind`,
    about `kept` entries stay, the most recently used, or fewer if large. `verify` is as in `read_entry`.
    """
    entry = _use_entry(kind, key)
    if (loaded := read_entry(entry, load, verify)) is not None:
        return loaded

    from filelock import FileLock  # Slow to import, and a warm start does without.

    try:
        cache_root().mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(entry.parent / ".lock", poll_interval=0.005):
            if (loaded := read_entry(entry, load, verify)) is not None:
                return loaded
            _write_entry(entry, write)
            _evict(entry, kept)
            return load(entry)
    except OSError as error:
        raise Failure(f"Cannot write to the cache (UISCOPE_CACHE) in {cache_root()}: {error}") from error


def cached_bytes(kind: str, key: object, make: Callable[[], bytes], kept: int = 64) -> bytes:
    """What `make` returns, as an entry of `cached`. No process waits for another's `make`."""

    def load(entry: Path) -> bytes:
        return (entry / "bytes").read_bytes()

    entry = _use_entry(kind, key)
    if (stored := read_entry(entry, load)) is not None:
        return stored
    made = make()
    return cached(kind, key, lambda draft: (draft / "bytes").write_bytes(made), load, kept)


def read_entry(entry: Path, load: Callable[[Path], Loaded], verify: bool = True) -> Loaded | None:
    """`load(entry)`, or None if it fails its checksum, or `load` raises `OSError` or `ValueError`.

    Without `verify`, a large entry is not read through if that was done today and nothing wrote to it since.
    What goes into an index or another entry must come from a verified one.
    """
    with suppress(OSError, ValueError):
        stamp, verified = _stamp(entry), entry / ".verified"
        is_quick = not verify and _is_large(entry)
        if not (is_quick and verified.exists() and verified.read_bytes() == _today(stamp)):
            if (entry / ".checksum").read_bytes() != _checksum(entry, entry.name):
                verified.unlink()
                return None
            if is_quick:
                with suppress(OSError):  # A read-only cache still serves.
                    verified.write_bytes(_today(stamp))
        loaded = load(entry)
        if _stamp(entry) == stamp:  # Or it was evicted meanwhile.
            return loaded
    return None


def entries_in(folder: Path) -> list[Path]:
    """The entries in the folder of one kind, the most recently used first."""
    return sorted(folder.glob(_DIGEST), key=lambda entry: entry.stat().st_mtime_ns, reverse=True)


def _use_entry(kind: str, key: object) -> Path:
    """The entry's path. If it exists, it becomes the most recently used."""
    entry = cache_root() / "entries" / kind / digest_of(key)
    with suppress(OSError):
        os.utime(entry)
    return entry


def _write_entry(entry: Path, write: Callable[[Path], object]) -> None:
    draft = entry.with_name(".draft")
    for folder in (entry, draft):
        shutil.rmtree(folder, ignore_errors=True)
    draft.mkdir()
    try:
        write(draft)
        if _is_large(draft):  # Its stamp must not outlive its bytes in a crash.
            for path in _files(draft):
                with path.open("rb") as file:
                    os.fsync(file.fileno())
            (draft / ".verified").write_bytes(_today(_stamp(draft)))
        (draft / ".checksum").write_bytes(_checksum(draft, entry.name))
        draft.rename(entry)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _files(entry: Path) -> list[Path]:
    return sorted(entry.glob("[!.]*"))


def _size(entry: Path) -> int:
    return sum(path.stat().st_size for path in _files(entry))


def _is_large(entry: Path) -> bool:
    return _size(entry) > _BYTES_ALWAYS_VERIFIED


def _checksum(entry: Path, name: str) -> bytes:
    from xxhash import xxh3_128

    parts = [name]
    for path in _files(entry):
        with path.open("rb") as file:
            parts += [path.name, hashlib.file_digest(file, xxh3_128).hexdigest()]
    return digest_of(parts).encode()


def _stamp(entry: Path) -> str:
    """Changes when a file is added, removed or written to: no program can set a ctime back."""
    files = ((path.name, path.stat()) for path in _files(entry))
    return digest_of([(name, status.st_ino, status.st_size, status.st_ctime_ns) for name, status in files])


def _today(stamp: str) -> bytes:
    return f"{stamp} {time.time() // _SECONDS_VERIFIED}".encode()


def _evict(newest: Path, kept: int) -> None:
    """Delete the least recently used entries of `newest`'s kind. A process keeps those it has mapped."""
    if _is_large(newest):
        totals = accumulate(map(_size, entries_in(newest.parent)))
        kept = min(kept, max(_ALWAYS_KEPT, sum(total <= _BYTES_KEPT for total in totals)))
    elif len(os.listdir(newest.parent)) < kept * 1.1:  # noqa: PTH208  (Thousands of phrases are slow to sort.)
        return
    for entry in entries_in(newest.parent)[kept:]:
        shutil.rmtree(entry, ignore_errors=True)
