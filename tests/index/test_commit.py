import hashlib
import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest

from uiscope.encoding.recipe import Recipe
from uiscope.errors import Failure, InputError
from uiscope.ids import SetId
from uiscope.index.commit import SetChange, apply_changes, commit, open_for_writing
from uiscope.index.manifest import SetEntry, manifest_key, read_latest
from uiscope.storage.store import StorageFault, open_store

RECIPE = Recipe.imported(4)


def entry(app, digest="one"):
    return SetEntry(SetId.of(app), "source", digest, "", 1, "file", 0, {}, {})


def put(store, after, before=None):
    return commit(
        store,
        RECIPE,
        "test",
        lambda base: apply_changes(store, base, base, [SetChange(after.id, before, after)]),
    )


@pytest.mark.parametrize("location", ["disk", "seaweedfs"], indirect=True)
def test_racing_writers_lose_nothing(location):
    store = open_store(location)
    with ThreadPoolExecutor(6) as pool:
        numbers = list(pool.map(lambda app: put(store, entry(app)).number, "abcdef"))
    assert sorted(numbers) == [1, 2, 3, 4, 5, 6]
    assert sorted(key.app for key in read_latest(store).sets) == list("abcdef")


def test_a_change_to_a_set_that_moved_on_is_not_applied(location):
    store = open_store(location)
    put(store, entry("a"))
    put(store, entry("a", "two"), before=entry("a"))
    manifest = put(store, entry("a", "stale"), before=entry("a"))
    assert (manifest.number, manifest.sets[SetId.of("a")].digest) == (2, "two")


class LosesAnswers:
    def __init__(self, store, writes, answer):
        self.store, self.writes, self.answer = store, writes, answer

    def __getattr__(self, name):
        return getattr(self.store, name)

    def create(self, key, data):
        if not key.startswith("manifests/"):
            return self.store.create(key, data)
        if self.writes:
            self.store.create(key, data)
        if self.answer == "timeout":
            raise StorageFault("timed out")
        return False


@pytest.mark.parametrize("answer", ["timeout", "412"])
def test_a_writer_that_won_without_hearing_so_commits_once(tmp_path, answer):
    store = LosesAnswers(open_store(tmp_path), writes=True, answer=answer)
    manifest = commit(store, RECIPE, "test", lambda base: replace(base, distances=(*base.distances, "x")))
    assert (manifest.number, read_latest(store).distances) == (1, ("x",))


def test_a_write_that_failed_is_a_fault(tmp_path):
    with pytest.raises(StorageFault, match="timed out"):
        put(LosesAnswers(open_store(tmp_path), writes=False, answer="timeout"), entry("a"))


def test_two_recipes_never_meet(tmp_path):
    put(open_store(tmp_path), entry("a"))
    with pytest.raises(InputError, match="rebuild"):
        commit(open_store(tmp_path), Recipe.imported(8), "test", lambda base: base)


@pytest.mark.parametrize("location", ["disk", "seaweedfs"], indirect=True)
@pytest.mark.parametrize(
    "key",
    [
        "notes.txt",
        "screens/home.png",
        "thumbnails/old/home.jpg",
        "reports/q3.html",
        "runs/1.json",
        "projections/2025.csv",
        f"screens/{hashlib.sha256(b'mine').hexdigest()}.parquet",
    ],
)
def test_a_folder_of_other_files_is_no_place_for_an_index(location, key):
    open_store(location).create(key, b"mine")
    with pytest.raises(InputError, match=f"not an index and not empty .it has {key}"):
        open_for_writing(open_store(location))


def test_a_crashed_first_runs_files_are_accepted(tmp_path):
    first_run = Path(__file__).with_name("format-1")
    index = shutil.copytree(first_run, tmp_path / "index", ignore=shutil.ignore_patterns("manifests"))
    (index / "thumbnails/.0123456789abcdef.tmp").write_bytes(b"half a part")
    (index / ".DS_Store").touch()
    assert open_for_writing(open_store(index)) is None


def test_a_newer_or_damaged_manifest_is_refused(tmp_path):
    store = open_store(tmp_path)
    store.create(manifest_key(1), json.dumps({"format": 99}).encode())
    with pytest.raises(InputError, match="format 99"):
        read_latest(store)
    store.create(manifest_key(2), b"{")
    with pytest.raises(Failure, match="damaged"):
        read_latest(store)
