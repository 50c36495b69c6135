"""The wheel that the README offers works without the clone."""

import subprocess
import sys
from zipfile import ZipFile

from .manual import ROOT


def test_the_wheel_holds_every_file_of_the_package(tmp_path):
    subprocess.run([sys.executable, "-m", "pip", "wheel", "--no-deps", ROOT], cwd=tmp_path, check=True)
    (wheel,) = tmp_path.glob("*.whl")
    with ZipFile(wheel) as archive:
        packed = {name for name in archive.namelist() if ".dist-info/" not in name}

    files = [file for file in ROOT.glob("uiscope/**/*") if file.is_file() and "__pycache__" not in file.parts]
    assert {".html", ".css", ".js", ".safetensors"} <= {file.suffix for file in files}
    assert packed == {file.relative_to(ROOT).as_posix() for file in files}
