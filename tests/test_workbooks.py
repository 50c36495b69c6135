"""Workbooks, as openpyxl writes them, wherever a table is read."""

import csv
import io
import zipfile
from datetime import date
from pathlib import Path

import openpyxl
import pytest

from uiscope.catalogue.listing import list_catalogue, open_catalogue, visible_files
from uiscope.catalogue.metadata import parse_metadata
from uiscope.errors import InputError
from uiscope.ids import SetId
from uiscope.queries.labels import read_labels
from uiscope.queries.saliency_boxes import gather_boxes
from uiscope.storage.store import open_store
from uiscope.tables import opening_text, parse_table


def xlsx(*sheets, merged=(), hidden=()):
    book = openpyxl.Workbook()
    for number, rows in enumerate(sheets):
        sheet = book.create_sheet(f"sheet {number}")
        sheet.sheet_state = "hidden" if number in hidden else "visible"
        for row in rows:
            sheet.append(row)
    for cells in merged:
        sheet.merge_cells(cells)
    book.save(file := io.BytesIO())
    return file.getvalue()


def catalogue(folder, files):
    for key, data in ({"bank/ios/1.10/a.png": b"x"} | files).items():
        open_store(folder).create(key, data)
    return open_store(folder)


def metadata_of(store):
    listing = list_catalogue(store)
    return parse_metadata(store.read(listing.metadata_key), listing.metadata_key, listing.sets).by_set


def names(versions, rows):
    data = xlsx([["app", "version", "commit"], *(["bank", *row] for row in rows)])
    by_set = parse_metadata(data, "apps.xlsx", [SetId.of("bank", "ios", it) for it in versions]).by_set
    return [values.get("commit") for values in by_set.values()]


def test_a_workbook_reads_as_its_csv_would():
    rows = [
        ["Our apps"],
        [],
        [None, "App", "Score", "Framed"],
        [None, 2048, 1.213, True],
        [],
        [None, " é ", 735],
    ]
    table = parse_table(xlsx([["notes"]], [["app"], ["old"]], rows, hidden=[1]), "t.xlsx", ["app"])
    assert (table.columns["app"], table.columns["framed"], table.lines) == (
        ["2048", "é"],
        ["true", ""],
        [4, 6],
    )
    assert table.numbers("score").tolist() == [1.213, 735]


def test_a_table_on_two_sheets_is_refused():
    with pytest.raises(InputError, match='both "sheet 0" and "sheet 1"'):
        parse_table(xlsx([["app"], ["a"]], [["app"], ["b"]]), "t.xlsx", ["app"])


def test_a_cut_workbook_is_refused():
    with pytest.raises(InputError, match="no workbook that can be read"):
        parse_table(xlsx([["app"]])[:2000], "t.xlsx", ["app"])


def test_versions_held_as_numbers_or_dates_find_their_sets():
    versions = ["1.10", "2.0", "2024-12-07", "2025.5.8", "3.2.21"]
    cells = [1.1, 2, date(2024, 12, 7), date(2025, 5, 8), date(2021, 2, 3)]
    assert names(versions, zip(cells, "abcde", strict=True)) == list("abcde")
    assert names(["1.1", "1.10"], [[1.1, "a"], ["1.10", "b"]]) == ["a", "b"]
    with pytest.raises(InputError, match=r"line 2: the version 1\.1 may be 1\.1 or 1\.10"):
        names(["1.1", "1.10"], [[1.1, "a"]])


@pytest.mark.parametrize(
    ("name", "data"),
    [("apps.xlsx", xlsx([["app", "name"], ["bank", "Bank"]])), ("Apps.TSV", b"app\tname\nbank\tBank\n")],
    ids=["xlsx", "tsv"],
)
def test_any_table_of_apps_is_metadata_and_no_screen(tmp_path, name, data):
    store = catalogue(tmp_path, {name: data, f"~${name}": b"lock", "bank/ios/1.10/~$notes.xlsx": b"lock"})
    assert list(metadata_of(store).values()) == [{"name": "Bank"}]
    assert [file.key for file in visible_files(store)] == ["bank/ios/1.10/a.png"]


def test_tables_side_by_side_must_agree(tmp_path):
    files = {"apps.xlsx": xlsx([["app", "name"], ["bank", "Bank"]]), "apps.csv": b"app,name\nbank,Bank\n"}
    store = catalogue(tmp_path, files)
    assert list(metadata_of(store).values()) == [{"name": "Bank"}]
    store.replace("apps.csv", b"app,name\nbank,Old\n")
    with pytest.raises(InputError, match=r'"Old" in .*apps.csv, but "Bank" in .*apps.xlsx'):
        list_catalogue(store)


def test_a_numbers_file_is_refused_unless_its_export_is_there(tmp_path):
    with zipfile.ZipFile(tmp_path / "apps.numbers", "w") as archive:
        archive.writestr("Index/Document.iwa", b"\0")
    with pytest.raises(InputError, match=r"apps\.numbers .* Save it as \.xlsx"):
        metadata_of(catalogue(tmp_path, {}))
    assert list(metadata_of(catalogue(tmp_path, {"apps.csv": b"app,a\nbank,b"})).values()) == [{"a": "b"}]


def test_a_workbook_of_files_takes_a_retyped_version_from_the_path(tmp_path):
    header = ["uri", "app", "version"]
    files = {"files.xlsx": xlsx([header, ["bank/ios/1.10/a.png", "bank", 1.1]]), "apps.tsv": b"app\nbank"}
    catalogue(tmp_path, files | {"unclear.xlsx": xlsx([header, ["a.png", "bank", 1.1]])})
    listing = list_catalogue(open_catalogue(tmp_path / "files.xlsx"))
    assert (list(listing.sets), listing.metadata_key) == (
        [SetId.of("bank", "", "1.10")],
        f"{tmp_path}/apps.tsv",
    )
    with pytest.raises(InputError, match=r"line 2: the version 1\.1 is not held as text"):
        list_catalogue(open_catalogue(tmp_path / "unclear.xlsx"))


def test_labels_and_boxes_come_from_workbooks(tmp_path):
    rows = [
        ["file", "label", "x", "y", "width", "height"],
        ["a", "Buy", 1, 2, 3, 4],
        [None, "Tabs", 1, 2, 3, 4],
    ]
    (path := tmp_path / "t.xlsx").write_bytes(xlsx(rows, merged=["A2:A3"]))
    assert read_labels(path) == ["Buy", "Tabs"]
    assert [placed.file for placed in gather_boxes([], path, [Path("a.png")])] == ["a", "a"]
    assert "file\tlabel" in opening_text(path)


def test_the_real_metadata_survives_being_typed_into_a_workbook(real_data):
    text = (real_data / "catalogue/apps.csv").read_bytes()
    header, *rows = csv.reader(text.decode().splitlines())
    sets = [SetId.of(*row[:3]) for row in rows]
    typed = [[*row[:2], date.fromisoformat(row[2]), *row[3:-1], row[-1] == "true"] for row in rows]
    assert parse_metadata(xlsx([header, *typed]), "x", sets) == parse_metadata(text, "x", sets)
