"""Which screens are most like these pictures and words?"""

import sys
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from uiscope.encoding.vectors import unit
from uiscope.errors import InputError
from uiscope.index.snapshot import Snapshot
from uiscope.parameters import Input, about
from uiscope.products.thumbnail import Thumbnail
from uiscope.queries.filters import matching_sets
from uiscope.queries.query_screens import QueryScreens, indexed_query
from uiscope.queries.question import Count, Exact, Where, question
from uiscope.queries.ranking import is_too_many, ranked, scanned, shortlisted, spans_of
from uiscope.transport.sets import Vectors

MOST_TERMS = 64
_NEGATIVE_WEIGHT = 0.75
_SAMPLED_ROWS = 256
# Near-duplicates are this much closer than two screens of the index usually are, whatever the recipe.
_DUPLICATE_SHARE = 0.2
_LEAST_DUPLICATE_DISTANCE = 0.01


@dataclass(frozen=True, eq=False)
class Term:
    """One part of a search. `embedding` is (dim,), raw and of length 1. `row` is an indexed screen's."""

    label: str
    embedding: NDArray[np.float32]
    is_text: bool = False
    negative: bool = False
    row: int | None = None
    thumbnail: Callable[[], Thumbnail | None] = lambda: None


@dataclass(frozen=True)
class Folded:
    """A near-duplicate that is not listed by itself."""

    set: str
    screen: str


@dataclass(frozen=True)
class FoundScreen:
    """A result of a search. It stands for `duplicates` near-duplicates, which `folded` names."""

    set: str
    screen: str
    distance: float
    duplicates: int
    folded: list[Folded]
    metadata: dict[str, str]


@dataclass(frozen=True)
class ScreenSearch:
    """The answer of `screens`, nearest first. `searched` passed the filter; `exact` means no shortlist."""

    snapshot: int
    like: list[str]
    unlike: list[str]
    exact: bool
    searched: int
    results: list[FoundScreen]


@dataclass(frozen=True)
class _Group:
    """A row of the index's vectors, with the rows of its near-duplicates."""

    row: int
    distance: float
    folded: list[int] = field(default_factory=list)


def text_terms(texts: Sequence[str], embed: Callable[[Sequence[str]], Vectors]) -> list[Term]:
    """A term for each of `texts`. `embed` is the recipe's text model."""
    if not all(text.strip() for text in texts):
        raise InputError("The text to search for is empty.")
    return [Term(text, row, True) for text, row in zip(texts, embed(texts) if texts else (), strict=True)]


def _screen_terms(snapshot: Snapshot, query: QueryScreens, pattern: str | None = None) -> list[Term]:
    """A term for each of the query's screens, or for those that a name or glob picks."""
    entry = query.entry

    def term(row: int) -> Term:
        return Term(
            label=f"{entry.id}/{query.screens[row]}" if entry else query.screens[row],
            embedding=query.embeddings[row],
            row=int(snapshot.offsets[snapshot.position[entry.id]]) + row if entry else None,
            thumbnail=lambda: query.thumbnails([row])[0],
        )

    return list(map(term, range(len(query.screens)) if pattern is None else query.rows(pattern)))


def search_terms(
    snapshot: Snapshot,
    text: Sequence[Term],
    image: QueryScreens | None,
    screen: Sequence[tuple[str, str]],
    negative: bool = False,
) -> list[Term]:
    """Terms, `negative` or not, for `text`, a new `image`, and each `screen` by set and name or glob."""
    terms = _screen_terms(snapshot, image) if image else []
    for name, pattern in screen:
        terms += _screen_terms(snapshot, indexed_query(snapshot, snapshot.resolve(name)), pattern)
    return [replace(term, negative=negative) for term in (*terms, *text)]


_WORDS = partial(about, metavar="WORDS", most=16, input=Input.WORDS)
_IMAGES = partial(about, metavar="FILE", input=Input.FILES)
_INDEXED = partial(about, metavar="SET NAME", input=Input.SCREENS)


@question("screens", "Find screens by picture or words.", route="/screens/similar", has_view=True)
def find_screens(
    snapshot: Snapshot,
    text: Annotated[Sequence[Term], _WORDS("a description to look for")] = (),
    image: Annotated[QueryScreens | None, _IMAGES("a screenshot to look for")] = None,
    screen: Annotated[Sequence[tuple[str, str]], _INDEXED("an indexed screen to look for")] = (),
    not_text: Annotated[Sequence[Term], _WORDS("a description to steer away from")] = (),
    not_image: Annotated[QueryScreens | None, _IMAGES("a screenshot to steer away from")] = None,
    not_screen: Annotated[Sequence[tuple[str, str]], _INDEXED("an indexed screen to steer away from")] = (),
    k: Count = 10,
    where: Where = (),
    fold: Annotated[bool, about("list each group of near-duplicates once")] = True,
    exact: Exact = False,
) -> ScreenSearch:
    """`search_screens`, for any mix of words, screenshots and indexed screens."""
    like = search_terms(snapshot, text, image, screen)
    unlike = search_terms(snapshot, not_text, not_image, not_screen, negative=True)
    return search_screens(snapshot, like + unlike, k, where, fold, exact)


def search_screens(
    snapshot: Snapshot,
    terms: Sequence[Term],
    k: int = 10,
    where: Sequence[str] = (),
    fold: bool = True,
    exact: bool = False,
) -> ScreenSearch:
    """The `k` screens nearest to the blend of `terms`, by cosine distance, among the sets that pass `where`.

    Pictures alone are compared as projected vectors. Any text moves the search to the raw embeddings.
    Unless `exact`, a search of very many screens ranks only a shortlist of them.
    """
    if all(term.negative for term in terms):
        raise InputError("Give something to search for: a text, an image or an indexed screen.")
    if len(terms) > MOST_TERMS:
        raise InputError(f"A search of {len(terms):,} terms is past the limit of {MOST_TERMS}.")
    passes = np.zeros(len(snapshot.sets), bool)
    passes[[snapshot.position[entry.id] for entry in matching_sets(snapshot, where)]] = True

    searched = int(np.diff(snapshot.offsets)[passes].sum())
    exact = exact or not is_too_many(searched, snapshot.recipe.dim)
    groups: list[_Group] = []
    if searched:
        space, query = _space_and_query(snapshot, terms)
        own = [term.row for term in terms if term.row is not None and not term.negative]
        if exact:
            batches = scanned(space, query, spans_of(snapshot.offsets, passes))
        else:
            shortlist = snapshot.raw_shortlist if any(term.is_text for term in terms) else snapshot.shortlist
            batches = shortlisted(space, query, shortlist, np.repeat(passes, np.diff(snapshot.offsets)), own)
        groups = _groups(
            ranked(space, query, batches, own), k, _Duplicates(snapshot, passes) if fold else None
        )
    return ScreenSearch(
        snapshot=snapshot.number,
        like=[term.label for term in terms if not term.negative],
        unlike=[term.label for term in terms if term.negative],
        exact=exact,
        searched=searched,
        results=_found(snapshot, groups),
    )


def _space_and_query(snapshot: Snapshot, terms: Sequence[Term]) -> tuple[Vectors, NDArray[np.float32]]:
    """The rows to search, and one unit vector that blends the terms."""
    embeddings = np.stack([term.embedding for term in terms])
    is_text, negative = np.array([(term.is_text, term.negative) for term in terms]).T
    if is_text.any():
        space = snapshot.raw_embeddings.vectors
    else:
        space, embeddings = snapshot.vectors.vectors, snapshot.recipe.project(embeddings)
    weights = np.where(negative, -_NEGATIVE_WEIGHT / max(1, negative.sum()), 1 / (~negative).sum())
    if is_text.any() and not is_text.all():
        # Screens differ far more in their likeness to a picture than to words, which would drown the words.
        weights /= np.maximum((_sample(space) @ embeddings.T).std(axis=0), 1e-3)
    return space, unit(weights @ embeddings)


def _sample(rows: Vectors) -> Vectors:
    return rows[:: max(1, len(rows) // _SAMPLED_ROWS)]


class _Duplicates:
    """Tells near-duplicates by their raw embeddings, which no projection has stretched."""

    def __init__(self, snapshot: Snapshot, passes: NDArray[np.bool_]) -> None:
        self._snapshot, self._passes = snapshot, passes
        self._embeddings = snapshot.raw_embeddings.vectors
        mean = _sample(self._embeddings).mean(axis=0)
        usual_distance = 1 - float(mean @ mean)
        self._least_cosine = 1 - max(_DUPLICATE_SHARE * usual_distance, _LEAST_DUPLICATE_DISTANCE)

    def first_among(self, row: int, others: Sequence[int]) -> int | None:
        """The place in `others` of the first near-duplicate of `row`."""
        near = np.flatnonzero(self._embeddings[list(others)] @ self._embeddings[row] >= self._least_cosine)
        return int(near[0]) if near.size else None

    def in_its_app(self, row: int) -> list[int]:
        """`row` and its near-duplicates in its app's sets that pass the filter, the newest first."""
        sets, offsets = self._snapshot.sets, self._snapshot.offsets
        app = self._snapshot.set_of(row).id.app
        first = bisect_left(sets, app, key=lambda entry: entry.id.app)
        last = bisect_right(sets, app, key=lambda entry: entry.id.app)
        near = [
            span.start + np.flatnonzero(self._embeddings[span] @ self._embeddings[row] >= self._least_cosine)
            for span in spans_of(offsets[first : last + 1], self._passes[first:last])
        ]
        return np.concatenate(near)[::-1].tolist()


def _groups(ranking: Iterator[tuple[int, float]], k: int, duplicates: _Duplicates | None) -> list[_Group]:
    """The first `k` rows that are no near-duplicate of one before them, each with those that are of it."""
    if duplicates is None:
        return [_Group(row, distance) for row, distance in islice(ranking, min(k, sys.maxsize))]
    groups: list[_Group] = []
    taken: set[int] = set()
    for row, distance in ranking:
        if row in taken:
            continue
        place = duplicates.first_among(row, [group.row for group in groups])
        if place is None:
            if len(groups) == k:
                break
            place = len(groups)
            groups.append(_Group(row, distance))
            taken.add(row)
        copies = [copy for copy in duplicates.in_its_app(row) if copy not in taken]
        groups[place].folded.extend(copies)
        taken.update(copies)
    return groups


def _found(snapshot: Snapshot, groups: Sequence[_Group]) -> list[FoundScreen]:
    rows = [row for group in groups for row in (group.row, *group.folded)]
    names = dict(zip(rows, snapshot.names_of(rows), strict=True))
    results = []
    for group in sorted(
        groups, key=lambda group: group.distance
    ):  # A longer shortlist may have found nearer.
        entry = snapshot.set_of(group.row)
        folded = [Folded(str(snapshot.set_of(row).id), names[row]) for row in group.folded]
        results.append(
            FoundScreen(str(entry.id), names[group.row], group.distance, len(folded), folded, entry.metadata)
        )
    return results
