"""Print each question's answer for people. The command `list apps` is printed by `print_list_apps`."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from uiscope.cli.printing import print_table, say, say_left_out, say_shortlisted, say_some

if TYPE_CHECKING:
    from uiscope.queries.apps import SimilarApps
    from uiscope.queries.browsing import Cards, ListedScreens
    from uiscope.queries.classify import Classification
    from uiscope.queries.compare import Comparison
    from uiscope.queries.consistency import Consistency
    from uiscope.queries.diff import Changed, Diff
    from uiscope.queries.info import Info
    from uiscope.queries.screens import ScreenSearch

_CATEGORIES_SHOWN = 5
_SCREENS_SHOWN = 10
_GATE = {
    "passed": "The gate passed.",
    "refused": "The gate refused.",
    "undecided": "The gate could not decide: the set has too few screens.",
}


def print_fields(answer: Any) -> None:
    """For an answer that has no function of its own here."""
    import yaml

    for line in yaml.safe_dump(asdict(answer), sort_keys=False, allow_unicode=True).splitlines():
        say(line)


def print_apps(answer: "SimilarApps") -> None:
    if answer.results:
        say(f"Most like {answer.query}:")
        shown = [name for name in ("name", "category") if any(name in row.metadata for row in answer.results)]
        print_table(
            ["distance", "set", "screens", *shown],
            [
                [row.distance, row.set, row.screens, *(row.metadata.get(name, "") for name in shown)]
                for row in answer.results
            ],
        )
        say_shortlisted(answer.exact)
    else:
        say(f"There is nothing to compare {answer.query} with.")
    say_left_out(answer.rejected)


def print_compare(answer: "Comparison") -> None:
    say(f"Distance {answer.distance:.4f}")
    print_table(["cost", "mass", answer.a, answer.b], [[m.cost, m.mass, m.a, m.b] for m in answer.matches])
    say_left_out(answer.rejected)


def print_screens(answer: "ScreenSearch") -> None:
    if not answer.results:
        say("There is no screen to search: no set passes the filter.")
        return
    print_table(
        ["distance", "set", "screen", "near-duplicates"],
        [[row.distance, row.set, row.screen, row.duplicates or ""] for row in answer.results],
    )
    say_shortlisted(answer.exact)


def print_classify(answer: "Classification") -> None:
    say(f"{answer.set}:")
    print_table(
        ["score", "category"], [[it.score, it.category] for it in answer.categories[:_CATEGORIES_SHOWN]]
    )
    say()
    print_table(
        ["screen", "categories"],
        [
            [row.screen, ", ".join(f"{it.category} {it.score:.2f}" for it in row.categories)]
            for row in answer.screens
        ],
    )
    say_left_out(answer.rejected)


def print_consistency(answer: "Consistency") -> None:
    say(f"{answer.set}: uniformity {answer.uniformity:.4f} over {len(answer.screens):,} screens")
    if answer.standing:
        say(answer.standing.sentence)
    say()
    if answer.drafts:
        _show_drafts(answer)
    else:
        say("Each screen's effect on uniformity, worst first:")
        print_table(
            ["delta", "screen"],
            [
                [f"{effect.delta:+.4f}", effect.screen + ("  (outlier)" if effect.outlier else "")]
                for effect in answer.screens[:_SCREENS_SHOWN]
            ],
        )
        if len(answer.screens) > _SCREENS_SHOWN:
            say("... and more, which --json and --html list")
    say_left_out(answer.rejected)
    if answer.gate:
        say(_GATE[answer.gate])


def _show_drafts(answer: "Consistency") -> None:
    from uiscope.queries.consistency import what_was_checked

    drafts = sorted(answer.drafts, key=lambda draft: draft.order)
    say(f"Drafts {f'in place of {answer.replaces}' if answer.replaces else 'if added'}, best first:")
    print_table(
        ["rank", "verdict", "delta", "draft", "nearest screen"],
        [
            [answer.place(draft), draft.verdict, f"{draft.delta:+.4f}", draft.screen, draft.nearest[0].screen]
            for draft in drafts
        ],
    )
    for draft in drafts:
        if not draft.fits:
            say(f"{draft.screen}: {draft.explanation}")
    if answer.checked:
        say(what_was_checked(answer.checked))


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


def print_info(info: "Info") -> None:
    recipe = info.recipe
    made_with = (
        f"{recipe['model']}, {recipe['augment']}" if recipe["model"] else f"{recipe['dim']} dimensions"
    )
    say(f"snapshot  {info.snapshot}, {info.created}")
    say(f"holds     {info.apps:,} apps, {info.sets:,} sets, {info.screens:,} screens")
    say(f"recipe    {recipe['name']} ({made_with}{', projected' if recipe['projection'] else ''})")
    say(f"saliency  {info.saliency or 'none'}")
    say(f"products  {', '.join(name for name, product in info.products.items() if product.sets)}")
    say(f"metadata  {', '.join(info.columns) or 'none'}")
    say(f"sources   {', '.join(info.sources)}")
    say_some("Excluded until lifted", info.excluded)


def print_list_sets(page: "Cards") -> None:
    rows = [[card.set, card.screens, card.metadata.get("name", "")] for card in page.results]
    print_table(["set", "screens", "name"], rows)
    _say_rest(page)


print_list_apps = print_list_sets


def print_list_screens(page: "ListedScreens") -> None:
    print_table(["set", "screen"], [[row.set, row.screen] for row in page.results])
    _say_rest(page)


def _say_rest(page: "Cards | ListedScreens") -> None:
    if (end := page.offset + len(page.results)) < page.total:
        say(f"{page.total - end:,} more follow --offset {end}.")
