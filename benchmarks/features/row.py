"""What one line of the table times."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from service_clients import Ask


class Peer:
    """`function` is one of `peers`, or of `floors`. `name` is for the table."""

    def __init__(self, name: str, function: Callable[..., object], *arguments: object) -> None:
        self.name, self.function, self.arguments = name, function, arguments


@dataclass(frozen=True)
class Target:
    """The most that the whole command may take: in seconds, or as a multiple of its peer's script."""

    most: float
    relative: bool = False


@dataclass(frozen=True)
class Row:
    """`cli`, `python` and `http` are called anew for each run. `http` gives an index and a request.

    `numbers` picks from an answer's JSON what the peer computes too, and they must agree to `tolerance`.
    `before` precedes each run, off the clock. A `slow` row runs once through each interface.
    """

    feature: str
    input: str
    peer: Peer
    cli: Callable[[], Sequence[object]]
    python: Callable[[], object] | None = None
    http: Callable[[], tuple[Path, Ask]] | None = None
    numbers: Callable[[Any], Sequence[float]] | None = None
    tolerance: float = 1e-5
    before: Callable[[], object] = lambda: None
    slow: bool = False
    target: Target | None = None


def clear(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)


def copy(folder: Path, to: Path) -> None:
    clear(to)
    shutil.copytree(folder, to)
