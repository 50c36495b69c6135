"""Which of an index's files are sound, found from listings and without reading the same file twice.

Parts never change, so one that had the right checksum is still sound while its size and stamp stay the same.
A record of those checks is kept beside the manifests. It is only a cache: without it, all is read again.
"""

import hashlib
import json
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain

from uiscope.ids import SetId
from uiscope.index.manifest import Manifest, SetEntry, latest_number, parse_projection
from uiscope.index.ownership import is_part_name, part_folders
from uiscope.index.parts import Damaged, in_threads
from uiscope.index.screens import product_files, read_tables
from uiscope.runtime.cache import digest_of
from uiscope.storage.store import Missing, StorageFault, Store

RECORD = ".checked.json"
_PROJECTION = re.compile(r"projections/[0-9a-f]{16}")
_SETS_AT_ONCE = 2048


@dataclass(frozen=True)
class _Record:
    """The record of checks: the size and stamp that each file had when it was read.

    `whole` is a digest of the sets that were last found to use only sound files, or empty.
    """

    sound: dict[str, str] = field(default_factory=dict)
    damaged: dict[str, str] = field(default_factory=dict)
    whole: str = ""


def problem_of(store: Store, file: str) -> str | None:
    """Read `file`, a part or a projection, and say what is wrong with it, if anything."""
    try:
        data = store.read(file)
    except Missing:
        return "missing"
    checksum = file.rpartition("/")[2].removesuffix(".parquet")
    if file.startswith("projections/"):
        matches = parse_projection(data, checksum) is not None
    else:
        matches = hashlib.sha256(data).hexdigest() == checksum
    return None if matches else "its checksum differs"


def problems_of(store: Store, files: Iterable[str]) -> dict[str, str]:
    """What is wrong with each of the files that is missing or damaged."""
    ordered = sorted(files)
    found = zip(ordered, in_threads(lambda file: problem_of(store, file), ordered), strict=True)
    return {file: problem for file, problem in found if problem}


def note_damage(store: Store, files: Collection[str]) -> None:
    """Have the next run check these files again, though their stamps may not have changed."""
    record = _read_record(store)
    if not record.sound.keys().isdisjoint(files):
        sound = {file: stamp for file, stamp in record.sound.items() if file not in files}
        _write_record(store, _Record(sound, record.damaged))


class FileHealth:
    """The state of an index's files at the snapshot `base`. Making one writes nothing.

    `sound` has the files that may be used. `damaged_sets` use one that is missing or damaged.
    """

    def __init__(self, store: Store, base: Manifest) -> None:
        self._store = store
        self._earlier = earlier = _read_record(store) if base.number else _Record()
        listed = _list_files(store)
        self._just_read = {
            file
            for file, stamp in listed.items()
            if stamp not in (earlier.sound.get(file), earlier.damaged.get(file))
        }
        problems = problems_of(store, self._just_read)
        self._damaged = {
            file: stamp
            for file, stamp in listed.items()
            if file in problems or earlier.damaged.get(file) == stamp
        }
        self.sound = {file: stamp for file, stamp in listed.items() if file not in self._damaged}

        entries = list(base.sets.values())
        nothing_lost = earlier.whole == _digest(entries) and earlier.sound.keys() <= self.sound.keys()
        self.damaged_sets = set() if nothing_lost else set(self._find_damaged(entries))
        self._whole_places = {entry.place for entry in entries if entry.id not in self.damaged_sets}
        if self.damaged_sets and latest_number(store) != base.number:
            raise Missing(f"A gc may have deleted files of snapshot {base.number} of {store.uri}.")

    def is_lost(self, file: str | None) -> bool:
        """Whether `file` is missing or damaged. Nothing is known of an unknown product's."""
        return file is not None and file not in self.sound and _is_checked(file)

    def check_again(self, files: Iterable[str]) -> None:
        """Read those of the files that only an earlier run has checked, and raise if one is damaged."""
        if problems := problems_of(self._store, set(files) - self._just_read):
            note_damage(self._store, problems)
            raise Damaged(self._store, *min(problems.items()))

    def save(self, manifest: Manifest, new_sets: Iterable[SetEntry], new_files: Collection[str]) -> None:
        """Record the checks after a commit. This run wrote `new_sets` and `new_files`, so they need none."""
        sound = self.sound
        if new_files:
            listed = _list_files(self._store)
            sound = sound | {file: listed[file] for file in new_files if file in listed}
        whole_places = self._whole_places | {entry.place for entry in new_sets}
        is_whole = all(entry.place in whole_places for entry in manifest.sets.values())
        record = _Record(sound, self._damaged, _digest(manifest.sets.values()) if is_whole else "")
        if record == self._earlier:
            return
        # `verify` may have found damage since this run read the record.
        if struck := (self._earlier.sound.keys() & sound.keys()) - _read_record(self._store).sound.keys():
            record = _Record({file: sound[file] for file in sound.keys() - struck}, self._damaged)
        with suppress(StorageFault):  # A run with nothing to commit needs no right to write.
            _write_record(self._store, record)

    def _find_damaged(self, entries: Sequence[SetEntry]) -> Iterator[SetId]:
        yield from (entry.id for entry in entries if self.is_lost(entry.file))
        readable = sorted((entry for entry in entries if entry.file in self.sound), key=lambda it: it.file)
        for start in range(0, len(readable), _SETS_AT_ONCE):
            batch, row = readable[start : start + _SETS_AT_ONCE], 0
            table = read_tables(self._store, batch, ending="_file")
            for entry in batch:
                if any(map(self.is_lost, product_files(table.slice(row, entry.screens)))):
                    yield entry.id
                row += entry.screens


def _is_checked(file: str) -> bool:
    return is_part_name(file) or bool(_PROJECTION.fullmatch(file))


def _list_files(store: Store) -> dict[str, str]:
    listings = in_threads(lambda folder: list(store.list(folder)), [*part_folders(), "projections"])
    files = chain.from_iterable(listings)
    return {file.key: f"{file.size} {file.stamp}" for file in files if _is_checked(file.key)}


def _digest(entries: Iterable[SetEntry]) -> str:
    return digest_of([part_folders(), sorted(entry.place for entry in entries)])


def _read_record(store: Store) -> _Record:
    try:
        return _Record(**json.loads(store.read(RECORD)))
    except (Missing, ValueError, TypeError):
        return _Record()


def _write_record(store: Store, record: _Record) -> None:
    store.replace(RECORD, json.dumps(vars(record), separators=(",", ":")).encode())
