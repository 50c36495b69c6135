import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

import uiscope

# Each toy file, and the package that it is dropped into.
TOYS = {"toy_product.py": "products", "toy_question.py": "queries"}


@dataclass(frozen=True)
class Extended:
    """Runs the copy of uiscope in `root`, in processes of its own."""

    root: Path

    @property
    def environment(self):
        return os.environ | {"PYTHONPATH": str(self.root)}

    def python(self, *arguments, status=0):
        """What the process printed, as JSON; or its stderr, if it printed nothing."""
        command = [sys.executable, *map(str, arguments)]
        done = subprocess.run(command, cwd=self.root, env=self.environment, capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        return json.loads(done.stdout) if done.stdout else done.stderr

    def cli(self, *arguments, status=0):
        return self.python("-m", "uiscope", *arguments, "--json", status=status)


@pytest.fixture(scope="session")
def extended(tmp_path_factory):
    """A copy of the package with the `TOYS` dropped in, and no other change."""
    root = tmp_path_factory.mktemp("extended")
    shutil.copytree(Path(uiscope.__file__).parent, root / "uiscope")
    for file, package in TOYS.items():
        shutil.copy(Path(__file__).with_name(file), root / "uiscope" / package)
    return Extended(root)
