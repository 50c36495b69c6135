"""Screens in four bits a dimension, which faiss scans to shortlist those that an exact search then ranks."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from uiscope.index.derived import in_parts
from uiscope.transport.sets import PackedSets

SHORTLIST_VERSION = 2
"""Changes whenever a cached shortlist would no longer be understood."""

_FILE = "screens.faiss"
_SAMPLED_ROWS = 2048
_DEVIATIONS_SPANNED = 5  # A tighter grid clips rare screens, which are the very ones that words look for.


class Shortlist:
    """A faiss index of every screen's 4-bit codes. It has no clusters, since texts lie far from them all."""

    def __init__(self, folder: Path) -> None:
        import faiss

        file = (folder / _FILE).resolve(strict=True)
        self._codes: faiss.Index = faiss.read_index(str(file))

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
    """Save a `Shortlist` of the screens of `sets` in `folder`."""
    import faiss

    from uiscope.progress import progress_bar

    rows, dim = sets.vectors.shape
    sample = sets.vectors[:: max(1, rows // _SAMPLED_ROWS)]
    centre = sample.mean(axis=0)  # Taking it away moves all of a query's scores alike.
    span = np.full(dim, max(_DEVIATIONS_SPANNED * (sample - centre).std(), 1e-6), np.float32)
    grid = faiss.IndexSQFastScan(dim, faiss.ScalarQuantizer.QT_4bit_uniform, faiss.METRIC_INNER_PRODUCT)
    grid.train(np.stack([-span, span]))
    rotation = faiss.RandomRotationMatrix(dim, dim)  # Gives every coordinate the same spread, for one grid.
    rotation.init(0)
    codes = faiss.IndexPreTransform(rotation, grid)
    with progress_bar("Preparing this snapshot for search", rows, "screens") as bar:
        for part in in_parts(sets):
            codes.add(part.vectors - centre)
            bar.update(len(part.vectors))
    with (folder / _FILE).open("wb") as file:  # Given a path, faiss can miss a full disk.
        faiss.write_index(codes, faiss.PyCallbackIOWriter(file.write))
