"""The blinded sheet behind Table 2 of Park et al. (2023): each index's results, pooled and shuffled."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pyarrow as pa

from uiscope.errors import InputError
from uiscope.fanout import Mapper, in_process
from uiscope.index.manifest import Manifest
from uiscope.index.screens import StoredScreen
from uiscope.index.snapshot import Snapshot
from uiscope.queries.filters import matching_sets
from uiscope.queries.screens import FoundScreen, Term, search_screens
from uiscope.storage.store import Store
from uiscope.studies.ratings_queries import RatingQuery
from uiscope.studies.sample import Provenance, Sample, StudyResult

MOST_RESULTS = 10_000
_QUERIES_PER_TASK = 10
# Without vowels, a code spells no word, and no month that a spreadsheet would turn into a date.
_CODE_LETTERS = "BCDFGHJKLMNPQRSTVWXZ"


@dataclass(frozen=True)
class Contribution:
    """How many pairs an index put on the sheet, and how many of them no other index did."""

    index: str
    pairs: int
    alone: int


@dataclass(frozen=True)
class RatingSheet:
    """A rating sheet's summary. `code` starts each pair's id, which ties ratings to this sheet's key."""

    data: list[Provenance]
    seed: int
    code: str
    queries: int
    k: int
    pairs: int
    found: list[Contribution]
    notes: list[str]


@dataclass(frozen=True)
class QueryPictures:
    """All that raters see of one query: its JPEG, and each result's by pair id."""

    query: bytes
    results: dict[str, bytes]


@dataclass(frozen=True)
class BlindedSheet(StudyResult[RatingSheet]):
    """A sheet's summary and key, and the pictures that raters see."""

    blocks: list[QueryPictures]


@dataclass(frozen=True)
class SheetSearch:
    """How each index is searched. Only `own_app` searches a query's app, whose versions would top all."""

    k: int = 5
    own_app: bool = False
    where: Sequence[str] = ()
    platform: str | None = None


@dataclass(frozen=True)
class _Hit:
    """One index's result for a query."""

    index: str
    rank: int
    found: FoundScreen


def pictured(samples: Sequence[Sample]) -> Sample:
    """The first of `samples` that has pictures, which it also lends to imported vectors."""
    for sample in samples:
        if sample.snapshot.recipe.model:
            return sample
    raise InputError("Imported vectors have no pictures to rate. Add an index of the same screenshots.")


def make_sheet(
    samples: Sequence[Sample],
    queries: Sequence[RatingQuery],
    search: SheetSearch,
    seed: int = 0,
    mapper: Mapper = in_process,
) -> BlindedSheet:
    """Pool what `search` finds for `queries` in `samples`, on `mapper`, and shuffle it by `seed`.

    A picture that several indexes find for a query is one pair. The table `key` says who found what.
    """
    album = pictured(samples).snapshot
    _check(samples, queries, search)
    hits: list[list[_Hit]] = [[] for _ in queries]
    for sample in samples:
        for own, results in zip(hits, _search(sample.snapshot, queries, search, mapper), strict=True):
            own += [_Hit(sample.name, rank, found) for rank, found in enumerate(results, 1)]
    if not any(hits):
        raise InputError("No query has a result in another app. To search a query's own app, add --own-app.")

    screens = _screens_of(album, list(chain(*hits)))
    generator = np.random.default_rng(seed)
    pooled = (sorted({screens[hit.found.set, hit.found.screen].sha256 for hit in own}) for own in hits)
    contents = [generator.permutation(digests).tolist() for digests in pooled]
    code = _code(repr([[query.name for query in queries], contents]))
    by_content = {screen.sha256: screen for screen in screens.values()}
    key, blocks = [], []
    answered = [each for each in zip(queries, hits, contents, strict=True) if each[1]]
    for number, (query, own, shuffled) in enumerate(answered, 1):
        pairs = {sha256: f"{code}-{number:02d}-{place:02d}" for place, sha256 in enumerate(shuffled, 1)}
        key += [
            {"pair": pairs[screens[hit.found.set, hit.found.screen].sha256], "query": query.name}
            | {"index": hit.index, "rank": hit.rank}
            | {name: getattr(hit.found, name) for name in ("set", "screen", "distance")}
            for hit in own
        ]
        loaded, row = query.load(album, search.platform)
        shown = loaded.thumbnails([row]) + album.thumbnails([by_content[sha256] for sha256 in pairs])
        first, *others = (picture.jpeg for picture in shown if picture)
        blocks.append(QueryPictures(first, dict(zip(pairs.values(), others, strict=True))))

    finders = Counter(row["pair"] for row in key)
    alone = {s.name: [finders[row["pair"]] == 1 for row in key if row["index"] == s.name] for s in samples}
    found = [Contribution(name, len(flags), sum(flags)) for name, flags in alone.items()]
    notes = [] if search.own_app else ["An indexed query's own app was not searched."]
    if len(blocks) < len(queries):
        notes.append(f"Queries left out because they have no result: {len(queries) - len(blocks):,}.")
    data = [sample.describe() for sample in samples]
    sheet = RatingSheet(data, seed, code, len(blocks), search.k, len(finders), found, notes)
    return BlindedSheet(sheet, {"key": pa.Table.from_pylist(key)}, blocks)


def _check(samples: Sequence[Sample], queries: Sequence[RatingQuery], search: SheetSearch) -> None:
    if search.k < 1 or not queries:
        raise InputError("A sheet needs 1 or more queries, and k of 1 or more.")
    if (results := len(samples) * len(queries) * search.k) > MOST_RESULTS:
        raise InputError(
            f"A sheet of {results:,} results is past the limit of {MOST_RESULTS:,}. Split the queries."
        )
    needed = {query.set for query in queries if query.set}
    held = {each.name: {entry.id for entry in matching_sets(each.snapshot, search.where)} for each in samples}
    everything = set().union(*held.values())
    for sample in samples:
        if missing := (everything - held[sample.name]) | (needed - sample.snapshot.position.keys()):
            raise InputError(
                f"{sample.name} lacks {min(missing)}. For ratings to compare them, the indexes must search "
                "the same sets: bring them up to date, or narrow them with --where."
            )


def _search(
    snapshot: Snapshot, queries: Sequence[RatingQuery], search: SheetSearch, mapper: Mapper
) -> list[list[FoundScreen]]:
    terms = []
    for query in queries:
        loaded, row = query.load(snapshot, search.platform)
        own = int(snapshot.offsets[snapshot.position[query.set]]) + row if query.set else None
        terms.append((query, Term(query.name, loaded.embeddings[row], row=own)))
    tasks = [terms[start : start + _QUERIES_PER_TASK] for start in range(0, len(terms), _QUERIES_PER_TASK)]
    return list(chain.from_iterable(mapper(_search_some, (snapshot.store, snapshot.manifest, search), tasks)))


def _search_some(
    shared: tuple[Store, Manifest, SheetSearch], terms: list[tuple[RatingQuery, Term]]
) -> list[list[FoundScreen]]:
    store, manifest, search = shared
    snapshot, results = Snapshot(store, manifest), []
    for query, term in terms:
        others = [f"app!={query.set.app}"] if query.set and not search.own_app else []
        found = search_screens(snapshot, [term], search.k + 1, [*search.where, *others]).results
        results.append([each for each in found if f"{each.set}/{each.screen}" != query.name][: search.k])
    return results


def _screens_of(album: Snapshot, hits: Sequence[_Hit]) -> dict[tuple[str, str], StoredScreen]:
    """By set and name."""
    entries = list(map(album.resolve, {hit.found.set for hit in hits}))
    screens = {(str(key), each.name): each for key, own in album.screens_of(entries).items() for each in own}
    for hit in hits:
        if (hit.found.set, hit.found.screen) not in screens:
            raise InputError(
                f"{hit.index} found {hit.found.set}/{hit.found.screen}, which {album.store.uri} lacks."
            )
    return screens


def _code(content: str) -> str:
    digest = hashlib.sha256(content.encode()).digest()
    return "".join(_CODE_LETTERS[byte % len(_CODE_LETTERS)] for byte in digest[:4])
