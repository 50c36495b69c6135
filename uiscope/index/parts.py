"""The index's unchanging Parquet files. Each is named by the SHA-256 of its bytes, which is its checksum."""

import hashlib
import secrets
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from uiscope.errors import Failure
from uiscope.fanout import Item, Result, on_threads
from uiscope.storage.store import Store

_READ_THREADS = 16


class Ref(NamedTuple):
    """One row of a part."""

    file: str
    row: int


class Damaged(Failure):
    """A file of an index that does not hold what was written."""

    def __init__(self, store: Store, file: str, problem: str) -> None:
        super().__init__(store, file, problem)  # So that it can be pickled.
        self.file, self.problem, self._uri = file, problem, store.uri_of(file)

    def __str__(self) -> str:
        return (
            f"The index file {self._uri} is damaged: {self.problem.rstrip('. ')}. "
            "To learn how to repair it, run: uiscope verify INDEX"
        )


def write_part(store: Store, folder: str, row_groups: Sequence[pa.Table], compress: bool = False) -> str:
    """Write a new file of `row_groups` in `folder`, compressed if `compress`, and return its key."""
    # The nonce keeps a name from ever coming back, so a part that is being deleted is never written again.
    schema = row_groups[0].schema.with_metadata({"nonce": secrets.token_hex(8)})
    sink = pa.BufferOutputStream()
    with pq.ParquetWriter(
        sink,
        schema,
        compression="zstd" if compress else "none",
        use_dictionary=compress,
        write_statistics=False,
        write_page_checksum=True,
    ) as writer:
        for group in row_groups:
            writer.write_table(group, row_group_size=max(1, len(group)))
    data = sink.getvalue().to_pybytes()
    key = f"{folder}/{hashlib.sha256(data).hexdigest()}.parquet"
    # Only a retry of this very write can have taken the name, and it may still be under way.
    if not store.create(key, data) and store.read(key) != data:
        raise Failure(f"{store.uri}/{key} was not stored whole.")
    return key


@contextmanager
def open_part(
    store: Store, key: str, whole: bool = False, dictionaries: Sequence[str] = ()
) -> Iterator[pq.ParquetFile]:
    """Open the part `key`, with `whole` by one request. Columns in `dictionaries` stay encoded."""
    try:
        with pa.BufferReader(store.read(key)) if whole else store.open(key) as file:
            yield pq.ParquetFile(
                file, read_dictionary=dictionaries, pre_buffer=not whole, page_checksum_verification=True
            )
    except (pa.ArrowException, OSError) as error:
        raise Damaged(store, key, str(error)) from error


def read_part(store: Store, key: str, dictionaries: Sequence[str] = ()) -> pa.Table:
    """All of the part `key`, with the columns in `dictionaries` dictionary-encoded."""
    with open_part(store, key, whole=True, dictionaries=dictionaries) as part:
        return part.read()


def read_rows(store: Store, refs: Sequence[Ref]) -> list[dict[str, Any]]:
    """The product rows that `refs` point to, in order and without keys. Only their groups are fetched."""

    def read(key: str) -> dict[Ref, dict[str, Any]]:
        with open_part(store, key) as part:
            table, places = read_groups(part, np.array(wanted[key]))
        rows = table.drop_columns("key").to_pylist()
        return {Ref(key, row): rows[place] for row, place in zip(wanted[key], places, strict=True)}

    wanted = defaultdict(list)
    for ref in refs:
        wanted[ref.file].append(ref.row)
    rows = {ref: row for found in in_threads(read, wanted) for ref, row in found.items()}
    return [rows[ref] for ref in refs]


def read_groups(
    part: pq.ParquetFile, rows: NDArray[Any], columns: list[str] | None = None
) -> tuple[pa.Table, NDArray[np.intp]]:
    """The `columns` of the row groups of `part` that hold `rows`, and where each of those rows is in them."""
    sizes = [part.metadata.row_group(group).num_rows for group in range(part.num_row_groups)]
    group_of_row = np.repeat(np.arange(len(sizes)), sizes)
    needed = np.bincount(group_of_row[rows], minlength=len(sizes)) > 0
    table = part.read_row_groups(np.flatnonzero(needed).tolist(), columns, use_threads=False)
    return table, np.cumsum(needed[group_of_row])[rows] - 1


def row_groups(table: pa.Table, size: int) -> list[pa.Table]:
    """`table`, cut into runs of `size` rows."""
    return [table.slice(start, size) for start in range(0, len(table), size)]


def in_threads(read: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`map` of `read`, which waits on a store or frees the GIL, over `items`, with few results in memory."""
    return on_threads(read, items, _READ_THREADS)


def in_batches(sized: Iterable[tuple[Item, int]], enough: int, most: int = 0) -> Iterator[list[Item]]:
    """Runs of the (item, size) pairs in `sized`. One ends at a size of `enough`, or at `most` items."""
    batch, total = [], 0
    for item, size in sized:
        batch.append(item)
        total += size
        if total >= enough or len(batch) == most:
            yield batch
            batch, total = [], 0
    if batch:
        yield batch


def matrix_column(matrix: NDArray[np.float32]) -> pa.FixedSizeListArray:
    """A column with a row of `matrix` in each cell."""
    return pa.FixedSizeListArray.from_arrays(pa.array(matrix.ravel()), matrix.shape[1])


def row_numbers(rows: NDArray[np.int64]) -> pa.Array:
    """`rows` for `Table.take`. `pa.array` would import pandas, which takes longer than a query."""
    return pa.Array.from_buffers(pa.int64(), len(rows), [None, pa.py_buffer(np.ascontiguousarray(rows))])


def as_numpy(column: pa.Array | pa.ChunkedArray) -> NDArray[Any]:
    """A column of numbers without nulls. `to_numpy` would import pandas, which takes longer than a query."""
    return np.from_dlpack(column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column)
