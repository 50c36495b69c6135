"""Past each limit, every way in refuses with the cause, in less memory than obeying would take."""

import os
import struct
import subprocess
import sys
import zlib

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from uiscope import Index
from uiscope.imaging.decode import MAX_BYTES, MAX_PIXELS
from uiscope.tables import MAX_TABLE_BYTES
from uiscope.transport.sets import MAX_SCREENS

pytestmark = [pytest.mark.cluster, pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_DATA")]

CAP = 3_000_000_000
CAPPED = f"""
import resource, runpy
resource.setrlimit(resource.RLIMIT_DATA, ({CAP}, {CAP}))
runpy.run_module("uiscope", run_name="__main__")
"""
FAST = "--recipe", "fast", "--saliency", "none"
OVER_BYTES, OVER_PIXELS = f"over the limit of {MAX_BYTES:,}\n", f"over the limit of {MAX_PIXELS:,} pixels"


def capped(*arguments, status):
    """All that a command prints. Each thread's buffers count towards the cap, so it gets two cores."""
    run = subprocess.run(
        [sys.executable, "-c", CAPPED, *map(str, arguments)],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        preexec_fn=lambda: os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2]),
    )
    assert run.returncode == status, run.stdout
    return run.stdout


def write_png(path, width, height, rows):
    """A half transparent RGBA picture, of which only `rows` rows are there."""
    packer, row = zlib.compressobj(1), b"\0" + b"\x20\x60\xa0\x80" * width
    chunks = {
        b"IHDR": struct.pack(">IIBBBBB", width, height, 8, 6, 0, 0, 0),
        b"IDAT": b"".join(packer.compress(row) for _ in range(rows)) + packer.flush(),
        b"IEND": b"",
    }
    with path.open("wb") as file:
        file.write(b"\x89PNG\r\n\x1a\n")
        for kind, body in chunks.items():
            file.write(
                struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
            )
    return path


def write_sparse(path, size):
    with path.open("wb") as file:
        file.truncate(size)
    return path


def any_set(index):
    return Index.open(index).snapshot.sets[0].id


@pytest.fixture
def too_large(tmp_path):
    (folder := tmp_path / "shots").mkdir()
    return write_sparse(folder / "recording.png", 2 * CAP), write_png(folder / "bomb.png", 40_000, 40_000, 1)


def test_files_past_a_limit_are_refused_on_every_way_in(too_large, drawn_index, tmp_path):
    video, bomb = too_large
    for arguments in (
        ["index", video.parent, tmp_path / "index", *FAST],
        ["apps", drawn_index, video.parent],
        ["consistency", drawn_index, any_set(drawn_index), "--draft", video, "--draft", bomb],
        ["saliency", video, bomb, "--model", "bms", "--out", tmp_path / "maps"],
    ):
        said = capped(*arguments, status=2)
        assert OVER_BYTES in said
        assert OVER_PIXELS in said
    assert OVER_BYTES in capped("screens", drawn_index, "--image", video, status=2)
    assert OVER_PIXELS in capped("screens", drawn_index, "--image", bomb, status=2)


def test_a_set_past_the_limit_is_refused_on_every_way_in(drawn_index, tmp_path):
    (folder := tmp_path / "shots").mkdir()
    names = [f"{number}.png" for number in range(MAX_SCREENS + 1)]
    for name in names:
        write_sparse(folder / name, CAP // 1000)
    rows = [
        {"app": "a", "platform": "ios", "version": "1", "screen": name, "embedding": [1.0, 0.0]}
        for name in names
    ]
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "vectors.parquet")
    for arguments in (
        ["index", folder, tmp_path / "index", *FAST],
        ["apps", drawn_index, folder],
        ["consistency", drawn_index, any_set(drawn_index), "--draft", folder],
        ["import", tmp_path / "vectors.parquet", tmp_path / "index"],
    ):
        assert f"{MAX_SCREENS:,}" in capped(*arguments, status=2).partition("limit")[2]


def test_a_table_past_the_limit_is_refused(tmp_path):
    write_png(tmp_path / "a.png", 10, 10, 10)
    log = write_sparse(tmp_path / "log.tsv", MAX_TABLE_BYTES + 1)
    assert f"over the limit of {MAX_TABLE_BYTES:,}" in capped(
        "gaze", "import", log, tmp_path / "out", status=2
    )


def test_a_picture_just_within_the_limit_goes_through(tmp_path):
    (folder := tmp_path / "shots").mkdir()
    picture = write_png(folder / "board.png", 10_000, MAX_PIXELS // 10_000, MAX_PIXELS // 10_000)
    index = tmp_path / "index"
    assert "1 screens" in capped("index", folder, index, *FAST, status=0)
    assert "board.png" in capped("saliency", picture, "--model", "bms", "--out", tmp_path / "maps", status=0)
