"""Pages of similar apps, matched screens and transport plans."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from uiscope.index.snapshot import Snapshot, newest
from uiscope.queries.apps import SimilarApps, SimilarSet, similar_apps
from uiscope.queries.compare import Comparison, Match, compare
from uiscope.queries.emphasis import Emphasis
from uiscope.queries.subject import Subject, indexed_subject
from uiscope.reports.page import write_page
from uiscope.reports.pictures import pictures
from uiscope.storage.store import Location

_MATCHES_IN_A_STRIP = 4
_MOST_MATCHES_SHOWN = 60
_MOST_PLAN_LABELS = 30
_DEMO_APPS = 8


@dataclass(frozen=True)
class _Pair:
    """Pictures are data URIs, or empty for imported vectors."""

    match: Match
    a: str
    b: str


@dataclass(frozen=True)
class _Plan:
    rows: list[str]
    columns: list[str]
    cells: list[tuple[int, int, float, Match]]
    """Row, column, share of the largest mass, and the match."""

    @property
    def labelled(self) -> bool:
        return max(len(self.rows), len(self.columns)) <= _MOST_PLAN_LABELS


@dataclass(frozen=True)
class _Neighbour:
    result: SimilarSet
    pairs: list[_Pair]
    plan: _Plan


def write_apps_page(
    path: Location, snapshot: Snapshot, query: Subject, answer: SimilarApps, emphasis: Emphasis, flow: bool
) -> None:
    neighbours = [_neighbour(snapshot, query, result, emphasis, flow) for result in answer.results]
    write_page(path, "apps.html", answer=answer, neighbours=neighbours, flow=flow)


def write_compare_page(path: Location, a: Subject, b: Subject, answer: Comparison) -> None:
    pairs = _pairs(a, b, answer.matches[:_MOST_MATCHES_SHOWN])
    write_page(path, "compare.html", answer=answer, pairs=pairs, plan=_plan(a, b, answer))


def write_demo_page(path: Location, snapshot: Snapshot, drawn: bool) -> None:
    """A spread of the index's apps, each with its nearest. An index of one app compares that app's sets."""
    entries = list({entry.id.app: entry for entry in newest(snapshot.sets)}.values())
    sections = []
    for place in np.unique(np.linspace(0, len(entries) - 1, _DEMO_APPS).round().astype(int)):
        query = indexed_subject(snapshot, entries[place])
        results = similar_apps(snapshot, query, 3, all_sets=len(entries) == 1).results
        if results:
            sections.append(
                (entries[place], results, _neighbour(snapshot, query, results[0], Emphasis(), False))
            )
    write_page(path, "demo.html", snapshot=snapshot, apps=len(entries), sections=sections, drawn=drawn)


def _neighbour(
    snapshot: Snapshot, query: Subject, result: SimilarSet, emphasis: Emphasis, flow: bool
) -> _Neighbour:
    other = indexed_subject(snapshot, snapshot.resolve(result.set))
    comparison = compare(snapshot, query, other, **vars(emphasis), flow=flow)
    shown = _distinct(comparison.matches)[:_MATCHES_IN_A_STRIP]
    return _Neighbour(result, _pairs(query, other, shown), _plan(query, other, comparison))


def _distinct(matches: Iterable[Match]) -> list[Match]:
    """The first matches that repeat no screen."""
    chosen, seen_a, seen_b = [], set(), set()
    for match in matches:
        if match.a not in seen_a and match.b not in seen_b:
            chosen.append(match)
            seen_a.add(match.a)
            seen_b.add(match.b)
    return chosen


def _pairs(a: Subject, b: Subject, matches: list[Match]) -> list[_Pair]:
    left, right = pictures(a, [match.a for match in matches]), pictures(b, [match.b for match in matches])
    return [_Pair(match, left[match.a], right[match.b]) for match in matches]


def _plan(a: Subject, b: Subject, comparison: Comparison) -> _Plan:
    row = {name: place for place, name in enumerate(a.screens)}
    column = {name: place for place, name in enumerate(b.screens)}
    largest = max(match.mass for match in comparison.matches)
    cells = [(row[match.a], column[match.b], match.mass / largest, match) for match in comparison.matches]
    return _Plan(a.screens, b.screens, cells)
