"""The index follows a catalogue that moves, shrinks or is rewritten, and loses nothing unasked."""

import os
import shutil
from pathlib import Path

import pytest
from PIL import Image

from uiscope import Index, index_catalogue
from uiscope.pipelines.indexing import attempt, local
from uiscope.pipelines.indexing.runs import IndexRequest
from uiscope.pipelines.indexing.sync import plan_index
from uiscope.storage import disk
from uiscope.storage.store import Listed, open_store

from .small_index import BANK, COINS, MUSIC, copy_parts, copy_sets, during_the_run, entries, first_run

TABLE = "app,name,category,team\ntallybank,Tallybank,Finance,payments\n"


@pytest.fixture
def source(drawn_catalogue, tmp_path):
    return copy_sets(drawn_catalogue, tmp_path / "source", BANK, MUSIC, COINS)


@pytest.fixture
def index(drawn_index, tmp_path):
    return copy_parts(drawn_index, tmp_path / "index")


def forbid_fetching(monkeypatch):
    monkeypatch.setattr(attempt, "execute", lambda *_: pytest.fail("a file was fetched"))


@pytest.mark.parametrize("how", ["rename", "copy and delete", "leave a link"])
def test_a_moved_catalogue_answers_for_a_deleted_app(source, index, how):
    first_run(source, index)
    moved = source.with_name("moved")
    if how == "copy and delete":
        shutil.copytree(source, moved)
        shutil.rmtree(source)
    else:
        source.rename(moved)
    if how == "leave a link":
        source.symlink_to(moved)
    shutil.rmtree(moved / "coinfold")
    assert plan_index(IndexRequest(moved, index)).absent == [COINS]
    assert index_catalogue(moved, index).absent == index_catalogue(moved, index).absent == [COINS]
    assert Index.open(index).info().sources == [str(moved)]
    assert index_catalogue(moved, index, prune=True).pruned == [COINS]


def test_a_move_is_known_by_one_set_that_kept_its_stamps(source, index):
    first_run(source, index)
    moved = source.rename(source.with_name("moved"))
    shutil.rmtree(moved / "coinfold")
    shutil.rmtree(moved / "hushwave")
    assert index_catalogue(moved, index, prune=True).pruned == [COINS, MUSIC]


@pytest.mark.parametrize("s3_prefix", ["seaweedfs"], indirect=True)
def test_a_catalogue_moved_on_s3_answers_for_a_deleted_app(source, index, s3_prefix):
    old, new = open_store(f"{s3_prefix}/old"), open_store(f"{s3_prefix}/new")
    keys = [file.key for file in open_store(source).list()]
    for key in keys:
        old.create(key, (source / key).read_bytes())
    first_run(old.uri, index)
    for key in keys:
        if not key.startswith(COINS):
            new.create(key, old.read(key))
        old.delete(key)
    assert index_catalogue(new.uri, index, prune=True).pruned == [COINS]


def test_a_link_that_is_switched_stays_one_catalogue(source, index, drawn_catalogue):
    current, second = source.with_name("current"), source.with_name("release-2")
    current.symlink_to(source)
    first_run(current, index)
    index_catalogue(source, index)
    shutil.copytree(drawn_catalogue / COINS, second / BANK)  # Redesigned beyond recognition.
    current.unlink()
    current.symlink_to(second)
    run = index_catalogue(current, index)
    assert (run.changed, run.absent, run.held) == ([BANK], [COINS, MUSIC], [])
    assert index_catalogue(current, index, prune=True).pruned == [COINS, MUSIC]


def test_a_set_redesigned_in_a_move_is_taken_over(source, index, drawn_catalogue):
    first_run(source, index)
    moved = source.rename(source.with_name("moved"))
    shutil.rmtree(moved / BANK)
    shutil.copytree(drawn_catalogue / MUSIC, moved / BANK)
    run = index_catalogue(moved, index)
    assert (run.changed, run.held) == ([BANK], [])


@pytest.mark.parametrize(("shared", "first_is_deleted"), [([BANK, MUSIC], False), ([BANK], True), ([], True)])
def test_another_source_prunes_nothing_though_it_shares_sets(source, index, shared, first_is_deleted):
    first_run(source, index)
    other = copy_sets(source, source.with_name("other"), *shared)
    shutil.copytree(source / BANK, other / "own/ios/1")
    if first_is_deleted:
        shutil.rmtree(source)
    for _ in range(2):
        run = index_catalogue(other, index, prune=True)
        assert (run.sets, run.pruned, run.absent) == (4, [], [])


def test_the_same_ids_with_other_screens_are_no_move(source, index):
    first_run(source, index)
    other = source.with_name("other")
    shutil.copytree(source / BANK, other / MUSIC)
    shutil.copytree(source / MUSIC, other / BANK)
    shutil.rmtree(source)
    run = index_catalogue(other, index, prune=True)
    assert (run.sets, run.pruned, len(run.held)) == (3, [], 2)


def test_a_file_replaced_with_the_same_size_and_mtime_is_read_again(tmp_path, index):
    (folder := tmp_path / "source/app/ios/1").mkdir(parents=True)

    def save(colour):
        Image.new("RGB", (90, 160), colour).save(folder / "home.bmp")
        os.utime(folder / "home.bmp", (1, 1))

    save("red")
    first_run(tmp_path / "source", index)
    save("blue")
    run = index_catalogue(tmp_path / "source", index)
    assert (run.changed, run.embedded) == (["app/ios/1"], 1)


def test_a_copy_that_keeps_old_times_waits_to_settle(source, index):
    first_run(source, index)
    for file in (source / BANK).iterdir():
        os.utime(file, (1, 1))
    shutil.copytree(source / BANK, source / "tallybank/android/5")
    assert "tallybank/android/5" in plan_index(IndexRequest(source, index, settle_minutes=10)).waiting


def test_stamps_of_the_last_release_cost_one_hashing_and_undo_no_rollback(source, index, cli, monkeypatch):
    def listed_by_mtime(entry, prefix):
        return Listed(prefix + entry.name, entry.stat().st_size, str(entry.stat().st_mtime_ns))

    with monkeypatch.context() as release:
        release.setattr(disk, "_listed", listed_by_mtime)
        first_run(source, index)
        (source / BANK / "home.png").unlink()
        index_catalogue(source, index)
        cli("rollback", index, 1)
    before = {name: entry.digest for name, entry in entries(index).items()}
    run = index_catalogue(source, index)
    assert (run.embedded, run.changed, run.excluded) == (0, [], [BANK])
    forbid_fetching(monkeypatch)
    again = index_catalogue(source, index)
    assert (again.snapshot, again.excluded) == (run.snapshot, [BANK])
    assert {name: entry.digest for name, entry in entries(index).items()} == before


def test_a_set_cannot_be_halved_run_after_run(source, index, cli):
    def keep(count):
        for file in sorted((source / BANK).iterdir())[count:]:
            file.unlink()
        return index_catalogue(source, index)

    first_run(source, index)
    assert keep(3).warnings == [f"{BANK} went from 6 screens to 3."]
    cli("gc", index)  # Compaction rewrites the set.
    assert [held.reason for held in keep(2).held] == ["it went from 6 screens to 2; --prune confirms that"]
    assert entries(index)[BANK].screens == 3
    assert index_catalogue(source, index, prune=True).changed == [BANK]
    assert keep(1).changed == [BANK]


@pytest.mark.parametrize("how", ["renamed", "emptied"])
def test_metadata_outlives_its_table_until_pruned(source, index, how):
    (source / "apps.csv").write_text(TABLE)
    first_run(source, index)
    if how == "renamed":
        (source / "apps.csv").rename(source / "apps.old")
    else:
        (source / "apps.csv").write_text(TABLE.splitlines()[0])
    (source / BANK / "home.png").unlink()
    shutil.copytree(source / BANK, source / "tallybank/android/5")
    for _ in range(2):
        assert "metadata is kept until --prune" in index_catalogue(source, index).warnings[0]
    assert entries(index)[BANK].metadata == {"name": "Tallybank", "category": "Finance", "team": "payments"}
    assert entries(index)["tallybank/android/5"].metadata == {"name": "Tallybank", "category": "Finance"}
    assert index_catalogue(source, index, prune=True).warnings == []
    assert Index.open(index).info().columns == []


def test_metadata_left_behind_in_a_move_is_kept(source, index):
    (source / "apps.csv").write_text(TABLE)
    first_run(source, index)
    moved = source.rename(source.with_name("moved"))
    (moved / "apps.csv").unlink()
    assert index_catalogue(moved, index).warnings
    assert entries(index)[BANK].metadata["team"] == "payments"


def test_a_run_keeps_and_uses_the_saliency_model_that_a_racing_writer_set(source, index, monkeypatch):
    first_run(source, index, saliency="none")
    other = source.with_name("other")
    shutil.copytree(source / BANK, other / "twin/android/1")
    during_the_run(monkeypatch, local, lambda: index_catalogue(source, index, saliency="bms"))
    assert index_catalogue(other, index).added == ["twin/android/1"]
    snapshot = Index.open(index).snapshot
    assert Index.open(index).info().saliency == "bms"
    assert all(snapshot.attention(snapshot.screens(snapshot.resolve("twin"))))


def test_a_run_keeps_the_layout_that_a_racing_writer_gave(source, index, monkeypatch):
    first_run(source, index)
    (source / BANK / "home.png").touch()
    during_the_run(monkeypatch, local, lambda: index_catalogue(source, index, layout="app/platform/version"))
    index_catalogue(source, index)
    assert Index.open(index).snapshot.manifest.sources[str(source)].layout_given


def test_info_gives_the_snapshots_own_format(tmp_path, cli):
    index = shutil.copytree(Path(__file__).parents[1] / "index/format-1", tmp_path / "index")
    assert cli("info", index)["format"] == 1
    cli("remove", index, "hushwave")
    assert cli("info", index)["format"] == 3
