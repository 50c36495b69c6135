"""The query screens of a rating sheet: a user's list, or a random draw."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from uiscope.errors import InputError
from uiscope.ids import SetId
from uiscope.imaging.decode import read_file
from uiscope.index.snapshot import Snapshot
from uiscope.queries.query_screens import QueryScreens, indexed_query, query_of_files
from uiscope.studies.sample import Sample
from uiscope.tables import read_table


@dataclass(frozen=True)
class RatingQuery:
    """A screen of the indexed `set`; or, if that is None, the image file at the path `screen`."""

    name: str
    set: SetId | None
    screen: str

    def load(self, snapshot: Snapshot, platform: str | None) -> tuple[QueryScreens, int]:
        """The screens that hold this query for `snapshot`, and its row among them. `platform` is a file's."""
        if self.set is None:
            return query_of_files(snapshot, [self.screen], platform), 0
        loaded = indexed_query(snapshot, snapshot.manifest.sets[self.set])
        if self.screen not in loaded.screens:
            raise InputError(f"{snapshot.store.uri} lacks the query {self.name}.")
        return loaded, loaded.screens.index(self.screen)


def read_queries(file: Path, sample: Sample) -> list[RatingQuery]:
    """Read `file`'s `query` column: `app/platform/version/screen` of `sample`, or images relative to it.

    A picture that is listed twice, under any name, is one query.
    """
    table = read_table(file, ["query"])
    by_content: dict[str, RatingQuery] = {}
    for row, cell in enumerate(table.columns["query"]):
        try:
            sha256, query = _parse(cell, file.parent, sample)
        except InputError as error:
            raise table.error(row, str(error).rstrip(".")) from error
        by_content.setdefault(sha256, query)
    if not by_content:
        raise InputError(f"{file} lists no queries.")
    return list(by_content.values())


def draw_queries(count: int, sample: Sample, seed: int) -> list[RatingQuery]:
    """Up to `count` different pictures of `sample`, drawn from `seed`. Each app is as likely as another."""
    entries = [sample.snapshot.manifest.sets[set_id] for set_id in sample.ids]
    screens = sample.snapshot.screens_of(entries).items()
    by_content = {each.sha256: _indexed(set_id, each.name) for set_id, own in screens for each in own}
    queries: Sequence[RatingQuery] = list(by_content.values())
    apps = [query.name.partition("/")[0] for query in queries]
    sizes = Counter(apps)
    chances = [1 / (sizes[app] * len(sizes)) for app in apps]
    drawn = np.random.default_rng(seed).choice(len(queries), min(count, len(queries)), False, chances)
    return [queries[at] for at in drawn]


def _indexed(set_id: SetId, screen: str) -> RatingQuery:
    return RatingQuery(f"{set_id}/{screen}", set_id, screen)


def _parse(cell: str, folder: Path, sample: Sample) -> tuple[str, RatingQuery]:
    """The query, and the SHA-256 of its file."""
    *set_parts, name = cell.replace("\\", "/").split("/", len(SetId._fields))
    entry = sample.snapshot.manifest.sets.get(SetId.of(*set_parts)) if len(set_parts) == 3 else None
    if entry:
        row, *more = indexed_query(sample.snapshot, entry).rows(name)
        if more:
            raise InputError(f'"{cell}" fits more than one screen')
        screen = sample.snapshot.screens(entry)[row]
        return screen.sha256, _indexed(entry.id, screen.name)
    path = folder / Path(cell).expanduser()
    if not path.is_file():
        raise InputError(f'"{cell}" is neither a file nor an app/platform/version/screen of {sample.name}')
    return hashlib.sha256(read_file(path)).hexdigest(), RatingQuery(cell, None, str(path))
