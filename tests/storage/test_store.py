import os
import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest

from uiscope.errors import InputError
from uiscope.storage.store import Missing, open_store


def test_files_come_back_by_any_name(location):
    store = pickle.loads(pickle.dumps(open_store(location + "/")))
    keys = ["a b/c+d%20#.png", "a b/日本語.png", "ab/x"]
    assert all(store.create(key, key.encode()) for key in keys)
    assert [store.read(key).decode() for key in keys] == keys
    assert sorted((file.key, file.size) for file in store.list()) == [
        (key, len(key.encode())) for key in keys
    ]
    assert sorted(file.key for file in store.list("a b")) == keys[:2]
    assert not list(store.list("a"))
    assert not list(store.list(deep=False))
    assert (store.first("a b"), store.first("none")) == (keys[0], None)
    with pytest.raises(Missing, match="nothing"):
        store.read("nothing")


def test_a_file_is_created_once(location):
    store = open_store(location)
    assert store.create("key", b"first")
    assert not store.create("key", b"second")
    assert store.read("key") == b"first"


@pytest.mark.parametrize("location", ["disk", "seaweedfs"], indirect=True)
def test_one_of_many_racing_writers_wins(location):
    store = open_store(location)
    with ThreadPoolExecutor(8) as pool:
        won = list(pool.map(lambda writer: store.create("key", bytes([writer])), range(8)))
    assert sum(won) == 1
    assert store.read("key") == bytes([won.index(True)])


@pytest.mark.parametrize("size", [100, 200_000])
def test_open_reads_any_range(location, size):
    store, data = open_store(location), os.urandom(size)
    store.create("key", data)
    with store.open("key") as file:
        assert file.read(10) == data[:10]
        file.seek(-8, os.SEEK_END)
        assert (file.tell(), file.read(100)) == (size - 8, data[-8:])
        file.seek(size // 2)
        assert file.read() == data[size // 2 :]


@pytest.mark.parametrize("s3_prefix", ["seaweedfs"], indirect=True)
def test_a_listing_of_several_pages_is_whole(s3_prefix):
    store, keys = open_store(s3_prefix), [f"{number % 7}/{number}" for number in range(1100)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda key: store.create(key, b"x"), keys))
    assert sorted(file.key for file in store.list()) == sorted(keys)


@pytest.mark.parametrize("s3_prefix", ["moto"], indirect=True)
def test_an_empty_object_is_a_file_unless_it_marks_a_folder(s3_prefix):
    store = open_store(s3_prefix)
    files = {"a.png": b"", "a/b-c": b"", "a/b/x.png": b"x", "a/empty": b"", "z": b""}
    for key, data in (files | {"a": b"", "a/b": b"", "a/b/": b""}).items():
        store.replace(key, data)
    assert sorted(file.key for file in store.list()) == sorted(files)


def test_a_missing_bucket_is_named(s3_prefix):
    with pytest.raises(InputError, match='no bucket "no-such-bucket"'):
        list(open_store("s3://no-such-bucket/prefix").list())


def test_links_are_followed_but_not_in_circles(tmp_path):
    (tmp_path / "real").mkdir()
    (tmp_path / "real/file").write_bytes(b"x")
    (tmp_path / "link").symlink_to(tmp_path / "real")
    (tmp_path / "real/up").symlink_to(tmp_path)
    assert sorted(file.key for file in open_store(tmp_path).list()) == ["link/file", "real/file"]
    assert [file.key for file in open_store(tmp_path).list("real")] == ["real/file"]


def test_other_schemes_are_refused():
    with pytest.raises(InputError, match="neither a folder nor an s3:// prefix"):
        open_store("gs://bucket/prefix")
