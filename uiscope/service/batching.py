"""Run a model on the inputs of several requests at once."""

import asyncio
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from ray import serve

BATCH = 16
"""The most inputs in a batch. A replica admits as many requests, or its batches could never fill."""

Model = Callable[[Sequence[Any]], Any]
"""Inputs to as many outputs, as a list or an array."""
_Result = TypeVar("_Result")


class Batcher:
    """Batches model calls. It runs at once when idle; inputs that arrive meanwhile form the next batch."""

    def __init__(self) -> None:
        self._requests, self._device = ThreadPoolExecutor(BATCH), ThreadPoolExecutor(1)

        @serve.batch(max_batch_size=BATCH, batch_wait_timeout_s=0)
        async def submit(models: list[Model], inputs: list[Any]) -> list[tuple[Any, int]]:
            return await asyncio.wrap_future(self._device.submit(run_batch, models, inputs))

        self._submit = submit

    async def call(self, work: Callable[[Model], _Result], model: Model) -> tuple[_Result, list[int]]:
        """Run `work` in a thread, with a stand-in for `model` that joins batches. Also gives their sizes."""
        loop, sizes = asyncio.get_running_loop(), []

        async def submit_all(inputs: Sequence[Any]) -> list[tuple[Any, int]]:
            return await asyncio.gather(*(self._submit(model, one) for one in inputs))

        def batched(inputs: Sequence[Any]) -> list[Any]:
            outputs = []
            for output, size in asyncio.run_coroutine_threadsafe(submit_all(inputs), loop).result():
                if isinstance(output, Exception):
                    raise output
                outputs.append(output)
                sizes.append(size)
            return outputs

        return await loop.run_in_executor(self._requests, work, batched), sizes


def run_batch(models: Sequence[Model], inputs: Sequence[Any]) -> list[tuple[Any, int]]:
    """The output or exception for each of `inputs` from its one of `models`; and how many ran with it."""
    places: dict[Hashable, list[int]] = {}
    for place, model in enumerate(models):
        places.setdefault(model, []).append(place)
    results: dict[int, tuple[Any, int]] = {}
    for group in places.values():
        outputs = _isolated(models[group[0]], [inputs[place] for place in group])
        results |= {place: (output, len(group)) for place, output in zip(group, outputs, strict=True)}
    return [results[place] for place in range(len(inputs))]


def _isolated(model: Model, inputs: Sequence[Any]) -> list[Any]:
    """A batch that fails runs again one by one, so that only the input at fault fails."""
    try:
        return list(model(inputs))
    except Exception as error:
        return [error] if len(inputs) == 1 else [_isolated(model, [one])[0] for one in inputs]
