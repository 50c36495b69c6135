"""An index written by a release opens, whole, in every later one. Never rewrite the `format-*/` folders.

The first holds drawn screens, made by `index --recipe fast --saliency bms`, `pairs`, `remove` and `gc`.
The second has what format 2 added: `pairs --nearest 1`, of one-screen sets at 0, 10, 40 and 90 degrees.
The third has what format 3 added: a set without attention, one that shrank, a source behind a link, and the
toy `tint` product, which uiscope does not know.
"""

import io
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from uiscope import Index, index_catalogue
from uiscope.imaging.origin import origin_of
from uiscope.saliency.summary import unpack

DISTANCE = pytest.approx(0.592439, abs=1e-5)


@pytest.fixture
def index(tmp_path):
    return shutil.copytree(Path(__file__).with_name("format-1"), tmp_path / "index")


@pytest.mark.parametrize(("number", "screens"), [(1, 8), (2, 8), (3, 6), (4, 6)])
def test_every_snapshot_opens_whole(index, number, screens):
    opened = Index.open(index, number)
    snapshot = opened.snapshot
    assert (opened.info().screens, snapshot.recipe.digest) == (screens, "4d7a6744e4464698")
    assert snapshot.resolve("hushwave").metadata == {"name": "Hushwave", "category": "Music"}
    assert opened.compare("hushwave", "coinfold").distance == DISTANCE
    assert opened.apps("hushwave", where="category=Finance").results[0].distance == DISTANCE
    assert (snapshot.stored_distances is None) == (number == 1)
    for found in snapshot.screens_of(snapshot.sets).values():
        assert [Image.open(io.BytesIO(one.jpeg)).size for one in snapshot.thumbnails(found)] == [
            (130, 282)
        ] * 2
        assert [unpack(one.map).sum() for one in snapshot.attention(found)] == pytest.approx([1, 1])


def test_its_history_and_caches_still_serve(index, cli):
    assert cli("verify", index, "--all")["damaged"] == []
    assert cli("info", index)["excluded"] == ["forkdash"]
    assert cli("pairs", index) == {"snapshot": 4, "pairs": 3, "computed": 0, "nearest": None}
    assert cli("rollback", index, 2)["snapshot"] == 5


def test_its_recipe_still_embeds_new_screens(index, drawn_catalogue, tmp_path):
    for name in "home.png", "settings.png":
        (tmp_path / "new").mkdir(exist_ok=True)
        Image.open(drawn_catalogue / "hushwave/android/8.7" / name).reduce(6).save(tmp_path / "new" / name)
    assert Index.open(index).compare(tmp_path / "new", "hushwave").distance < 0.1


def test_stored_lists_of_nearest_sets_open(tmp_path, cli):
    index = shutil.copytree(Path(__file__).with_name("format-2"), tmp_path / "index")
    lists = Index.open(index).snapshot.neighbours
    assert list(zip(lists.owners, lists.others, strict=True)) == [
        (0, 1),
        (0, 2),
        (1, 0),
        (1, 2),
        (2, 1),
        (3, 2),
    ]
    assert lists.distances == pytest.approx(1 - np.cos(np.radians([10, 40, 10, 30, 30, 50])), abs=1e-6)
    assert cli("pairs", index) == {"snapshot": 2, "pairs": 6, "computed": 0, "nearest": 1}


def test_it_takes_a_new_run_and_keeps_what_it_had(index, drawn_catalogue, tmp_path, cli):
    def products():
        snapshot = Index.open(index).snapshot
        screens = snapshot.screens(snapshot.resolve("hushwave"))
        return snapshot.thumbnails(screens), snapshot.attention(screens)

    before = products()
    assert {name: it["sets"] for name, it in cli("info", index)["products"].items()} == dict.fromkeys(
        ["attention", "embedding", "thumbnail"], 3
    )
    (tmp_path / "source/new/ios/1").mkdir(parents=True)
    shutil.copy(drawn_catalogue / "tallybank/android/4.2/home.png", tmp_path / "source/new/ios/1")
    assert index_catalogue(tmp_path / "source", index).added == ["new/ios/1"]
    cli("gc", index, "--keep-days", 0, "--grace-hours", 0)
    info = cli("info", index)
    assert (info["format"], info["saliency"], info["products"]["attention"]["sets"]) == (3, "bms", 4)
    assert (products(), cli("verify", index)["damaged"]) == (before, [])


def test_products_by_name_open_and_outlast_a_gc(tmp_path, cli):
    index = shutil.copytree(Path(__file__).with_name("format-3"), tmp_path / "index")
    tints = set(index.glob("tint/*/*"))
    for _ in "as written", "after a gc":
        snapshot = Index.open(index).snapshot
        coins, music = snapshot.sets
        counts = {name: it["sets"] for name, it in cli("info", index)["products"].items()}
        assert counts.items() >= {"attention": 1, "embedding": 2, "tint": 2}.items()
        source = snapshot.manifest.sources[music.source]
        assert (music.shrunk_from, Path(*source.links).name, source.decoder) == (3, "current", 2)
        assert snapshot.attention(snapshot.screens(coins)) == [None, None]
        screens = snapshot.screens(music)
        assert [unpack(one.map).sum() for one in snapshot.attention(screens)] == pytest.approx([1, 1])
        assert [origin_of(one.jpeg).width for one in snapshot.thumbnails(screens)] == [130, 130]
        assert np.linalg.norm(snapshot.raw_embeddings.vectors, axis=1) == pytest.approx([1] * 4, abs=1e-5)
        assert (cli("verify", index, "--all")["damaged"], set(index.glob("tint/*/*"))) == ([], tints)
        cli("gc", index, "--keep-days", 0, "--grace-hours", 0)
