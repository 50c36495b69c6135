"""Fan work out as Ray tasks, or on threads where starting Ray would not pay."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import chain

import psutil
from threadpoolctl import threadpool_limits

from uiscope.fanout import Item, Mapper, Result, Shared, on_threads, usable_cores
from uiscope.pipelines.cluster import is_ray_named, ray_session

_MOST_TASKS_IN_FLIGHT = 1024
_SECONDS_ON_TRIAL = 5.0  # About what starting Ray and its workers takes.
_IDLE_SHARE = 0.4


@contextmanager
def mapper_for(address: str | None = None) -> Iterator[Mapper]:
    """Tasks run on the Ray that the user named, and else on threads.

    Work that lasts, and on threads leaves cores idle, moves to an embedded Ray. Nothing starts before the
    first task, so bad input is refused at once.
    """
    with ExitStack() as stack:

        def mapper(
            function: Callable[[Shared, Item], Result], shared: Shared, items: Iterable[Item], /
        ) -> Iterator[Result]:
            waiting = iter(items)
            if not is_ray_named(address):
                with threadpool_limits(1):  # As in Ray's tasks. BLAS's own threads would fight these.
                    yield from on_threads(partial(function, shared), _while_threads_pay(waiting))
            for first in waiting:
                yield from stack.enter_context(ray_mapper(address))(function, shared, chain([first], waiting))

        yield mapper


def _while_threads_pay(items: Iterator[Item]) -> Iterator[Item]:
    start, own_start, idle_start = time.monotonic(), time.process_time(), psutil.cpu_times().idle
    for item in items:
        yield item
        if (seconds := time.monotonic() - start) >= _SECONDS_ON_TRIAL:
            # Time that other programs take is no more Ray's to use than it is the threads'.
            allowed = usable_cores() * seconds
            unused = min(allowed - (time.process_time() - own_start), psutil.cpu_times().idle - idle_start)
            if unused >= _IDLE_SHARE * allowed:
                return


@contextmanager
def ray_mapper(address: str | None = None) -> Iterator[Mapper]:
    """A `Mapper` that runs one single-threaded task per item, on the cluster that `ray_session` picks."""
    with ray_session(address):
        yield _map_on_ray


def _map_on_ray(
    function: Callable[[Shared, Item], Result], shared: Shared, items: Iterable[Item], /
) -> Iterator[Result]:
    import ray

    task = ray.remote(num_cpus=1)(_call)
    stored = ray.put(shared)
    running: deque[ray.ObjectRef] = deque()
    for item in items:
        running.append(task.remote(function, stored, item))
        if len(running) == _MOST_TASKS_IN_FLIGHT:
            yield ray.get(running.popleft())
    while running:
        yield ray.get(running.popleft())


def _call(function: Callable[[Shared, Item], Result], shared: Shared, item: Item) -> Result:
    return function(shared, item)
