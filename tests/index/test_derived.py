"""What is read, and cached on this machine, for a query."""

import resource
import shutil

import numpy as np
import pyarrow.parquet as pq
import pytest

from uiscope import Failure, Index, import_vectors
from uiscope.encoding.vectors import unit
from uiscope.index import derived, importing, mapped
from uiscope.storage.disk import DiskStore
from uiscope.transport.search import sketch

RANDOM = np.random.default_rng(6)
SETS = {f"app{number:03d}/ios/1": RANDOM.normal(size=(32, 8)) for number in range(200)}


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("UISCOPE_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def embedding_parts_read(monkeypatch):
    keys, open_file = [], DiskStore.open

    def counting(store, key):
        if key.startswith("embeddings/"):
            keys.append(key)
        return open_file(store, key)

    monkeypatch.setattr(DiskStore, "open", counting)
    return keys


def test_a_new_snapshot_fetches_only_its_new_sets(import_sets, embedding_parts_read):
    assert len(Index.open(import_sets(SETS)).snapshot.vectors) == 200
    assert len(embedding_parts_read) == 7
    embedding_parts_read.clear()
    changed = {"app050/ios/1": RANDOM.normal(size=(5, 8)), "aardvark/ios/1": RANDOM.normal(size=(3, 8))}
    vectors = Index.open(import_sets(changed)).snapshot.vectors.vectors
    assert len(embedding_parts_read) == 1
    expected = np.concatenate([rows for _, rows in sorted((SETS | changed).items())])
    assert np.allclose(vectors, unit(expected), atol=1e-6)


def test_a_consistency_check_reads_one_set_once_its_peers_are_known(import_sets, embedding_parts_read, cache):
    index = Index.open(import_sets(SETS))
    index.consistency("app000")
    embedding_parts_read.clear()
    assert len(index.consistency("app100").screens) == 32
    assert len(embedding_parts_read) == 1
    assert [shelf.name for shelf in (cache / "arrays").iterdir()] == ["standings"]


def test_arrays_made_in_parts_equal_those_made_whole(import_sets, monkeypatch):
    monkeypatch.setattr(derived, "_ROWS_AT_ONCE", 1000)
    snapshot = Index.open(import_sets(SETS)).snapshot
    assert all(
        np.array_equal(snapshot.sketch[name], whole) for name, whole in sketch(snapshot.vectors).items()
    )
    assert np.allclose(snapshot.outlines[-1, :-1], unit(SETS["app199/ios/1"]).mean(axis=0), atol=1e-6)


@pytest.mark.parametrize(("numbers", "kept"), [(10, 6), (1000, 2)])
def test_the_cache_keeps_fewer_of_large_arrays(cache, monkeypatch, numbers, kept):
    monkeypatch.setattr(mapped, "_BYTES_KEPT", 10_000)
    for identity in range(8):
        mapped.mapped_arrays("kind", [identity], lambda to: mapped.save_arrays(to, {"a": np.zeros(numbers)}))
    assert len(list(cache.glob("arrays/kind/[!.]*"))) == kept


def test_rows_may_be_imported_in_any_order(import_sets, tmp_path):
    ordered = Index.open(import_sets(SETS)).snapshot
    table = pq.read_table(tmp_path / "vectors.parquet")
    pq.write_table(table.take(RANDOM.permutation(len(table))), tmp_path / "shuffled.parquet")
    import_vectors(tmp_path / "shuffled.parquet", tmp_path / "shuffled")
    assert np.array_equal(Index.open(tmp_path / "shuffled").snapshot.vectors.vectors, ordered.vectors.vectors)


def test_a_file_that_changes_between_the_passes_imports_nothing(import_sets, tmp_path, monkeypatch):
    import_sets(SETS)
    file, survey = tmp_path / "vectors.parquet", importing._survey

    def then_shorten(source):
        surveyed = survey(source)
        pq.write_table(pq.read_table(file)[:-32], file)
        return surveyed

    monkeypatch.setattr(importing, "_survey", then_shorten)
    with pytest.raises(Failure, match="changed while it was being read"):
        import_vectors(file, tmp_path / "second")
    assert not (tmp_path / "second/manifests").exists()


@pytest.mark.parametrize("kind", ["sketch", "shortlist"])
def test_a_full_disk_is_named_and_leaves_nothing_broken(import_sets, cache, kind):
    index = import_sets(SETS)
    getattr(Index.open(index).snapshot, kind)
    shelf = cache / "arrays" / {"sketch": "sketches", "shortlist": "raw-shortlists"}[kind]
    largest = max(file.stat().st_size for file in shelf.glob("*/*"))
    shutil.rmtree(shelf)
    snapshot, usual = Index.open(index).snapshot, resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (largest - 10, usual[1]))
    try:
        with pytest.raises(Failure, match="Cannot write to the cache"):
            getattr(snapshot, kind)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert not list(shelf.glob("*/*"))
