"""What earlier runs already found out, so that a writer does no work twice."""

import zlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from uiscope.index.condemned import read_condemned
from uiscope.index.health import Health
from uiscope.index.manifest import Manifest, SetEntry
from uiscope.index.ownership import foreign_files
from uiscope.index.parts import Ref, as_numpy, in_threads, open_part, write_part
from uiscope.index.products import KINDS, Kind, Product, Shelves
from uiscope.storage.store import Listed, Store

Rejects = dict[Listed, str]
"""The reason why each file, at that size and stamp, is no screen."""
_Columns = list[NDArray[Any]]
"""Four (n,) arrays: the two uint64 halves of content keys, and int32 part numbers and rows."""

_MOST_RECENT = 8192
_SHA256_DIGITS = 64


class Known:
    """Where each product lies, in 24 bytes: a content key is held by the first 128 bits of its SHA-256.

    `spare` are the parts that were taken though no set uses them.
    """

    def __init__(self) -> None:
        empty: _Columns = [np.empty(0, dtype) for dtype in (np.uint64, np.uint64, np.int32, np.int32)]
        self._sorted = dict.fromkeys(KINDS, empty)
        self.spare: set[str] = set()
        self._parts: list[str] = []
        self._recent: dict[Product, Ref] = {}

    def get(self, product: Product) -> Ref | None:
        """Safe while one other thread adds."""
        if ref := self._recent.get(product):
            return ref
        highs, lows, parts, rows = self._sorted[product[0]]
        high, low = _halves(product[1])
        at = highs.searchsorted(np.uint64(high))
        if at < len(highs) and (int(highs[at]), int(lows[at])) == (high, low):
            return Ref(self._parts[parts[at]], int(rows[at]))
        return None

    def add(self, made: Mapping[Product, Ref]) -> None:
        self._recent |= made
        if len(self._recent) >= _MOST_RECENT:
            numbers = self._number(list({ref.file for ref in self._recent.values()}))
            for kind in KINDS:
                own = {key: ref for (its_kind, key), ref in self._recent.items() if its_kind == kind}
                places = np.array([(numbers[file], row) for file, row in own.values()], np.int32)
                self._merge(kind, [[*_all_halves(list(own)), *places.reshape(-1, 2).T]])
            self._recent = {}

    def _number(self, parts: Sequence[str]) -> dict[str, int]:
        self._parts += parts
        return {part: number for number, part in enumerate(parts, len(self._parts) - len(parts))}

    def _merge(self, kind: Kind, pieces: Sequence[_Columns]) -> None:
        """Of equal keys, the earliest is the one that is found."""
        highs, *others = zip(self._sorted[kind], *pieces, strict=True)
        order = np.argsort(np.concatenate(highs), kind="stable")
        self._sorted[kind] = [np.concatenate(column)[order] for column in (highs, *others)]

    @classmethod
    def read(cls, shelves: Shelves, manifest: Manifest, health: Health) -> "Known":
        """The products in sound parts: those that the manifest's screens use, and those in spare parts."""
        known, store = cls(), shelves.store
        condemned = {} if health.is_lost(manifest.condemned) else read_condemned(store, manifest)
        usable = sorted(health.sound.keys() - condemned.keys())
        numbers = {
            kind: known._number([part for part in usable if part.startswith(f"{folder}/")])
            for kind, folder in shelves.folders.items()
        }
        tables: dict[str, list[SetEntry]] = {}
        for entry in manifest.sets.values():
            tables.setdefault(entry.file, []).append(entry)
        if any(map(health.is_lost, tables)):  # Its screens' products may be in any part, so look in all.
            tables = {}
        found = list(in_threads(lambda file: _in_use(shelves, file, tables[file], numbers), tables))
        for kind, parts in numbers.items():
            pieces = [by_kind.pop(kind) for by_kind in found]
            is_used = np.zeros(len(known._parts), bool)
            for piece in pieces:
                is_used[piece[2]] = True
            unused = [part for part, number in parts.items() if not is_used[number]]
            foreign = set(foreign_files(store, unused))
            spare = [(part, parts[part]) for part in unused if part not in foreign]
            known.spare.update(part for part, _ in spare)
            known._merge(kind, [*pieces, *in_threads(lambda task: _in_part(store, *task), spare)])
        return known


def _in_use(
    shelves: Shelves, file: str, entries: Sequence[SetEntry], numbers: Mapping[Kind, Mapping[str, int]]
) -> dict[Kind, _Columns]:
    """The products that these sets of one screens table use, as far as their parts have `numbers`."""
    files, rows = ([f"{kind}_{column}" for kind in numbers] for column in ("file", "row"))
    with open_part(shelves.store, file, whole=True, dictionaries=files) as part:
        groups = [entry.row_group for entry in entries]
        table = part.read_row_groups(groups, ["sha256", *files, *rows], use_threads=False)
    digits = table["sha256"].combine_chunks().buffers()[2][: len(table) * _SHA256_DIGITS].to_pybytes()
    highs, lows = np.frombuffer(bytes.fromhex(digits.decode()), ">u8").reshape(-1, 4).T[:2].astype(np.uint64)
    found = {}
    for kind, file_column, row_column in zip(numbers, files, rows, strict=True):
        names = table[file_column].combine_chunks()
        codes = np.array(
            [numbers[kind].get(name, -1) for name in names.dictionary.to_pylist()] + [-1], np.int32
        )
        parts = codes[_values(names.indices)]
        salts = [_salt(shelves.product(kind, "", entry.id.platform)[1]) for entry in entries]
        salted = highs ^ np.repeat(np.array(salts, np.uint64), [entry.screens for entry in entries])
        columns = salted, lows, parts, _values(table[row_column].combine_chunks())
        found[kind] = [column[parts >= 0] for column in columns]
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


def read_rejects(store: Store, file: str | None) -> Rejects:
    if file is None:
        return {}
    with open_part(store, file, whole=True) as part:
        return {
            Listed(row["key"], row["size"], row["stamp"]): row["reason"] for row in part.read().to_pylist()
        }


def write_rejects(store: Store, rejects: Rejects) -> str | None:
    rows = [
        {"key": file.key, "size": file.size, "stamp": file.stamp, "reason": reason}
        for file, reason in rejects.items()
    ]
    return write_part(store, "rejects", [pa.Table.from_pylist(rows)], compress=True) if rows else None
