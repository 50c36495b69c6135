"""The bookkeeping around the models, in calls, objects and bytes. Files and products are generated."""

import gc
import hashlib
import shutil
from collections import Counter

import numpy as np
import pytest

from uiscope import Index, index_catalogue
from uiscope.index import known as known_module
from uiscope.index.health import Health
from uiscope.index.known import Known
from uiscope.index.manifest import Manifest, require_latest
from uiscope.index.parts import Ref
from uiscope.index.products import Shelves, Thumbnail
from uiscope.index.screens import Screen
from uiscope.pipelines import local, stages, update
from uiscope.pipelines.decoding import Decoded
from uiscope.pipelines.indexing import plan
from uiscope.pipelines.runs import Request
from uiscope.storage.disk import DiskStore
from uiscope.storage.store import Listed, open_store

OPTIONS = {"recipe": "fast", "saliency": "none"}
SCREENS = 20


def fill(source, sets):
    for number in sets:
        folder = source / f"app{number}/ios/1"
        folder.mkdir(parents=True)
        for screen in range(SCREENS):
            (folder / f"{screen}.png").write_text(f"{number} {screen}")
    return source


def sha256(text):
    return hashlib.sha256(text.encode()).hexdigest()


@pytest.fixture(autouse=True)
def no_models(monkeypatch):
    """Any bytes pass for a screen, whose embedding starts with a number made from them."""

    class Encoder:
        def embed(self, screens):
            return np.pad(
                np.array([[int(sha256(data.decode())[:4], 16)] for data in screens], np.float32),
                [(0, 0), (0, 511)],
            )

    monkeypatch.setattr(stages.Models, "_encoder", Encoder())
    monkeypatch.setattr(
        local.DecoderProcess,
        "decode",
        lambda _, order: Decoded(1, 1, b"jpeg", order.recipe and order.data, None),
    )
    monkeypatch.setattr(local, "usable_cores", lambda: 2)


@pytest.fixture
def store_calls(monkeypatch):
    """Files listed and read, by their top folder, or as parts."""
    calls, listing, reading = Counter(), DiskStore.list, DiskStore.read

    def counted_list(store, *arguments):
        for file in listing(store, *arguments):
            calls["list", store.root.name] += 1
            yield file

    def counted_read(store, key):
        calls["read", "parts" if key.endswith(".parquet") else store.root.name] += 1
        return reading(store, key)

    monkeypatch.setattr(DiskStore, "list", counted_list)
    monkeypatch.setattr(DiskStore, "read", counted_read)
    return calls


def test_the_objects_alive_do_not_grow_with_the_catalogue(tmp_path, monkeypatch):
    monkeypatch.setattr(update, "SETS_PER_FILE", 4)
    monkeypatch.setattr(known_module, "_MOST_RECENT", 64)
    monkeypatch.setattr("uiscope.pipelines.sizing._SMALLEST_CHUNK", 32)
    finish, calls, alive = stages.Models.finish, Counter(), []

    def count_objects(models, prepared):
        calls["finish"] += 1
        if calls["finish"] % 20 == 0:
            alive.append(sum(type(one) in (Listed, Screen, Ref, stages.Wanted) for one in gc.get_objects()))
        return finish(models, prepared)

    monkeypatch.setattr(stages.Models, "finish", count_objects)
    run = index_catalogue(fill(tmp_path / "source", range(100)), tmp_path / "index", **OPTIONS)
    assert (run.snapshot, run.embedded, len(alive)) == (1, 2000, 3)
    assert max(alive) < 1000  # Holding them all would take five for each file.
    snapshot = Index.open(tmp_path / "index").snapshot
    expected = [
        int(sha256(f"{entry.id.app[3:]} {screen.name[:-4]}")[:4], 16)
        for entry in snapshot.sets
        for screen in snapshot.screens(entry)
    ]
    assert snapshot.raw_embeddings.vectors[:, 0].tolist() == expected


def test_a_rerun_lists_once_and_fetches_only_the_changed_set(tmp_path, store_calls, monkeypatch):
    source, index = fill(tmp_path / "source", range(30)), tmp_path / "index"
    index_catalogue(source, index, **OPTIONS)
    store_calls.clear()
    assert index_catalogue(source, index).snapshot == 1
    assert (store_calls["list", "source"], store_calls["read", "source"]) == (600, 0)
    assert store_calls["read", "parts"] == 0

    (source / "app3/ios/1/new.png").write_text("never seen")
    shutil.copy(source / "app29/ios/1/7.png", source / "app3/ios/1/copy.png")
    read_screens, sets_read = update.read_screens, []
    monkeypatch.setattr(
        update, "read_screens", lambda store, sets: sets_read.extend(sets) or read_screens(store, sets)
    )
    store_calls.clear()
    run = index_catalogue(source, index)
    assert (run.changed, run.embedded, len(sets_read)) == (["app3/ios/1"], 1, 1)
    assert (store_calls["list", "source"], store_calls["read", "source"]) == (602 + 22, 2)


def test_a_set_that_gains_a_subfolder_during_the_run_is_held(tmp_path, monkeypatch):
    source, index, finish = fill(tmp_path / "source", range(2)), tmp_path / "index", stages.Models.finish

    def disturbed(models, prepared):
        (source / "app0/ios/1/more").mkdir(exist_ok=True)
        (source / "app0/ios/1/more/late.png").write_text("late")
        return finish(models, prepared)

    monkeypatch.setattr(stages.Models, "finish", disturbed)
    run = index_catalogue(source, index, **OPTIONS)
    assert (run.added, [held.set for held in run.held]) == (["app1/ios/1"], ["app0/ios/1"])
    assert plan(Request(source, index)).files == SCREENS + 1


def test_a_set_waits_for_a_copy_that_a_later_chunk_has_claimed(tmp_path, monkeypatch):
    source, process = fill(tmp_path / "source", range(3)), local.process
    shutil.copytree(source / "app0", source / "twin")
    monkeypatch.setattr(local, "process", lambda *arguments: (one for one in list(process(*arguments))[::-1]))
    run = index_catalogue(source, tmp_path / "index", **OPTIONS)
    assert (run.sets, run.embedded, run.failed) == (4, 60, [])


@pytest.mark.parametrize("augment", ["crop", "mockup"])
def test_known_products_are_found_in_sets_and_in_spare_parts(tmp_path, augment):
    store = open_store(tmp_path / "index")
    index_catalogue(fill(tmp_path / "source", range(2)), store.uri, augment=augment, **OPTIONS)
    snapshot = Index.open(store.uri).snapshot
    shelves = Shelves(store, snapshot.recipe, saliency="of another model")
    spare = shelves.put_thumbnails({sha256("spare"): Thumbnail(b"", 1, 1)})
    for manifest in require_latest(store), Manifest(snapshot.recipe):
        known = Known.read(shelves, manifest, Health(store, manifest))
        assert {product: known.get(product) for product in spare} == spare
        for screen in snapshot.screens(snapshot.sets[1]):
            found = {kind: known.get((kind, key)) for kind, key in shelves.products_of(screen.sha256, "ios")}
            assert found == screen.products | {"attention": None}
            assert (known.get(shelves.product("embedding", screen.sha256, "android")) is None) == (
                augment == "mockup"
            )
            assert known.get(("thumbnail", screen.sha256[:16] + "0" * 48)) is None
