"""What an embedded Ray leaves of its caller's, and the private names of Ray that it relies on."""

import os
import signal
import subprocess
from pathlib import Path

import psutil
import pytest

import uiscope
from uiscope.pipelines.execution.cluster import ray_session


@pytest.fixture(scope="module")
def session():
    """What was seen during one embedded Ray, in which the caller tails its log and sets a variable."""
    import ray

    seen = {"environment": dict(os.environ)}
    of_other_tests = set(psutil.Process().children(recursive=True))
    with ray_session("local"):
        ray.get(ray.remote(lambda: None).remote())
        seen["processes"] = set(psutil.Process().children(recursive=True)) - of_other_tests
        commands = (process.as_dict(["cmdline"], ad_value=[])["cmdline"] for process in seen["processes"])
        seen["commands"] = " ".join(word for command in commands for word in command)  # A zombie has none.
        seen["sigterm"] = signal.getsignal(signal.SIGTERM)
        seen["address"] = ray.nodes()[0]["NodeManagerAddress"]
        log = Path(ray.nodes()[0]["RayletSocketName"]).parents[1] / "logs/raylet.out"
        seen["tail"] = subprocess.Popen(["tail", "-f", log], stdout=subprocess.DEVNULL)
        os.environ["SET_BY_THE_CALLER"] = "yes"
    seen["environment after"] = dict(os.environ)
    yield seen
    os.environ.pop("SET_BY_THE_CALLER", None)
    seen["tail"].kill()


def test_only_rays_own_processes_are_ended(session):
    assert session["tail"].poll() is None
    left = psutil.wait_procs(session["processes"], timeout=5)[1]
    assert not [process.cmdline() for process in left if process.status() != psutil.STATUS_ZOMBIE]


def test_the_callers_environment_is_as_the_caller_left_it(session):
    assert session["environment after"] == session["environment"] | {"SET_BY_THE_CALLER": "yes"}


def test_rays_private_hooks_still_work(session):
    upgrade = "This Ray no longer obeys a hook in uiscope/pipelines/execution/ray_hooks.py."
    assert "raylet" in session["commands"]
    for left_out in ("/dashboard.py", "/monitor.py", "/log_monitor.py"):
        assert left_out not in session["commands"], upgrade
    assert session["sigterm"].__module__.startswith("uiscope"), upgrade
    assert session["address"] == "127.0.0.1", upgrade


def test_shipped_code_imports_no_mock():
    assert not [
        file for file in Path(uiscope.__file__).parent.rglob("*.py") if "unittest" in file.read_text()
    ]
