"""The list of files that `gc` will delete. It is committed before anything goes, and writers honour it."""

from collections.abc import Collection, Mapping

import pyarrow as pa

from uiscope.index.manifest import Manifest
from uiscope.index.parts import read_part, write_part
from uiscope.storage.store import Missing, Store


def read_condemned(store: Store, manifest: Manifest) -> dict[str, float]:
    """When each file on `manifest`'s condemned list was put there, in seconds since the epoch."""
    rows = read_part(store, manifest.condemned).to_pylist() if manifest.condemned else []
    return {row["key"]: row["since"] for row in rows}


def write_condemned(store: Store, since: Mapping[str, float]) -> str:
    """The key of a new part that says `since` when each file has been condemned."""
    schema = pa.schema([("key", pa.string()), ("since", pa.float64())])
    table = pa.table([list(since), list(since.values())], schema=schema)
    return write_part(store, "condemned", [table], compress=True)


def lost_since(store: Store, started: Manifest, latest: Manifest, files: Collection[str]) -> set[str]:
    """Those of `files`, all usable at `started`, that a commit on top of `latest` must not point to.

    Any other file can only be condemned by a later commit, to which this writer's would lose.
    """
    if latest.condemned == started.condemned or not files:
        return set()
    condemned = read_condemned(store, latest)
    folders = {file.partition("/")[0] for file in files}
    present = {listed.key for folder in folders for listed in store.list(folder)}
    return {file for file in files if file in condemned or file not in present}


def check_not_lost(store: Store, started: Manifest, latest: Manifest, files: Collection[str]) -> None:
    """Raise `Missing`, to start the run again, if any of `files` was lost between `started` and `latest`."""
    if lost := lost_since(store, started, latest, files):
        raise Missing(f"A gc condemned {store.uri_of(min(lost))}, which this run had yet to commit.")
