"""Other CPUs get other instructions. Those that this one can run are tried in a process of their own."""

import os
import subprocess
import sys

import llvmlite.binding
import numpy as np
import pytest

from uiscope.transport.sets import PackedSets

BYTE_PRODUCTS = """
import numba, numpy as np
from uiscope.transport.simd import LANES, add_byte_products, load, store

@numba.njit
def add(sums, unsigned, signed):
    store(sums, 0, add_byte_products(load(sums, 0), load(unsigned, 0), load(signed, 0)))

rng = np.random.default_rng(0)
for _ in range(20):
    unsigned = rng.choice(np.uint8([0, 1, 77, 128, 255]), (LANES, 4))
    signed = rng.choice(np.int8([-128, -1, 0, 50, 127]), (LANES, 4))
    sums = np.arange(LANES, dtype=np.int32)
    expected = sums + (unsigned.astype(int) * signed).sum(axis=1)
    add(sums, unsigned.view(np.int32), signed.view(np.int32))
    assert (sums == expected).all()
"""

ALL_PAIRS = """
import sys, numpy as np
from uiscope.transport.pairs import pair_distances
from uiscope.transport.sets import PackedSets

sets = PackedSets(**np.load(sys.argv[1]))
print(*pair_distances(sets, *np.triu_indices(len(sets), 1)))
"""


def run_on(features, *program):
    cpu = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": features}
    done = subprocess.run(
        [sys.executable, "-c", *program], env=os.environ | cpu, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("feature", ["avx2", "avxvnni", "avx512vnni"])
def test_byte_products_are_exact_with(feature):
    if not llvmlite.binding.get_host_cpu_features().get(feature):
        pytest.skip(f"this CPU has no {feature}")
    run_on(f"+{feature}", BYTE_PRODUCTS)


def test_the_plainest_cpu_gets_the_same_distances(oracle, draw_sets, tmp_path):
    sets = PackedSets.of(draw_sets(0, [1, 5, 32, 47, 130, 90], 100))
    np.savez(tmp_path / "sets.npz", vectors=sets.vectors, offsets=sets.offsets)
    distances = np.array(run_on("", ALL_PAIRS, tmp_path / "sets.npz").split(), float)
    expected = [
        oracle.distance(sets[i], sets[j]) for i, j in zip(*np.triu_indices(len(sets), 1), strict=True)
    ]
    np.testing.assert_allclose(distances, expected, atol=1e-6, rtol=0)
