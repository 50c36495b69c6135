"""Tell the files that uiscope wrote from those that others put among them."""

import re
from collections.abc import Iterable, Iterator
from functools import cache

import pyarrow as pa
import pyarrow.parquet as pq

from uiscope.index.parts import in_threads
from uiscope.products import known_products
from uiscope.storage.store import Missing, Store

_BOOKKEEPING = ("screens", "distances", "nearest", "rejects", "condemned")
_OTHER_FOLDERS = ("manifests", "projections", "probes", "runs")
_PART = re.compile(r"([^/]+)(/[0-9a-f]{16})?/[0-9a-f]{64}\.parquet")
_TEMPORARY = re.compile(r"(([^/]+)(/[0-9a-f]{16})?/|runs/due/|reports/[^/]+/[^/]+/)?\.[0-9a-f]{16}\.tmp")


@cache
def part_folders() -> tuple[str, ...]:
    """The top folders whose parts this uiscope looks after. Those of other products it leaves as they are."""
    return (*_BOOKKEEPING, *(product.folder for product in known_products().values()))


def is_part_name(key: str) -> bool:
    """Whether `key` is a hash in one of the `part_folders`."""
    match = _PART.fullmatch(key)
    return match is not None and match[1] in part_folders()


def is_temporary(key: str) -> bool:
    """Whether `key` is what a write to disk leaves if it is killed."""
    match = _TEMPORARY.fullmatch(key)
    return match is not None and match[2] in (None, *_OTHER_FOLDERS, *part_folders())


def foreign_files(store: Store, keys: Iterable[str]) -> Iterator[str]:
    """Those of `keys` that are not parts. A part has a hash for a name, and a nonce in its footer."""
    checked = in_threads(lambda key: (key, _is_foreign(store, key)), keys)
    return (key for key, foreign in checked if foreign)


def _is_foreign(store: Store, key: str) -> bool:
    if not is_part_name(key):
        return True
    is_parquet = False
    try:
        with store.open(key) as file:
            is_parquet = file.read(4) == b"PAR1"
            metadata = pq.read_schema(file).metadata or {}
    except Missing:  # Deleted since it was listed.
        return False
    except (pa.ArrowException, OSError):  # A part that was cut short has lost its footer.
        return not is_parquet
    return not re.fullmatch(rb"[0-9a-f]{16}", metadata.get(b"nonce", b""))
