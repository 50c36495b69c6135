"""Commands that measure the distance between sets."""

from argparse import ArgumentParser
from typing import TYPE_CHECKING, Any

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
    from uiscope.queries.apps import SimilarApps
    from uiscope.queries.compare import Comparison


def register(commands: Commands) -> None:
    apps = add_command(commands, "apps", "Find the apps most like a set.", _apps, _show_apps)
    add_index(apps)
    apps.add_argument("set", metavar="SET", help=SET_HELP)
    apps.add_argument("-k", type=positive, default=10, metavar="N", help="how many (default: 10)")
    apps.add_argument("--all-sets", action="store_true", help="rank every set, not one row per other app")
    add_where(apps)
    add_exact(apps)
    _add_query_options(apps)

    compare = add_command(
        commands, "compare", "Show which screens of two sets match.", _compare, _show_compare
    )
    add_index(compare)
    compare.add_argument("a", metavar="SET", help=SET_HELP)
    compare.add_argument("b", metavar="SET", help="the same")
    _add_query_options(compare)


def _add_query_options(parser: ArgumentParser) -> None:
    add_platform(parser)
    add_html(parser)
    group = parser.add_argument_group("weighing the query's screens (by name or glob; repeat for more)")
    group.add_argument(
        "--focus", action="append", default=[], metavar="SCREEN[=WEIGHT]", help="count these more"
    )
    group.add_argument("--ignore", action="append", default=[], metavar="SCREEN", help="leave these out")
    group.add_argument("--only", action="append", default=[], metavar="SCREEN", help="leave all others out")
    group.add_argument(
        "--flow", action="store_true", help="match the query into the best part of the other set"
    )


def _query_options(arguments: Arguments) -> dict[str, Any]:
    return {
        name: getattr(arguments, name) for name in ("platform", "html", "focus", "ignore", "only", "flow")
    }


def _apps(arguments: Arguments) -> "SimilarApps":
    from uiscope.api import Index

    return Index.open(arguments.index).apps(
        arguments.set,
        arguments.k,
        all_sets=arguments.all_sets,
        where=arguments.where,
        exact=arguments.exact,
        **_query_options(arguments),
    )


def _show_apps(answer: "SimilarApps") -> None:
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


def _compare(arguments: Arguments) -> "Comparison":
    from uiscope.api import Index

    return Index.open(arguments.index).compare(arguments.a, arguments.b, **_query_options(arguments))


def _show_compare(answer: "Comparison") -> None:
    say(f"Distance {answer.distance:.4f}")
    print_table(["cost", "mass", answer.a, answer.b], [[m.cost, m.mass, m.a, m.b] for m in answer.matches])
    say_left_out(answer.rejected)
