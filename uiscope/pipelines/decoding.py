"""Decode a file once, into all that its products need: here, or in a process that a bad file may kill."""

import os
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection, Pipe

import numpy as np

from uiscope.encoding import preprocess
from uiscope.encoding.recipe import Recipe
from uiscope.errors import Failure
from uiscope.imaging.decode import BadImage, Pixels, check_size, decode_picture
from uiscope.imaging.thumbnail import stored_thumbnail
from uiscope.saliency import models as saliency

_CHILD_SETTINGS = {"OMP_NUM_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1"}
_REUSED_BYTES = 31 * 2**20


@dataclass(frozen=True)
class Order:
    """A file's bytes, and what to make of them. `device` is where the model of `recipe` will run."""

    data: bytes
    thumbnail: bool
    recipe: Recipe | None
    saliency: saliency.ModelSpec | None
    platform: str
    device: str


@dataclass(frozen=True)
class Decoded:
    width: int
    height: int
    thumbnail: bytes | None
    to_embed: preprocess.ScreenViews | None
    to_attend: Pixels | None


Decode = Callable[[Order], Decoded | str | None]
"""A string says why the file is no screen. None is a file that crashes its decoder."""


def decode_here(order: Order) -> Decoded | str:
    # Once glibc has freed a block this large, it reuses smaller ones, which spares their page faults.
    np.empty(_REUSED_BYTES, np.uint8)
    try:
        check_size(len(order.data))
        picture = decode_picture(order.data)
    except BadImage as error:
        return str(error)
    pixels = picture.pixels
    return Decoded(
        pixels.shape[1],
        pixels.shape[0],
        stored_thumbnail(picture) if order.thumbnail else None,
        preprocess.shrink(pixels, order.recipe, order.platform, order.device) if order.recipe else None,
        saliency.shrink(pixels, order.saliency) if order.saliency else None,
    )


class DecoderProcess:
    """A child that starts when first needed, and again after a crash. It serves one thread at a time.

    It is no `multiprocessing.Process`, which would run the caller's own script a second time.
    """

    def __init__(self) -> None:
        self._child: tuple[subprocess.Popen[bytes], Connection] | None = None

    def __enter__(self) -> "DecoderProcess":
        return self

    def __exit__(self, *_: object) -> None:
        if self._child:
            (process, pipe), self._child = self._child, None
            pipe.close()
            process.kill()
            process.wait()

    def kill(self) -> None:
        """From any thread. The one that waits for an answer sees a crash."""
        if child := self._child:
            child[0].kill()

    def decode(self, order: Order) -> Decoded | str | None:
        self._child = self._child or _start()
        try:
            self._child[1].send(order)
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
            order = pipe.recv()
            try:
                answer: object = decode_here(order)
            except Exception as error:
                answer = error
            pipe.send(answer)
