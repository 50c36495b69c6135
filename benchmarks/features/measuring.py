"""Time a row's peer, and then uiscope through each interface. All but slow rows get one run to warm up."""

import asyncio
import json
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack, redirect_stdout
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import harness
import numpy as np
from service_clients import Ask, connect

from features.row import Row
from features.timing import timed, typical

_RUN_PEER = Path(__file__).parents[1] / "run_peer.py"
_SECONDS_OF_COMMANDS = 1.0


@dataclass
class Result:
    """`script` is the peer from its interpreter's start to its answer, and `warm` its work alone.

    `seconds` has uiscope's time by interface, and `gaps` how far each interface's answer was from the peer's.
    """

    row: Row
    script: float
    warm: float
    expected: list[float] | None
    health_check: float = 0
    seconds: dict[str, float] = field(default_factory=dict)
    gaps: list[float] = field(default_factory=list)

    @property
    def agrees(self) -> bool:
        return all(gap <= self.row.tolerance for gap in self.gaps)

    def add(self, interface: str, run: Callable[[], tuple[float, Any]], *enough_seconds: float) -> None:
        def prepared() -> tuple[float, Any]:
            self.row.before()
            return run()

        seconds, answer = prepared()
        if self.row.numbers:
            ours = np.array(self.row.numbers(answer), float)
            alike = len(ours) == len(self.expected)
            self.gaps.append(np.abs(ours - self.expected).max() if alike else np.inf)
        self.seconds[interface] = (
            seconds if self.row.slow else typical(lambda: prepared()[0], *enough_seconds)
        )


def measure(row: Row) -> Result:
    def command() -> tuple[float, Any]:
        run = harness.uiscope(*row.cli())
        return run.seconds, row.numbers and run.answer

    def call() -> tuple[float, Any]:
        with redirect_stdout(sys.stderr):
            seconds, answer = timed(row.python)
        return seconds, row.numbers and asdict(answer)

    script, first = _run_peer(row, "once" if row.slow else "again")
    if script < _SECONDS_OF_COMMANDS and not row.slow:
        script = typical(lambda: _run_peer(row, "once")[0])
    result = Result(row, script, first["warm"], first["numbers"])
    result.add("CLI", command, _SECONDS_OF_COMMANDS)
    if row.python:
        result.add("Python", call)
    return result


def measure_over_http(results: Sequence[Result], log: Path) -> list[str]:
    """One service at a time, and none while the rest is timed. Returns a line about each."""
    served = [(result.row.http()[0], result) for result in results if result.row.http]
    return [
        _serve(index, [result for its, result in served if its == index], log)
        for index in dict.fromkeys(index for index, _ in served)
    ]


def _run_peer(row: Row, how_often: str) -> tuple[float, Any]:
    row.before()
    function, arguments = row.peer.function, json.dumps(row.peer.arguments, default=str)
    start = time.time()
    answer = harness.python(_RUN_PEER, function.__module__, function.__name__, arguments, how_often).answer
    return answer["answered_at"] - start, answer


def _serve(index: Path, results: Sequence[Result], log: Path) -> str:
    print(f"Serving the {index.name} index", file=sys.stderr)
    start, stack = time.perf_counter(), AsyncExitStack()
    with harness.serving(index, log) as (url, _), asyncio.Runner() as loop:
        started, client = time.perf_counter() - start, loop.run(stack.enter_async_context(connect(url)))

        def send(ask: Ask) -> tuple[float, Any]:
            (seen,) = loop.run(client.each([ask]))
            if seen.status != 200:
                raise SystemExit(f"{ask.target} gave {seen.status}: {seen.body!r}")
            return seen.ms / 1000, seen.answer

        for result in results:
            result.add("HTTP", lambda row=result.row: send(row.http()[1]))
            result.health_check = typical(lambda: send(Ask("/healthz"))[0])
        loop.run(stack.aclose())
    health_ms = 1000 * np.median([result.health_check for result in results])
    return (
        f"The service on the {index.name} index started in {started:.0f} s; /healthz took {health_ms:.1f} ms."
    )
