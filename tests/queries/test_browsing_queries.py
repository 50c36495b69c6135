"""Python and the command line browse an index as the service does."""

import io

import numpy as np
import pytest
from PIL import Image

from uiscope import Index, InputError
from uiscope.cli.main import main

NEW, OLD = "coinfold/ios/1.10", "coinfold/ios/1.9"


def test_python_lists_apps_sets_and_screens(drawn_index, drawn_catalogue):
    index = Index.open(drawn_index)
    assert [card.set for card in index.list_apps("coin").results] == [NEW]
    assert [card.set for card in index.list_sets(where="app=coinfold").results] == [OLD, NEW]
    names = sorted(file.name for file in (drawn_catalogue / NEW).iterdir())
    page = index.list_screens("coinfold", offset=1, limit=2)
    assert (page.total, [row.screen for row in page.results]) == (len(names), names[1:3])
    assert index.list_screens(offset=10**30).results == []
    assert index.ask("show set", set="coinfold").screen_names == names


def test_a_picture_is_saved_over_its_own_kind_only(drawn_index, drawn_catalogue, tmp_path, cli):
    out, original = tmp_path / "home.jpg", Image.open(drawn_catalogue / NEW / "home.png").convert("RGB")
    cli("show", "overlay", drawn_index, "coinfold", "home.png", "--small", "--out", out)
    assert Image.open(out).width == 360
    cli("show", "thumbnail", drawn_index, "coinfold", "home.png", "--out", out)
    assert np.abs(np.asarray(Image.open(out), int) - np.asarray(original)).mean() < 2
    jpeg = Index.open(drawn_index).picture("coinfold", "home.png")
    assert Image.open(io.BytesIO(jpeg)).tobytes() == Image.open(out).tobytes()
    original.save(out)
    assert "no earlier output" in cli(
        "show", "thumbnail", drawn_index, NEW, "home.png", "--out", out, status=2
    )


def test_people_get_lists(drawn_index, capsys):
    for words in "list apps --limit 1", "list screens --limit 1", "list facets", f"show set {OLD}":
        group, name, *options = words.split()
        assert main([group, name, str(drawn_index), *options]) == 0
    printed = capsys.readouterr().out
    for line in "7 more follow --offset 1.", "52 more follow", "value: Finance", f"set: {OLD}":
        assert line in printed


def test_imported_vectors_can_be_browsed_but_have_no_pictures(import_sets):
    sets = dict.fromkeys(["a/ios/1", "a/android/1", "b/ios/1"], np.eye(3))
    index = Index.open(import_sets(sets, {"a/ios/1": {"tag": "Red"}, "b/ios/1": {"tag": "red"}}))
    assert index.list_apps().total == 3
    (tags,) = index.ask("list facets").facets[1].values
    assert (tags.value, tags.count) == ("Red", 2)
    assert index.ask("show screen", set="b", screen="000.png").width is None
    for overlay in False, True:
        with pytest.raises(InputError, match="imported vector"):
            index.picture("b", "000.png", overlay=overlay)
