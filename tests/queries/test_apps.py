import numpy as np
import ot
import pyarrow.parquet as pq
import pytest

from uiscope import Index, InputError

RANDOM = np.random.default_rng(1)
NAMES = ["bank/ios/1.9", "bank/ios/1.10", "bank/android/7", "chat/ios/1", "chat/ios/2", "chat/android/1"]
NAMES += [f"game{number}/ios/1" for number in range(6)]
SETS = {name: RANDOM.normal(size=(RANDOM.integers(4, 12), 16)) + 1 for name in NAMES}
SETS["chat/ios/1"] = SETS["bank/ios/1.10"] + 0.01  # The nearest of all, but not chat's newest.
METADATA = {name: {"category": "Games" if name.startswith("game") else "Tools"} for name in NAMES}


def pot(a, b, weights=()):
    return ot.emd2(np.array(weights) / max(1, sum(weights)), [], ot.dist(SETS[a], SETS[b], "cosine"))


@pytest.fixture
def index(import_sets):
    return Index.open(import_sets(SETS, METADATA))


def ranking(answer):
    return [(result.set, pytest.approx(result.distance, abs=1e-5)) for result in answer.results]


def expected(query, names, weights=()):
    return sorted(((name, pot(query, name, weights)) for name in names), key=lambda row: row[1])


def test_one_row_per_other_app_from_its_newest_versions(index):
    answer = index.apps("Bank/iOS", k=99)
    chat = expected("bank/ios/1.10", ["chat/ios/2", "chat/android/1"])[0][0]
    assert (answer.query, answer.exact) == ("bank/ios/1.10", True)
    assert ranking(answer) == expected("bank/ios/1.10", [chat, *NAMES[6:]])


def test_all_sets_ranks_everything_but_the_query(index):
    others = [name for name in NAMES if name != "bank/ios/1.10"]
    assert ranking(index.apps("bank/ios", 4, all_sets=True)) == expected("bank/ios/1.10", others)[:4]


def test_filters_come_before_ranking(index):
    assert (
        ranking(index.apps("bank/ios", 3, where="Category=games")) == expected("bank/ios/1.10", NAMES[6:])[:3]
    )
    assert [row.set for row in index.apps("bank/ios", where=["category!=Games", "platform=ios"]).results] == [
        "chat/ios/2"
    ]
    assert index.apps("bank/ios", where="category=None").results == []
    with pytest.raises(InputError, match='No column "genre"'):
        index.apps("bank/ios", where="genre=Games")


def test_names_that_fit_no_single_set_give_the_choices(index):
    with pytest.raises(InputError, match=r"Choose from: bank/android/7, bank/ios/1\.10"):
        index.apps("bank")
    with pytest.raises(InputError, match=r'No set "bnak/ios".*bank/ios/1\.9'):
        index.apps("bnak/ios")


@pytest.mark.parametrize(
    ("options", "first_weights", "rest"),
    [
        ({"ignore": "00[01]*"}, [0, 0], 1),
        ({"only": ["000", "001.png"]}, [1, 1], 0),
        ({"focus": ["000=3", "001=0.5"]}, [3, 0.5], 1),
        ({"focus": "000", "only": "00[012]*"}, [8, 1, 1], 0),
    ],
)
def test_screens_can_be_weighed(index, options, first_weights, rest):
    weights = first_weights + [rest] * (len(SETS["game0/ios/1"]) - len(first_weights))
    answer = index.apps("game0", 3, where="category=Games", **options)
    assert ranking(answer) == expected("game0/ios/1", NAMES[7:], weights)[:3]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ignore": "*"}, "nothing to compare"),
        ({"focus": "login"}, 'No screen "login"'),
        ({"focus": "000=x"}, "number"),
    ],
)
def test_bad_weights_are_refused(index, options, message):
    with pytest.raises(InputError, match=message):
        index.apps("game0", **options)


def test_a_flow_is_found_inside_a_large_app(import_sets):
    flow = RANDOM.normal(size=(3, 16))
    large = np.vstack([RANDOM.normal(size=(60, 16)), flow])
    index = Index.open(import_sets({"flow/ios/1": flow, "large/ios/1": large, "near/ios/1": flow + 0.3}))
    assert index.apps("flow", 1).results[0].set == "near/ios/1"
    assert ranking(index.apps("flow", 1, flow=True)) == [("large/ios/1", 0)]
    assert sorted(match.b for match in index.compare("flow", "large", flow=True).matches) == [
        "060.png",
        "061.png",
        "062.png",
    ]


def test_compare_gives_the_whole_plan(index):
    answer = index.compare("game0", "game1")
    assert answer.distance == pytest.approx(pot("game0/ios/1", "game1/ios/1"), abs=1e-5)
    assert sum(match.mass for match in answer.matches) == pytest.approx(1)
    assert sum(match.mass * match.cost for match in answer.matches) == pytest.approx(
        answer.distance, abs=1e-6
    )


@pytest.mark.usefixtures("ray_cluster")
def test_pairs_are_stored_and_only_changed_ones_solved_again(
    import_sets, location, cli, tmp_path, monkeypatch
):
    monkeypatch.setattr("uiscope.transport.blocks._BLOCK_SIDE", 5)
    import_sets(SETS, index=location)
    assert "uiscope pairs" in cli("export", location, "pairs", tmp_path / "pairs.parquet", status=2)
    solved = ranking(Index.open(location).apps("bank/ios"))
    assert cli("pairs", location) == {"snapshot": 2, "pairs": 66, "computed": 66, "nearest": None}
    assert cli("pairs", location) == {"snapshot": 2, "pairs": 66, "computed": 0, "nearest": None}
    assert [(row.set, row.distance) for row in Index.open(location).apps("bank/ios").results] == solved

    cli("export", location, "pairs", tmp_path / "pairs.parquet")
    rows = pq.read_table(tmp_path / "pairs.parquet").to_pylist()
    assert len({frozenset([row["a"], row["b"]]) for row in rows}) == len(rows) == 66
    assert all(row["distance"] == pytest.approx(pot(row["a"], row["b"]), abs=1e-5) for row in rows)

    import_sets({"game0/ios/1": SETS["bank/ios/1.10"][::-1]}, index=location)
    assert ranking(Index.open(location).apps("bank/ios", 1)) == [("game0/ios/1", 0)]
    assert cli("pairs", location)["computed"] == 11
