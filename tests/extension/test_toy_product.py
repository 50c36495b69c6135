"""One new file is a whole product. `extended` knows the tint, and `cli`, in this process, does not."""

import shutil

import pyarrow.parquet as pq
import pytest
from PIL import Image

OPTIONS = "--recipe", "fast", "--saliency", "none"
ERASE = "--keep-days", 0, "--grace-hours", 0
TINTS = {"warm/a": (200, 90, 10), "warm/b": (250, 0, 30), "cool/a": (0, 80, 220), "cool/b": (200, 90, 10)}
READ = """
import json, sys
from uiscope import Index
from uiscope.products.toy_product import TintProduct
from uiscope.queries.query_screens import load_query

snapshot = Index.open(sys.argv[1]).snapshot
subjects = [load_query(snapshot, query, needs=["tint"]) for query in sys.argv[2:]]
print(json.dumps([[list(vars(tint).values()) for tint in it.read(TintProduct, [1, 0])] for it in subjects]))
"""


def paint(source, tints):
    for name, colour in tints.items():
        app, screen = name.split("/")
        (source / app / "ios/1").mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (90, 160), colour).save(source / app / "ios/1" / f"{screen}.png")
    return source


def exported(extended, index):
    extended.cli("export", index, "tint", out := index.with_name("tints.parquet"))
    rows = pq.read_table(out).to_pylist()
    return {f"{row['app']}/{row['screen'][0]}": (row["red"], row["green"], row["blue"]) for row in rows}


def parts(index, folder):
    return set((index / folder).rglob("*.parquet"))


def stored_rows(index):
    return sum(pq.read_metadata(part).num_rows for part in parts(index, "tint"))


@pytest.fixture
def source(tmp_path):
    return paint(tmp_path / "source", TINTS)


@pytest.fixture
def index(tmp_path):
    return tmp_path / "index"


@pytest.mark.parametrize("executor", [(), ("--ray-address", "local")], ids=["here", "on Ray"])
def test_it_is_made_once_for_each_distinct_screen_on_either_executor(extended, source, index, executor):
    run = extended.cli("index", source, index, *OPTIONS, *executor)
    assert all(("/" in share["node"]) == bool(executor) for share in run["workers"])
    assert (exported(extended, index), stored_rows(index)) == (TINTS, 3)


def test_it_is_reused_compacted_and_read_by_queries(extended, source, index):
    extended.cli("index", source, index, *OPTIONS)
    first = parts(index, "tint")
    shutil.copytree(source / "warm", source / "twin")
    assert extended.cli("index", source, index)["added"] == ["twin/ios/1"]
    assert parts(index, "tint") == first

    extended.cli("index", paint(source, {"cool/a": (1, 2, 3)}), index)
    assert (len(parts(index, "tint")), stored_rows(index)) == (2, 4)
    extended.cli("gc", index, *ERASE)
    assert (len(parts(index, "tint")), stored_rows(index)) == (1, 3)
    expected = [[200, 90, 10], [1, 2, 3]]
    assert extended.python("-c", READ, index, "cool", source / "cool/ios/1") == [expected, expected]


def test_it_is_added_to_an_index_that_lacked_it_and_repaired(extended, cli, source, index):
    cli("index", source, index, *OPTIONS)
    others = parts(index, "embeddings") | parts(index, "thumbnails")
    assert extended.cli("info", index)["products"]["tint"] == {"digest": None, "sets": 0}
    error = extended.cli("export", index, "tint", index.with_name("tints.csv"), status=2)
    assert f"run: uiscope index {source} {index}" in error

    run = extended.cli("reindex", source, index)
    assert (run["embedded"], run["changed"], run["reports"]) == (0, [], [])
    assert parts(index, "embeddings") | parts(index, "thumbnails") == others
    assert extended.cli("info", index)["products"]["tint"]["sets"] == 2

    parts(index, "tint").pop().unlink()
    assert extended.cli("index", source, index)["repaired"] == ["cool/ios/1", "warm/ios/1"]
    assert exported(extended, index) == TINTS


def test_a_uiscope_that_does_not_know_it_keeps_it(extended, cli, source, index):
    extended.cli("index", source, index, *OPTIONS)
    tints = parts(index, "tint")
    (source / "cool/ios/1/a.png").touch()
    run = cli("index", paint(source, {"grey/a": (9, 9, 9)}), index)
    assert (run["added"], run["repaired"], run["damaged"]) == (["grey/ios/1"], [], [])
    assert cli("gc", index, *ERASE)["deleted"] > 0
    assert (parts(index, "tint"), cli("verify", index)["damaged"]) == (tints, [])
    assert cli("info", index)["products"]["tint"]["sets"] == 2
    assert exported(extended, index) == TINTS

    assert extended.cli("index", source, index)["embedded"] == 0
    assert exported(extended, index) == TINTS | {"grey/a": (9, 9, 9)}


def test_looking_products_up_imports_nothing_heavy(extended):
    script = (
        "import json, sys; from uiscope.products import known_products; "
        "print(json.dumps([sorted(known_products()), list({'cv2', 'PIL', 'pandas'} & sys.modules.keys())]))"
    )
    names, heavy = extended.python("-c", script)
    assert ({"attention", "embedding", "thumbnail", "tint"} <= set(names), heavy) == (True, [])
