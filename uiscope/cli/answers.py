"""Print each question's answer for people. The command `list apps` is printed by `print_list_apps`."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from uiscope.cli.consistency import print_consistency as print_consistency
from uiscope.cli.diff import print_diff as print_diff
from uiscope.cli.printing import print_table, say, say_left_out, say_shortlisted, say_some

if TYPE_CHECKING:
    from uiscope.queries.apps import SimilarApps
    from uiscope.queries.browsing import Cards, ListedScreens
    from uiscope.queries.classify import Classification
    from uiscope.queries.compare import Comparison
    from uiscope.queries.info import Info
    from uiscope.queries.screens import ScreenSearch

_CATEGORIES_SHOWN = 5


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
