"""Cost matrices from a CUDA device, which leaves only the simplex to the CPU."""

import numpy as np
import torch
from numpy.typing import NDArray

from uiscope.errors import InputError
from uiscope.transport import solver
from uiscope.transport.lanes import padded
from uiscope.transport.sets import PackedSets

_CELLS_AT_ONCE = 2**22
_UNIT_TOLERANCE = 1e-4


class DeviceSets:
    """The sets `used`, numbered from 0, on a torch `device`."""

    def __init__(self, sets: PackedSets, used: NDArray[np.int64], device: str) -> None:
        torch.set_float32_matmul_precision("highest")  # TF32 would put distances 1e-4 off.
        self._sizes = sets.sizes[used]
        self._starts = np.cumsum(self._sizes) - self._sizes
        staging = torch.empty((int(self._sizes.sum()), sets.vectors.shape[1]), pin_memory=device == "cuda")
        np.concatenate([sets[index] for index in used], out=staging.numpy())
        vectors = staging.to(device)
        if not bool(((vectors.square().sum(1) - 1).abs() <= _UNIT_TOLERANCE).all()):
            raise InputError("A vector is NaN, infinite or not of unit length.")
        # Distances do not change, and smaller numbers round less.
        vectors -= vectors.mean(0)
        halves = vectors.square().sum(1, keepdim=True) / 2
        ones = torch.ones_like(halves)
        # With these columns, one product gives |a|² / 2 + |b|² / 2 - a·b.
        self._as_rows = torch.cat([vectors, halves, ones], 1)
        self._as_columns = torch.cat([-vectors, ones, halves], 1)

    def distances(self, own: int, others: NDArray[np.int64]) -> NDArray[np.float64]:
        screens = int(self._sizes[own])
        columns = self._as_columns[self._starts[own] :][:screens]
        columns = torch.nn.functional.pad(columns, (0, 0, 0, padded(screens) - screens))
        shares = np.cumsum(self._sizes[others]) * len(columns) // _CELLS_AT_ONCE
        results = []
        for group in np.split(others, np.flatnonzero(np.diff(shares)) + 1):
            sizes = self._sizes[group]
            rows = np.repeat(self._starts[group] - np.cumsum(sizes) + sizes, sizes) + np.arange(sizes.sum())
            costs = self._as_rows[torch.from_numpy(rows).to(columns.device, non_blocking=True)] @ columns.T
            on_host = costs.to("cpu", non_blocking=True)
            if costs.is_cuda:
                torch.cuda.current_stream().synchronize()
            results.append(solver.distances_from_costs(on_host.numpy(), sizes, screens))
        return np.concatenate(results)
