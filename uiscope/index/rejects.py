"""The list of a source's files that are no screens, which spares later runs from fetching them."""

import pyarrow as pa

from uiscope.index.parts import read_part, write_part
from uiscope.storage.store import Listed, Store

Rejects = dict[Listed, str]
"""The reason why each file, at that size and stamp, is no screen."""

DECODER_VERSION = 2
"""Raise it when `imaging.decode` takes files that it used to reject, and `index` tries those again."""


def read_rejects(store: Store, file: str | None) -> Rejects:
    """The list in the part `file`, if there is one."""
    rows = read_part(store, file).to_pylist() if file else []
    return {Listed(row["key"], row["size"], row["stamp"]): row["reason"] for row in rows}


def write_rejects(store: Store, rejects: Rejects) -> str | None:
    """The key of a new part that lists `rejects`, or None if there are none."""
    rows = [{"key": it.key, "size": it.size, "stamp": it.stamp, "reason": why} for it, why in rejects.items()]
    return write_part(store, "rejects", [pa.Table.from_pylist(rows)], compress=True) if rows else None
