"""Clocks. Floors import this, so it imports next to nothing."""

import time
from collections.abc import Callable

_MOST_RUNS = 21


def timed(work: Callable[[], object]) -> tuple[float, object]:
    start = time.perf_counter()
    answer = work()
    return time.perf_counter() - start, answer


def typical(run: Callable[[], float], enough_seconds: float = 0.4) -> float:
    """The median of the seconds that `run` returns, over as many runs as start within `enough_seconds`."""
    times, end = [], time.perf_counter() + enough_seconds
    while not times or (len(times) < _MOST_RUNS and time.perf_counter() < end):
        times.append(run())
    return sorted(times)[len(times) // 2]
