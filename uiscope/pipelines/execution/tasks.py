"""Fan work out as Ray tasks, or on threads where starting Ray would not pay."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

from threadpoolctl import threadpool_limits

from uiscope.fanout import Item, Mapper, Result, Shared, on_threads, usable_cores
from uiscope.pipelines.execution.cluster import is_ray_named, ray_session

_MOST_TASKS_IN_FLIGHT = 1024
MOST_TASKS_ON_THREADS = 256


@contextmanager
def mapper_for(address: str | None = None, holds_gil: bool = True) -> Iterator[Mapper]:
    """A `Mapper` onto the Ray at `address`, or that the user has otherwise named, and else onto threads.

    Work that `holds_gil` runs on an embedded Ray if it has enough tasks to repay the start. Nothing starts
    before the first task, so bad input is refused at once.
    """
    with ExitStack() as stack:

        def mapper(
            function: Callable[[Shared, Item], Result], shared: Shared, items: Iterable[Item], /
        ) -> Iterator[Result]:
            tasks = list(items)
            is_large = holds_gil and len(tasks) > MOST_TASKS_ON_THREADS and usable_cores() > 1
            if tasks and (is_large or is_ray_named(address)):
                stack.enter_context(ray_session(address))
                yield from _map_on_ray(function, shared, tasks)
            else:
                with threadpool_limits(1):  # As in Ray's tasks. BLAS's own threads would fight these.
                    yield from on_threads(partial(function, shared), tasks)

        yield mapper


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
