import numpy as np
import ot
import pyarrow.parquet as pq
import pytest

from uiscope import Index, InputError

pytestmark = pytest.mark.usefixtures("ray_cluster")

RANDOM = np.random.default_rng(5)


def versions(app, count):
    style = RANDOM.normal(size=16)
    return {f"{app}/{number}": style + 0.5 * RANDOM.normal(size=(6, 16)) for number in range(1, count + 1)}


SETS = {
    name: vectors
    for number in range(20)
    for name, vectors in versions(f"app{number:02d}/ios", 1 + number % 3).items()
} | versions("app00/android", 1)
METADATA = {name: {"category": "rare" if name[:5] in ("app07", "app13") else "common"} for name in SETS}


@pytest.fixture
def index(import_sets, cli, monkeypatch):
    monkeypatch.setattr("uiscope.transport.blocks._BLOCK_SIDE", 16)
    location = import_sets(SETS, METADATA)
    run = cli("pairs", location, "--nearest", 3)
    assert (run["snapshot"], run["nearest"]) == (2, 3)
    assert run["pairs"] < len(SETS) ** 2 / 4
    return location


def expected_lists(sets, apps):
    newest = {name.rpartition("/")[0]: name for name in sorted(sets)}.values()
    lists = {}
    for a in sets:
        distances = {b: ot.emd2([], [], ot.dist(sets[a], sets[b], "cosine")) for b in sets if b != a}
        best = {b[:5]: distances[b] for b in sorted(set(newest) - {a}, key=distances.get, reverse=True)}
        best.pop(a[:5], None)
        reach = sorted(best.values())[apps - 1] if apps <= len(best) else np.inf
        lists |= {(a, b): distance for b, distance in distances.items() if distance <= reach}
    return pytest.approx(lists, abs=1e-5)


def exported(index, tmp_path):
    Index.open(index).export("pairs", tmp_path / "pairs.parquet")
    return {
        (row["a"], row["b"]): row["distance"] for row in pq.read_table(tmp_path / "pairs.parquet").to_pylist()
    }


def test_each_set_keeps_all_that_are_as_near_as_its_nearest_apps(index, cli, tmp_path):
    assert exported(index, tmp_path) == expected_lists(SETS, 3)
    again = cli("pairs", index)
    assert (again["snapshot"], again["computed"], again["nearest"]) == (2, 0, 3)
    cli("gc", index, "--keep-days", 0, "--grace-hours", 0)
    assert cli("verify", index)["damaged"] == []
    assert exported(index, tmp_path) == expected_lists(SETS, 3)


@pytest.mark.parametrize(
    "question",
    [
        {"k": 3},
        {"k": 3, "all_sets": True},
        {"k": 9},
        {"k": 2, "where": "category=rare"},
        {"where": "version=1"},
    ],
)
def test_no_query_is_cut_short_by_the_lists(index, question):
    listed, unlisted = Index.open(index), Index.open(index, 1)
    for name in SETS:
        rows = [
            (row.set, pytest.approx(row.distance, abs=1e-6))
            for row in unlisted.apps(name, **question).results
        ]
        assert [(row.set, row.distance) for row in listed.apps(name, **question).results] == rows


def test_the_lists_answer_without_solving(index, monkeypatch):
    monkeypatch.delattr("uiscope.transport.search.nearest")
    assert all(len(Index.open(index).apps(name, 3).results) == 3 for name in SETS)


def test_lists_follow_new_changed_and_removed_sets(index, import_sets, cli, tmp_path):
    changed = {"app20/ios/1": SETS["app04/ios/2"] + 0.01, "app05/ios/4": -SETS["app05/ios/3"]}
    changed["app09/ios/1"] = RANDOM.normal(size=(4, 16))
    import_sets(changed)
    cli("remove", index, "app11")
    assert Index.open(index).apps("app04", 1).results[0].set == "app20/ios/1"
    assert "uiscope pairs" in cli("export", index, "pairs", tmp_path / "pairs.csv", status=2)

    assert cli("pairs", index)["nearest"] == 3
    now = {name: vectors for name, vectors in (SETS | changed).items() if not name.startswith("app11")}
    assert exported(index, tmp_path) == expected_lists(now, 3)


def test_what_is_kept_can_be_changed(index, cli, tmp_path):
    cli("pairs", index, "--nearest", 50)
    assert exported(index, tmp_path) == expected_lists(SETS, 50)
    everything = len(SETS) * (len(SETS) - 1) // 2
    assert cli("pairs", index, "--all") == {
        "snapshot": 4,
        "pairs": everything,
        "computed": everything,
        "nearest": None,
    }
    with pytest.raises(InputError, match="above 0"):
        Index.open(index).pairs(0)


def test_a_lone_set_has_an_empty_list(import_sets, cli):
    lone = import_sets({"lone/ios/1": np.eye(4)})
    assert cli("pairs", lone, "--nearest", 3)["pairs"] == 0
    assert Index.open(lone).apps("lone").results == []
