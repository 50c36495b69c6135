"""The `consistency` command."""

from typing import TYPE_CHECKING

from uiscope.cli.command import (
    SET_HELP,
    Arguments,
    Commands,
    add_command,
    add_html,
    add_index,
    add_platform,
    print_table,
    say,
    say_left_out,
)

if TYPE_CHECKING:
    from uiscope.queries.consistency import Consistency

_SCREENS_SHOWN = 10
_GATE = {
    "passed": "The gate passed.",
    "refused": "The gate refused.",
    "undecided": "The gate could not decide: the set has too few screens.",
}


def register(commands: Commands) -> None:
    parser = add_command(
        commands, "consistency", "Measure a set's design consistency, and judge drafts.", _run, _show
    )
    add_index(parser)
    parser.add_argument("set", metavar="SET", help=SET_HELP)
    parser.add_argument(
        "--draft",
        action="append",
        default=[],
        metavar="FILE",
        help="a new screen to judge, or a folder of them; repeat for more",
    )
    parser.add_argument("--replace", metavar="SCREEN", help="each draft would take this screen's place")
    parser.add_argument("--gate", action="store_true", help="exit 3 unless all drafts fit")
    add_platform(parser)
    add_html(parser)


def _run(arguments: Arguments) -> "Consistency":
    from uiscope.api import Index

    return Index.open(arguments.index).consistency(
        arguments.set,
        arguments.draft,
        replace=arguments.replace,
        gate=arguments.gate,
        platform=arguments.platform,
        html=arguments.html,
    )


def _show(answer: "Consistency") -> None:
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
