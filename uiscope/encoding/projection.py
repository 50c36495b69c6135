"""The fixed affine map from a screen's embedding to the vector that distances use."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from uiscope.encoding.vectors import Vectors, unit


@dataclass(frozen=True, eq=False)
class Projection:
    """An affine map from embeddings to vectors: `unit((embedding - mean) @ matrix)`, in float32.

    `mean` is (dim,) and `matrix` (dim, vector dim). Both are float16, which keeps the shipped files small.
    """

    mean: NDArray[np.float16]
    matrix: NDArray[np.float16]

    def apply(self, embeddings: Vectors) -> Vectors:
        """(n, dim) `embeddings` to (n, vector dim) unit vectors."""
        return unit((np.asarray(embeddings, dtype=np.float32) - self.mean) @ self._matrix32)

    @cached_property
    def _matrix32(self) -> NDArray[np.float32]:
        return self.matrix.astype(np.float32)

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.mean.tobytes() + self.matrix.tobytes()).hexdigest()[:16]

    def to_bytes(self) -> bytes:
        arrays = {"mean": self.mean, "matrix": self.matrix}
        return safetensors.numpy.save({name: np.ascontiguousarray(array) for name, array in arrays.items()})

    @classmethod
    def from_bytes(cls, data: bytes) -> "Projection":
        return cls(**safetensors.numpy.load(data))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Projection) and self.digest == other.digest

    def __hash__(self) -> int:
        return hash(self.digest)
