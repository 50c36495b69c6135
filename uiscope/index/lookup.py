"""Find the rows that earlier runs stored, so that a writer makes none twice."""

import zlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from uiscope.index.condemned import read_condemned
from uiscope.index.health import FileHealth
from uiscope.index.manifest import Manifest, SetEntry
from uiscope.index.ownership import foreign_files
from uiscope.index.parts import Ref, as_numpy, in_threads, open_part
from uiscope.index.products import ProductKey, parts_folder
from uiscope.products import Product
from uiscope.storage.store import Store

_Columns = list[NDArray[Any]]
"""Four (n,) arrays: the two uint64 halves of content keys, and int32 part numbers and rows."""

_MOST_RECENT = 8192
_SHA256_DIGITS = 64
_NOTHING: _Columns = [np.empty(0, dtype) for dtype in (np.uint64, np.uint64, np.int32, np.int32)]


class ProductLookup:
    """A map from product keys to stored rows, at 24 bytes a row: it keeps 128 bits of each SHA-256.

    `spare` are the parts that were taken though no set uses them.
    """

    def __init__(self) -> None:
        self._sorted: dict[str, _Columns] = {}
        self.spare: set[str] = set()
        self._parts: list[str] = []
        self._recent: dict[ProductKey, Ref] = {}

    def get(self, key: ProductKey) -> Ref | None:
        """The row with this `key`, if there is one. Safe while one other thread adds."""
        if ref := self._recent.get(key):
            return ref
        highs, lows, parts, rows = self._sorted.get(key[0], _NOTHING)
        high, low = _halves(key[1])
        at = highs.searchsorted(np.uint64(high))
        if at < len(highs) and (int(highs[at]), int(lows[at])) == (high, low):
            return Ref(self._parts[parts[at]], int(rows[at]))
        return None

    def add(self, made: Mapping[ProductKey, Ref]) -> None:
        """Remember the rows that were just `made`."""
        self._recent |= made
        if len(self._recent) >= _MOST_RECENT:
            numbers = self._number(list({ref.file for ref in self._recent.values()}))
            for name in {name for name, _ in self._recent}:
                own = {key: ref for (its_name, key), ref in self._recent.items() if its_name == name}
                places = np.array([(numbers[file], row) for file, row in own.values()], np.int32)
                self._merge(name, [[*_all_halves(list(own)), *places.reshape(-1, 2).T]])
            self._recent = {}

    def _number(self, parts: Sequence[str]) -> dict[str, int]:
        self._parts += parts
        return {part: number for number, part in enumerate(parts, len(self._parts) - len(parts))}

    def _merge(self, name: str, pieces: Sequence[_Columns]) -> None:
        """Of equal keys, the earliest is the one that is found."""
        highs, *others = zip(self._sorted.get(name, _NOTHING), *pieces, strict=True)
        order = np.argsort(np.concatenate(highs), kind="stable")
        self._sorted[name] = [np.concatenate(column)[order] for column in (highs, *others)]

    @classmethod
    def read(
        cls, store: Store, products: Sequence[Product[Any]], manifest: Manifest, health: FileHealth
    ) -> "ProductLookup":
        """The rows of `products` in sound parts: those that `manifest` uses, and those in spare parts."""
        lookup = cls()
        condemned = {} if health.is_lost(manifest.condemned) else read_condemned(store, manifest)
        usable = sorted(health.sound.keys() - condemned.keys())
        numbers = lookup._number(usable)
        tables = defaultdict(list)
        for entry in manifest.sets.values():
            tables[entry.file].append(entry)
        if any(map(health.is_lost, tables)):  # Its screens' products may be in any part, so look in all.
            tables.clear()
        found = list(in_threads(lambda sets: _in_use(store, products, sets, numbers), tables.values()))
        for product in products:
            pieces = [by_name.pop(product.name) for by_name in found if product.name in by_name]
            used = {usable[number] for piece in pieces for number in np.unique(piece[2])}
            folder = f"{parts_folder(product)}/"
            unused = {part for part in usable if part.startswith(folder)} - used
            spare = sorted(unused.difference(foreign_files(store, unused)))
            lookup.spare.update(spare)
            pieces += in_threads(lambda part: _in_part(store, part, numbers[part]), spare)
            lookup._merge(product.name, pieces)
        return lookup


def _in_use(
    store: Store, products: Sequence[Product[Any]], entries: Sequence[SetEntry], numbers: Mapping[str, int]
) -> dict[str, _Columns]:
    """The rows of `products` that these sets of one screens table use, if their parts have `numbers`."""
    products = [it for it in products if any(it.name in entry.products for entry in entries)]
    files, rows = ([f"{product.name}_{column}" for product in products] for column in ("file", "row"))
    with open_part(store, entries[0].file, whole=True, dictionaries=files) as part:
        groups = [entry.row_group for entry in entries]
        table = part.read_row_groups(groups, ["sha256", *files, *rows], use_threads=False)
    digits = table["sha256"].combine_chunks().buffers()[2][: len(table) * _SHA256_DIGITS].to_pybytes()
    highs, lows = np.frombuffer(bytes.fromhex(digits.decode()), ">u8").reshape(-1, 4).T[:2].astype(np.uint64)
    found = {}
    for product, file_column, row_column in zip(products, files, rows, strict=True):
        names, folder = table[file_column].combine_chunks(), f"{parts_folder(product)}/"
        codes = [numbers.get(it, -1) if it.startswith(folder) else -1 for it in names.dictionary.to_pylist()]
        parts = np.array([*codes, -1], np.int32)[_values(names.indices)]
        salts = [_salt(product.key("", entry.id.platform)) for entry in entries]
        salted = highs ^ np.repeat(np.array(salts, np.uint64), [entry.screens for entry in entries])
        columns = salted, lows, parts, _values(table[row_column].combine_chunks())
        found[product.name] = [column[parts >= 0] for column in columns]
    return found


def _in_part(store: Store, file: str, number: int) -> _Columns:
    with open_part(store, file) as part:
        keys = part.read(["key"], use_threads=False)["key"].to_pylist()
    return [*_all_halves(keys), np.full(len(keys), number, np.int32), np.arange(len(keys), dtype=np.int32)]


def _values(column: pa.Array) -> NDArray[Any]:
    """With -1 for nulls."""
    return as_numpy(column.fill_null(-1) if column.null_count else column)


def _halves(key: str) -> tuple[int, int]:
    return int(key[:16], 16) ^ _salt(key[_SHA256_DIGITS:]), int(key[16:32], 16)


def _all_halves(keys: Sequence[str]) -> NDArray[np.uint64]:
    """(2, len(keys))."""
    return np.array(list(map(_halves, keys)), np.uint64).reshape(-1, 2).T


def _salt(suffix: str) -> int:
    """Tells apart keys that differ only after their SHA-256, by a platform."""
    return zlib.crc32(suffix.encode())
