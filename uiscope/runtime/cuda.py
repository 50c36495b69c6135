"""Running a network on a CUDA device in half precision, and resizing its inputs there."""

import threading
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from uiscope.runtime.runners import Inputs

_BATCH = 32


class CudaRunner:
    """The `Runner` for a CUDA device. Batches are padded to one size, so the same kernels always run."""

    def __init__(self, module: nn.Module, device: str = "cuda") -> None:
        self._device = device
        self._module = module.eval().to(device, torch.float16)
        self._lock = threading.Lock()

    @torch.inference_mode()
    def __call__(self, inputs: Inputs) -> NDArray[np.float32]:
        with self._lock:
            outputs = [self._run(inputs[start : start + _BATCH]) for start in range(0, len(inputs), _BATCH)]
            return torch.cat(outputs).float().cpu().numpy()

    def _run(self, inputs: Inputs) -> Tensor:
        batch = torch.stack(list(inputs)) if isinstance(inputs[0], Tensor) else _upload(inputs, self._device)
        filled = torch.cat([batch, batch.new_zeros(_BATCH - len(batch), *batch.shape[1:])])
        return self._module(filled.half() if filled.is_floating_point() else filled)[: len(batch)]


def resize_views(
    views: Sequence[NDArray[np.uint8]], height: int, width: int, interpolation: str, device: str = "cuda"
) -> list[Tensor]:
    """(h, w, 3) uint8 `views` of any sizes to (height, width, 3) tensors on `device`, by `interpolation`."""
    rows_by_shape = defaultdict(list)
    for row, view in enumerate(views):
        rows_by_shape[view.shape].append(row)
    resized: dict[int, Tensor] = {}
    for rows in rows_by_shape.values():
        batch = _upload([views[row] for row in rows], device).permute(0, 3, 1, 2)
        # One side at a time and back to bytes after each, as Pillow does it: a phone's height goes first.
        for size in ((height, batch.shape[3]), (height, width)):
            if batch.shape[2:] != size:
                batch = nn.functional.interpolate(batch.float(), size, mode=interpolation, antialias=True)
                batch = batch.round_().clamp_(0, 255).byte()
        resized.update(zip(rows, batch.permute(0, 2, 3, 1), strict=True))
    return [resized[row] for row in range(len(views))]


def _upload(arrays: Inputs, device: str) -> Tensor:
    """Stacks straight into pinned memory, from which the device copies while the host goes on."""
    dtype = getattr(torch, arrays[0].dtype.name)
    staging = torch.empty((len(arrays), *arrays[0].shape), dtype=dtype, pin_memory=device == "cuda")
    np.stack(list(arrays), out=staging.numpy())
    return staging.to(device, non_blocking=True)
