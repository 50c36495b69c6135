"""Print the answer of `consistency` for people."""

from typing import TYPE_CHECKING

from uiscope.cli.printing import print_table, say, say_left_out

if TYPE_CHECKING:
    from uiscope.queries.consistency import Consistency

_SCREENS_SHOWN = 10
_GATE = {
    "passed": "The gate passed.",
    "refused": "The gate refused.",
    "undecided": "The gate could not decide: the set has too few screens.",
}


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
