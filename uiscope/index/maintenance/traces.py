"""Take the names of erased sets out of the run records and the lists of rejected files."""

import json
import re
from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Any

from uiscope.ids import UNKNOWN_PLATFORM, UNKNOWN_VERSION, SetId, fold
from uiscope.index.manifest import Manifest, SourceEntry
from uiscope.index.parts import in_threads
from uiscope.index.rejects import read_rejects, write_rejects
from uiscope.storage.store import Store

_RECORD_NAME = re.compile(r"runs/\d{8}T\d{6}\.\d{3}Z-[0-9a-f]{8}\.json")
_LISTS_OF_SETS = ("added", "changed", "pruned", "absent", "excluded")


class _Names:
    """Apps, platforms of apps and sets, to look for in ids and paths."""

    def __init__(self, names: Iterable[str]) -> None:
        self._by_app: dict[str, list[set[str]]] = {}
        for name in names:
            app, *rest = name.split("/")
            self._by_app.setdefault(app, []).append(set(rest) - {UNKNOWN_PLATFORM, UNKNOWN_VERSION})

    def in_path(self, path: str) -> bool:
        """Whether all parts of one name are in `path`, or a sentence. Layouts order them differently."""
        path = path.removesuffix(".html")
        parts = set(map(fold, [*re.split(r'[/"]', path), *re.split(r"[/\s:;,]", path)]))
        return any(rest <= parts for app in parts for rest in self._by_app.get(app, ()))


def sources_without_removed(store: Store, manifest: Manifest) -> dict[str, SourceEntry]:
    """The manifest's sources, with no rejected file of what `remove` took out."""
    removed = [rule.name for rule in manifest.exclusions if rule.digest is None]
    names, sources = _Names(removed), dict(manifest.sources)
    for uri, source in manifest.sources.items():
        if removed and source.rejects:
            rejects = read_rejects(store, source.rejects)
            top = uri.rpartition("/")[2]  # It may be the app.
            left = {file: why for file, why in rejects.items() if not names.in_path(f"{top}/{file.key}")}
            if left != rejects:
                sources[uri] = replace(source, rejects=write_rejects(store, left))
    return sources


def redact_records(
    store: Store, keys: Iterable[str], expired: Collection[SetId], kept: Collection[SetId], oldest: int
) -> None:
    """Drop each mention of a set that is not `kept` from the run records `keys`, up to snapshot `oldest`.

    Such sets are found among the `expired` snapshots' sets, and in the records themselves.
    """
    found = in_threads(lambda key: (key, _read_record(store, key)), filter(_RECORD_NAME.fullmatch, keys))
    records = {key: record for key, record in found if record and record["snapshot"] <= oldest}
    named = {name for record in records.values() for field in _LISTS_OF_SETS for name in record[field]}
    live = set(map(str, kept))
    gone = (named | set(map(str, expired))) - live
    erased = _Names(gone | ({name.partition("/")[0] for name in gone} - {key.app for key in kept}))

    def stays(item: Any) -> bool:
        text = item if isinstance(item, str) else item.get("set") or item.get("uri", "")
        return text in live or not erased.in_path(text)

    for key, record in records.items():
        lists = {field: list(filter(stays, items)) for field, items in record.items() if type(items) is list}
        if record | lists != record:
            store.replace(key, json.dumps(record | lists, indent=2).encode())


def _read_record(store: Store, key: str) -> dict[str, Any] | None:
    """None for somebody else's file."""
    try:
        record = json.loads(store.read(key))
        is_ours = record["record"].endswith(key) and record.keys() >= {"snapshot", *_LISTS_OF_SETS}
    except (ValueError, KeyError, TypeError, AttributeError):
        return None
    return record if is_ours else None
