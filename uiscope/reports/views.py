"""One view of each answer, for a report and for the served page alike.

A question with `has_view` has a template `views/COMMAND.html`, with `_` for a space. If that draws more than
the answer and the arguments, such as pictures, a function `_gather_COMMAND` here gives it.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from uiscope.imaging.thumbnail import preview
from uiscope.queries.apps import SimilarApps
from uiscope.queries.compare import Comparison
from uiscope.queries.consistency import Consistency
from uiscope.queries.diff import Diff, attention_maps
from uiscope.queries.query_screens import QueryScreens
from uiscope.queries.screens import ScreenSearch, search_terms
from uiscope.reports.matches import app_card, closest_matches, matched_shots
from uiscope.reports.media import Medium, Shot, embedded_shot
from uiscope.reports.page import render_page
from uiscope.saliency.framing import Density
from uiscope.saliency.overlay import change_overlay
from uiscope.saliency.summary import difference

_Values = dict[str, object]
# How many of each a report has room for.
_APPS, _PAIRS, _EFFECTS, _DIFFERENCES, _RESULTS = 100, 60, 70, 150, 300


def render_view(medium: Medium, command: str, arguments: Mapping[str, Any], answer: object) -> bytes:
    """The HTML of `answer` in `medium`. The question `command` gave it for these loaded `arguments`."""
    values = gather(medium, command, arguments, answer)
    return render_page(f"views/{command.replace(' ', '_')}.html", **values)


def gather(medium: Medium, command: str, arguments: Mapping[str, Any], answer: object) -> _Values:
    """What the view of `command` draws from in `medium`, given its `arguments` and its `answer`."""
    function = globals().get(f"_gather_{command.replace(' ', '_')}")
    gathered = function(medium, answer, **arguments) if function else {}
    return {**arguments, **gathered, "medium": medium, "answer": answer}


def _gather_apps(medium: Medium, answer: SimilarApps, set: QueryScreens, **arguments: Any) -> _Values:
    emphasis = {name: arguments[name] for name in ("focus", "ignore", "only", "flow")}
    return {"cards": [app_card(medium, set, it, **emphasis) for it in medium.first(answer.results, _APPS)]}


def _gather_compare(
    medium: Medium, answer: Comparison, a: QueryScreens, b: QueryScreens, **emphasis: Any
) -> _Values:
    closest = closest_matches(a, answer, **emphasis)
    shown = medium.first(list(dict.fromkeys([*closest, *answer.matches])), _PAIRS)
    pairs = matched_shots(medium, a, b, shown)
    return {"closest": pairs[: len(closest)], "others": pairs[len(closest) :]}


def _gather_consistency(
    medium: Medium, answer: Consistency, set: QueryScreens, draft: QueryScreens | None, **_: object
) -> _Values:
    worst = medium.first(answer.screens, _EFFECTS)
    nearest = [neighbour.screen for each in answer.drafts for neighbour in each.nearest]
    # Two drafts may have one name, so these go by position.
    drafts = map(embedded_shot, draft.screens, draft.thumbnails(range(len(draft.screens)))) if draft else []
    return {
        "worst": worst,
        "shots": medium.shots(set, [each.screen for each in worst] + nearest),
        "drafts": sorted(enumerate(drafts), key=lambda placed: answer.drafts[placed[0]].order),
    }


def _gather_diff(medium: Medium, answer: Diff, a: QueryScreens, b: QueryScreens, **_: object) -> _Values:
    changed = medium.first(answer.changed, _DIFFERENCES)
    pairs = [(a.screens.index(change.a), b.screens.index(change.b)) for change in changed]
    maps = attention_maps(medium.snapshot, a, b, pairs)
    befores = medium.large_shots(a, [before for before, _ in pairs])
    afters = medium.large_shots(b, [after for _, after in pairs])
    shifts = [_attention_change(*maps[pair]) if pair in maps else None for pair in pairs]
    return {
        "changes": list(zip(changed, befores, afters, shifts, strict=True)),
        "added": medium.shots(b, medium.first(answer.added, _DIFFERENCES)),
        "removed": medium.shots(a, medium.first(answer.removed, _DIFFERENCES)),
        "unchanged": medium.shots(b, medium.first([pair.b for pair in answer.unchanged], _DIFFERENCES)),
    }


def _gather_screens(medium: Medium, answer: ScreenSearch, **given: Any) -> _Values:
    def terms(prefix: str) -> Sequence[Shot]:
        """Only a report calls this, since the served page shows the terms as controls."""
        found = search_terms(medium.snapshot, *(given[prefix + kind] for kind in ("text", "image", "screen")))
        return [embedded_shot(term.label, term.thumbnail()) for term in found]

    shown = medium.first(answer.results, _RESULTS)
    return {"terms": terms, "shots": medium.indexed_shots([(found.set, found.screen) for found in shown])}


def _attention_change(before: Density, after: Density) -> bytes:
    """A JPEG on white, as small as the maps. The view stretches it and lays the screen over it."""
    change = difference(before, after)
    return preview(change_overlay(np.full((*change.shape, 3), 255, np.uint8), change))
