"""Running a network on the CPU with OpenVINO, in the fastest precision that keeps it right."""

import threading
from collections import deque
from collections.abc import Iterator
from functools import cached_property
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from uiscope.runtime import int8
from uiscope.runtime.cache import cached
from uiscope.runtime.openvino_hooks import convert, ov
from uiscope.runtime.precisions import CpuPrecisions, compile_model, cpu_settings
from uiscope.runtime.runners import Inputs, NetworkSpec

# Raise this when the same network would be converted differently.
_CONVERSION_VERSION = 5
_NETWORKS_KEPT = 32
_REQUESTS_PER_STREAM = 2  # One runs and one is queued, so the core is never idle.
_THREADS_FOR_ONE_BATCH = 2  # Two threads give the same bits as one. More have not been tried.


class CpuRunner:
    """The `Runner` for a CPU. `precision` is the one that it chose: "int8", "bf16" or "f32"."""

    def __init__(self, network: NetworkSpec, threads: int) -> None:
        cpu = CpuPrecisions.of_this_cpu()
        key = [network.key, network.shape, network.dtype, network.cpu_batch]
        key += [network.samples and network.least_cosine, network.sensitive_share, cpu.bf16, cpu.int8]
        # A compiled model suits one kind of CPU, and several kinds may share a cache.
        key += [ov.Core().get_property("CPU", it) for it in ("FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES")]
        self.precision, self._mapped = cached(
            "networks",
            [*key, _CONVERSION_VERSION, ov.__version__],
            lambda folder: _prepare(network, cpu, threads, folder),
            _load,
            _NETWORKS_KEPT,
        )
        self._threads, self._batch = threads, network.cpu_batch

    def __call__(self, inputs: Inputs) -> NDArray[np.float32]:
        is_one_batch = len(inputs) <= self._batch and self._threads > 1
        return (self._latency_pool if is_one_batch else self._throughput_pool).first_output(inputs)

    @cached_property
    def _throughput_pool(self) -> "_RequestPool":
        return self._pool(self._threads, streams=self._threads)

    @cached_property
    def _latency_pool(self) -> "_RequestPool":
        return self._pool(_THREADS_FOR_ONE_BATCH, streams=1)

    def _pool(self, threads: int, streams: int) -> "_RequestPool":
        settings = cpu_settings(self.precision, threads) | {"NUM_STREAMS": streams}
        return _RequestPool(ov.Core().import_model(self._mapped, "CPU", settings), streams)


class _RequestPool:
    """A pool of OpenVINO requests. Batches have one fixed shape, so batching never changes an output."""

    def __init__(self, compiled: Any, streams: int) -> None:
        self._batch = compiled.input().shape[0]
        # No `AsyncInferQueue`: its Python callback can deadlock with the end of the compiled model.
        self._requests = [compiled.create_infer_request() for _ in range(_REQUESTS_PER_STREAM * streams)]
        self._lock = threading.Lock()

    def run(self, inputs: Inputs) -> list[list[NDArray[np.float32]]]:
        """Each batch's outputs. The last batch is filled up with copies of its first input."""
        batches = []
        running: deque[Any] = deque()
        with self._lock:
            try:
                for start, request in zip(range(0, len(inputs), self._batch), cycle(self._requests)):
                    if len(running) == len(self._requests):
                        batches.append(_outputs(running.popleft()))
                    batch = list(inputs[start : start + self._batch])
                    request.start_async(np.stack(batch + batch[:1] * (self._batch - len(batch))))
                    running.append(request)
            finally:  # A request that is still busy would refuse the next call.
                batches += map(_outputs, running)
        return batches

    def first_output(self, inputs: Inputs) -> NDArray[np.float32]:
        return np.concatenate([outputs[0] for outputs in self.run(inputs)])[: len(inputs)]


def _outputs(request: Any) -> list[NDArray[np.float32]]:
    request.wait()
    return [tensor.data.copy() for tensor in request.output_tensors]


def _prepare(network: NetworkSpec, cpu: CpuPrecisions, threads: int, folder: Path) -> None:
    example = np.zeros((network.cpu_batch, *network.shape), network.dtype)
    model, precision = convert(network.build(), example), "bf16" if cpu.bf16 else "f32"
    if network.samples is not None and (cpu.int8 or cpu.bf16):
        compiled, precision = next(_accurate_variants(model, network, network.samples(), cpu, threads))
    else:
        compiled = compile_model(model, precision, threads)
    (folder / "compiled").write_bytes(compiled.export_model().getbuffer())
    (folder / "precision").write_text(precision)


def _load(folder: Path) -> tuple[str, Any]:
    mapped = np.memmap(folder / "compiled", np.uint8, "c")
    return (folder / "precision").read_text(), ov.Tensor(mapped, shared_memory=True)


def _accurate_variants(
    model: Any, network: NetworkSpec, samples: Inputs, cpu: CpuPrecisions, threads: int
) -> Iterator[tuple[Any, str]]:
    """Each compiled variant, with its precision, that matches float32 on `samples`, the fastest first."""
    rewritten = model.clone()
    groups = int8.linear_layers(rewritten) if cpu.int8 else []
    watched = [rewritten.get_result().input_value(0), *map(int8.channel_power, groups)]
    reference = compile_model(ov.Model(watched, rewritten.get_parameters()), "f32", threads)
    outputs, *powers = zip(*_RequestPool(reference, threads).run(samples), strict=True)
    expected = np.concatenate(outputs)[: len(samples)].reshape(len(samples), -1)

    def if_accurate(graph: Any, precision: str) -> Iterator[tuple[Any, str]]:
        try:
            compiled = compile_model(graph, precision, threads)
        except RuntimeError:  # OpenVINO cannot compile every graph in every precision.
            return
        actual = _RequestPool(compiled, threads).first_output(samples).reshape(expected.shape)
        lengths = np.linalg.norm(actual, axis=1) * np.linalg.norm(expected, axis=1)
        if np.mean(np.vecdot(actual, expected) / np.maximum(lengths, 1e-30)) >= network.least_cosine:
            yield compiled, precision

    for index, (layers, power) in enumerate(zip(groups, powers, strict=True)):
        if index >= network.sensitive_share * len(groups):
            int8.rewrite(layers, np.mean(power, axis=0))
        elif cpu.bf16:
            int8.rewrite_to_bf16(layers)
    if groups:
        yield from if_accurate(rewritten, "int8")
    if cpu.bf16:
        yield from if_accurate(model, "bf16")
    yield compile_model(model, "f32", threads), "f32"
