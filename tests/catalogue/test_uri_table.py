import pytest

from uiscope.catalogue.listing import list_catalogue
from uiscope.catalogue.uri_table import UriTable
from uiscope.errors import InputError
from uiscope.ids import SetId
from uiscope.storage.store import open_store


def places(folder, text):
    open_store(folder).create("files.csv", text.encode())
    return UriTable(f"{folder}/files.csv").places()


def test_a_file_is_found_however_the_table_spells_it(location):
    stored = {
        "a+b #1.png": "a+b #1.png",
        "sub\\b.png": "sub/b.png",
        "c%20d.png": "c d.png",
        "e%20f.png": "e%20f.png",
        "é/café.png": "e\u0301/cafe\u0301.png",
        "u\u0308.png": "ü.png",
    }
    for key in [*stored.values(), "e f.png"]:
        open_store(location).create(key, b"x")
    found = places(location, "uri,app\n" + "".join(f"{cell},bank\n" for cell in stored))
    assert list(found) == [f"{location}/{key}" for key in stored.values()]


def test_of_two_rows_with_one_screen_name_the_first_keeps_it(tmp_path):
    (tmp_path / "files.csv").write_text("uri,app\nz/home.png,bank\na/home.png,bank\n")
    listing = list_catalogue(UriTable(f"{tmp_path}/files.csv"))
    assert listing.sets[SetId.of("bank")].files()["home.png"].key == f"{tmp_path}/z/home.png"
    assert [file.uri for file in listing.rejected] == [f"{tmp_path}/a/home.png"]


def test_a_spreadsheets_table_keeps_its_versions(tmp_path):
    text = f"\ufeffOur files\r\n\r\nURI;App;Version\r\nfile://{tmp_path}/a.png;Bank;1.10\r\n;;\r\n"
    assert places(tmp_path, text) == {f"{tmp_path}/a.png": (SetId("bank", "unknown", "1.10"), "a.png")}


@pytest.mark.parametrize(
    ("row", "problem"),
    [
        ("b.png;;1", "it needs a uri and an app"),
        ("b.png;bank;1,10", 'the version "1,10" has a decimal comma'),
        ("b.png;bank;1/10/2027", "app, platform and version cannot have a slash"),
        ("https://example.com/b.png;bank;1", ".* is neither a path nor an s3:// URI"),
        ("a.png;bank;2", ".* is listed twice"),
    ],
)
def test_a_bad_row_is_named(tmp_path, row, problem):
    with pytest.raises(InputError, match=f"line 3: {problem}"):
        places(tmp_path, f"uri;app;version\na.png;bank;1\n{row}\n")
