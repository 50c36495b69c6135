import csv
import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from uiscope import Failure, Index, InputError, import_vectors

RANDOM = np.random.default_rng(0)
SETS = {
    "b/iOS/1.10": RANDOM.normal(size=(3, 8)),
    "b/ios/1.9": RANDOM.normal(size=(2, 8)),
    "a/ios/1": np.eye(8),
}


def test_vectors_come_back_as_unit_rows(import_sets, location, tmp_path, cli):
    import_sets(SETS, {"a/ios/1": {"Category": "=Games"}}, location)
    assert cli("export", location, "screens", tmp_path / "screens.parquet")["rows"] == 13
    table = pq.read_table(tmp_path / "screens.parquet").to_pydict()
    assert table["set"] == ["a/ios/1"] * 8 + ["b/ios/1.9"] * 2 + ["b/ios/1.10"] * 3
    given = SETS["b/iOS/1.10"]
    assert np.allclose(
        table["embedding"][-3:], given / np.linalg.norm(given, axis=1, keepdims=True), atol=1e-6
    )
    assert table["vector"] == table["embedding"]

    again = cli("import", tmp_path / "screens.parquet", tmp_path / "copy")
    assert (again["sets"], again["screens"]) == (3, 13)
    assert cli("info", tmp_path / "copy")["columns"] == ["category"]


def test_csv_holds_lists_as_json_and_no_formulas(import_sets, tmp_path):
    index = Index.open(import_sets(SETS, {"a/ios/1": {"name": "=cmd()"}}))
    index.export("screens", tmp_path / "screens.csv")
    first = next(csv.DictReader((tmp_path / "screens.csv").read_text().splitlines()))
    assert (first["name"], json.loads(first["embedding"])) == ("'=cmd()", np.eye(8)[0].tolist())


def test_importing_again_changes_only_what_differs(import_sets):
    index = import_sets(SETS)
    import_sets(SETS)
    assert Index.open(index).info().snapshot == 1
    import_sets({"a/ios/1": np.eye(8)[:2]})
    assert (Index.open(index).info().screens, Index.open(index, snapshot=1).info().screens) == (7, 13)


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        ({"embedding": [[1.0, 0.0], [float("nan"), 1.0]]}, "row 2: the embedding is all zeros, or holds NaN"),
        ({"embedding": [[1.0, 0.0], [0.0, 0.0]]}, "row 2: the embedding is all zeros"),
        ({"embedding": [[1.0, 0.0], [1.0, 0.0, 0.0]]}, "row 2: the embedding does not have 2 numbers"),
        ({"embedding": [None, [1.0, 0.0]]}, "row 1: the embedding is missing"),
        ({"embedding": ["1,0", "0,1"]}, "not a readable Parquet file of vectors"),
        ({"screen": ["x", "x"]}, "more than once"),
        ({"version": [1.1, 1.10]}, "as text"),
        ({"app": ["a", "a/b"]}, "row 2: app has a slash"),
        ({"app": None}, "lacks the columns app"),
    ],
)
def test_a_bad_file_is_named_and_writes_nothing(tmp_path, changed, message):
    good = {"app": ["a"] * 2, "platform": ["ios"] * 2, "version": ["1"] * 2, "screen": ["x", "y"]}
    columns = good | {"embedding": [[1.0, 0.0], [0.0, 1.0]]} | changed
    pq.write_table(
        pa.table({name: cells for name, cells in columns.items() if cells}), tmp_path / "v.parquet"
    )
    with pytest.raises(InputError, match=message):
        import_vectors(tmp_path / "v.parquet", tmp_path / "index")
    assert not (tmp_path / "index").exists()


def import_columns(folder, **columns):
    rows = {"app": list("aabb"), "platform": ["ios"] * 4, "version": ["1"] * 4, "screen": list("xyxy")}
    pq.write_table(pa.table(rows | {"embedding": np.eye(4).tolist()} | columns), folder / "v.parquet")
    return import_vectors(folder / "v.parquet", folder / "index")


def test_import_keeps_each_column_that_describes_sets_and_names_the_others(tmp_path):
    category = ["Games", None, "Music", "music "]
    run = import_columns(tmp_path, category=category, width=[1, 2, 3, 4], tags=[["a"]] * 4, png=[b"\x89"] * 4)
    assert sorted(run.left_out) == ["png", "tags", "width"]
    metadata = [entry.metadata for entry in Index.open(tmp_path / "index").snapshot.sets]
    assert metadata == [{"category": "Games"}, {"category": "Music"}]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        (
            {"category": ["Games", "Games", "Music", "Musik"]},
            'category of b/ios/1 is both "Music" and "Musik"',
        ),
        ({"team": list("aabb"), "Team": list("ccdd")}, 'more than one column "team"'),
    ],
)
def test_import_refuses_columns_that_contradict_themselves(tmp_path, columns, message):
    with pytest.raises(InputError, match=message):
        import_columns(tmp_path, **columns)


def test_a_damaged_part_is_never_read_as_vectors(import_sets):
    index = import_sets({"a/ios/1": RANDOM.normal(size=(2, 512)), "b/ios/1": RANDOM.normal(size=(2, 512))})
    (part,) = index.glob("embeddings/*/*.parquet")
    data = bytearray(part.read_bytes())
    data[3000] ^= 0x40
    part.write_bytes(data)
    with pytest.raises(Failure, match="damaged"):
        Index.open(index).compare("a", "b")
