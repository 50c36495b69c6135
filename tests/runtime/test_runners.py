"""The runtime's choices, on small networks with seeded random weights."""

import os
import platform
import subprocess
import sys

import numpy as np
import pytest
import torch
from torch import nn

from uiscope.encoding.vectors import unit
from uiscope.errors import InputError
from uiscope.runtime.devices import choose_device
from uiscope.runtime.precisions import CpuPrecisions
from uiscope.runtime.runners import NetworkSpec, load

INPUTS = np.random.default_rng(0).normal(size=(13, 20, 96)).astype(np.float32)


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("UISCOPE_CACHE", str(tmp_path / "cache"))


def least_cosine(run, module, inputs):
    expected = module(torch.from_numpy(inputs)).detach().numpy().reshape(len(inputs), -1)
    return (unit(run(inputs).reshape(expected.shape)) * unit(expected)).sum(axis=1).min()


def test_int8_copes_with_huge_channels_and_empty_tokens():
    if not CpuPrecisions.of_this_cpu().int8:
        pytest.skip("needs a CPU with VNNI")
    torch.manual_seed(0)
    module = nn.Sequential(nn.Linear(96, 80), nn.GELU(), nn.Linear(80, 32)).requires_grad_(False)
    sizes = np.ones(96, np.float32)
    sizes[[3, 70]] = 60
    module[0].weight /= torch.from_numpy(sizes)
    inputs = INPUTS * sizes
    inputs[:, 0] = 0
    run = load(
        NetworkSpec("outliers", lambda: module, (20, 96), cpu_batch=2, samples=lambda: inputs[:4]), "cpu"
    )
    assert run.precision == "int8"
    assert least_cosine(run, module, inputs[4:]) > 0.999


class SmallDifference(nn.Module):
    """Its output is a thousandth of its intermediate values, so any rounding swamps it."""

    def __init__(self):
        super().__init__()
        self.first, self.second = nn.Linear(96, 64, bias=False), nn.Linear(96, 64, bias=False)
        self.second.weight.data = self.first.weight.data + 1e-3 * self.second.weight.data

    def forward(self, x):
        return self.first(x) - self.second(x)


def test_a_network_that_rounding_would_spoil_stays_in_float32():
    torch.manual_seed(0)
    module = SmallDifference()
    run = load(NetworkSpec("delicate", lambda: module, (20, 96), samples=lambda: INPUTS[:4]), "cpu")
    assert run.precision == "f32"
    assert least_cosine(run, module, INPUTS) > 0.9999


@pytest.mark.skipif(platform.machine() != "x86_64", reason="limits an x86 CPU")
def test_a_cpu_without_vnni_stays_right_and_conversion_leaves_home_alone(tmp_path):
    script = """
import sys, numpy, torch
from uiscope.runtime.runners import NetworkSpec, load
layer, x = torch.nn.Linear(64, 64).requires_grad_(False), torch.randn(4, 40, 64)
run = load(NetworkSpec("layer", lambda: layer, (40, 64), samples=x.numpy), "cpu")
print(run.precision, numpy.allclose(run(x.numpy()), layer(x), atol=1e-4), "openvino_telemetry" in sys.modules)
"""
    (tmp_path / "home").mkdir()
    old_cpu = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2", "HOME": str(tmp_path / "home")}
    assert (
        subprocess.check_output([sys.executable, "-c", script], env=old_cpu, text=True) == "f32 True False\n"
    )
    assert not list((tmp_path / "home").iterdir())


@pytest.mark.parametrize("name", ["compiled", "precision"])
def test_a_damaged_compiled_network_is_converted_again(tmp_path, name):
    module = nn.Linear(96, 512)
    network = NetworkSpec("layer", lambda: module, (20, 96))
    expected = load(network, "cpu")(INPUTS)
    (file,) = tmp_path.rglob(name)
    with file.open("r+b") as damaged:
        damaged.seek(file.stat().st_size // 2)
        damaged.write(bytes(4096))
    assert np.array_equal(load(network, "cpu")(INPUTS), expected)


def test_openvinos_private_hooks_still_work():
    script = """
import sys, numpy, torch
from uiscope.runtime.openvino_hooks import convert
assert convert(torch.nn.Linear(4, 3), numpy.zeros((2, 4), "float32")).output().shape == [2, 3]
assert not [name for name in sys.modules if name.startswith("openvino") and "telemetry" in name]
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert not done.returncode, f"This OpenVINO breaks uiscope/runtime/openvino_hooks.py:\n{done.stderr}"


def test_a_missing_or_unknown_device_is_refused():
    with pytest.raises(InputError, match="Choose from: cpu, cuda"):
        choose_device("gpu")
    if not torch.cuda.is_available():
        assert choose_device(None) == "cpu"
        with pytest.raises(InputError, match="no CUDA device"):
            choose_device("cuda")
