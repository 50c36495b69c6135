"""Whole commands, each with an embedded Ray of its own."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path

import psutil
import pytest

from uiscope import Index
from uiscope.pipelines.indexing.sizing import ClusterNode, size_pipeline
from uiscope.runtime.cache import cache_root
from uiscope.storage.store import open_store

OPTIONS = ["--recipe", "fast", "--saliency", "none", "--json"]
ON_RAY = [*OPTIONS, "--ray-address=local"]


class Watched:
    """A command with an empty home, and all the processes and addresses that it has been seen to use."""

    def __init__(self, arguments, tmp_path):
        self.home = tmp_path / "home"
        self.home.mkdir()
        caches = {
            "HF_HOME": os.environ.get("HF_HOME", Path.home() / ".cache/huggingface"),
            "UISCOPE_CACHE": cache_root(),
        }
        environment = {name: value for name, value in os.environ.items() if not name.startswith("RAY_ENABLE")}
        self.command = subprocess.Popen(
            [sys.executable, "-m", "uiscope", *arguments],
            env=environment | caches | {"HOME": self.home},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        self.processes, self.addresses, self.names = set(), set(), set()

    def watch(self, until=lambda: False):
        while self.command.poll() is None and not until():
            with suppress(psutil.Error):
                for process in [
                    psutil.Process(self.command.pid),
                    *psutil.Process(self.command.pid).children(True),
                ]:
                    self.processes.add(process)
                    self.names.add(" ".join(process.cmdline()[:3]))
                    ends = [
                        end for link in process.net_connections() for end in (link.laddr, link.raddr) if end
                    ]
                    self.addresses |= {ip_address(end.ip.removeprefix("::ffff:")) for end in ends}
            time.sleep(0.2)

    def survivors(self):
        return [
            process for process in self.processes if process.is_running() and process.status() != "zombie"
        ]


@pytest.mark.usefixtures("drawn_index")
def test_indexing_between_buckets_is_private_and_tidy(drawn_catalogue, s3_prefix, tmp_path):
    source = open_store(f"{s3_prefix}/shots")
    for file in drawn_catalogue.glob("t*/*/*/s*.png"):
        source.create(f"{file.parent.relative_to(drawn_catalogue)}/ü +%{file.name}", file.read_bytes())
    run = Watched(["index", source.uri, f"{s3_prefix}/index", *ON_RAY], tmp_path)
    run.watch()
    out, errors = run.command.communicate()
    assert (run.command.returncode, json.loads(out)["embedded"]) == (0, 9), errors
    assert all(line.startswith("Indexing") for line in errors.splitlines() if line), errors
    assert run.addresses and all(address.is_loopback for address in run.addresses)
    assert not any("dashboard.py" in name for name in run.names)  # The process that asks metadata addresses.
    assert (run.survivors(), list(run.home.iterdir())) == ([], [])
    Index.open(f"{s3_prefix}/index").compare("tunelark", "trailhop", html=tmp_path / "page.html")
    assert "data:image/jpeg" in (tmp_path / "page.html").read_text()


@pytest.mark.usefixtures("drawn_index")
@pytest.mark.parametrize(
    ("options", "moment", "stop"),
    [
        (ON_RAY, "gcs_server", signal.SIGINT),
        (ON_RAY, "MapWorker", signal.SIGINT),
        (ON_RAY, "MapWorker", signal.SIGTERM),
        (OPTIONS, "-P -c", signal.SIGINT),
        (OPTIONS, "-P -c", signal.SIGTERM),
    ],
)
def test_a_stopped_run_leaves_no_process(drawn_catalogue, tmp_path, options, moment, stop):
    run = Watched(["index", drawn_catalogue, tmp_path / "index", *options], tmp_path)
    run.watch(until=lambda: any(moment in name for name in run.names))
    (os.killpg if stop == signal.SIGINT else os.kill)(run.command.pid, stop)  # As a terminal, or as `kill`.
    run.watch()
    _, errors = run.command.communicate()
    assert run.command.returncode in (128 + stop, -stop) and not run.survivors(), errors
    assert all(line.startswith(("Indexing", "uiscope:")) for line in errors.splitlines() if line), errors


@pytest.mark.parametrize("free", [0, 0.5, 1, 2, 7, 64])
@pytest.mark.parametrize("gpus", [0, 2])
def test_actors_always_leave_room_to_fetch(free, gpus):
    nodes = [
        ClusterNode("head", 0),
        ClusterNode("small", 16),
        ClusterNode("large", 48, gpus, has_gpu_driver=bool(gpus)),
    ]
    sizing = size_pipeline(nodes, free, gpus)
    assert min(sizing.actors, sizing.threads, sizing.fetchers) >= 1
    assert sizing.actor_cpus * sizing.actors + sizing.fetcher_cpus * sizing.fetchers <= free
    assert 0 in (sizing.actor_cpus, sizing.fetcher_cpus)
    assert (sizing.device, sizing.spared) == (("cuda", ("head", "large")) if gpus else ("cpu", ("head",)))


def test_a_gpu_node_decodes_when_the_others_have_too_few_cores():
    sizing = size_pipeline([ClusterNode("head", 2), ClusterNode("gpu", 62, 4)], 64, 4)
    assert (sizing.actors, sizing.fetchers, sizing.spared) == (4, 60, ())


@pytest.mark.usefixtures("drawn_index")
@pytest.mark.parametrize(("cpus", "taken"), [(1, 0), (2, 2), (8, 0)])
def test_it_finishes_on_any_number_of_cpus(drawn_catalogue, tmp_path, monkeypatch, cpus, taken):
    import ray

    from uiscope import index_catalogue
    from uiscope.pipelines.execution.cluster import ray_session

    for app in "coinfold", "hushwave":
        shutil.copytree(drawn_catalogue / app, tmp_path / "source" / app)
    monkeypatch.setenv("RAY_OVERRIDE_RESOURCES", json.dumps({"CPU": cpus}))
    with ray_session():
        service = ray.remote(num_cpus=taken)(type("Service", (), {})).remote()
        ray.get(service.__ray_ready__.remote())
        assert ray.cluster_resources()["CPU"] == cpus
        run = index_catalogue(tmp_path / "source", tmp_path / "index", recipe="fast", saliency="none")
    assert (run.screens, run.embedded) == (17, 12)
