"""Tell the files that uiscope wrote from those that others put among them."""

import re
from collections.abc import Iterable, Iterator

import pyarrow as pa
import pyarrow.parquet as pq

from uiscope.index.parts import in_threads
from uiscope.storage.store import Missing, Store

_FLAT_FOLDERS = ("screens", "thumbnails", "nearest", "rejects", "condemned")
_FOLDERS_BY_MODEL = ("embeddings", "attention", "distances")
PART_FOLDERS = (*_FLAT_FOLDERS, *_FOLDERS_BY_MODEL)
_PART_FOLDER = "|".join([*_FLAT_FOLDERS, *(f"{name}/[0-9a-f]{{16}}" for name in _FOLDERS_BY_MODEL)])
_OTHER_FOLDER = r"manifests|projections|probes|runs|runs/due|reports/[^/]+/[^/]+"
PART_NAME = re.compile(rf"({_PART_FOLDER})/[0-9a-f]{{64}}\.parquet")
TEMPORARY_NAME = re.compile(rf"(({_PART_FOLDER}|{_OTHER_FOLDER})/)?\.[0-9a-f]{{16}}\.tmp")
"""What a write to disk leaves if it is killed."""


def foreign_files(store: Store, keys: Iterable[str]) -> Iterator[str]:
    """Those of `keys` that are not parts. A part has a hash for a name, and a nonce in its footer."""
    checked = in_threads(lambda key: (key, _is_foreign(store, key)), keys)
    return (key for key, foreign in checked if foreign)


def _is_foreign(store: Store, key: str) -> bool:
    if not PART_NAME.fullmatch(key):
        return True
    try:
        with store.open(key) as file:
            metadata = pq.read_schema(file).metadata or {}
    except Missing:  # Deleted since it was listed.
        return False
    except (pa.ArrowException, OSError):
        return True
    return not re.fullmatch(rb"[0-9a-f]{16}", metadata.get(b"nonce", b""))
