import csv

import pytest

from uiscope.errors import InputError
from uiscope.tables import parse_table, read_table, usual_spellings, write_csv


def parse(text):
    return parse_table(text.encode(), "t.csv", ["app", "score"])


@pytest.mark.parametrize(
    "text",
    [
        "app,version,score\ncafé,1.10,2.5\n",
        "\ufeffApp;Version;SCORE\r\ncafé;1.10;2,5\r\n",
        "Our apps, March\n\napp\tversion\tscore\n\n café \t1.10\t2.5\n\t\t\n",
        'app, version, score,\n"café", "1.10", "2,5",\n',
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(text):
    table = parse(text)
    assert (table.columns["app"], table.columns["version"]) == (["café"], ["1.10"])
    assert table.numbers("score").tolist() == [2.5]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("app,name\na,b\n", "no header row with the columns score"),
        ("app,score,Score\n", 'more than one column "score"'),
        ("app,score\na,1\nb,2,5\n", "line 3: more cells than columns"),
        ('app,score\n"a,1\n', "broken CSV"),
        ("app,score\na,high\n", 'line 2: score is "high"'),
        ("app,score\na,nan\n", "not a number"),
        ('app,score\na,"1,234"\n', "thousands or decimals"),
        ("app;score\na;1.234\nb;2,5\n", "thousands or decimals"),
        ("app;score\na;735\nb;1.213\n", 'line 3: the point in score "1.213" may separate thousands'),
        ("app\tscore\na\t1.213\n", "thousands or decimals"),
        ("app\tscore\na\t735\nb\t1,213\n", "thousands or decimals"),
    ],
)
def test_an_unclear_table_names_the_cause(text, message):
    with pytest.raises(InputError, match=message):
        parse(text).numbers("score")


@pytest.mark.parametrize("cells", ["1.213 0.213", "1.213 2.5 735", "1.213 523.505 0", "1.213 1040.250"])
@pytest.mark.parametrize("mark", ".,")
def test_three_decimals_are_read_where_the_column_shows_them_to_be(cells, mark):
    table = parse("app;score\n" + "".join(f"a;{cell.replace('.', mark)}\n" for cell in cells.split()))
    assert table.numbers("score").tolist() == list(map(float, cells.split()))


@pytest.mark.parametrize("text", ["app,score\na,4\nb,4.333\n", "app;score\na;4\nb;4,333\n"])
def test_three_decimals_are_read_with_the_mark_that_goes_with_the_delimiter(text):
    assert parse(text).numbers("score").tolist() == [4, 4.333]


def test_only_what_is_asked_for_is_kept(tmp_path):
    (tmp_path / "t.csv").write_text("QueryScreens: P1\nkind,x,x2,noise\nfix,1,2,3\nblink,1,2,3,4,5\n")
    table = read_table(tmp_path / "t.csv", ["kind"], "x.*", keep=lambda cells: cells[0] == "fix")
    assert (table.rows(), table.above) == ([{"kind": "fix", "x": "1", "x2": "2"}], [["QueryScreens: P1"]])


def test_a_name_has_its_commonest_spelling():
    usual = usual_spellings(["JOSÉ", "José", "Jose\u0301.", "José", "Jose", "P1", "P 1"])
    assert list(dict.fromkeys(usual.values())) == ["José", "Jose", "P1", "P 1"]
    assert usual["JOSÉ"] == usual["Jose\u0301."] == "José"


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("text", ["=1+1", " +1", "-2+3", "\t=1", "a;=1+1;", "a\n@b", "a\t-b"])
def test_no_spreadsheet_finds_a_formula_whatever_delimiter_it_expects(tmp_path, text, delimiter):
    write_csv(tmp_path / "t.csv", ["a", "b"], [["x", text], [text, "x"]])
    with (tmp_path / "t.csv").open(newline="") as file:
        cells = [cell for row in csv.reader(file, delimiter=delimiter) for cell in row]
    assert not any(cell.lstrip().startswith(tuple("=+-@")) for cell in cells)


def test_other_encodings_are_refused():
    with pytest.raises(InputError, match="not UTF-8"):
        parse_table("app\ncafé\n".encode("cp1252"), "t.csv", ["app"])


def test_written_text_is_never_a_formula(tmp_path):
    write_csv(tmp_path / "t.csv", ["=a", "b"], [["@SUM(A1)", -1.5]])
    assert list(csv.reader((tmp_path / "t.csv").read_text().splitlines())) == [
        ["'=a", "b"],
        ["'@SUM(A1)", "-1.5"],
    ]
