"""Screens in two bits a dimension, which faiss scans to shortlist those that an exact search then ranks."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from uiscope.index.derived import in_parts
from uiscope.transport.sets import PackedSets

if TYPE_CHECKING:
    pass

SHORTLIST_VERSION = 1
"""Changes whenever a cached shortlist would no longer be understood."""

_FILE = "screens.faiss"
_ROWS_TO_TRAIN_ON = 2048


class Shortlist:
    """Every screen is scored, and not only some clusters: texts lie far from all of those."""

    def __init__(self, folder: Path) -> None:
        import faiss

        file = (folder / _FILE).resolve(strict=True)
        self._codes: faiss.Index = faiss.read_index(str(file), faiss.IO_FLAG_MMAP_IFC)

    def nearest(
        self, query: NDArray[np.float32], count: int, allowed: NDArray[np.bool_]
    ) -> NDArray[np.int64]:
        """Up to `count` of the `allowed` rows: those whose codes have the greatest product with `query`."""
        import faiss

        bits = np.packbits(allowed, bitorder="little")
        only = None if allowed.all() else faiss.SearchParameters(sel=faiss.IDSelectorBitmap(bits))
        (rows,) = self._codes.search(query[None], count, params=only)[1]
        return rows[rows >= 0]


def write_shortlist(folder: Path, sets: PackedSets) -> None:
    import faiss

    from uiscope.progress import progress_bar

    rows, dim = sets.vectors.shape
    # A Hadamard rotation, into a power of two, shares the variance evenly between the pairs that are coded.
    pairs = 2 ** (dim - 1).bit_length() // 2
    codes = faiss.index_factory(dim, f"HR,PQ{pairs}x4fs", faiss.METRIC_INNER_PRODUCT)
    codes.train(sets.vectors[np.linspace(0, rows - 1, _ROWS_TO_TRAIN_ON, dtype=int)])
    with progress_bar("Preparing this snapshot for search", rows, "screens") as bar:
        for part in in_parts(sets):
            codes.add(part.vectors)
            bar.update(len(part.vectors))
    faiss.write_index(codes, str(folder / _FILE))
