"""Cut a matrix of distances into square blocks, each of which is one task."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from uiscope.transport.sets import PackedSets

_BLOCK_SIDE = 64
_SCREENS_PER_SIDE = 8192  # Keeps a block of large sets to a few seconds, so that Ctrl-C is heard.


@dataclass(frozen=True)
class Block:
    """The unsolved pairs in a square of the distance matrix whose corner is at `top`, `left`."""

    top: int
    left: int
    unsolved: NDArray[np.bool_]

    def pairs(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        rows, columns = np.nonzero(self.unsolved)
        return rows + self.top, columns + self.left


def blocks_of(unsolved: NDArray[np.bool_], sizes: NDArray[np.int64]) -> Iterator[Block]:
    """`unsolved` is (sets, sets), and true only above the diagonal. `sizes` counts each set's screens."""
    side = min(_BLOCK_SIDE, int(_SCREENS_PER_SIDE * len(sizes) / max(1, sizes.sum()))) or 1
    for top in range(0, len(unsolved), side):
        for left in range(top, len(unsolved), side):
            square = unsolved[top : top + side, left : left + side]
            if square.any():
                yield Block(top, left, square)


def solve_block(sets: PackedSets, block: Block) -> NDArray[np.float64]:
    """The distances between `sets` for the pairs of `block`."""
    from uiscope.transport.pairs import pair_distances

    return pair_distances(sets, *block.pairs())
