"""Small jobs, which run without Ray, with real ViT-B/32 weights."""

import json
import os
import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest

from uiscope import Index, index_catalogue
from uiscope.errors import Failure
from uiscope.pipelines.indexing import local
from uiscope.pipelines.workers import Workers

from ..cluster.nodes import PATIENCE, wait_until

OPTIONS = {"recipe": "fast", "saliency": "none"}
CRASHING_DECODER = """
import os, signal
from uiscope.imaging import decode as module
decode = module.decode_picture
module.decode_picture = lambda data: (
    os.kill(os.getpid(), signal.SIGKILL) if data.endswith(b"CRASH") else decode(data)
)
"""
HANGING_DECODER = """
import pathlib, threading
from uiscope.imaging import decode as module
module.decode_picture = lambda data: (
    pathlib.Path(__file__).with_name("hung").touch(), threading.Event().wait()
)
"""


@pytest.mark.usefixtures("drawn_index")
def test_a_script_with_no_main_guard_indexes_without_ray_or_torch(drawn_catalogue, drawn_index, tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import json, sys, uiscope\n"
        f"run = uiscope.index_catalogue(*sys.argv[1:], **{OPTIONS})\n"
        "print(json.dumps([run.embedded, sorted({'ray', 'torch'} & sys.modules.keys())]))\n"
    )
    printed = subprocess.check_output(
        [sys.executable, script, drawn_catalogue / "tallybank/android/4.2", tmp_path / "index"]
    )
    assert json.loads(printed) == [6, []]
    ours, reference = Index.open(tmp_path / "index").snapshot, Index.open(drawn_index).snapshot
    np.testing.assert_allclose(
        ours.embeddings(ours.sets[0]), reference.embeddings(reference.resolve("tallybank")), atol=1e-5
    )


def test_a_file_that_kills_its_decoder_holds_only_the_sets_that_have_it(
    drawn_catalogue, tmp_path, monkeypatch
):
    source = tmp_path / "source"
    for app in "first", "second", "sound":
        shutil.copytree(drawn_catalogue / "tallybank/android/4.2", source / app)
    for app in "first", "second":
        (source / app / "crash.png").write_bytes((source / app / "home.png").read_bytes() + b"CRASH")
    (tmp_path / "sitecustomize.py").write_text(CRASHING_DECODER)
    monkeypatch.syspath_prepend(tmp_path)
    run = index_catalogue(source, tmp_path / "index", **OPTIONS)
    assert (run.exit_code, run.added, run.embedded) == (1, ["sound/unknown/0"], 6)
    assert [file.uri for file in run.failed] == [f"{source}/{app}/crash.png" for app in ("first", "second")]
    assert sorted("crashes the process" in file.reason for file in run.failed) == [False, True]


def test_a_decoder_that_cannot_start_is_no_fault_of_the_files(drawn_catalogue, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text("import os; os._exit(3)")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(Failure, match="ended at its start, with 3"):
        index_catalogue(drawn_catalogue / "tallybank", tmp_path / "index", **OPTIONS)


def test_ctrl_c_does_not_wait_for_a_hung_decoder(drawn_catalogue, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(HANGING_DECODER)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    command = [sys.executable, "-m", "uiscope", "index", drawn_catalogue / "tallybank", tmp_path / "index"]
    process = subprocess.Popen([*command, "--recipe=fast", "--saliency=none"])
    try:
        wait_until((tmp_path / "hung").exists)
        process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE) == 130
    finally:
        process.kill()


def test_a_screen_renamed_in_a_table_is_renamed_in_the_index(drawn_catalogue, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path, tmp_path])  # Scripts do append Paths, which import ignores.
    file, table = drawn_catalogue / "tallybank/android/4.2/home.png", tmp_path / "files.csv"
    for name, embedded in ("Start", 1), ("Overview", 0):
        table.write_text(f"uri,app,screen\n{file},bank,{name}\n")
        assert index_catalogue(table, tmp_path / "index", **OPTIONS).embedded == embedded
        snapshot = Index.open(tmp_path / "index").snapshot
        assert [screen.name for screen in snapshot.screens(snapshot.sets[0])] == [name]


def test_ray_is_for_large_jobs_and_for_those_who_ask(monkeypatch):
    assert local.suits(local.MOST_FILES, None, Workers(gpus=0))
    assert not local.suits(local.MOST_FILES + 1, None, Workers())
    assert not local.suits(1, "local", Workers())
    assert not local.suits(1, None, Workers(gpus=1))
    assert not local.suits(1, None, Workers(cpus=1))
    monkeypatch.setenv("RAY_ADDRESS", "auto")
    assert not local.suits(1, None, Workers())
