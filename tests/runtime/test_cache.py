import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from uiscope.errors import Failure
from uiscope.runtime import cache
from uiscope.runtime.cache import cached, cached_bytes

DIGEST = "0123456789abcdef" * 2


@pytest.fixture(autouse=True)
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("UISCOPE_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def write_two(folder):
    (folder / "a").write_text("first")
    (folder / "b").write_text("second")


def read_all(folder):
    return {file.name: file.read_text() for file in folder.glob("[!.]*")}


def overwrite_keeping_mtime(file):
    before = file.stat()
    time.sleep(0.02)  # Timestamps advance in ticks.
    file.write_text("wrong")
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))


DAMAGES = {
    "overwritten": lambda entry: overwrite_keeping_mtime(entry / "a"),
    "cut": lambda entry: (entry / "a").write_text(""),
    "one file gone": lambda entry: (entry / "b").unlink(),
    "all files gone": lambda entry: [file.unlink() for file in entry.iterdir()],
    "renamed": lambda entry: (entry / "a").rename(entry / "aa"),
}


@pytest.mark.parametrize("verify", [True, False])
@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_entry_is_rebuilt_however_large(root, monkeypatch, damage, verify):
    monkeypatch.setattr(cache, "_BYTES_ALWAYS_VERIFIED", 0)
    whole = cached("kind", "key", write_two, read_all)
    DAMAGES[damage](*root.glob("entries/kind/[!.]*"))
    assert cached("kind", "key", write_two, read_all, verify=verify) == whole == {"a": "first", "b": "second"}
    assert cached("kind", "key", pytest.fail, read_all, verify=verify) == whole


def test_an_untouched_large_entry_is_read_through_once_a_day(monkeypatch):
    reads, checksum, now = [], cache._checksum, time.time()
    monkeypatch.setattr(cache, "_BYTES_ALWAYS_VERIFIED", 0)
    monkeypatch.setattr(time, "time", lambda: now)
    cached("kind", "key", write_two, read_all)
    monkeypatch.setattr(cache, "_checksum", lambda *entry: reads.append(entry) or checksum(*entry))
    for days, verify, expected in [(0, False, 0), (1, False, 1), (0, False, 1), (0, True, 2)]:
        now += days * 24 * 3600
        cached("kind", "key", pytest.fail, read_all, verify=verify)
        assert len(reads) == expected


def test_an_entry_is_written_once_and_never_seen_half_done():
    writes = []

    def write(folder):
        writes.append((folder / "a").write_text("half"))
        time.sleep(0.1)
        (folder / "a").write_text("whole")

    def fail(folder):
        (folder / "a").write_text("half")
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cached("kind", "key", fail, read_all)
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda _: cached("kind", "key", write, read_all)["a"], range(4))) == {"whole"}
    assert len(writes) == 1


@pytest.mark.parametrize(("size", "kept"), [(10, 6), (8000, 2)])
def test_the_most_recently_used_stay_and_fewer_if_large(root, monkeypatch, size, kept):
    monkeypatch.setattr(cache, "_BYTES_KEPT", 10_000)
    monkeypatch.setattr(cache, "_BYTES_ALWAYS_VERIFIED", 1000)
    cached_bytes("kind", "favourite", lambda: bytes(size), kept=6)
    for key in range(8):
        cached_bytes("kind", key, lambda: bytes(size), kept=6)
        time.sleep(0.02)
        cached_bytes("kind", "favourite", pytest.fail, kept=6)
    assert len(list(root.glob("entries/kind/[!.]*"))) == kept


def test_small_entries_are_made_side_by_side():
    both = threading.Barrier(2, timeout=10)
    with ThreadPoolExecutor(2) as pool:
        made = pool.map(lambda key: cached_bytes("kind", key, lambda: bytes([both.wait()])), "ab")
        assert sorted(made) == [b"\0", b"\1"]


def test_a_cache_that_cannot_be_written_is_named(root):
    root.write_text("a file")
    with pytest.raises(Failure, match="UISCOPE_CACHE"):
        cached("kind", "key", write_two, read_all)
