"""The whole matrix of transport distances, fanned out in square blocks."""

import numpy as np

from uiscope.fanout import Mapper
from uiscope.index.distances import Distances
from uiscope.progress import progress_bar
from uiscope.studies.sample import Sample
from uiscope.transport.blocks import blocks_of, solve_block


def all_distances(sample: Sample, mapper: Mapper) -> Distances:
    """The `sample`'s (sets, sets) distances: stored ones, and the rest solved by `mapper` but not stored."""
    matrix = sample.stored_distances()
    unsolved = np.triu(np.isnan(matrix))
    if blocks := list(blocks_of(unsolved, sample.vectors.sizes)):
        with progress_bar(f"Solving {sample.name}", int(unsolved.sum()), "pairs") as bar:
            for block, solved in zip(blocks, mapper(solve_block, sample.vectors, blocks), strict=True):
                left, right = block.pairs()
                matrix[left, right] = matrix[right, left] = solved
                bar.update(len(solved))
    return matrix
