"""Which apps, sets and screens does the index hold?"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Annotated

from uiscope.ids import fold
from uiscope.index.manifest import SetEntry
from uiscope.index.snapshot import Snapshot, newest
from uiscope.parameters import about
from uiscope.queries.filters import matching_sets
from uiscope.queries.info import info
from uiscope.queries.question import Count, Where, question
from uiscope.tables import column_name

_COVERS = 3
_VALUES_PER_FACET = 50


@dataclass(frozen=True)
class Card:
    """One set. `versions` counts its app's sets on this platform, and `covers` names its first screens."""

    set: str
    app: str
    platform: str
    version: str
    versions: int
    screens: int
    metadata: dict[str, str]
    covers: list[str]


@dataclass(frozen=True)
class Cards:
    """One page of the `total` sets that pass."""

    snapshot: int
    total: int
    offset: int
    results: list[Card]


@dataclass(frozen=True)
class SetDetail(Card):
    """A set in full. `others` has all its app's sets, this one too, oldest first on each platform."""

    snapshot: int
    screen_names: list[str]
    others: list[Card]


@dataclass(frozen=True)
class ListedScreen:
    """A screen's name, with its set."""

    set: str
    screen: str
    metadata: dict[str, str]


@dataclass(frozen=True)
class ListedScreens:
    """One page of the `total` screens that pass."""

    snapshot: int
    total: int
    offset: int
    results: list[ListedScreen]


@dataclass(frozen=True)
class FacetValue:
    """A value to filter by, and the number of apps that have it."""

    value: str
    count: int


@dataclass(frozen=True)
class Facet:
    """A column to filter by, with the commonest of its `distinct` values."""

    column: str
    distinct: int
    values: list[FacetValue]


@dataclass(frozen=True)
class Facets:
    """The answer of `list facets`."""

    snapshot: int
    facets: list[Facet]


SetName = Annotated[str, about("app, app/platform or app/platform/version, for the newest", "SET")]
_Words = Annotated[str, about("words that a set's id or metadata must all hold", "WORDS")]
_Offset = Annotated[int, about("how many to pass over", "N", least=0, most=2**31)]
_Covers = Annotated[int, about("how many screens of each to name", "N", least=0, most=12)]


@question("list apps", "List each app's newest version on each platform.", route="/apps")
def list_apps(
    snapshot: Snapshot,
    q: _Words = "",
    where: Where = (),
    offset: _Offset = 0,
    limit: Count = 50,
    covers: _Covers = _COVERS,
) -> Cards:
    """The newest is the newest that passes `q` and `where`."""
    return _page(snapshot, _passing(snapshot, q, where, only_newest=True), offset, limit, covers)


@question("list sets", "List every version of every app.", route="/sets")
def list_sets(
    snapshot: Snapshot,
    q: _Words = "",
    where: Where = (),
    offset: _Offset = 0,
    limit: Count = 50,
    covers: _Covers = _COVERS,
) -> Cards:
    """By app and platform, oldest first."""
    return _page(snapshot, _passing(snapshot, q, where), offset, limit, covers)


@question("list screens", "List screens by name.", route="/screens")
def list_screens(
    snapshot: Snapshot,
    set: Annotated[str, about("only this set", "SET")] = "",
    q: _Words = "",
    where: Where = (),
    newest: Annotated[bool, about("only each app's newest version on each platform")] = False,
    offset: _Offset = 0,
    limit: Count = 50,
) -> ListedScreens:
    """Only the sets on the page are read."""
    entries = _passing(snapshot, q, where, only_newest=newest)
    if set:
        wanted = snapshot.resolve(set)
        entries = [entry for entry in entries if entry is wanted]
    every_row = (row for entry in entries for row in _rows(snapshot, entry))
    total = sum(entry.screens for entry in entries)
    rows = list(islice(every_row, min(offset, total), min(offset + limit, total)))
    results = [
        ListedScreen(str(entry.id), name, entry.metadata)
        for entry, name in zip(map(snapshot.set_of, rows), snapshot.names_of(rows), strict=True)
    ]
    return ListedScreens(snapshot.number, total, offset, results)


@question("list facets", "List the values that --where can filter by.", route="/facets")
def list_facets(snapshot: Snapshot, q: _Words = "", where: Where = ()) -> Facets:
    """One for the platform, and one for each column of metadata."""
    matching_sets(snapshot, where)  # Refuses a bad condition, which a facet might leave out.
    columns = ["platform", *info(snapshot).columns]
    return Facets(snapshot.number, [_facet(snapshot, column, q, where) for column in columns])


@question("show set", "Show one set, with its screens and its other versions.", route="/set")
def show_set(snapshot: Snapshot, set: SetName) -> SetDetail:
    """The card of `set`, with its screens' names and the cards of all its app's sets."""
    entry = snapshot.resolve(set)
    family = [other for other in snapshot.sets if other.id.app == entry.id.app]
    cards = _cards(snapshot, family, _COVERS)
    own, names = cards[family.index(entry)], snapshot.screen_names(entry)
    return SetDetail(**vars(own), snapshot=snapshot.number, screen_names=names, others=cards)


def _facet(snapshot: Snapshot, column: str, q: str, where: Sequence[str]) -> Facet:
    """Conditions on `column` itself are left out, so that its other values stay on offer."""
    where = [it for it in where if column_name(it.partition("=")[0].removesuffix("!")) != column]
    spellings: dict[str, str] = {}
    apps = set()
    for entry in _passing(snapshot, q, where):
        if value := entry.id.platform if column == "platform" else entry.metadata.get(column):
            apps.add((spellings.setdefault(fold(value), value), entry.id[:2]))
    counts = Counter(value for value, _ in sorted(apps))
    values = [FacetValue(*pair) for pair in counts.most_common(_VALUES_PER_FACET)]
    return Facet(column, len(counts), values)


def _passing(
    snapshot: Snapshot, text: str, where: Sequence[str], only_newest: bool = False
) -> list[SetEntry]:
    entries = matching_sets(snapshot, where)
    if words := fold(text).split():
        described = ((entry, fold(" ".join([str(entry.id), *entry.metadata.values()]))) for entry in entries)
        entries = [entry for entry, description in described if all(word in description for word in words)]
    return newest(entries) if only_newest else entries


def _page(snapshot: Snapshot, entries: Sequence[SetEntry], offset: int, limit: int, covers: int) -> Cards:
    cards = _cards(snapshot, entries[offset : offset + limit], covers)
    return Cards(snapshot.number, len(entries), offset, cards)


def _rows(snapshot: Snapshot, entry: SetEntry) -> range:
    rows = snapshot.rows(entry)
    return range(rows.start, rows.stop)


def _cards(snapshot: Snapshot, entries: Sequence[SetEntry], covers: int) -> list[Card]:
    versions = Counter(entry.id[:2] for entry in snapshot.sets)
    names = iter(snapshot.names_of([row for entry in entries for row in _rows(snapshot, entry)[:covers]]))
    return [
        Card(
            str(entry.id),
            *entry.id,
            versions=versions[entry.id[:2]],
            screens=entry.screens,
            metadata=entry.metadata,
            covers=list(islice(names, min(covers, entry.screens))),
        )
        for entry in entries
    ]
