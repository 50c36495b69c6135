"""Write an index's screens, sets, pairs or products as Parquet or CSV."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from posixpath import dirname
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from uiscope.errors import InputError, unknown
from uiscope.ids import SetId
from uiscope.index.manifest import SetEntry
from uiscope.index.mapped import release
from uiscope.index.parts import matrix_column, read_rows
from uiscope.index.screens import read_tables
from uiscope.index.snapshot import Snapshot
from uiscope.products import Product, known_products
from uiscope.storage.output import OutputFile, table_starting_with
from uiscope.storage.store import Location, open_store
from uiscope.tables import write_csv

_SETS_AT_ONCE = 128
_SETS_OF_A_PRODUCT = 8  # Its rows may hold pictures.
_SCREEN_COLUMNS = ["set", *SetId._fields, "screen", "uri", "sha256"]
_IS_EXPORT = table_starting_with(
    ["set", *SetId._fields, "screens", "source", "digest"], _SCREEN_COLUMNS, ["a", "b", "distance"]
)


@dataclass(frozen=True)
class Export:
    """What `export` wrote."""

    snapshot: int
    file: str
    rows: int


def export(snapshot: Snapshot, what: str, out: Location) -> Export:
    """Write `what`, which is "screens", "sets", "pairs" or a product's name, to the file `out`.

    Its suffix picks the format. It appears whole or not at all, and replaces only an export.
    """
    if what in known_products():
        snapshot.require(what)
        table_of, step = partial(_product, known_products()[what](snapshot.recipe)), _SETS_OF_A_PRODUCT
    elif what in _TABLES:
        table_of, step = partial(_TABLES[what]), _SETS_AT_ONCE
    else:
        raise unknown("table", what, [*_TABLES, *known_products()])
    if (suffix := Path(out).suffix.lower()) not in (".parquet", ".csv"):
        raise InputError(f"Cannot export to {out}: name a .parquet or .csv file.")
    # An export may have become a catalogue's table of apps or of files, and is then its owner's.
    uri = f"{open_store(out).uri}/"
    is_read = any(uri.startswith(place) for place in _catalogue_places(snapshot))
    output = OutputFile(out, lambda file: not is_read and _IS_EXPORT(file))
    if not snapshot.sets:
        raise InputError("This index has no sets.")
    sizes = []

    def batches() -> Iterator[pa.Table]:
        for start in range(0, len(snapshot.sets), step):
            table = table_of(snapshot, slice(start, start + step))
            sizes.append(len(table))
            yield table

    with output.open() as file:
        (_write_csv if suffix == ".csv" else _write_parquet)(file, batches())
    return Export(snapshot.number, output.name, sum(sizes))


def _catalogue_places(snapshot: Snapshot) -> Iterator[str]:
    """The starts of the URIs that `index` reads: a folder, or a table of files and the metadata beside it."""
    for uri, source in snapshot.manifest.sources.items():
        yield from [f"{uri}/", f"{dirname(uri)}/apps."] if source.layout == "table" else [f"{uri}/"]


def _sets(snapshot: Snapshot, span: slice) -> pa.Table:
    entries = snapshot.sets[span]
    facts = {name: [getattr(entry, name) for entry in entries] for name in ("screens", "source", "digest")}
    return pa.table(_with_metadata(snapshot, entries, _ids(entries) | facts))


def _screens(snapshot: Snapshot, span: slice) -> pa.Table:
    stored = read_tables(snapshot.store, snapshot.sets[span], ["screen", "uri", "sha256"])
    entries = [entry for entry in snapshot.sets[span] for _ in range(entry.screens)]
    rows = slice(snapshot.offsets[span.start], snapshot.offsets[span.start] + len(entries))
    columns = _ids(entries) | {name: stored[name] for name in stored.column_names}
    columns["embedding"] = matrix_column(snapshot.raw_embeddings.vectors[rows])
    columns["vector"] = matrix_column(snapshot.vectors.vectors[rows])
    release(snapshot.raw_embeddings.vectors)  # Those of the batch before.
    release(snapshot.vectors.vectors)
    return pa.table(_with_metadata(snapshot, entries, columns))


def _product(product: Product[Any], snapshot: Snapshot, span: slice) -> pa.Table:
    """A row for each screen that has the product."""
    by_set = snapshot.screens_of(snapshot.sets[span])
    found = [(key, it) for key, screens in by_set.items() for it in screens if product.name in it.products]
    rows = read_rows(snapshot.store, [screen.products[product.name] for _, screen in found])
    cells = [(str(key), *key, screen.name, screen.uri, screen.sha256) for key, screen in found]
    named = [dict(zip(_SCREEN_COLUMNS, own, strict=True)) | row for own, row in zip(cells, rows, strict=True)]
    schema = pa.schema([*((it, "string") for it in _SCREEN_COLUMNS), *product.schema])
    return pa.Table.from_pylist(named, schema)


def _pairs(snapshot: Snapshot, span: slice) -> pa.Table:
    """Each pair once; or where only the nearest are stored, each set `a`'s list, nearest first."""
    lists = snapshot.neighbours
    matrix = snapshot.stored_distances if len(snapshot.sets) > 1 else np.zeros((1, 1))
    if lists and not np.isnan(lists.reach).any():
        own = np.arange(*np.searchsorted(lists.owners, [span.start, span.stop]))
        own = own[np.lexsort((lists.distances[own], lists.owners[own]))]
        a, b, distances = lists.owners[own], lists.others[own], lists.distances[own]
    elif matrix is not None and not np.isnan(matrix[span]).any():
        a, b = np.nonzero(np.triu(np.ones(matrix[span].shape, bool), span.start + 1))
        a, distances = a + span.start, matrix[span][a, b]
    else:
        raise InputError(f"Not every pair has been solved. First run: uiscope pairs {snapshot.store.uri}")
    ids = pa.array([str(entry.id) for entry in snapshot.sets])
    return pa.table({"a": ids.take(a), "b": ids.take(b), "distance": distances})


_TABLES = {"screens": _screens, "sets": _sets, "pairs": _pairs}


def _ids(entries: Sequence[SetEntry]) -> dict[str, object]:
    parts = {name: [getattr(entry.id, name) for entry in entries] for name in SetId._fields}
    return {"set": [str(entry.id) for entry in entries], **parts}


def _with_metadata(
    snapshot: Snapshot, entries: Sequence[SetEntry], columns: dict[str, object]
) -> dict[str, object]:
    names = sorted({name for entry in snapshot.sets for name in entry.metadata})
    metadata = {name: pa.array([it.metadata.get(name) for it in entries], pa.string()) for name in names}
    return columns | {f"metadata_{name}" if name in columns else name: it for name, it in metadata.items()}


def _write_parquet(file: BinaryIO, tables: Iterator[pa.Table]) -> None:
    first = next(tables)
    texts = [field.name for field in first.schema if field.type == pa.string()]
    with pq.ParquetWriter(file, first.schema, use_dictionary=texts) as writer:
        for table in chain([first], tables):
            writer.write_table(table)


def _write_csv(file: BinaryIO, tables: Iterator[pa.Table]) -> None:
    first = next(tables)
    rows = (
        row
        for table in chain([first], tables)
        for batch in table.to_batches(1024)
        for row in zip(*map(_cells, batch.columns), strict=True)
    )
    write_csv(file, first.column_names, rows)


def _cells(column: pa.Array) -> list[object]:
    """A vector is a JSON list, in the fewest digits that give each float32 back. Bytes are in hex."""
    if pa.types.is_fixed_size_list(column.type):
        return [f"[{it}]" for it in pc.binary_join(column.cast(pa.list_(pa.string())), ",").to_pylist()]
    if pa.types.is_nested(column.type):
        return [json.dumps(cell, default=bytes.hex) for cell in column.to_pylist()]
    return list(map(bytes.hex, column.to_pylist())) if column.type == pa.binary() else column.to_pylist()
