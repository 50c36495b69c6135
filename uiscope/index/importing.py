"""Make or extend an index from a user's own vectors."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sized
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from uiscope.encoding.recipe import Recipe
from uiscope.errors import Failure, InputError
from uiscope.ids import SetId, fold
from uiscope.index.commit import SetChange, apply_changes, check_same_recipe, commit, open_for_writing
from uiscope.index.manifest import Manifest, ProductEntry
from uiscope.index.parts import Ref, in_batches, in_threads, matrix_column, row_groups, write_part
from uiscope.index.products import parts_folder
from uiscope.index.screens import SETS_PER_FILE, NewSet, StoredScreen, content_digest, write_sets
from uiscope.products.embedding import EmbeddingProduct
from uiscope.storage.store import Location, Missing, Store, check_recordable, open_store
from uiscope.tables import column_name
from uiscope.transport.sets import MAX_SCREENS, Vectors

_REQUIRED = (*SetId._fields, "screen", "embedding")
_NOT_METADATA = (*_REQUIRED, "set", "uri", "sha256", "vector")
_ROWS_PER_PART = 1024
_set_id = lru_cache(_ROWS_PER_PART)(SetId.of)
_fold = lru_cache(_ROWS_PER_PART)(fold)


@dataclass(frozen=True)
class ImportRun:
    """What `import` did. `sets` and `screens` count the whole index, and `imported` the file's rows.

    `left_out` has the reason for each column that is no set's metadata.
    """

    snapshot: int
    sets: int
    screens: int
    imported: int
    left_out: dict[str, str]


@dataclass(frozen=True)
class _Rows:
    """A checked batch of the file's rows. A column of `metadata` that is not text is None."""

    sets: list[SetId]
    screens: list[str]
    metadata: dict[str, list[str] | None]
    embeddings: Vectors
    hashes: list[str]


@dataclass(frozen=True)
class _Surveyed:
    """A set in the file, as the first pass found it."""

    digest: str
    screens: int
    metadata: dict[str, str]


def import_vectors(file: Location, index: Location) -> ImportRun:
    """Add each set in the Parquet `file` to `index`, or replace the one with its id.

    Further columns that are constant within a set become its metadata.
    """
    store = open_store(index)
    latest = open_for_writing(store)
    source = open_store(file).uri
    check_recordable(source)
    # A first pass checks every row, so that a bad file writes nothing and an unchanged set is left alone.
    sets, recipe, left_out = _survey(source)
    base = latest or Manifest(recipe)
    check_same_recipe(store, base.recipe, recipe)
    changed = {}
    for key, found in sets.items():
        old = base.sets.get(key)
        if base.excludes(key, found.digest):
            raise InputError(
                f"{key} was removed or rolled back. To import it, first run: uiscope lift INDEX NAME"
            )
        if old is None or (old.digest, old.metadata) != (found.digest, found.metadata):
            changed[key] = found

    product = EmbeddingProduct(recipe)
    changes = _write(source, store, product, base, changed) if changed else []

    def change(latest: Manifest) -> Manifest:
        products = {product.name: ProductEntry(product.digest)}
        return apply_changes(store, base, replace(latest, products=products), changes)

    manifest = commit(store, recipe, "import", change)
    if lost := [it.id for it in changes if manifest.sets.get(it.id) != it.after]:
        raise Failure(
            f"Another writer changed {lost[0]} first, so {len(lost)} sets were not imported. Run it again."
        )
    rows = sum(found.screens for found in sets.values())
    return ImportRun(manifest.number, len(manifest.sets), manifest.screens, rows, left_out)


def _write(
    source: str, store: Store, product: EmbeddingProduct, base: Manifest, sets: Mapping[SetId, _Surveyed]
) -> list[SetChange]:
    """Write the embeddings of `sets`, and each set's screens once all of them have gone by."""

    def put(rows: _Rows) -> list[tuple[SetId, StoredScreen]]:
        chosen = [row for row, key in enumerate(rows.sets) if key in sets]
        hashes = [rows.hashes[row] for row in chosen]
        if not chosen:
            return []
        table = pa.table({"key": hashes, product.name: matrix_column(rows.embeddings[chosen])})
        file = write_part(store, parts_folder(product), row_groups(table, product.rows_per_group))
        screens = [
            StoredScreen(rows.screens[row], source, 0, "", hashes[at], {product.name: Ref(file, at)})
            for at, row in enumerate(chosen)
        ]
        return [(rows.sets[row], screen) for row, screen in zip(chosen, screens, strict=True)]

    digests = {product.name: product.digest}
    unfinished: dict[SetId, list[StoredScreen]] = defaultdict(list)

    def finished() -> Iterator[tuple[NewSet, int]]:
        for key, screen in chain.from_iterable(in_threads(put, _read(source))):
            unfinished[key].append(screen)
            if len(unfinished[key]) == sets[key].screens:
                yield NewSet(key, unfinished.pop(key), source, "", digests, sets[key].metadata), 1

    changes = [it for batch in in_batches(finished(), SETS_PER_FILE) for it in write_sets(store, base, batch)]
    written = {change.id: change.after.digest for change in changes if change.after}
    if unfinished or written != {key: found.digest for key, found in sets.items()}:
        raise Failure(f"{source} changed while it was being read, so nothing was imported. Run it again.")
    return changes


def _survey(source: str) -> tuple[dict[SetId, _Surveyed], Recipe, dict[str, str]]:
    hashes: dict[SetId, dict[str, str]] = defaultdict(dict)
    values: dict[str, dict[SetId, dict[str, str]]] = defaultdict(lambda: defaultdict(dict))
    left_out: dict[str, str] = {}
    dim = 0
    for rows in _read(source):
        dim = rows.embeddings.shape[1]
        left_out |= {name: "it holds lists, records or bytes" for name, it in rows.metadata.items() if not it}
        for row, (key, screen) in enumerate(zip(rows.sets, rows.screens, strict=True)):
            if screen in hashes[key]:
                raise InputError(f'{source} has the screen "{screen}" of {key} more than once.')
            if len(hashes[key]) == MAX_SCREENS:
                raise InputError(f"{source}: the set {key} is over the limit of {MAX_SCREENS:,} screens.")
            hashes[key][screen] = rows.hashes[row]
            for column, cells in rows.metadata.items():
                if cells and (cell := cells[row].strip()):
                    values[column][key].setdefault(_fold(cell), cell)
    if not hashes:
        raise InputError(f"{source} has no rows.")
    metadata: dict[SetId, dict[str, str]] = defaultdict(dict)
    for column, by_set in values.items():
        if _describes_screens(source, column, by_set, hashes):
            left_out[column] = "it differs from screen to screen"
        elif column not in left_out:
            for key, spellings in by_set.items():
                (metadata[key][column],) = spellings.values()
    sets = {
        key: _Surveyed(content_digest(key, found), len(found), metadata[key]) for key, found in hashes.items()
    }
    return sets, Recipe.imported(dim), left_out


def _describes_screens(
    source: str, column: str, values: Mapping[SetId, Mapping[str, str]], screens: Mapping[SetId, Sized]
) -> bool:
    """Whether a column varies within most sets. If it does within a few, they contradict themselves."""
    varying = [key for key, cells in values.items() if len(cells) > 1]
    if varying and 2 * len(varying) <= sum(len(screens[key]) > 1 for key in values):
        one, another, *_ = values[varying[0]].values()
        raise InputError(
            f'{source}: {column} of {varying[0]} is both "{one}" and "{another}". '
            "Give each set one value, or leave the column out."
        )
    return bool(varying)


def _read(source: str) -> Iterator[_Rows]:
    folder, name = os.path.split(source)
    try:
        with open_store(folder).open(name) as file:
            parquet = pq.ParquetFile(file, buffer_size=2**24, pre_buffer=False)
            names = [column_name(name) for name in parquet.schema_arrow.names]
            if missing := [name for name in _REQUIRED if name not in names]:
                raise InputError(f"{source} lacks the columns {', '.join(missing)}.")
            if repeated := [name for name in names if names.count(name) > 1]:
                raise InputError(f'{source} has more than one column "{repeated[0]}".')
            yield from in_threads(lambda batch: _checked(source, *batch), _batches(parquet, names))
    except Missing as error:
        raise InputError(str(error)) from error
    except pa.ArrowException as error:
        raise InputError(f"{source} is not a readable Parquet file of vectors: {error}") from error


def _batches(parquet: pq.ParquetFile, names: list[str]) -> Iterator[tuple[dict[str, pa.Array], int, int]]:
    """Each batch's columns, the number of its first row, and the length of the file's first embedding."""
    first_row, dim = 1, 0
    for batch in parquet.iter_batches(_ROWS_PER_PART):
        columns = dict(zip(names, batch.columns, strict=True))
        dim = dim or pc.list_value_length(columns["embedding"])[0].as_py() or 0
        yield columns, first_row, dim
        first_row += len(batch)


def _checked(source: str, columns: dict[str, pa.Array], first_row: int, dim: int) -> _Rows:
    def refuse(bad: object, problem: str) -> None:
        for row in np.flatnonzero(np.asarray(bad))[:1]:
            raise InputError(f"{source}, row {first_row + row}: {problem}.")

    if pa.types.is_floating(columns["version"].type):
        raise InputError(f"{source} holds versions as decimals, where 1.10 equals 1.1. Save them as text.")
    ids = {name: _texts(columns[name]) for name in SetId._fields}
    screens = _texts(columns["screen"])
    refuse([not app.strip() for app in ids["app"]], "app is empty")
    refuse([not screen for screen in screens], "screen is empty")
    for name, cells in ids.items():
        refuse(["/" in cell for cell in cells], f"{name} has a slash, which separates the parts of an id")

    lengths = pc.list_value_length(columns["embedding"]).fill_null(0).to_numpy()
    refuse(lengths < 2, "the embedding is missing, or shorter than 2")
    refuse(lengths != dim, f"the embedding does not have {dim} numbers, as the first does")
    numbers = columns["embedding"].flatten().cast(pa.float64())
    given = numbers.to_numpy(zero_copy_only=False).reshape(len(lengths), -1)
    norms = np.sqrt(np.einsum("ij,ij->i", given, given))
    refuse(~np.isfinite(norms) | (norms == 0), "the embedding is all zeros, or holds NaN or infinity")
    embeddings = (given / norms[:, None]).astype(np.float32)

    others = {name: column for name, column in columns.items() if name not in _NOT_METADATA}
    return _Rows(
        sets=list(map(_set_id, *ids.values())),
        screens=screens,
        metadata={name: _texts_if_any(column) for name, column in others.items()},
        embeddings=embeddings,
        hashes=[hashlib.sha256(embedding).hexdigest() for embedding in embeddings],
    )


def _texts_if_any(column: pa.Array) -> list[str] | None:
    try:
        return None if pa.types.is_nested(column.type) else _texts(column)
    except pa.ArrowInvalid:
        return None


def _texts(column: pa.Array) -> list[str]:
    return column.cast(pa.string()).fill_null("").to_pylist()
