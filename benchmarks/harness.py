"""Time whole commands, on all cores, and watch the memory of every process that they start."""

import json
import os
import re
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

# Where set, these hold OpenBLAS to old kernels, which would flatter uiscope.
_BLAS_LIMITS = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
_SECONDS_BETWEEN_SAMPLES = 1.0
_SECONDS_TO_STOP = 90


@dataclass(frozen=True)
class Timed:
    """`peak_gb` is the largest sum of proportional set sizes, which counts shared pages once."""

    seconds: float
    peak_gb: float
    stdout: str

    @property
    def answer(self) -> Any:
        return json.loads(self.stdout)


def python(*arguments: object) -> Timed:
    samples, done = [0], threading.Event()
    start = time.perf_counter()
    command = psutil.Popen(
        [sys.executable, *map(str, arguments)], env=_environment(), stdout=subprocess.PIPE, text=True
    )

    def watch() -> None:
        while not done.wait(_SECONDS_BETWEEN_SAMPLES):
            with suppress(psutil.Error):
                samples.append(
                    sum(p.memory_full_info().pss for p in [command, *command.children(recursive=True)])
                )

    threading.Thread(target=watch, daemon=True).start()
    stdout, _ = command.communicate()
    seconds = time.perf_counter() - start
    done.set()
    if command.returncode:
        raise SystemExit(f"{arguments} exited with {command.returncode}")
    return Timed(seconds, max(samples) / 1e9, stdout)


def uiscope(*arguments: object) -> Timed:
    return python("-m", "uiscope", *arguments, "--json")


@contextmanager
def serving(index: Path, log: Path) -> Iterator[tuple[str, psutil.Process]]:
    """`uiscope serve` on loopback: its URL and its process."""
    command = [sys.executable, "-m", "uiscope", "serve", str(index), "--port", "0"]
    with log.open("w") as output:
        process = psutil.Popen(command, env=os.environ | {"UISCOPE_TOKEN": ""}, stdout=output, stderr=output)
    try:
        while not (ready := re.search(r"^Serving .* at (\S+) ", log.read_text(), re.MULTILINE)):
            if process.poll() is not None or time.time() - process.create_time() > 600:
                raise SystemExit(log.read_text())
            time.sleep(0.1)
        yield ready[1], process
    finally:
        process.terminate()
        process.wait(_SECONDS_TO_STOP)


def verdict(what: str, figure: str, target: str, met: bool) -> None:
    print(f"  {'met  ' if met else 'SHORT'} {what}: {figure} (target: {target})", flush=True)


def free_blas() -> None:
    """Start this script again if OpenBLAS is held back, for it has read its settings already."""
    if _environment() != dict(os.environ):
        os.execve(sys.executable, sys.orig_argv, _environment())


def _environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _BLAS_LIMITS}
