import json
import os
import random
import shutil
import socket
import subprocess
import sys
import time
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from hypothesis import settings

# Before Ray or boto3 is imported: both stay on loopback, and neither asks a cloud metadata address.
os.environ.update(
    RAY_USAGE_STATS_ENABLED="0", RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0", AWS_EC2_METADATA_DISABLED="true"
)
os.environ.pop("RAY_ADDRESS", None)
os.environ["RAY_worker_niceness"] = "0"  # noqa: SIM112  (Niced workers starve on a busy machine.)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

S3_KEYS = {
    "AWS_ACCESS_KEY_ID": "test",
    "AWS_SECRET_ACCESS_KEY": "test-secret",
    "AWS_DEFAULT_REGION": "us-east-1",
}


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("UISCOPE_TEST_DATA"):
        pytest.skip("needs real screenshots and gaze data: set UISCOPE_TEST_DATA to their folder")
    return Path(os.environ["UISCOPE_TEST_DATA"]).resolve()


@pytest.fixture
def cli(capsys):
    """`cli(*arguments, status=0)` runs a command in this process: its JSON, or stderr if it has no answer."""
    from uiscope.cli.main import main

    def run(*arguments, status=0):
        capsys.readouterr()
        actual = main([*map(str, arguments), "--json"])
        printed = capsys.readouterr()
        assert actual == status, printed.err
        return json.loads(printed.out) if printed.out else printed.err

    return run


@pytest.fixture(scope="module")
def ray_cluster():
    """One embedded Ray for a whole module. Commands in this process use it instead of starting their own."""
    from uiscope.pipelines.execution.cluster import ray_session

    with ray_session():
        yield


@pytest.fixture(scope="session")
def drawn_catalogue(tmp_path_factory):
    """The demo's 8 apps, 9 sets and 53 screens. Read only."""
    from uiscope.demo.apps import draw_catalogue

    folder = tmp_path_factory.mktemp("drawn")
    draw_catalogue(folder)
    return folder


@pytest.fixture(scope="session")
def drawn_index(drawn_catalogue, tmp_path_factory):
    """`drawn_catalogue`, indexed with real ViT-B/32 weights and BMS. Read only."""
    from uiscope import index_catalogue

    folder = tmp_path_factory.mktemp("drawn-index")
    index_catalogue(drawn_catalogue, folder, recipe="fast", saliency="bms")
    return folder


@pytest.fixture
def import_sets(tmp_path):
    """`import_sets({id: (screens, dim) array}, metadata={id: {...}})` gives an index of those vectors."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    from uiscope import import_vectors

    def run(sets, metadata=None, index=tmp_path / "imported"):
        columns = {column: None for row in (metadata or {}).values() for column in row}
        rows = [
            dict(zip(("app", "platform", "version"), name.split("/"), strict=True))
            | {"screen": f"{row:03d}.png", "embedding": list(map(float, vector))}
            | columns
            | (metadata or {}).get(name, {})
            for name, vectors in sets.items()
            for row, vector in enumerate(vectors)
        ]
        pq.write_table(pa.Table.from_pylist(rows), tmp_path / "vectors.parquet")
        import_vectors(tmp_path / "vectors.parquet", index)
        return index

    return run


def free_ports(count):
    """From between Ray's range and the kernel's, so that nothing takes them before their server starts."""
    ports = []
    while len(ports) < count:
        port = random.SystemRandom().randrange(20_000, 32_000)
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            ports += {port} - set(ports)
    return ports


def s3_client(endpoint):
    import boto3
    from botocore.config import Config

    keys = S3_KEYS["AWS_ACCESS_KEY_ID"], S3_KEYS["AWS_SECRET_ACCESS_KEY"]
    config = Config(retries={"total_max_attempts": 1})
    return boto3.client("s3", "us-east-1", None, False, None, endpoint, *keys, config=config)


@contextmanager
def s3_server(command, port):
    """Runs `command` until it has stored an object on `port`, and ends it afterwards."""
    endpoint = f"http://127.0.0.1:{port}"
    server = subprocess.Popen(
        command, env=os.environ | S3_KEYS, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    try:
        client, deadline = s3_client(endpoint), time.monotonic() + 120
        while True:
            try:
                bucket = uuid.uuid4().hex
                client.create_bucket(Bucket=bucket)
                client.put_object(Bucket=bucket, Key="probe", Body=b"probe")
                break
            except Exception:
                if server.poll() is not None or time.monotonic() > deadline:
                    raise
                time.sleep(0.3)
        yield endpoint, bucket
    finally:
        server.kill()
        server.wait()


@pytest.fixture(scope="session")
def moto():
    (port,) = free_ports(1)
    with s3_server([sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)], port) as server:
        yield server


@pytest.fixture(scope="session")
def seaweedfs(tmp_path_factory):
    if not shutil.which("weed"):
        pytest.skip("needs SeaweedFS: put `weed` on PATH")
    names = [
        f"{service}.port{grpc}" for service in ("s3", "master", "volume", "filer") for grpc in ("", ".grpc")
    ]
    ports = free_ports(len(names))
    command = ["weed", "server", "-s3", f"-dir={tmp_path_factory.mktemp('weed')}", "-ip=127.0.0.1"]
    command += [
        "-ip.bind=127.0.0.1",
        "-master.telemetry=false",
        "-master.volumeSizeLimitMB=256",
        "-volume.max=50",
    ]
    command += ["-s3.port.iceberg=0", *(f"-{name}={port}" for name, port in zip(names, ports, strict=True))]
    with s3_server(command, ports[0]) as server:
        yield server


@pytest.fixture(params=["moto", "seaweedfs"])
def s3_prefix(request, monkeypatch):
    """An empty `s3://` prefix on each server in turn, with `AWS_*` set to reach it."""
    return _use_s3(request, monkeypatch)


@pytest.fixture(params=["disk", "moto", "seaweedfs"])
def location(request, monkeypatch, tmp_path):
    """An empty location of each kind in turn."""
    return str(tmp_path / "store") if request.param == "disk" else _use_s3(request, monkeypatch)


def _use_s3(request, monkeypatch):
    endpoint, bucket = request.getfixturevalue(request.param)
    for name, value in (S3_KEYS | {"AWS_ENDPOINT_URL": endpoint}).items():
        monkeypatch.setenv(name, value)
    return f"s3://{bucket}/{uuid.uuid4().hex}"
