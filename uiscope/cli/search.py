"""Commands that find screens and label them."""

from pathlib import Path
from typing import TYPE_CHECKING

from uiscope.cli.command import (
    SET_HELP,
    Arguments,
    Commands,
    add_command,
    add_exact,
    add_html,
    add_index,
    add_platform,
    add_where,
    positive,
    print_table,
    say,
    say_left_out,
    say_shortlisted,
)

if TYPE_CHECKING:
    from uiscope.queries.classify import Classification
    from uiscope.queries.screens import ScreenSearch

_TERMS = ("text", "image", "screen", "not_text", "not_image", "not_screen")
_CATEGORIES_SHOWN = 5


def register(commands: Commands) -> None:
    screens = add_command(commands, "screens", "Find screens by picture or words.", _screens, _show_screens)
    add_index(screens)
    for prefix, title in (("", "what to look for"), ("not-", "what to steer away from")):
        terms = screens.add_argument_group(f"{title} (repeat and mix freely)")
        terms.add_argument(f"--{prefix}text", action="append", metavar="WORDS", help="a description")
        terms.add_argument(f"--{prefix}image", action="append", metavar="FILE", help="a screenshot")
        terms.add_argument(
            f"--{prefix}screen", action="append", nargs=2, metavar=("SET", "NAME"), help="an indexed screen"
        )
    screens.add_argument("-k", type=positive, default=10, metavar="N", help="how many (default: 10)")
    screens.add_argument("--no-fold", action="store_true", help="list near-duplicates one by one")
    add_where(screens)
    add_exact(screens)
    add_platform(screens)
    add_html(screens)

    classify = add_command(
        commands, "classify", "Tell the category of a set and its screens.", _classify, _show_categories
    )
    add_index(classify)
    classify.add_argument("set", metavar="SET", help=SET_HELP)
    labels = classify.add_mutually_exclusive_group()
    labels.add_argument(
        "--label", action="append", metavar="TEXT", help="your own, not the App Store's; repeat for each"
    )
    labels.add_argument(
        "--labels", type=Path, metavar="FILE", help='your own, one a line, or a .csv with a "label" column'
    )
    classify.add_argument("--prompts", default="default", metavar="P", help="default, ui or imagenet")
    classify.add_argument("-k", type=positive, default=3, metavar="N", help="labels per screen (default: 3)")
    add_platform(classify)


def _screens(arguments: Arguments) -> "ScreenSearch":
    from uiscope.api import Index

    return Index.open(arguments.index).screens(
        **{name: getattr(arguments, name) or () for name in _TERMS},
        k=arguments.k,
        where=arguments.where,
        fold=not arguments.no_fold,
        exact=arguments.exact,
        platform=arguments.platform,
        html=arguments.html,
    )


def _show_screens(answer: "ScreenSearch") -> None:
    if not answer.results:
        say("There is no screen to search: no set passes the filter.")
        return
    print_table(
        ["distance", "set", "screen", "near-duplicates"],
        [[row.distance, row.set, row.screen, row.duplicates or ""] for row in answer.results],
    )
    say_shortlisted(answer.exact)


def _classify(arguments: Arguments) -> "Classification":
    from uiscope.api import Index

    return Index.open(arguments.index).classify(
        arguments.set,
        arguments.labels or arguments.label,
        prompts=arguments.prompts,
        k=arguments.k,
        platform=arguments.platform,
    )


def _show_categories(answer: "Classification") -> None:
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
