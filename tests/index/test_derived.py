"""What is read, and cached on this machine, for a query."""

import resource
import shutil
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

from uiscope import Failure, Index, import_vectors
from uiscope.encoding.vectors import unit
from uiscope.index import derived, importing
from uiscope.runtime import cache as disk_cache
from uiscope.storage.disk import DiskStore
from uiscope.transport.centroids import centroids
from uiscope.transport.pairs import pair_distances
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
    assert [folder.name for folder in (cache / "entries").iterdir()] == ["standings"]


def test_arrays_made_in_parts_equal_those_made_whole(import_sets, monkeypatch):
    monkeypatch.setattr(derived, "_ROWS_AT_ONCE", 1000)
    snapshot = Index.open(import_sets(SETS)).snapshot
    assert all(
        np.array_equal(snapshot.sketch[name], whole) for name, whole in sketch(snapshot.vectors).items()
    )
    assert np.allclose(snapshot.centroids[-1, :-1], unit(SETS["app199/ios/1"]).mean(axis=0), atol=1e-6)


def zero_4_kb(file):
    with file.open("r+b") as damaged:
        damaged.seek(file.stat().st_size // 2)
        damaged.write(bytes(4096))


@pytest.mark.parametrize("damage", ["written", "rotten"])
@pytest.mark.parametrize("commit", [True, False])
def test_damaged_arrays_never_reach_stored_distances(import_sets, cache, cli, monkeypatch, damage, commit):
    if damage == "rotten":  # In a large entry, and with no trace in any timestamp.
        monkeypatch.setattr(disk_cache, "_BYTES_ALWAYS_VERIFIED", 0)
        monkeypatch.setattr(disk_cache, "_stamp", lambda _: "unchanged")
    index = import_sets(dict(list(SETS.items())[:12]))
    assert len(Index.open(index).snapshot.vectors) == 12
    zero_4_kb(*cache.rglob("rows.npy"))
    if commit:
        import_sets({"new/ios/1": RANDOM.normal(size=(3, 8))})
    cli("pairs", index)
    shutil.rmtree(cache)
    snapshot = Index.open(index).snapshot
    left, right = np.triu_indices(len(snapshot.sets), 1)
    assert np.allclose(snapshot.stored_distances[left, right], pair_distances(snapshot.vectors, left, right))


def test_rot_is_not_copied_into_an_entry_made_from_it(import_sets, cache, monkeypatch):
    monkeypatch.setattr(disk_cache, "_BYTES_ALWAYS_VERIFIED", 0)
    monkeypatch.setattr(disk_cache, "_stamp", lambda _: "unchanged")
    snapshot = Index.open(import_sets(SETS)).snapshot
    expected = centroids(snapshot.vectors)
    zero_4_kb(*cache.rglob("rows.npy"))
    assert np.array_equal(snapshot.centroids, expected)


@pytest.mark.parametrize("damage", [Path.unlink, zero_4_kb])
def test_answers_survive_damage_to_every_cached_file(import_sets, cache, damage):
    index = import_sets(SETS)

    def answers():
        opened, query = Index.open(index), unit(SETS["app100/ios/1"][0])
        shortlisted = opened.snapshot.shortlist.nearest(query, 6400, np.ones(6400, bool))
        return opened.apps("app100"), opened.consistency("app100").standing, shortlisted.tolist()

    expected = answers()
    for file in [*cache.rglob("*.npy"), *cache.rglob("*.faiss")]:
        damage(file)
    assert answers() == expected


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
    folder = cache / "entries" / {"sketch": "sketches", "shortlist": "raw-shortlists"}[kind]
    largest = max(file.stat().st_size for file in folder.glob("*/*"))
    shutil.rmtree(folder)
    snapshot, usual = Index.open(index).snapshot, resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (largest - 10, usual[1]))
    try:
        with pytest.raises(Failure, match="Cannot write to the cache"):
            getattr(snapshot, kind)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert not list(folder.glob("*/*"))
