"""The manual's examples work as they are written: the README's first, and then each page's in its folder."""

import os
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from ..cluster.nodes import PATIENCE, wait_until
from ..conftest import S3_KEYS, s3_client
from .manual import PAGES, README, ROOT, TIMINGS, script

pytestmark = pytest.mark.cluster

EXAMPLES = [page for page in PAGES if page != README and page.name not in TIMINGS and script(page)]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Stands for a clone."""
    folder = tmp_path_factory.mktemp("clone")
    for name in ("cluster", "jobs"):
        (folder / name).symlink_to(ROOT / name)
    return folder


@pytest.fixture(scope="module")
def shell(folder, seaweedfs):
    """`with shell(page) as (process, log)`: its script, which stops at a failure. S3 is SeaweedFS."""
    others = ("AWS_", "UISCOPE_TOKEN", "RAY_API_SERVER_ADDRESS")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(others)}
    environment |= S3_KEYS | {"AWS_ENDPOINT_URL": seaweedfs[0], "AWS_EC2_METADATA_DISABLED": "true"}
    environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"

    @contextmanager
    def run(page):
        command, log = ["bash", "-eux", "-o", "pipefail", "-c", script(page)], folder / f"{page.stem}.log"
        with log.open("w") as output:
            process = subprocess.Popen(
                command, cwd=folder, env=environment, stdout=output, stderr=output, start_new_session=True
            )
        try:
            yield process, log
        finally:
            process.terminate()
            process.wait(PATIENCE)
            with suppress(ProcessLookupError):  # A failure may have left a cluster in the background.
                os.killpg(process.pid, signal.SIGTERM)

    return run


@pytest.fixture(scope="module")
def quick_start(shell, folder, seaweedfs):
    """The README ends by serving, and that goes on meanwhile. The bucket `screens` gets the demo."""
    try:
        socket.create_server(("127.0.0.1", 8000)).close()
    except OSError:
        pytest.skip("needs port 8000, which the examples name")
    with shell(README) as (process, log):
        wait_until(lambda: process.poll() is not None or "(Ctrl-C stops it)" in log.read_text())
        assert process.poll() is None, log.read_text()

        client, demo = s3_client(seaweedfs[0]), folder / "uiscope-demo"
        client.create_bucket(Bucket="screens")
        for file in filter(Path.is_file, demo.glob("*/**/*")):
            client.put_object(Bucket="screens", Key=str(file.relative_to(demo)), Body=file.read_bytes())
        yield


@pytest.mark.parametrize("page", EXAMPLES, ids=lambda page: page.stem)
def test_page(page, shell, quick_start):
    with shell(page) as (process, log):
        assert process.wait(PATIENCE) == 0, log.read_text()
