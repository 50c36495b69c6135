"""The one place that turns a torch module into the fastest callable for this machine."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from uiscope.fanout import usable_cores
from uiscope.runtime.devices import choose_device

if TYPE_CHECKING:
    from torch import nn

Inputs = Sequence[Any] | NDArray[Any]
Runner = Callable[[Inputs], NDArray[np.float32]]
"""A thread-safe function from inputs to their stacked outputs. No output depends on another input."""


@dataclass(frozen=True)
class NetworkSpec:
    """A description of a torch module with one input and one output tensor, both with the batch first.

    `key` names the function in the cache: it must change with the weights and with the module's code.
    `build` gives the module in float32 on the CPU. With a warm cache the CPU runtime never calls it, so
    it should import torch itself. `shape` and `dtype` are those of one input. `cpu_batch` inputs run
    together on each core; a few hundred tokens in all are enough.

    `samples` gives a few typical inputs, (n, *shape). With them, the CPU runtime uses int8 as far as
    their outputs keep a mean cosine of `least_cosine` to float32's, then bfloat16 on the same terms. The
    first `sensitive_share` of the linear layers is kept out of int8.
    """

    key: str
    build: Callable[[], nn.Module]
    shape: tuple[int, ...]
    dtype: str = "float32"
    cpu_batch: int = 1
    samples: Callable[[], NDArray[Any]] | None = None
    least_cosine: float = 0.998
    sensitive_share: float = 0.0


def load(network: NetworkSpec, device: str | None = None, threads: int | None = None) -> Runner:
    """A runner of `network` on `device` (None: the best), with `threads` CPU cores (None: all)."""
    if choose_device(device) == "cuda":
        from uiscope.runtime.cuda import CudaRunner

        return CudaRunner(network.build())
    from uiscope.runtime.cpu import CpuRunner

    return CpuRunner(network, threads or usable_cores())
