"""The bookkeeping around the models, in calls, objects and bytes. Files and products are generated."""

import gc
import hashlib
import shutil
from collections import Counter

import numpy as np
import pytest

from uiscope import Index, index_catalogue
from uiscope.index import lookup as known_module
from uiscope.index.health import FileHealth
from uiscope.index.lookup import ProductLookup
from uiscope.index.manifest import Manifest, require_latest
from uiscope.index.parts import Ref
from uiscope.index.products import write_rows
from uiscope.index.screens import StoredScreen
from uiscope.pipelines.indexing import local, plan, stages
from uiscope.pipelines.indexing.runs import IndexRequest
from uiscope.pipelines.indexing.sync import plan_index
from uiscope.products.attention import AttentionProduct
from uiscope.products.embedding import EmbeddingProduct
from uiscope.products.thumbnail import Thumbnail, ThumbnailProduct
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

    def embed(screens):
        firsts = np.array([[int(sha256(data.decode())[:4], 16)] for data in screens], np.float32)
        return np.pad(firsts, [(0, 0), (0, 511)])

    def decode(_, request):
        return [request.data if it.uses_model else Thumbnail(b"jpeg", 1, 1) for it in request.products]

    monkeypatch.setattr(EmbeddingProduct, "load", lambda *_: embed)
    monkeypatch.setattr(local.DecoderProcess, "decode", decode)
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
    monkeypatch.setattr(plan, "SETS_PER_FILE", 4)
    monkeypatch.setattr(known_module, "_MOST_RECENT", 64)
    monkeypatch.setattr("uiscope.pipelines.indexing.sizing._SMALLEST_CHUNK", 32)
    finish, calls, alive = stages.ModelStage.finish, Counter(), []

    def count_objects(models, prepared):
        calls["finish"] += 1
        if calls["finish"] % 20 == 0:
            alive.append(
                sum(type(one) in (Listed, StoredScreen, Ref, stages.FileToFetch) for one in gc.get_objects())
            )
        return finish(models, prepared)

    monkeypatch.setattr(stages.ModelStage, "finish", count_objects)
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
    read_screens, sets_read = plan.read_screens, []
    monkeypatch.setattr(
        plan, "read_screens", lambda store, sets: sets_read.extend(sets) or read_screens(store, sets)
    )
    store_calls.clear()
    run = index_catalogue(source, index)
    assert (run.changed, run.embedded, len(sets_read)) == (["app3/ios/1"], 1, 1)
    assert (store_calls["list", "source"], store_calls["read", "source"]) == (602 + 22, 2)


def test_a_set_that_gains_a_subfolder_during_the_run_is_held(tmp_path, monkeypatch):
    source, index, finish = fill(tmp_path / "source", range(2)), tmp_path / "index", stages.ModelStage.finish

    def disturbed(models, prepared):
        (source / "app0/ios/1/more").mkdir(exist_ok=True)
        (source / "app0/ios/1/more/late.png").write_text("late")
        return finish(models, prepared)

    monkeypatch.setattr(stages.ModelStage, "finish", disturbed)
    run = index_catalogue(source, index, **OPTIONS)
    assert (run.added, [held.set for held in run.held]) == (["app1/ios/1"], ["app0/ios/1"])
    assert plan_index(IndexRequest(source, index)).files == SCREENS + 1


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
    embedding, thumbnail = EmbeddingProduct(snapshot.recipe), ThumbnailProduct(snapshot.recipe)
    products = [embedding, thumbnail, AttentionProduct(snapshot.recipe, {"digest": "of another model"})]
    spare = write_rows(store, thumbnail, {sha256("spare"): Thumbnail(b"", 1, 1)})
    for manifest in require_latest(store), Manifest(snapshot.recipe):
        known = ProductLookup.read(store, products, manifest, FileHealth(store, manifest))
        assert {key: known.get(key) for key in spare} == spare
        for screen in snapshot.screens(snapshot.sets[1]):
            found = {it.name: known.get((it.name, it.key(screen.sha256, "ios"))) for it in products}
            assert found == screen.products | {"attention": None}
            on_android = known.get(("embedding", embedding.key(screen.sha256, "android")))
            assert (on_android is None) == (augment == "mockup")
            assert known.get(("thumbnail", screen.sha256[:16] + "0" * 48)) is None
