"""All ratings here are made up, to check the arithmetic."""

import shutil
from collections import defaultdict

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy import stats

from uiscope import Index
from uiscope.errors import InputError
from uiscope.studies.ratings import study_ratings
from uiscope.studies.ratings_queries import draw_queries, read_queries
from uiscope.studies.ratings_sheet import SheetSearch, make_sheet

HEADER = "pair,app_similarity,screen_type_similarity,content_similarity\n"


@pytest.fixture
def scrambled(drawn_index, tmp_path):
    """The drawn catalogue's screens, imported with each other's vectors."""
    from uiscope import import_vectors

    Index.open(drawn_index).export("screens", tmp_path / "screens.parquet")
    table = pq.read_table(tmp_path / "screens.parquet")
    vectors = table["embedding"].take(np.random.default_rng(0).permutation(len(table)))
    table = table.select(["app", "platform", "version", "screen"]).append_column("embedding", vectors)
    pq.write_table(table, tmp_path / "screens.parquet")
    import_vectors(tmp_path / "screens.parquet", tmp_path / "scrambled")
    return tmp_path / "scrambled"


def test_a_sheet_pools_each_indexes_results_and_hides_their_order(
    drawn_index, scrambled, samples_of, tmp_path
):
    samples = samples_of(scrambled, drawn_index, shutil.copytree(drawn_index, tmp_path / "twin"))
    queries = draw_queries(12, samples[1], seed=0)
    sheet = make_sheet(samples, queries, SheetSearch(k=4))
    key = sheet.tables["key"].to_pandas()
    pictures = {pair: jpeg for block in sheet.blocks for pair, jpeg in block.results.items()}

    assert len(key) == 12 * 4 * 3
    assert sorted(set(key.pair)) == list(pictures) and len(pictures) == sheet.findings.pairs <= 12 * 4 * 2
    assert all(len(set(block.results.values())) == len(block.results) for block in sheet.blocks)
    assert [each.alone > 0 for each in sheet.findings.found] == [True, False, False]
    assert not any(row.set.split("/")[0] == row.query.split("/")[0] for row in key.itertuples())
    place = key.pair.str[-2:].astype(int)
    assert abs(place.corr(key["rank"])) < 0.3 and abs(place.corr(key["index"] == "scrambled")) < 0.3

    snapshot = samples[1].snapshot
    for row in key[::7].itertuples():
        screen = next(each for each in snapshot.screens(snapshot.resolve(row.set)) if each.name == row.screen)
        assert pictures[row.pair] == snapshot.thumbnails([screen])[0].jpeg
    assert make_sheet(samples, queries, SheetSearch(k=4)) == sheet
    assert make_sheet(samples, queries, SheetSearch(k=4), seed=1).findings.code != sheet.findings.code


def test_listed_queries_are_indexed_screens_or_files(drawn_index, drawn_catalogue, samples_of, tmp_path):
    first, *_, last = sorted(drawn_catalogue.rglob("*.png"))
    name = first.relative_to(drawn_catalogue).as_posix()
    shutil.copy(first, tmp_path / "same.png")
    shutil.copy(last, tmp_path / "new.png")
    listed = tmp_path / "queries.csv"
    listed.write_text(f"Query\n{name.upper()}\nsame.png\nnew.png\n")
    samples = samples_of(drawn_index)
    key = make_sheet(samples, read_queries(listed, *samples), SheetSearch(k=3, own_app=True)).tables["key"]

    results = defaultdict(list)
    for row in key.to_pylist():
        results[row["query"]].append(drawn_catalogue / row["set"] / row["screen"])
    assert list(results) == [name, "new.png"]
    assert len(results[name]) == 3 and first not in results[name]
    assert results["new.png"][0] == last

    listed.write_text("query\nnew.png\nmissing.png\n")
    with pytest.raises(InputError, match=r'line 3: "missing\.png" is neither a file'):
        read_queries(listed, *samples)


def test_unfair_pictureless_and_oversized_sheets_are_refused(drawn_index, import_sets, samples_of):
    (whole,) = samples_of(drawn_index)
    queries, part = draw_queries(2, whole, 0), import_sets({str(whole.ids[0]): np.eye(2)})
    with pytest.raises(InputError, match="must search the same sets"):
        make_sheet(samples_of(drawn_index, part), queries, SheetSearch())
    with pytest.raises(InputError, match="no pictures"):
        make_sheet(samples_of(part), [], SheetSearch())
    with pytest.raises(InputError, match="past the limit"):
        make_sheet([whole], queries, SheetSearch(k=6000))


@pytest.fixture
def score(tmp_path):
    """Scores tables against a key in which both indexes found B-01-01."""
    finders = {
        "B-01-01": "ab",
        "B-01-02": "a",
        "B-01-03": "b",
        "B-02-01": "a",
        "B-02-02": "b",
        "B-02-03": "c",
    }
    key = [
        {"pair": pair, "query": pair[:4], "index": name} for pair, names in finders.items() for name in names
    ]
    pq.write_table(pa.Table.from_pylist(key), tmp_path / "key.parquet")

    def run(*tables):
        files = [tmp_path / f"rater{number}.csv" for number in range(len(tables))]
        for file, table in zip(files, tables, strict=True):
            file.write_text(table, encoding="utf-8", newline="")
        return study_ratings(tmp_path / "key.parquet", files).findings

    return run


FIRST = HEADER + "B-01-01,3,3,3\nB-01-02,5,4,3\nB-01-03,1,2,3\nB-02-01,5,5,5\nB-02-02,1,1,1\nB-02-03,,,\n"


def test_ratings_become_means_and_tests(score):
    findings = score(FIRST, HEADER + "B-01-02,5,5,5\nB-01-03,2,2,2\n")
    a, b = [3, 4, 5, 5], [3, 2, 1, 2]
    assert [(row.index, row.ratings, row.mean, row.sd) for row in findings.table] == [
        ("a", 4, 4.25, pytest.approx(np.std(a, ddof=1))),
        ("b", 4, 2, pytest.approx(np.std(b, ddof=1))),
    ]
    assert (findings.table[0].app_similarity, findings.table[0].content_similarity) == (4.5, 4)
    (test,) = findings.comparisons
    assert (test.u, test.p) == pytest.approx(tuple(stats.mannwhitneyu(a, b)))
    assert test.p_by_query == pytest.approx(stats.ttest_rel([4, 5], [7 / 3, 1]).pvalue)
    assert (len(findings.raters), findings.rated_pairs, findings.pairs) == (2, 5, 6)
    assert findings.notes[0] == "No result of c has been rated."


def test_a_table_as_a_spreadsheet_saves_it_gives_the_same(score):
    saved = "\ufeffMy ratings\r\nPair;App similarity;Screen type similarity;Content similarity;Comment\r\n"
    saved += "b-02-02;1,0;1;1;odd\r\n;;;;\r\nB-01-01;3;3;3;\r\n"
    saved += "B-01-02; 5;4;3\r\nB-01-03;1;2;3\r\nB-02-01;5;5;5\r\n"
    assert score(saved) == score(FIRST)


def test_one_table_may_hold_several_raters(score):
    findings = score(f"rater,{HEADER}r1,B-01-01,2,2,2\nr2,B-01-01,2,2,2\n")
    assert (findings.raters, findings.comparisons[0].p) == (["r1", "r2"], 1)
    assert score(f"rater,{HEADER}Zoë,B-01-01,2,2,2\n", f"rater,{HEADER}ZOE\u0308,B-01-02,2,2,2\n").raters == [
        "Zoë"
    ]


@pytest.mark.parametrize(
    ("rows", "problem"),
    [
        ("B-01-01,,,\n", "no ratings yet"),
        ("X-01-01,1,1,1\n", "line 2: .* another sheet"),
        ("B-01-01,1,6,1\n", 'line 2: screen_type_similarity is "6"'),
        ("B-01-01,2.5,1,1\n", "whole number from 1 to 5"),
        ("B-01-01,1,1,\n", "content_similarity is empty"),
        ("B-01-01,1,1,good\n", "not a number"),
        ("B-01-01,1,1,1\nB-01-01,2,2,2\n", "line 3: .* already"),
    ],
)
def test_bad_ratings_are_refused_by_line(rows, problem, score):
    with pytest.raises(InputError, match=problem):
        score(HEADER + rows)


@pytest.mark.parametrize(
    "copy",
    [
        FIRST,
        "\ufeff" + (HEADER + "".join(FIRST.lower().splitlines(True)[:0:-1])).replace(",", ";"),
        f"rater,{HEADER}" + "".join(f"Ann,{row}" for row in FIRST.splitlines(True)[1:]),
    ],
)
def test_a_copy_of_a_file_is_not_another_rater(score, copy):
    with pytest.raises(InputError, match=r"rater0\.csv and .* looks like a copy"):
        score(FIRST, copy)


def test_work_saved_half_done_is_not_another_rater(tmp_path):
    key = [{"pair": f"B-01-{number}", "query": "q", "index": "a"} for number in range(20)]
    pq.write_table(pa.Table.from_pylist(key), tmp_path / "key.parquet")
    rows = [f"{row['pair']},{1 + number % 5},2,3\n" for number, row in enumerate(key)]
    files = [tmp_path / "half.csv", tmp_path / "whole.csv"]
    for file, count in zip(files, (10, 20), strict=True):
        file.write_text(HEADER + "".join(rows[:count]))
    with pytest.raises(InputError, match="looks like a copy"):
        study_ratings(tmp_path / "key.parquet", files)
