"""How library code spreads work without knowing the executor."""

import math
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Protocol, TypeVar

_CGROUP = Path("/sys/fs/cgroup")

Shared = TypeVar("Shared")
Item = TypeVar("Item")
Result = TypeVar("Result")


class Mapper(Protocol):
    """A `map` that may run anywhere.

    Yields `function(shared, item)` for each item, in order. `shared` travels to a worker only once.
    """

    def __call__(
        self, function: Callable[[Shared, Item], Result], shared: Shared, items: Iterable[Item], /
    ) -> Iterable[Result]: ...


def in_process(
    function: Callable[[Shared, Item], Result], shared: Shared, items: Iterable[Item], /
) -> Iterable[Result]:
    """The `Mapper` that runs everything here, one item after another."""
    return (function(shared, item) for item in items)


def on_threads(work: Callable[[Item], Result], items: Iterable[Item], threads: int = 0) -> Iterator[Result]:
    """`map` of GIL-free `work` over `items`, on `threads` or one a core. Few results wait in memory."""
    threads = threads or usable_cores()
    running: deque[Future[Result]] = deque()
    pool = ThreadPoolExecutor(threads)
    try:
        for item in items:
            running.append(pool.submit(work, item))
            if len(running) == 2 * threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def usable_cores() -> int:
    """Those that this process may run on, and no more than its container's CPU limit keeps busy."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, _cpu_limit() or cores)


@cache
def _cpu_limit() -> int | None:
    for files in ["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]:  # Versions 2 and 1.
        with suppress(OSError):
            quota, period = " ".join((_CGROUP / file).read_text() for file in files).split()
            return math.ceil(int(quota) / int(period)) if quota.isdecimal() else None
    return None
