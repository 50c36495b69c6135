"""Commands write whole files, on disk or S3, and replace only their own."""

import io
import os
import resource
import shutil
import stat
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

from uiscope.cli.main import main
from uiscope.storage.store import open_store

REFUSED = "is no earlier output"


@pytest.fixture
def index(import_sets):
    return import_sets({f"{app}/ios/1": np.eye(4)[at:] for at, app in enumerate("abc")})


@pytest.fixture
def screen(drawn_catalogue, tmp_path):
    return shutil.copy(drawn_catalogue / "coinfold/ios/1.9/home.png", tmp_path / "home.png")


@pytest.mark.parametrize("command", ["apps a", "compare a b", "consistency a", "diff a b"])
def test_a_page_replaces_a_page_and_nothing_else(index, screen, tmp_path, cli, command):
    name, *sets = command.split()
    (tmp_path / "mine.html").write_text("<!doctype html><title>My notes on uiscope</title>")
    (tmp_path / "link.html").symlink_to(screen)
    for mine in screen, tmp_path / "mine.html", tmp_path / "link.html":
        before = mine.read_bytes()
        assert REFUSED in cli(name, index, *sets, "--html", mine, status=2)
        assert mine.read_bytes() == before

    page = tmp_path / "page.html"
    page.touch(0o600)
    cli("apps", index, "c", "--html", page)
    earlier = page.read_bytes()
    cli(name, index, *sets, "--html", page)
    assert page.read_bytes() != earlier and stat.S_IMODE(page.stat().st_mode) == 0o600


def test_an_export_replaces_an_export_and_nothing_else(index, location, cli):
    store, vectors = open_store(location), io.BytesIO()
    pq.write_table(pa.table({"app": ["a"], "platform": ["ios"]}), vectors)
    for key, mine in {"apps.csv": b"app,name\na,Mine\n", "vectors.parquet": vectors.getvalue()}.items():
        store.replace(key, mine)
        assert REFUSED in cli("export", index, "sets", f"{location}/{key}", status=2)
        assert store.read(key) == mine
    for key in "out.csv", "out.parquet":
        rows = [cli("export", index, table, f"{location}/{key}")["rows"] for table in ("screens", "sets")]
        assert rows == [9, 3]
    assert store.read("out.csv").count(b"\n") == 1 + 3
    assert pq.read_table(io.BytesIO(store.read("out.parquet")))["app"].to_pylist() == ["a", "b", "c"]


def test_maps_replace_maps_and_nothing_else(screen, location, cli):
    store, command = open_store(location), ("saliency", screen, "--model", "bms", "--out", location)
    for _ in range(2):
        assert cli(*command)["results"][0]["map"] == f"{location}/home.map.png"
    assert Image.open(io.BytesIO(store.read("home.map.png"))).size == Image.open(screen).size
    store.replace("home.overlay.png", screen.read_bytes())
    assert REFUSED in cli(*command, status=2)
    assert store.read("home.overlay.png") == screen.read_bytes()


def test_a_page_goes_to_s3(index, s3_prefix, tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    open_store(s3_prefix).create("page.html", b"")
    for _ in range(2):
        cli("apps", index, "a", "--html", f"{s3_prefix}/page.html")
    assert b"b/ios/1" in open_store(s3_prefix).read("page.html")
    assert not (tmp_path / "s3:").exists()


@pytest.mark.parametrize(
    "command", ["demo --out", "fetch --to", "gaze import study", "gaze train study --out"]
)
def test_what_must_be_local_refuses_s3(command, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit, match="2"):
        main([*command.split(), "s3://bucket/out"])
    assert "a path on this machine" in capsys.readouterr().err


def uiscope(*arguments, **options):
    command = [sys.executable, "-m", "uiscope", *map(str, arguments)]
    return subprocess.run(command, **{"stderr": subprocess.PIPE, "text": True} | options)


def test_a_write_that_fails_leaves_the_earlier_page(index, tmp_path, cli):
    page = tmp_path / "pages" / "page.html"
    cli("compare", index, "a", "b", "--html", page)
    earlier = page.read_bytes()
    failed = uiscope(
        *("compare", index, "a", "c", "--html", page),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)),
    )
    assert (failed.returncode, failed.stderr) == (1, f"uiscope: Cannot write {page}: File too large.\n")
    assert page.read_bytes() == earlier and list(page.parent.iterdir()) == [page]


def test_a_page_can_go_down_a_pipe(index):
    piped = uiscope("consistency", index, "a", "--html", "/dev/stdout", stdout=subprocess.PIPE)
    assert piped.stdout.startswith("<!doctype html>")


@pytest.mark.parametrize("stream", [1, 2])
def test_a_closed_stream_is_no_fault(index, stream):
    done = uiscope("pairs", index, preexec_fn=lambda: os.close(stream))
    assert done.returncode == 0 and "Traceback" not in done.stderr


def test_a_full_stdout_is_named(index):
    with open("/dev/full", "w") as full:  # noqa: PTH123
        failed = uiscope("info", index, stdout=full)
    assert (failed.returncode, failed.stderr) == (
        1,
        "uiscope: Cannot print the answer: No space left on device.\n",
    )


def test_paths_that_are_not_utf8_work_or_are_named(index, screen, tmp_path, cli):
    odd = tmp_path / os.fsdecode(b"caf\xe9")
    shutil.copytree(index, odd / "index")
    assert cli("export", odd / "index", "screens", odd / "screens.parquet")["rows"] == 9
    cli("saliency", shutil.copy(screen, odd / f"{odd.name}.png"), "--model", "bms", "--out", odd)
    for command in ("index", odd), ("import", odd / "screens.parquet"):
        assert "is not UTF-8" in cli(*command, tmp_path / "new", status=2)
    assert "is not UTF-8" in cli("info", f"s3://bucket/{odd.name}", status=2)
