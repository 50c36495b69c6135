"""Small jobs, which run without Ray, with real ViT-B/32 weights."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

from uiscope import Index, index_catalogue
from uiscope.pipelines import local
from uiscope.pipelines.workers import Workers

OPTIONS = {"recipe": "fast", "saliency": "none"}
CRASHING_DECODER = """
import os, signal
from uiscope.imaging import decode as module
decode = module.decode
module.decode = lambda data: os.kill(os.getpid(), signal.SIGKILL) if data.endswith(b"CRASH") else decode(data)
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


def test_ray_is_for_large_jobs_and_for_those_who_ask(monkeypatch):
    assert local.suits(local.MOST_FILES, None, Workers(gpus=0))
    assert not local.suits(local.MOST_FILES + 1, None, Workers())
    assert not local.suits(1, "local", Workers())
    assert not local.suits(1, None, Workers(gpus=1))
    assert not local.suits(1, None, Workers(cpus=1))
    monkeypatch.setenv("RAY_ADDRESS", "auto")
    assert not local.suits(1, None, Workers())
