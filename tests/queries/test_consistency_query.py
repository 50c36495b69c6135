import numpy as np
import pytest

from uiscope import Index, InputError
from uiscope.index import products
from uiscope.queries.consistency import consistency
from uiscope.queries.peers import MOST_APPS
from uiscope.queries.query_screens import load_query
from uiscope.queries.release import release


def app(number, count, noise=1.0, seed=0):
    style = np.random.default_rng(number).normal(size=64)
    vectors = style + noise * np.random.default_rng([number, seed, 1]).normal(size=(count, 64))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def judged(index, name, drafts, **options):
    snapshot = Index.open(index).snapshot
    return consistency(snapshot, load_query(snapshot, name), load_query(snapshot, drafts), **options)


def paper_uniformity(vectors):
    return np.log(np.exp(4 * vectors @ vectors.T - 4).mean())


@pytest.fixture
def versions(import_sets):
    """Version 2 has two good screens and, between them, one of another app."""
    new = np.vstack([app(1, 1, seed=1), app(99, 1), app(1, 1, 0.5, seed=2)])
    sets = {"a/ios/1": app(1, 9), "a/ios/2": new} | {f"o{n}/ios/1": app(n, 6) for n in range(2, 12)}
    return import_sets(sets), sets


def test_the_odd_screen_comes_first(versions, cli):
    index, sets = versions
    answer, vectors = cli("consistency", index, "a"), sets["a/ios/2"]
    assert answer["set"] == "a/ios/2"
    assert answer["uniformity"] == pytest.approx(paper_uniformity(vectors), abs=1e-5)
    assert answer["screens"][0] == {
        "screen": "001.png",
        "delta": pytest.approx(paper_uniformity(vectors) - paper_uniformity(vectors[[0, 2]]), abs=1e-5),
        "outlier": False,
    }
    assert answer["drafts"] == []


def test_an_indexed_version_serves_as_drafts_even_without_pictures(versions):
    index, sets = versions
    answer, old = judged(index, "a/ios/1", "a/ios/2", gate=True), sets["a/ios/1"]
    assert [(d.fits, d.rank, d.reasons) for d in answer.drafts] == [
        (True, 2, []),
        (False, 3, ["likeness"]),
        (True, 1, []),
    ]
    assert (answer.gate, answer.exit_code) == ("refused", 3)
    assert (answer.calibration.other_apps, answer.calibration.most_palette_clash) == (10, None)
    for draft, vector in zip(answer.drafts, sets["a/ios/2"], strict=True):
        added = paper_uniformity(np.vstack([old, vector])) - paper_uniformity(old)
        assert draft.delta == pytest.approx(added, abs=1e-5)
        assert draft.nearest[0].screen == f"{(old @ vector).argmax():03d}.png"


def test_a_verdict_is_the_same_alone_behind_a_gate_and_in_a_release(import_sets):
    mixes = np.linspace(0, 1, 30)[:, None]
    new = mixes * app(1, 30, seed=1) + (1 - mixes) * app(99, 30)
    sets = {"a/ios/1": app(1, 9), "a/ios/2": new} | {f"d{n}/ios/1": new[n : n + 1] for n in range(0, 30, 2)}
    snapshot = Index.open(import_sets(sets | {f"o{n}/ios/1": app(n, 16) for n in range(2, 20)})).snapshot
    old, new = (load_query(snapshot, name) for name in ("a/ios/1", "a/ios/2"))
    together = consistency(snapshot, old, new, gate=True)
    alone = [consistency(snapshot, old, load_query(snapshot, f"d{n}"), gate=True) for n in range(0, 30, 2)]
    assert [draft.fits for draft in together.drafts[::2]] == [it.gate == "passed" for it in alone]
    assert {it.gate for it in alone} == {"passed", "refused"}
    assert together.calibration == alone[0].calibration
    misfits = release(snapshot, old, new).misfits
    assert sorted(it.screen for it in misfits) == [it.screen for it in together.drafts if not it.fits]


def test_a_verdict_says_what_was_checked(versions):
    answer = judged(versions[0], "a/ios/1", "a/ios/2")
    assert answer.checked == ["likeness"]
    assert answer.drafts[0].explanation.startswith("Checked: overall look. Not checked: colours, layout")


@pytest.mark.parametrize("size", [5, 300])
def test_drafts_tie_within_noise_and_only_then_at_any_size(import_sets, size):
    good = app(1, 1, 0.5, seed=1)
    drafts = np.vstack([good, good + 0.02 * app(50, 1), good + 0.6 * app(51, 1)])
    index = import_sets({"a/ios/1": app(1, size), "a/ios/2": drafts})
    answer = judged(index, "a/ios/1", "a/ios/2")
    assert [(draft.fits, answer.place(draft)) for draft in answer.drafts] == [
        (True, "1 (tie)"),
        (True, "1 (tie)"),
        (True, "3"),
    ]


@pytest.mark.parametrize("size", [5, 40])
@pytest.mark.parametrize("strangers", [0, 1, 2])
def test_only_screens_that_stand_out_are_outliers(import_sets, size, strangers):
    own = app(1, size, 0.5)
    vectors = np.vstack([*[app(99, 1)] * strangers, own, *[own[:1]] * 2 * size])
    answer = Index.open(import_sets({"a/ios/1": vectors})).consistency("a")
    assert {it.screen for it in answer.screens if it.outlier} == {f"{n:03d}.png" for n in range(strangers)}


def test_without_a_gate_a_misfit_is_only_an_answer(versions):
    answer = judged(versions[0], "a/ios/1", "a/ios/2")
    assert (answer.gate, answer.exit_code, answer.drafts[1].fits) == (None, 0, False)


def test_a_replaced_screen_does_not_vouch_for_its_successor(import_sets):
    odd, own = app(99, 1), app(1, 5)
    index = import_sets({"a/ios/1": np.vstack([odd, own]), "a/ios/2": odd})
    answer = judged(index, "a/ios/1", "a/ios/2", replace="000")
    assert (answer.replaces, answer.drafts[0].fits) == ("000.png", False)
    assert answer.drafts[0].delta == pytest.approx(0, abs=1e-5)


@pytest.mark.parametrize(("name", "message"), [("*.png", "matches 9 screens"), ("nope", 'No screen "nope"')])
def test_replacing_needs_exactly_one_screen(versions, name, message):
    with pytest.raises(InputError, match=message):
        judged(versions[0], "a/ios/1", "a/ios/2", replace=name)


@pytest.mark.parametrize("option", [["--gate"], ["--replace", "000"]])
def test_options_that_need_a_draft_say_so(versions, cli, option):
    assert "no draft" in cli("consistency", versions[0], "a", *option, status=2)


@pytest.mark.parametrize("own", [app(1, 1), app(1, 2), np.repeat(app(1, 2), 6, axis=0)])
def test_too_few_distinct_screens_get_no_verdict_and_pass_no_gate(import_sets, own):
    index = import_sets({"a/ios/1": own, "a/ios/2": app(1, 1, seed=1)})
    answer = judged(index, "a/ios/1", "a/ios/2")
    assert (answer.drafts[0].fits, answer.exit_code) == (None, 0)
    assert "Too few screens" in answer.drafts[0].explanation
    gated = judged(index, "a/ios/1", "a/ios/2", gate=True)
    assert (gated.gate, gated.exit_code) == ("undecided", 2)


def test_a_lone_screen_can_be_replaced(import_sets):
    index = import_sets({"a/ios/1": app(1, 1), "a/ios/2": app(2, 1)})
    answer = judged(index, "a/ios/1", "a/ios/2", replace="000")
    assert (answer.drafts[0].delta, answer.standing) == (pytest.approx(0, abs=1e-5), None)


def test_standing_is_within_the_category_and_blind_to_size(import_sets):
    sets = {
        "large/ios/1": app(1, 60, noise=1.0),
        "large/android/1": app(1, 9, noise=0.1),
        "small/ios/1": app(2, 3, noise=1.5),
        "tight/ios/1": app(3, 9, noise=3.0),
        "tight/ios/2": app(3, 9, noise=0.3),
        "elsewhere/ios/1": app(4, 9, noise=0.2),
    }
    metadata = {name: {"category": "Games" if "elsewhere" in name else "Music"} for name in sets}
    index = Index.open(import_sets(sets, metadata))
    large = index.consistency("large/ios")
    assert large.uniformity < index.consistency("small").uniformity
    assert [peer.set for peer in large.standing.peers] == ["tight/ios/2", "small/ios/1"]
    assert (large.standing.category, large.standing.rank, large.standing.percentile) == ("Music", 2, 50)
    alone = index.consistency("elsewhere").standing
    assert (alone.category, alone.rank, alone.apps) == (None, 1, 3)


def test_a_check_reads_a_bounded_choice_of_apps_once_and_then_one_set(import_sets, monkeypatch):
    index = import_sets({f"app{number}/ios/1": app(number, 4) for number in range(3 * MOST_APPS)})
    read, as_numpy = [], products.as_numpy

    def counting(column):
        if column.type == "int32":
            read.append(len(column))
        return as_numpy(column)

    monkeypatch.setattr(products, "as_numpy", counting)
    first = Index.open(index).consistency("app0")
    assert max(read) == 4 * MOST_APPS
    assert f"drawn from {3 * MOST_APPS}" in first.standing.sentence
    read.clear()
    assert Index.open(index).consistency("app0") == first
    assert max(read) == 4


def test_imported_vectors_cannot_embed_a_draft(versions, cli, tmp_path):
    (tmp_path / "draft.png").write_bytes(b"")
    assert "imported" in cli("consistency", versions[0], "a", "--draft", tmp_path / "draft.png", status=2)
