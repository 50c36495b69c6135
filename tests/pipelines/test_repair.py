"""`index` remakes damaged and missing parts, with real ViT-B/32 weights."""

import json
import shutil

import numpy as np
import pytest

from uiscope import Index, index_catalogue
from uiscope.index import manifest
from uiscope.index.maintenance.collect import collect_garbage
from uiscope.pipelines.indexing.reindexing import reindex
from uiscope.pipelines.indexing.runs import IndexRequest
from uiscope.storage.disk import DiskStore
from uiscope.storage.store import StorageFault, open_store

from .small_index import BANK, COINS, MUSIC, copy_parts, entries, first_run


@pytest.fixture
def indexed(drawn_catalogue, drawn_index, tmp_path):
    """Compacted, so that there is one part of each kind and no spare copy of anything."""
    source, index = tmp_path / "source", copy_parts(drawn_index, tmp_path / "index")
    for name in BANK, MUSIC, COINS:
        (source / name).mkdir(parents=True)
        shutil.copy(drawn_catalogue / name / "home.png", source / name)
    (source / BANK / "notes.txt").write_text("to do")
    first_run(source, index)
    collect_garbage(index, 0, 0)
    index_catalogue(source, index)
    return source, index


def only_file(index, folder):
    (file,) = (path for path in (index / folder).rglob("*") if path.is_file())
    return file


def overwrite(file):
    data = file.read_bytes()
    file.write_bytes(data[:40] + bytes(255 - byte for byte in data[40:200]) + data[200:])


def rot(index, file):
    """Damage that leaves size and stamp as they were recorded, as a failing disk's does."""
    overwrite(file)
    if (path := index / ".checked.json").exists():
        key, record = str(file.relative_to(index)), json.loads(path.read_text())
        (listed,) = (one for one in open_store(index).list() if one.key == key)
        record["sound"][key] = f"{listed.size} {listed.stamp}"
        path.write_text(json.dumps(record))


def contents(index):
    snapshot = Index.open(index).snapshot
    screens = [screen for entry in snapshot.sets for screen in snapshot.screens(entry)]
    embeddings = np.concatenate([snapshot.embeddings(entry) for entry in snapshot.sets])
    return embeddings, snapshot.thumbnails(screens), [one.map for one in snapshot.attention(screens)]


def assert_whole(index, before, cli):
    assert cli("verify", index)["damaged"] == []
    embeddings, *pictures = contents(index)
    np.testing.assert_allclose(embeddings, before[0], atol=5e-3)
    assert pictures == list(before[1:])


@pytest.mark.parametrize("how", ["missing", "overwritten"])
@pytest.mark.parametrize(
    "folder", ["embeddings", "thumbnails", "attention", "screens", "rejects", "condemned", "projections"]
)
def test_index_remakes_a_part(indexed, cli, folder, how):
    source, index = indexed
    before, file = contents(index), only_file(index, folder)
    file.unlink() if how == "missing" else overwrite(file)
    if how == "missing":  # As in a new process.
        manifest._read_projection.cache_clear()
    found = cli("verify", index, status=1)
    assert [index / damage["file"] for damage in found["damaged"]] == [file]
    assert "uiscope index SOURCE INDEX" in found["remedy"]
    run = index_catalogue(source, index)
    assert (run.exit_code, run.embedded, len(run.rejected)) == (0, 3 * (folder == "embeddings"), 1)
    assert run.repaired == ([] if folder in ("rejects", "condemned", "projections") else [COINS, MUSIC, BANK])
    assert_whole(index, before, cli)
    assert index_catalogue(source, index).snapshot == run.snapshot


@pytest.mark.parametrize("location", ["disk", "seaweedfs"], indirect=True)
def test_listings_show_damage_and_a_run_with_nothing_to_do_reads_no_part(indexed, location, cli, monkeypatch):
    source, index = indexed
    store = open_store(location)
    for file in open_store(index).list():
        store.create(file.key, (index / file.key).read_bytes())
    index_catalogue(source, location)
    store.delete(next(store.list("attention")).key)
    store.replace(next(store.list("thumbnails")).key, b"PAR1")
    assert len(index_catalogue(source, location).repaired) == 3
    assert_whole(location, contents(index), cli)

    touched = []
    for name in "read", "open", "replace":
        method = getattr(type(store), name)
        monkeypatch.setattr(
            type(store), name, lambda *given, method=method: touched.append(given[1]) or method(*given)
        )
    index_catalogue(source, location)
    assert {key.partition("/")[0] for key in touched} == {"manifests", "rejects", ".checked.json"}


def test_damage_that_no_listing_shows_is_remade_after_verify(indexed, cli):
    source, index = indexed
    before = contents(index)
    rot(index, only_file(index, "thumbnails"))
    cli("verify", index, status=1)
    assert len(index_catalogue(source, index).repaired) == 3
    assert_whole(index, before, cli)
    assert "latest snapshot is whole" in cli("verify", index, "--all", status=1)["remedy"]


def test_verify_needs_no_right_to_write(indexed, cli, monkeypatch):
    def refuse(*_):
        raise StorageFault("Read-only file system.")

    _, index = indexed
    rot(index, only_file(index, "thumbnails"))
    monkeypatch.setattr(DiskStore, "_write", refuse)
    assert "right to write" in cli("verify", index, status=1)["remedy"]


def test_damage_met_while_reading_is_repaired_in_that_run(indexed, cli):
    source, index = indexed
    before = contents(index)
    rot(index, only_file(index, "screens"))
    (source / BANK / "home.png").touch()
    (source / MUSIC / "home.png").touch()
    (source / COINS / "home.png").touch()
    assert len(index_catalogue(source, index).repaired) == 3
    assert_whole(index, before, cli)


def test_a_damaged_part_is_not_reused_after_remove_and_lift(indexed, cli):
    source, index = indexed
    before = contents(index)
    rot(index, only_file(index, "thumbnails"))
    for command in "remove", "lift":
        for name in BANK, MUSIC, COINS:
            cli(command, index, name)
    assert len(index_catalogue(source, index).added) == 3
    assert_whole(index, before, cli)


def test_a_rollback_to_a_damaged_snapshot_is_repaired_again(indexed, cli):
    source, index = indexed
    before, number = contents(index), Index.open(index).snapshot.number
    only_file(index, "thumbnails").unlink()
    index_catalogue(source, index)
    cli("rollback", index, number)
    assert len(index_catalogue(source, index).repaired) == 3
    assert_whole(index, before, cli)


def test_a_set_that_cannot_be_remade_fails_the_run(indexed, cli):
    source, index = indexed
    only_file(index, "thumbnails").unlink()
    shutil.rmtree(source / "coinfold")
    run = cli("index", source, index, status=1)
    assert (run["repaired"], [one["set"] for one in run["damaged"]]) == ([MUSIC, BANK], [COINS])
    assert cli("index", source, index, "--prune")["damaged"] == []
    assert list(entries(index)) == [MUSIC, BANK]


@pytest.mark.parametrize("first", ["pairs", "index"])
@pytest.mark.parametrize(("keep", "folder"), [("all", "distances"), (1, "nearest")])
def test_damaged_pairs_are_solved_again(indexed, cli, keep, folder, first):
    source, index = indexed
    solved = Index.open(index).pairs(keep)
    distance = Index.open(index).apps("tallybank").results[0].distance
    overwrite(only_file(index, folder))
    assert "uiscope pairs" in cli("verify", index, status=1)["remedy"]
    if first == "index":
        index_catalogue(source, index)
        assert cli("verify", index)["damaged"] == []
        assert Index.open(index).apps("tallybank").results[0].distance == pytest.approx(distance, abs=1e-5)
        assert reindex(IndexRequest(source, index)).pairs_computed == solved.computed
    else:
        assert Index.open(index).pairs().computed == solved.computed
    assert cli("verify", index)["damaged"] == []
    assert cli("pairs", index) | {"snapshot": 0} == vars(solved) | {"snapshot": 0, "computed": 0}


def test_files_of_others_among_the_parts_are_passed_over(indexed):
    source, index = indexed
    (index / "thumbnails/mine.parquet").write_text("not a part")
    shutil.copytree(source / "tallybank", source / "twin")
    assert index_catalogue(source, index).added == ["twin/android/4.2"]
