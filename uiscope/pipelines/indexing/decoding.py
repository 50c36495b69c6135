"""Decode a file once, into all that its products need: here, or in a process that a bad file may kill."""

import os
import subprocess
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection, Pipe
from typing import Any

import numpy as np

from uiscope.errors import Failure
from uiscope.imaging.decode import BadImage, check_size, decode_picture
from uiscope.products import Product

_CHILD_SETTINGS = {"OMP_NUM_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1"}
_REUSED_BYTES = 31 * 2**20


@dataclass(frozen=True)
class DecodeRequest:
    """A file's bytes, and the products to prepare from them. `device` is where their models will run."""

    data: bytes
    products: Sequence[Product[Any]]
    platform: str
    device: str


Decoded = list[Any] | str | None
"""What each product prepared; or why the file is no screen; or None, if it crashes its decoder."""
Decode = Callable[[DecodeRequest], Decoded]


def decode_here(request: DecodeRequest) -> Decoded:
    """Carry out `request` in this process."""
    # Once glibc has freed a block this large, it reuses smaller ones, which spares their page faults.
    np.empty(_REUSED_BYTES, np.uint8)
    try:
        check_size(len(request.data))
        picture = decode_picture(request.data)
    except BadImage as error:
        return str(error)
    return [product.prepare(picture, request.platform, request.device) for product in request.products]


class DecoderProcess:
    """A child process that decodes for one thread. It starts when first needed, and again after a crash.

    A `multiprocessing.Process` would run the caller's script again, and loky's outlives a killed parent.
    """

    def __init__(self) -> None:
        self._child: tuple[subprocess.Popen[bytes], Connection] | None = None
        self._cancelled = False

    def __enter__(self) -> "DecoderProcess":
        return self

    def __exit__(self, *_: object) -> None:
        if self._child:
            (process, pipe), self._child = self._child, None
            pipe.close()
            process.kill()
            process.wait()

    def cancel(self) -> None:
        """End the child for good, from any thread. The one that waits for an answer sees a crash."""
        self._cancelled = True
        if child := self._child:
            child[0].kill()

    def decode(self, request: DecodeRequest) -> Decoded:
        """Carry out `request` in the child."""
        if self._cancelled:
            raise CancelledError
        self._child = self._child or _start()
        try:
            self._child[1].send(request)
            answer = self._child[1].recv()
        except (EOFError, OSError):
            self.__exit__()
            return None
        if isinstance(answer, Exception):
            raise answer
        return answer


def _start() -> tuple[subprocess.Popen[bytes], Connection]:
    ours, theirs = Pipe()
    # "" is the working folder, whose files must not hide a module that this process has imported.
    paths = sorted((path for path in sys.path if isinstance(path, str)), key=lambda path: not path)
    with theirs:
        process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__name__} import _serve; _serve({theirs.fileno()})"],
            env=os.environ | _CHILD_SETTINGS | {"PYTHONPATH": os.pathsep.join(paths)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            pass_fds=[theirs.fileno()],
            process_group=0,  # Ctrl-C is the parent's to handle. The child ends when its pipe does.
        )
    try:
        ours.recv()
    except EOFError:
        raise Failure(f"The process that decodes files ended at its start, with {process.wait()}.") from None
    return process, ours


def _serve(descriptor: int) -> None:
    with suppress(EOFError, ConnectionError), Connection(descriptor) as pipe:
        pipe.send("ready")
        while True:
            request = pipe.recv()
            try:
                answer: object = decode_here(request)
            except Exception as error:
                answer = error
            pipe.send(answer)
