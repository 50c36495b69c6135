"""Catalogues as people keep them, on disk and on a real S3 server."""

import csv
import io
import json
import os
import shutil
import subprocess
import sys

import pytest
from PIL import Image

from uiscope.cli.main import main
from uiscope.storage.store import open_store

FAST = "--recipe", "fast", "--saliency", "none"
APPS = ["a b+c", "50% #1", "%2F?&=", "银行", "بنك", "Банк 🏦"]
CLUTTER = [".DS_Store", "银行/.DS_Store", "__MACOSX/银行/iOS/1.10/._a.png", "银行/iOS/1.10/Thumbs.db"]
ENCODING = "import sys; print(sys.getfilesystemencoding())"

on_disk_and_s3 = pytest.mark.parametrize(
    "location", ["disk", pytest.param("seaweedfs", marks=pytest.mark.cluster)], indirect=True
)


def png(shade):
    Image.new("RGB", (40, 80), (shade, 0, 0)).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def exported(cli, index, table, folder):
    cli("export", index, table, folder / f"{table}.csv")
    with (folder / f"{table}.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@on_disk_and_s3
def test_any_name_works_and_clutter_is_passed_over(location, cli, tmp_path):
    source, index = f"{location}/my shots+%20#é", f"{location}/my index+%20#é"
    store = open_store(source)
    for shade, app in enumerate(APPS):
        store.create(f"{app}/iOS/1.10/{app}.png", png(shade))
    store.create("cafe\u0301/iOS/1.10/e\u0301.png", png(100))
    store.create("café/iOS/1.10/ü.png", png(101))
    for key in CLUTTER:
        store.create(key, b"clutter")
    if source.startswith("s3://"):
        for marker in ("银行/", "银行/iOS/", "empty/", "银行_$folder$"):
            store.replace(marker, b"")
    store.create(
        "Apps.csv", "Our apps\nAPP;Version;Name\n\ncafe\u0301;1.10;=Café\n银行;1.1;Bank\n".encode("utf-8-sig")
    )

    run = cli("index", source, index, *FAST)
    assert (run["layout"], run["rejected"], run["failed"]) == ("app/platform/version", [], [])
    assert run["unmatched_metadata"] == [
        'line 5: no set "银行/1.1"; its versions are 1.10. Did a spreadsheet rewrite it?'
    ]
    rows = exported(cli, index, "screens", tmp_path)
    assert {(row["set"], row["screen"], row["name"]) for row in rows} == {
        *((f"{app.lower()}/ios/1.10", f"{app}.png", "Bank" if app == "银行" else "") for app in APPS),
        *(("café/ios/1.10", name, "'=Café") for name in ("é.png", "ü.png")),
    }
    for app in (*APPS, "cafe\u0301"):
        assert cli("diff", index, app, f"{source}/{app}/iOS/1.10")["unchanged"]
    assert cli("index", source, index)["snapshot"] == run["snapshot"]


LAYOUTS = {
    "app/platform/version": ("Bank/iOS/1.10/a.png", "bank/ios/1.10"),
    "app/version": ("bank/2.0/a.png", "bank/unknown/2.0"),
    "app": ("bank/a.png", "bank/unknown/0"),
    "flat": ("a.png", "flat/unknown/0"),
    "fastlane": ("bank/fastlane/metadata/android/de/images/phoneScreenshots/a.png", "bank/android/0"),
    "version/platform/app": ("3.0/ios/bank/a.png", "bank/ios/3.0"),
    "table": ("a b+%#.png", "bank/ios/4.10"),
}


@on_disk_and_s3
def test_every_layout_indexes_and_is_named(location, cli, capsys, tmp_path):
    index = tmp_path / "index"
    for layout, (key, set_id) in LAYOUTS.items():
        source, options = f"{location}/{layout.replace('/', '-')}", []
        open_store(source).create(key, png(0))
        if layout == "table":
            open_store(source).create(
                "files.csv", f"uri,app,platform,version\n{key},bank,ios,4.10\n".encode()
            )
            source += "/files.csv"
        if layout == "version/platform/app":
            options = ["--layout", layout]
            assert f"--layout '{layout}'" in cli("index", source, index, status=2)
        assert main(["index", source, str(index), *FAST, *options]) == 0
        assert f"as {layout}." in capsys.readouterr().out
        assert set_id in [row["set"] for row in exported(cli, index, "sets", tmp_path)]


def test_no_export_holds_a_formula(import_sets, cli, tmp_path):
    sets = {"=a/+b/-1": [[1, 0]], "@c/ios/1": [[0, 1]]}
    index = import_sets(sets, {name: {"=column": "=HYPERLINK(1)"} for name in sets})
    cli("pairs", index)
    for table in ("screens", "sets", "pairs"):
        cells = [cell for row in exported(cli, index, table, tmp_path) for cell in (*row, *row.values())]
        assert "'=a/+b/-1" in cells
        assert not any(cell.startswith(tuple("=+-@")) for cell in cells)


@pytest.mark.parametrize("source", ["é", "é/files.csv"])
def test_a_latin_1_locale_changes_no_id_or_name(cli, tmp_path, source):
    command = ["localedef", "-f", "ISO-8859-1", "-i", "C", tmp_path / "latin1"]
    if not shutil.which("localedef") or subprocess.run(command).returncode:
        pytest.skip("needs localedef and its sources")
    store, index = open_store(tmp_path / "é"), tmp_path / "index"

    def add(*keys):
        for key in keys:
            store.create(key, png(len(key)))
        rows = [f"{file.key},{file.key.rsplit('/', 1)[0].replace('/', ',')}" for file in store.list()]
        store.replace(
            "files.csv", "\n".join(["uri,app,platform", *(r for r in rows if ".png" in r)]).encode()
        )

    add("café/ios/menü.png")
    cli("index", tmp_path / source, index, *FAST)
    add("银行/ios/首页.png")
    latin_1 = os.environ | {"LOCPATH": str(tmp_path), "LC_ALL": "latin1", "PYTHONUTF8": "0"}
    assert subprocess.check_output([sys.executable, "-c", ENCODING], env=latin_1) == b"iso8859-1\n"
    command = [sys.executable, "-m", "uiscope", "index", tmp_path / source, index, "--prune", "--json"]
    run = json.loads(subprocess.check_output(command, env=latin_1))
    assert (run["added"], run["changed"], run["pruned"]) == (["银行/ios/0"], [], [])
    assert [row["screen"] for row in exported(cli, index, "screens", tmp_path)] == ["menü.png", "首页.png"]
