"""A home that cannot be written, as in a container that runs under an arbitrary uid."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import uiscope

SCRIPT = """
import uiscope.transport.pairs, huggingface_hub.constants as hub, matplotlib, numba
print(hub.HF_HUB_CACHE, matplotlib.get_configdir(), numba.config.CACHE_DIR)
"""


@pytest.fixture
def bare(tmp_path):
    set_by_users = ("HF_", "XDG_", "NUMBA_", "MPL")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(set_by_users)}
    return kept | {"UISCOPE_CACHE": str(tmp_path / "cache")}


def test_libraries_keep_their_caches_in_uiscopes(bare, tmp_path):
    # Nobody, not even root, can make a folder inside a file: neither a home nor Numba's cache by the code.
    shutil.copytree(Path(uiscope.__file__).parent, tmp_path / "uiscope", ignore=lambda *_: ["__pycache__"])
    (tmp_path / "uiscope/transport/__pycache__").touch()
    environment = bare | {"HOME": os.devnull}
    done = subprocess.run([sys.executable, "-c", SCRIPT], env=environment, cwd=tmp_path, capture_output=True)
    assert done.stderr.decode() == ""
    assert [Path(path).is_relative_to(tmp_path / "cache") for path in done.stdout.decode().split()] == [
        True
    ] * 3


def test_a_writable_home_changes_no_variable(bare, tmp_path):
    script = "import os; before = dict(os.environ); import uiscope; assert os.environ == before"
    assert subprocess.call([sys.executable, "-c", script], env=bare | {"HOME": str(tmp_path)}) == 0
