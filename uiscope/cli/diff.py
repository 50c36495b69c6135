"""Print the answer of `diff` for people."""

from typing import TYPE_CHECKING

from uiscope.cli.printing import print_table, say, say_left_out, say_some

if TYPE_CHECKING:
    from uiscope.queries.diff import Changed, Diff


def print_diff(answer: "Diff") -> None:
    say(f"From {answer.a} to {answer.b}:")
    counts = [f"{len(getattr(answer, kind))} {kind}" for kind in ("changed", "added", "removed", "unchanged")]
    if answer.not_compared:
        counts.append(f"{len(answer.not_compared)} not compared")
    say(", ".join(counts))
    rows = [
        *(["changed", it.a, it.b, _extent(it)] for it in answer.changed),
        *(["added", "", name, ""] for name in answer.added),
        *(["removed", name, "", ""] for name in answer.removed),
        *(["renamed", it.a, it.b, ""] for it in answer.unchanged if it.a != it.b),
        *(
            ["not compared", *((it.name, "") if it.side == "a" else ("", it.name)), it.reason]
            for it in answer.not_compared
        ),
    ]
    if rows:
        say()
        print_table(["", "before", "after", ""], rows)
        say()
    consistency = answer.consistency
    line = f"Consistency went from {consistency.a:.4f} to {consistency.b:.4f} ({consistency.change:+.4f}"
    if consistency.size_free_change is not None and len(answer.added) != len(answer.removed):
        line += f", or {consistency.size_free_change:+.4f} without the effect of set size"
    say(f"{line}).")
    say_some(
        "Unchanged but for the status bar or home indicator",
        [it.b for it in answer.unchanged if it.status_bar],
    )
    for note in answer.notes:
        say(note)
    listed = {it.name for it in answer.not_compared}
    say_left_out([file for file in answer.rejected if file.uri not in listed])


def _extent(change: "Changed") -> str:
    if change.share is None:
        return f"distance {change.distance:.4f}"
    first, *others = change.regions
    place = (
        f"{len(change.regions)} regions"
        if others
        else f"{first.width} x {first.height} at {first.x}, {first.y}"
    )
    area = "under 1%" if change.share < 0.01 else f"{change.share:.0%}"
    moved = f"; {change.attention.moved:.0%} of attention moved" if change.attention else ""
    return f"{area} of the screen, {place}{moved}"
