"""Cost matrices from a CUDA device, which leaves only the simplex to the CPU."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.functional import pad

from uiscope.errors import InputError
from uiscope.transport.sets import PackedSets
from uiscope.transport.simd import padded
from uiscope.transport.solver import distances_from_costs

_CELLS_AT_ONCE = 2**22
_UNIT_TOLERANCE = 1e-4


class DeviceSets:
    """The sets `used`, numbered from 0, on a torch `device`. It serves one thread."""

    def __init__(self, sets: PackedSets, used: NDArray[np.int64], device: str) -> None:
        torch.set_float32_matmul_precision("highest")  # TF32 keeps only three digits.
        self._sizes = sets.sizes[used]
        self._starts = np.cumsum(self._sizes) - self._sizes
        self._stream = torch.Stream(device)  # So that no thread waits for another's matrices.
        staging = torch.empty((int(self._sizes.sum()), sets.vectors.shape[1]), pin_memory=device == "cuda")
        np.concatenate([sets[index] for index in used], out=staging.numpy())
        with self._stream:
            vectors = staging.to(device)
            if not ((vectors.square().sum(1) - 1).abs() <= _UNIT_TOLERANCE).all():
                raise InputError("A vector is NaN, infinite or not of unit length.")
            vectors -= vectors.mean(0)  # Costs do not change, and smaller numbers round less.
            halves = vectors.square().sum(1, keepdim=True) / 2
            ones = torch.ones_like(halves)
            # With two more dimensions, one product gives |a|² / 2 + |b|² / 2 - a·b.
            self._as_rows = torch.cat([vectors, halves, ones], 1)
            self._as_columns = torch.cat([-vectors, ones, halves], 1)

    def distances(self, own: int, others: NDArray[np.int64]) -> NDArray[np.float64]:
        """(others,) float64: the distance from set `own` to each of `others`."""
        screens = int(self._sizes[own])
        turns = np.cumsum(self._sizes[others]) * padded(screens) // _CELLS_AT_ONCE
        groups = np.split(others, np.flatnonzero(np.diff(turns)) + 1)
        solved = [distances_from_costs(self._costs(own, some), self._sizes[some], screens) for some in groups]
        return np.concatenate(solved)

    def _costs(self, own: int, others: NDArray[np.int64]) -> NDArray[np.float32]:
        """A row for each screen of `others`, and a column for each of `own`, with zeros up to whole lanes."""
        start, screens, sizes = self._starts[own], int(self._sizes[own]), self._sizes[others]
        rows = np.repeat(self._starts[others] - np.cumsum(sizes) + sizes, sizes) + np.arange(sizes.sum())
        with self._stream:
            columns = pad(self._as_columns[start : start + screens], (0, 0, 0, padded(screens) - screens))
            costs = self._as_rows[torch.from_numpy(rows).to(columns.device, non_blocking=True)] @ columns.T
            on_host = costs.to("cpu", non_blocking=True)  # Into pinned memory.
        self._stream.synchronize()
        return on_host.numpy()
