"""Store products' rows in an index, and read embeddings back in bulk.

Each product has parts of its own, and rows are keyed by content. So the same bytes are processed once, a new
saliency model touches no embedding, and parts that a crashed run finished serve the next.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from uiscope.index.mapped import release
from uiscope.index.parts import Ref, as_numpy, in_threads, open_part, read_groups, row_groups, write_part
from uiscope.products import Product, Row
from uiscope.storage.store import Store

ProductKey = tuple[str, str]
"""A product's name, and the `Product.key` of one of its rows."""

EMBEDDING_COLUMNS = ["embedding_file", "embedding_row"]
"""What `gather_embeddings` needs of a screens table."""


def parts_folder(product: Product[Any]) -> str:
    """The prefix of the parts that have exactly this `product`'s rows."""
    return f"{product.folder}/{product.digest}"


def write_rows(store: Store, product: Product[Row], rows: Mapping[str, Row]) -> dict[ProductKey, Ref]:
    """Store a `product`'s `rows`, given by key, as one part. Returns where each now lies."""
    if not rows:
        return {}
    columns = [{"key": key} | product.to_columns(row) for key, row in rows.items()]
    table = pa.Table.from_pylist(columns, product.schema.insert(0, pa.field("key", pa.string())))
    file = write_part(store, parts_folder(product), row_groups(table, product.rows_per_group))
    return {(product.name, key): Ref(file, row) for row, key in enumerate(rows)}


def gather_embeddings(
    store: Store, screens: pa.Table, out: NDArray[np.float32], into: NDArray[np.int64] | None = None
) -> None:
    """Fill `out`, or its rows `into`, with the embeddings that the rows of a screens table point to."""
    files = screens["embedding_file"].combine_chunks().dictionary_encode()
    codes, rows = as_numpy(files.indices), as_numpy(screens["embedding_row"])
    by_file = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])

    def read(task: tuple[str, NDArray[np.intp]]) -> None:
        key, positions = task
        with open_part(store, key) as part:
            table, places = read_groups(part, rows[positions], ["embedding"])
        column = table["embedding"].combine_chunks()
        embeddings = as_numpy(column.values).reshape(len(column), -1)[places]
        out[positions if into is None else into[positions]] = embeddings
        release(out)

    list(in_threads(read, zip(files.dictionary.to_pylist(), by_file, strict=False)))
