import os
import re
import secrets
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest
import requests

STARTUP_SECONDS = 600  # A machine's first start converts the models.


@dataclass
class Service:
    url: str
    token: str
    index: Path
    process: subprocess.Popen
    log: Path

    def request(self, method, path, headers=None, **options):
        bearer = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        return requests.request(
            method, self.url + path, headers=bearer | (headers or {}), timeout=120, **options
        )

    def get(self, path, status=200, **params):
        """The JSON of an answer with this status."""
        return self._json(self.request("GET", path, params=params), status)

    def post(self, path, files, status=200, **params):
        """`files` maps each field to a list of paths, or of (name, bytes)."""
        parts = [
            (field, (file.name, file.read_bytes()) if isinstance(file, Path) else file)
            for field, listed in files.items()
            for file in listed
        ]
        return self._json(self.request("POST", path, params=params, files=parts), status)

    def wait_for(self, seconds=10, **expected):
        """Until the health check has these fields."""
        deadline = time.monotonic() + seconds
        while not expected.items() <= (health := self.request("GET", "/healthz").json()).items():
            assert time.monotonic() < deadline, health
            time.sleep(0.1)
        return health

    @staticmethod
    def _json(response, status):
        assert response.status_code == status, response.text
        return response.json()


@contextmanager
def _serving(index, folder, token="", package=None):
    log = folder / "serve.log"
    with log.open("w") as output:
        process = subprocess.Popen(
            [sys.executable, "-m", "uiscope", "serve", str(index), "--port", "0"],
            env=os.environ | {"UISCOPE_TOKEN": token} | ({"PYTHONPATH": str(package)} if package else {}),
            cwd=package,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        deadline = time.monotonic() + STARTUP_SECONDS
        while not (ready := re.search(r"^Serving .* at (\S+) ", log.read_text(), re.MULTILINE)):
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.1)
        assert requests.get(f"{ready[1]}/healthz").json()["status"] == "ok"
        yield Service(ready[1], token, index, process, log)
    finally:
        process.terminate()
        process.wait(120)


@pytest.fixture(scope="session")
def serving():
    """`with serving(index, folder, token="")` runs `uiscope serve` as its own process."""
    return _serving


@pytest.fixture(scope="session")
def service(drawn_index, tmp_path_factory):
    """Real Ray Serve on a copy of `drawn_index`, with a token. A test that changes the index restores it."""
    folder = tmp_path_factory.mktemp("service")
    shutil.copytree(drawn_index, folder / "index")
    with _serving(folder / "index", folder, secrets.token_hex(16)) as running:
        yield running
