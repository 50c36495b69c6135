"""Indexing on real Ray with real ViT-B/32 weights."""

import io
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from uiscope import Index, InputError, index_catalogue
from uiscope.pipelines.indexing import attempt, dataflow, executors, local

from .small_index import during_the_run

pytestmark = pytest.mark.usefixtures("ray_cluster")


@pytest.fixture(scope="module")
def first_run(drawn_catalogue, drawn_index, tmp_path_factory):
    """As a crash just before its commit would leave an index: all parts and no manifest. Then a rerun."""
    root = tmp_path_factory.mktemp("first")
    for app in "coinfold", "tallybank":
        shutil.copytree(drawn_catalogue / app, root / "source" / app)
    shutil.copytree(drawn_index, root / "index", ignore=shutil.ignore_patterns("manifests"))
    run = index_catalogue(root / "source", root / "index", recipe="fast", saliency="bms")
    return root, run


@pytest.fixture
def indexed(first_run, tmp_path):
    """Such a source and index of the test's own. A copy of the index would find the files' stamps changed."""
    root = shutil.copytree(first_run[0], tmp_path / "own", ignore=shutil.ignore_patterns("manifests"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(attempt, "execute", executors.execute)
        patch.setattr(local, "suits", lambda *_: True)
        index_catalogue(root / "source", root / "index", recipe="fast", saliency="bms")
    return root / "source", root / "index"


@pytest.fixture
def no_pipeline(monkeypatch):
    monkeypatch.setattr(attempt, "execute", lambda *_: pytest.fail("a file was fetched"))


def screens_of(index, name):
    snapshot = Index.open(index).snapshot
    return [screen.name for screen in snapshot.screens(snapshot.resolve(name))]


def test_parts_that_outlived_a_crash_are_used(first_run):
    _, run = first_run
    assert (run.sets, run.screens, run.embedded, run.reused) == (3, 17, 0, 17)


def test_copies_are_embedded_once_and_bad_files_shift_nothing(drawn_catalogue, drawn_index, tmp_path, cli):
    source, index = tmp_path / "source", tmp_path / "index"
    folder = source / "Tallybank/Android/4.2"
    shutil.copytree(drawn_catalogue / "tallybank/android/4.2", folder)
    shutil.copytree(folder, source / "twin/android/1")
    (folder / "d-cut.png").write_bytes((folder / "home.png").read_bytes()[:5000])
    shutil.copy(folder / "d-cut.png", source / "twin/android/1")
    (folder / "notes.txt").write_text("to do")
    run = cli("index", source, index, "--recipe", "fast", "--saliency", "none")
    assert (run["sets"], run["screens"], run["embedded"], run["reused"]) == (2, 12, 6, 6)
    assert [(Path(file["uri"]).name, file["reason"].split()[0]) for file in run["rejected"]] == [
        ("d-cut.png", "damaged"),
        ("notes.txt", "not"),
        ("d-cut.png", "damaged"),
    ]
    ours, reference = Index.open(index).snapshot, Index.open(drawn_index).snapshot
    cosines = ours.embeddings(ours.resolve("twin")) @ reference.embeddings(reference.resolve("tallybank")).T
    assert np.diag(cosines).min() > 0.999
    again = cli("index", source, index) | {"seconds": run["seconds"]}
    assert again == run | {"embedded": 0, "reused": 12, "added": [], "workers": []}

    parts = sorted(index.glob("embeddings/*/*"))
    assert ours.attention(ours.screens(ours.sets[0])) == [None] * 6
    assert cli("index", source, index, "--saliency", "bms")["embedded"] == 0
    later = Index.open(index).snapshot
    assert all(later.attention(later.screens(later.sets[0])))
    assert sorted(index.glob("embeddings/*/*")) == parts


def test_a_stored_screen_finds_itself(drawn_catalogue, drawn_index):
    answer = Index.open(drawn_index).apps(drawn_catalogue / "hushwave/android/8.7", k=2)
    assert [result.set for result in answer.results] == ["hushwave/android/8.7", "tunelark/ios/3.0"]
    assert answer.results[0].distance < 1e-4


def test_thumbnails_outlive_the_source(indexed):
    source, index = indexed
    shutil.rmtree(source)
    snapshot = Index.open(index).snapshot
    (thumbnail,) = snapshot.thumbnails(snapshot.screens(snapshot.sets[0])[2:3])
    assert (thumbnail.width, thumbnail.height) == (780, 1688)
    assert Image.open(io.BytesIO(thumbnail.jpeg)).format == "JPEG"


@pytest.mark.usefixtures("no_pipeline")
def test_editing_metadata_fetches_nothing(indexed):
    source, index = indexed
    (source / "apps.csv").write_text("app;Team\nCoinfold;payments\nghost;none\n")
    run = index_catalogue(source, index)
    assert (run.snapshot, run.unmatched_metadata) == (2, ['line 3: no set "ghost"'])
    assert [row.set for row in Index.open(index).apps("tallybank", where="team=payments").results] == [
        "coinfold/ios/1.10"
    ]


@pytest.mark.usefixtures("no_pipeline")
def test_another_recipe_is_refused(indexed):
    assert index_catalogue(*indexed, recipe="fast").snapshot == 1
    with pytest.raises(InputError, match="rebuild"):
        index_catalogue(*indexed, augment="square")


@pytest.mark.usefixtures("no_pipeline")
def test_departed_and_shrunken_sets_stay_until_pruned(indexed):
    source, index = indexed
    shutil.rmtree(source / "coinfold/ios/1.9")
    for file in sorted((source / "tallybank/android/4.2").iterdir())[2:]:
        file.unlink()
    run = index_catalogue(source, index)
    assert (run.snapshot, run.screens, run.absent) == (1, 17, ["coinfold/ios/1.9"])
    assert [held.set for held in run.held] == ["tallybank/android/4.2"]
    run = index_catalogue(source, index, prune=True)
    assert (run.sets, run.screens, run.pruned, run.held) == (2, 8, ["coinfold/ios/1.9"], [])


@pytest.mark.usefixtures("no_pipeline")
def test_an_empty_listing_never_prunes(indexed):
    shutil.rmtree(indexed[0])
    with pytest.raises(InputError, match="no screenshots"):
        index_catalogue(*indexed, prune=True)


@pytest.mark.usefixtures("no_pipeline")
def test_a_listing_with_no_set_or_a_lost_link_never_prunes(indexed, cli):
    source, index = indexed
    shutil.rmtree(source / "coinfold")
    (source / "coinfold").symlink_to("unmounted")
    assert "link to nothing" in cli("index", source, index, "--prune", status=1)
    (source / "coinfold").unlink()
    assert "no screenshots" in cli("index", source, index, "--prune", "--layout", "*/*/*/app", status=2)


@pytest.mark.usefixtures("no_pipeline")
def test_an_upgraded_saliency_model_fetches_nothing_unasked(indexed, monkeypatch):
    monkeypatch.setattr("uiscope.saliency.models._PREPROCESSING_VERSION", -1)
    assert index_catalogue(*indexed).reused == 17


def test_another_source_neither_prunes_nor_overwrites(indexed, drawn_catalogue, tmp_path):
    _, index = indexed
    shutil.copytree(drawn_catalogue / "hushwave/android/8.7", tmp_path / "other/tallybank/android/4.2")
    run = index_catalogue(tmp_path / "other", index, prune=True)
    assert "it has other screens" in run.held[0].reason
    shutil.move(tmp_path / "other/tallybank", tmp_path / "other/hushwave")
    run = index_catalogue(tmp_path / "other", index, prune=True)
    assert (run.sets, run.pruned) == (4, [])


def test_a_file_that_cannot_be_fetched_fails_the_run_and_holds_its_set(indexed, cli):
    source, index = indexed
    (source / "tallybank/android/4.2/gone.png").symlink_to("nowhere")
    (source / "tallybank/android/4.2/home.png").unlink()
    (source / "coinfold/ios/1.10/home.png").rename(source / "coinfold/ios/1.10/start.png")
    run = cli("index", source, index, status=1)
    assert ([Path(file["uri"]).name for file in run["failed"]], run["embedded"]) == (["gone.png"], 0)
    assert "home.png" in screens_of(index, "tallybank")
    assert "start.png" in screens_of(index, "coinfold")


def test_a_set_that_changes_during_the_run_keeps_its_state(indexed, monkeypatch):
    source, index = indexed
    file = source / "tallybank/android/4.2/home.png"
    os.utime(file, (1, 1))
    during_the_run(monkeypatch, dataflow, file.unlink)
    run = index_catalogue(source, index)
    assert (run.snapshot, run.exit_code, run.held[0].reason) == (1, 0, "its files changed during the run")


def test_the_loser_of_a_race_lists_the_set_again(indexed, monkeypatch):
    source, index = indexed
    os.utime(source / "tallybank/android/4.2/home.png", (1, 1))
    during_the_run(monkeypatch, dataflow, lambda: index_catalogue(source, index))
    run = index_catalogue(source, index)
    assert (run.snapshot, run.screens) == (2, 17)


def test_the_paper_recipe_frames_by_platform(drawn_catalogue, tmp_path):
    """With ViT-B/32 in place of the recipe's own ViT-L/14, which is a much larger download."""
    for platform in "ios", "android":
        (tmp_path / f"source/app/{platform}/1").mkdir(parents=True)
        shutil.copy(drawn_catalogue / "coinfold/ios/1.9/home.png", tmp_path / f"source/app/{platform}/1")
    run = index_catalogue(
        tmp_path / "source",
        tmp_path / "index",
        recipe="paper",
        model="ViT-B-32-quickgelu/openai",
        saliency="none",
    )
    index = Index.open(tmp_path / "index")
    assert run.embedded == 2
    assert index.compare("app/ios", "app/android").distance > 1e-3
    assert index.compare("app/ios", tmp_path / "source/app/ios/1", platform="iOS").distance < 1e-4
    with pytest.raises(InputError, match="--platform"):
        index.apps(tmp_path / "source/app/ios/1")


@pytest.mark.usefixtures("no_pipeline")
def test_what_was_removed_or_rolled_back_stays_out(indexed, cli):
    source, index = indexed
    (source / "tallybank/android/4.2/home.png").unlink()
    index_catalogue(source, index)
    cli("rollback", index, 1)
    cli("remove", index, "coinfold")
    pictures = Index.open(index).snapshot
    pictures = pictures.thumbnails(pictures.screens(pictures.sets[0]))
    cli("gc", index, "--keep-days", "0", "--grace-hours", "0")
    run = index_catalogue(source, index)
    assert (run.screens, run.excluded) == (
        6,
        ["coinfold/ios/1.10", "coinfold/ios/1.9", "tallybank/android/4.2"],
    )
    after = Index.open(index).snapshot
    assert after.thumbnails(after.screens(after.sets[0])) == pictures
    cli("lift", index, "tallybank")
    assert index_catalogue(source, index).screens == 5


def test_a_table_of_uris_is_a_catalogue(indexed, tmp_path):
    source, index = indexed
    rows = f"URI;App;Version\n{source}/tallybank/android/4.2/home.png;Listed;1.10\n"
    (source / "files.csv").write_text(rows + "coinfold/ios/1.9/transfer.png;Listed;1.10\ngone.png;Other;1\n")
    (source / "apps.csv").write_text("app,name\nlisted,From a table\n")
    run = index_catalogue(source / "files.csv", index)
    assert (run.layout, run.embedded, [file.uri for file in run.failed]) == (
        "table",
        0,
        [f"{source}/gone.png"],
    )
    assert screens_of(index, "listed/unknown/1.10") == ["home.png", "transfer.png"]
    assert Index.open(index).snapshot.resolve("listed").metadata == {"name": "From a table"}
