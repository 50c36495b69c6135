"""Find the commands, and turn their parameters into argparse's arguments."""

import argparse
from collections.abc import Sequence
from functools import cache, partial
from importlib import import_module
from typing import Any

from uiscope.cli.command import JSON, Command
from uiscope.errors import InputError
from uiscope.parameters import Input, Parameter
from uiscope.queries.question import Declaration, declared_questions

_MODULES = ("demo", "indexes", "saliency", "gaze", "train", "study", "serve", "maintenance", "jobs")
_GROUPS = {
    "list": "List an index's apps, sets, screens or metadata.",
    "show": "Show one set or screen of an index, or save a screen's picture.",
    "gaze": "Import and analyse eye-tracking studies; train and evaluate models on them.",
    "study": "Repeat the paper's experiments on your catalogue.",
    "study ratings": "Have people rate several indexes' search results, blind.",
}


def command_summaries() -> dict[str, str]:
    """By each command's name, in the order of `--help`."""
    own, questions = _own_commands(), declared_questions()
    in_order: dict[str, Command | Declaration] = {
        "demo": own["demo"],
        "index": own["index"],
        **dict(sorted(questions.items())),
        **own,
    }
    return {name: command.summary for name, command in in_order.items()}


def find_command(name: str) -> Command:
    """The command called `name`, which is one of those in `command_summaries`."""
    if name in declared_questions():
        from uiscope.cli.questions import question_command

        return question_command(name)
    return _own_commands()[name]


def build_parser(words: Sequence[str]) -> argparse.ArgumentParser:
    """A parser that lists every command, and has the arguments of the one that `words` begin with."""
    top = argparse.ArgumentParser(
        prog="uiscope",
        description="Understand mobile apps from their screenshots.",
        epilog="Exit status: 0 done, 1 failed, 2 bad usage or input, 3 a gate said no.",
    )

    def add(name: str, summary: str) -> argparse.ArgumentParser:
        group, _, word = name.rpartition(" ")
        return commands_of(group).add_parser(word, help=summary, description=summary)

    @cache
    def commands_of(group: str) -> Any:
        parser = add(group, _GROUPS.get(group, "")) if group else top
        return parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    for name, summary in command_summaries().items():
        parser = add(name, summary)
        if name.split() == list(words[: name.count(" ") + 1]):
            _add_arguments(parser, find_command(name))
    return top


def flag_of(parameter: Parameter) -> str:
    """The flag for `parameter`: `-k`, `--all-sets`, or `--no-fold` for a switch that is on."""
    dashes = "-" if len(parameter.name) == 1 else "--no-" if parameter.default is True else "--"
    return dashes + parameter.name.replace("_", "-")


@cache
def _own_commands() -> dict[str, Command]:
    modules = (import_module(f"uiscope.cli.{name}") for name in _MODULES)
    return {command.name: command for module in modules for command in module.COMMANDS}


def _add_arguments(parser: argparse.ArgumentParser, command: Command) -> None:
    parser.set_defaults(command=command)
    one_of = cache(lambda name: parser.add_mutually_exclusive_group() if name else parser)
    for parameter in dict.fromkeys([JSON, *command.parameters]):
        if parameter.positional:
            count = "+" if parameter.repeats else None if parameter.required else "?"
            settings = _settings(parameter)
            settings.update(nargs=count, action="store", default=parameter.default)
            parser.add_argument(parameter.name, **settings)
        else:
            one_of(parameter.one_of).add_argument(
                flag_of(parameter), dest=parameter.name, required=parameter.required, **_settings(parameter)
            )


def _settings(parameter: Parameter) -> dict[str, Any]:
    help = parameter.help.replace("%", "%%")
    if parameter.type is bool:
        action, help = ("store_false", f"do not {help}") if parameter.default else ("store_true", help)
        return {"action": action, "help": help}
    if parameter.repeats and not parameter.positional:
        help += "; repeat for more"
    elif parameter.default:
        help += f" (default: {parameter.default})"
    words = tuple((parameter.metavar or parameter.name.upper()).removesuffix("...").split())
    count = "+" if parameter.metavar.endswith("...") else len(words) if words[1:] else None
    return {
        "action": "extend" if count == "+" else "append" if parameter.repeats else "store",
        "nargs": count,
        "metavar": words if words[1:] else words[0],
        "type": str if parameter.input is Input.SCREENS else partial(_parse, parameter),
        "default": argparse.SUPPRESS,
        "help": help,
    }


def _parse(parameter: Parameter, text: str) -> Any:
    try:
        return parameter.parse(text)
    except InputError as error:
        raise argparse.ArgumentTypeError(str(error)) from None
