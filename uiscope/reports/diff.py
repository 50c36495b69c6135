"""The page of a diff: changed screens side by side, with their changes boxed."""

from collections.abc import Sequence
from dataclasses import dataclass

from uiscope.imaging.decode import Pixels, decode
from uiscope.imaging.thumbnail import preview, thumbnail
from uiscope.index.products import Thumbnail
from uiscope.index.snapshot import Snapshot
from uiscope.queries.diff import Box, Changed, Diff, attention_maps
from uiscope.queries.subject import Subject
from uiscope.reports.page import data_uri, write_page
from uiscope.reports.pictures import pictures
from uiscope.saliency.framing import Density
from uiscope.saliency.overlay import change_overlay
from uiscope.saliency.summary import difference
from uiscope.storage.store import Location

_MOST_SHOWN = 150
_MOST_CLOSE_UPS = 3
# As fractions of the screen's width.
_WIDEST_CLOSE_UP, _TALLEST_CLOSE_UP = 0.4, 0.12
_CONTEXT_ACROSS, _CONTEXT_DOWN = 0.1, 0.03


@dataclass(frozen=True)
class _Card:
    """Pictures are data URIs. `before` and `after` are None for imported vectors."""

    change: Changed
    before: Thumbnail | None
    after: Thumbnail | None
    close_ups: list[list[str]]
    attention: str


def write_diff_page(path: Location, snapshot: Snapshot, a: Subject, b: Subject, answer: Diff) -> None:
    write_page(path, "diff.html", **page_values(snapshot, a, b, answer))


def page_values(snapshot: Snapshot, a: Subject, b: Subject, answer: Diff) -> dict[str, object]:
    """What `diff.html`, and any page that extends it, is drawn from."""
    changed = answer.changed[:_MOST_SHOWN]
    pairs = [(a.screens.index(change.a), b.screens.index(change.b)) for change in changed]
    maps = attention_maps(snapshot, a, b, pairs)
    befores, afters = a.thumbnails([row for row, _ in pairs]), b.thumbnails([column for _, column in pairs])
    return {
        "answer": answer,
        "cards": list(map(_card, changed, befores, afters, map(maps.get, pairs))),
        "added": _previews(b, answer.added),
        "removed": _previews(a, answer.removed),
        "unchanged": _previews(b, [screen.b for screen in answer.unchanged]),
    }


def _previews(subject: Subject, names: Sequence[str]) -> list[str]:
    return list(pictures(subject, names[:_MOST_SHOWN]).values())


def _card(
    change: Changed, before: Thumbnail | None, after: Thumbnail | None, maps: tuple[Density, Density] | None
) -> _Card:
    if before is None or after is None:
        return _Card(change, None, None, [], "")
    old, new = decode(before.jpeg), decode(after.jpeg)
    small = [
        box
        for box in change.regions
        if box.width <= _WIDEST_CLOSE_UP * after.width and box.height <= _TALLEST_CLOSE_UP * after.width
    ]
    enlarged = small if len(change.regions) <= _MOST_CLOSE_UPS else []
    close_ups = [[_close_up(pixels, box, after.width) for pixels in (old, new)] for box in enlarged]
    attention = data_uri(preview(change_overlay(new, difference(*maps)))) if maps and change.attention else ""
    return _Card(change, before, after, close_ups, attention)


def _close_up(pixels: Pixels, box: Box, full_width: int) -> str:
    """`box` and its surroundings. It is in pixels of a screen that is `full_width` wide."""
    height, width = pixels.shape[:2]

    def span(start: int, length: int, context: float, limit: int) -> slice:
        low, high = start / full_width - context, (start + length) / full_width + context
        return slice(min(max(0, int(low * width)), limit - 1), int(high * width) + 1)

    rows, columns = (
        span(box.y, box.height, _CONTEXT_DOWN, height),
        span(box.x, box.width, _CONTEXT_ACROSS, width),
    )
    return data_uri(thumbnail(pixels[rows, columns]))
