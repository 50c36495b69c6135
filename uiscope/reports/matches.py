"""Which pairs of a transport plan to show, for a comparison and for each similar app."""

from collections.abc import Sequence
from typing import Any

from uiscope.queries.apps import SimilarSet
from uiscope.queries.compare import Comparison, Match, compare
from uiscope.queries.emphasis import Emphasis
from uiscope.queries.query_screens import QueryScreens, indexed_query
from uiscope.reports.media import Medium, Shot

_PAIRS_OF_AN_APP = 4


def closest_matches(
    a: QueryScreens, comparison: Comparison, focus: Sequence[str] = (), only: Sequence[str] = (), **_: object
) -> list[Match]:
    """The closest match in `comparison` of each screen of `a`: as `only` orders them, or `focus` first."""
    closest = {match.a: match for match in reversed(comparison.matches)}
    weights = Emphasis(focus).weights(a)
    leading = [row for pattern in only for row in a.rows(pattern)]
    leading += [] if weights is None else (weights > 1).nonzero()[0].tolist()
    names = dict.fromkeys([*(a.screens[row] for row in leading), *(match.a for match in comparison.matches)])
    return [closest[name] for name in names if name in closest]


def matched_shots(
    medium: Medium, a: QueryScreens, b: QueryScreens, matches: Sequence[Match]
) -> list[tuple[Match, Shot, Shot]]:
    """Each of `matches`, with its screen of `a` and its screen of `b`, as `medium` shows them."""
    left, right = medium.shots(a, (it.a for it in matches)), medium.shots(b, (it.b for it in matches))
    return [(match, left[match.a], right[match.b]) for match in matches]


def app_card(medium: Medium, query: QueryScreens, result: SimilarSet, **emphasis: Any) -> dict[str, object]:
    """What is drawn of one `result` for `query`: the best pairs that repeat no screen, and their plan.

    `emphasis` has further arguments of `compare`.
    """
    other = indexed_query(medium.snapshot, medium.snapshot.resolve(result.set))
    comparison = compare(medium.snapshot, query, other, **emphasis)
    best: list[Match] = []
    for match in (*closest_matches(query, comparison, **emphasis), *comparison.matches):
        if len(best) < _PAIRS_OF_AN_APP and all(match.a != it.a and match.b != it.b for it in best):
            best.append(match)
    link = medium.link("compare", a=query.name, b=result.set, **emphasis) if query.entry else None
    pairs = matched_shots(medium, query, other, best)
    return {"result": result, "other": other, "matches": comparison.matches, "pairs": pairs, "link": link}
