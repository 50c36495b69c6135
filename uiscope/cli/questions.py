"""Make a command of each question."""

from dataclasses import dataclass
from typing import Any

from uiscope.cli import answers
from uiscope.cli.command import Command
from uiscope.parameters import INDEX, PLATFORM, Input, Parameter
from uiscope.queries.question import find_question

_HTML = Parameter("html", "also write a page with the screens on it", "FILE", input=Input.LOCATION)
_PICTURE = Parameter("out", "the JPEG to write", "FILE", required=True, input=Input.LOCATION)
# A JPEG comment, by which a later run knows that it may replace the file.
_SIGNATURE = b"\xff\xfe\x00\x12Saved by uiscope"


@dataclass(frozen=True)
class SavedPicture:
    """The answer of a command that writes a picture."""

    snapshot: int
    file: str


def question_command(name: str) -> Command:
    """Its answer is printed by the function of that name in `answers`, or else field by field."""
    question = find_question(name)
    is_picture = question.answer_type is bytes

    def run(index: str, **arguments: Any) -> Any:
        from uiscope.api import Index
        from uiscope.storage.output import OutputFile, marked_with

        opened = Index.open(index)
        if not is_picture:
            return opened.ask(name, **arguments)
        output, jpeg = (
            OutputFile(arguments.pop("out"), marked_with(_SIGNATURE)),
            opened.ask(name, **arguments),
        )
        output.write(jpeg[:2] + _SIGNATURE + jpeg[2:])
        return SavedPicture(opened.snapshot.number, output.name)

    extras = {PLATFORM: question.takes_screenshots, _HTML: question.has_view, _PICTURE: is_picture}
    parameters = [INDEX, *question.parameters, *(extra for extra, applies in extras.items() if applies)]
    show = getattr(answers, f"print_{name.replace(' ', '_')}", answers.print_fields)
    return Command(name, question.summary, parameters, run, show)
