"""The benchmarks' own machinery. Nothing here looks at a time."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from uiscope import Index, import_vectors

BENCHMARKS = Path(__file__).parents[1] / "benchmarks"


@pytest.fixture(autouse=True)
def importable(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)


def test_generated_sets_follow_their_seed_and_import_as_they_are(tmp_path):
    from generated import generate, write_parquet

    write_parquet(generate(40, 16, seed=1), tmp_path / "vectors.parquet")
    assert import_vectors(tmp_path / "vectors.parquet", tmp_path / "index").sets == 40
    (_, first), (_, other) = next(generate(1, 16, seed=1)), next(generate(1, 16, seed=2))
    np.testing.assert_allclose(Index.open(tmp_path / "index").snapshot.vectors[0], first, atol=1e-6)
    assert not np.allclose(first[0], other[0])


@pytest.mark.parametrize(
    ("ours", "agrees"), [([1, 2], True), ([1, 2.1], False), ([1], False), ([1, np.nan], False)]
)
def test_an_answer_must_agree_with_its_peers(ours, agrees):
    from features.measuring import Result
    from features.row import Row

    result = Result(Row("feature", "input", None, list, numbers=list, slow=True), 1, 1, [1, 2])
    result.add("CLI", lambda: (1, ours))
    assert result.agrees == agrees


def test_the_table_says_which_inputs_it_used():
    command = [sys.executable, BENCHMARKS / "bench.py", "--only", "help", "--seed", "5"]
    printed = subprocess.check_output(command, env=os.environ | {"UISCOPE_TEST_DATA": ""}, text=True)
    assert "| `--help` | none | floor: Python starts |" in printed
    assert "drawn apps" in printed and "seed 5" in printed
