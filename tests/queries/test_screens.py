import subprocess
import sys
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from uiscope import Index, InputError
from uiscope.encoding.projection import Projection
from uiscope.encoding.vectors import unit
from uiscope.queries.screens import Term, search_screens

RANDOM = np.random.default_rng(2)
SETS = {
    f"app{number}/{('ios', 'android')[number % 2]}/1": RANDOM.normal(size=(150, 48)) for number in range(6)
}
NAMES = [(name, f"{row:03d}.png") for name in SETS for row in range(150)]
ROWS = unit(np.concatenate(list(SETS.values())))


def found(answer):
    return [(result.set, result.screen) for result in answer.results]


@pytest.fixture
def index(import_sets):
    return Index.open(import_sets(SETS))


@pytest.fixture
def versions(import_sets):
    """Five versions of three screens: the first never changes, the second a little, the third wholly."""
    random = np.random.default_rng(3)
    fixed, drifting = random.normal(size=(2, 48))
    sets = {
        f"bank/ios/1.{minor}": [fixed, drifting + 0.1 * random.normal(size=48), random.normal(size=48)]
        for minor in range(7, 12)
    }
    return Index.open(import_sets(sets | {"clone/android/1": [fixed], "<i>other/ios/1": ROWS[:9]}))


@pytest.mark.parametrize("k", [1, 10, 700, 5000])
@pytest.mark.parametrize("fold", [True, False])
def test_ranking_is_that_of_sorting_every_distance(index, k, fold):
    answer = search_screens(index.snapshot, [Term("q", ROWS[7])], k, fold=fold)
    distances = 1 - ROWS.astype(float) @ ROWS[7]
    ranked = [distances[NAMES.index(name)] for name in found(answer)]
    assert ranked == pytest.approx(np.sort(distances)[:k], abs=2e-6)
    assert [result.distance for result in answer.results] == pytest.approx(ranked, abs=2e-6)
    assert (answer.exact, answer.searched, len(set(found(answer)))) == (True, 900, min(k, 900))


def test_filters_come_before_ranking(index):
    query = {"screen": [("app0", "000")]}
    everything = found(index.screens(k=900, **query))
    answer = index.screens(k=400, where=["platform=android"], **query)
    assert found(answer) == [name for name in everything if "android" in name[0]][:400]
    assert answer.searched == 450
    assert index.screens(where="app=none", **query).results == []


def test_terms_add_up_and_negative_ones_subtract(index):
    answer = index.screens(k=20, screen=[("app0", "00[12].png")], not_screen=[("app1", "003")])
    scores = ROWS @ ((ROWS[1] + ROWS[2]) / 2 - 0.75 * ROWS[153])
    assert found(answer) == [NAMES[row] for row in np.argsort(-scores)[:20]]
    assert answer.unlike == ["app1/android/1/003.png"]


def test_pictures_meet_projected_vectors_and_text_raw_embeddings(index):
    matrix = np.random.default_rng(0).normal(size=(48, 8)).astype(np.float32)
    snapshot = index.snapshot
    snapshot.recipe = replace(snapshot.recipe, projection=Projection(ROWS.mean(axis=0), matrix))
    for is_text, space in ((False, snapshot.recipe.project(ROWS)), (True, ROWS)):
        answer = search_screens(snapshot, [Term("q", ROWS[7], is_text)])
        assert found(answer) == [NAMES[row] for row in np.argsort(-space @ space[7])[:10]]


def test_versions_fold_and_are_counted(versions, tmp_path):
    answer = versions.screens(k=99, screen=[("bank/ios/1.8", "000")], html=tmp_path / "page.html")
    assert (found(answer)[0], answer.results[0].distance) == (("bank/ios/1.8", "000.png"), 0)
    assert sorted(result.duplicates for result in answer.results) == [0] * 14 + [4, 5]
    assert answer.results[0].folded[-1].set == "clone/android/1"
    assert "<i>" not in (tmp_path / "page.html").read_text()


def test_the_count_is_whole_at_any_k_and_follows_the_filter(versions):
    query = {"screen": [("bank", "001")], "k": 1}
    assert versions.screens(**query).results[0].duplicates == 4
    assert versions.screens(**query, where="version!=1.9").results[0].duplicates == 3
    assert {name for _, name in found(versions.screens(**query | {"k": 5}, fold=False))} == {"001.png"}


def test_the_newest_of_equal_screens_stands_for_them(versions):
    answer = versions.screens(k=1, screen=[("clone", "000")], where="app=bank")
    assert found(answer) == [("bank/ios/1.11", "000.png")]


def test_a_search_copies_no_vectors(import_sets):
    rows = np.random.default_rng(0).normal(size=(4000, 256))
    snapshot = Index.open(import_sets({"a/ios/1": rows[:3990], "b/ios/1": rows[3990:]})).snapshot
    search = (snapshot, [Term("q", unit(rows[0]))], 10, ["app=a"])
    search_screens(*search)
    tracemalloc.start()
    search_screens(*search)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < snapshot.vectors.vectors.nbytes / 4


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ({}, "something to search for"),
        ({"not_screen": [("app0", "001")]}, "something to search for"),
        ({"text": " "}, "is empty"),
        ({"text": "login"}, "imported vectors"),
        ({"image": "missing.png"}, "imported vectors"),
        ({"screen": [("app0", "home")]}, 'No screen "home"'),
        ({"screen": [("app0", "*")]}, "limit of 64"),
        ({"screen": [("app0", "001")], "k": 0}, "1 or more"),
    ],
)
def test_bad_searches_name_their_cause(index, query, cause):
    with pytest.raises(InputError, match=cause):
        index.screens(**query)


def test_a_stored_screen_finds_itself(drawn_index, drawn_catalogue, tmp_path, cli):
    file = drawn_catalogue / "coinfold/ios/1.9/home.png"
    answer = cli("screens", drawn_index, "--image", file, "-k", 3, "--html", tmp_path / "page.html")
    first = answer["results"][0]
    assert (first["set"], first["screen"]) == ("coinfold/ios/1.10", "home.png")
    assert first["distance"] == pytest.approx(0, abs=1e-4)
    assert {"set": "coinfold/ios/1.9", "screen": "home.png"} in first["folded"]
    assert (tmp_path / "page.html").read_text().count("data:image/jpeg") == 4


def test_words_find_screens_and_steer_a_picture(drawn_index, cli):
    def best(*terms):
        first = cli("screens", drawn_index, *terms, "--where", "app!=coinfold")["results"][0]
        return first["screen"]

    assert best("--text", "a street map {with} a route " + "and more " * 500) in ("map.png", "delivery.png")
    assert best("--text", "sign in with email and password") == "sign-in.png"
    assert best("--screen", "coinfold", "home", "--text", "a bar chart") == "spending.png"
    assert best("--text", "a map, or a sign-in form", "--not-text", "a map") == "sign-in.png"


def test_stored_vectors_load_no_model(drawn_index):
    script = f"""
import sys, uiscope
index = uiscope.Index.open({str(drawn_index)!r})
index.screens(screen=[("coinfold", "home")])
index.diff("coinfold", "tallybank")
sys.exit(bool({{"torch", "ray", "openvino"}} & set(sys.modules)))
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_an_indexed_screen_is_one_pair_or_a_list_of_them(import_sets):
    index = Index.open(import_sets({"ab/ios/1": np.eye(3)}))
    assert index.screens(screen=("ab", "001")) == index.screens(screen=[("ab", "001")])
    for bad in "ab", ("ab", "001", "002"), [("ab",)]:
        with pytest.raises(InputError, match=r"\(set, name\) pair"):
            index.screens(screen=bad)
