"""The declaration that a flag, a job file's key and an HTTP parameter are all made from."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import Any

from uiscope.errors import InputError, unknown


class Input(Enum):
    """What the text that a user gives stands for. Front ends load it before a question sees it."""

    VALUE = "itself"
    LOCATION = "a path or an s3:// prefix"
    SET = "a set's name; or, except over HTTP, a folder of new screenshots"
    SET_OR_UPLOAD = "as SET; over HTTP, uploaded `screen` files may take its place"
    FILES = "new screenshots, chosen one by one, so that a bad one is an error"
    WORDS = "phrases, to be embedded"
    SCREENS = "indexed screens, each a set and a name"


@dataclass(frozen=True)
class Parameter:
    """One thing that a user may give a command.

    Attributes:
        name: The job key and HTTP name. The flag has hyphens, and `no-` before a switch that is on.
        help: What it is for.
        metavar: Stands for the value in `--help`. Two words make the flag take two values.
        type: Of one value: str, int, float, bool (a switch), or Path (local, so not offered over HTTP).
        least: The smallest number that it takes.
        most: Over HTTP, the largest number, or the most repeats.
        one_of: Parameters that share this name exclude each other.
    """

    name: str
    help: str
    metavar: str = ""
    type: type = str
    default: Any = None
    positional: bool = False
    required: bool = False
    repeats: bool = False
    choices: Sequence[str] = ()
    least: float = -math.inf
    most: int | None = None
    one_of: str = ""
    input: Input = Input.VALUE

    def parse(self, text: str) -> Any:
        """The value that `text` spells, or an `InputError`."""
        if self.type is Path and "://" in text:
            raise InputError("It must be a path on this machine, not a URL.")
        if self.type is bool:
            if text.lower() not in ("true", "false"):
                raise InputError("It takes true or false.")
            return text.lower() == "true"
        if self.input is Input.SCREENS:
            *set_id, name = text.split("/", 3)
            if len(set_id) < 3:
                raise InputError(f'"{text}" is no indexed screen. Write app/platform/version/name.')
            return "/".join(set_id), name
        if self.choices and text not in self.choices:
            raise unknown("value", text, self.choices)
        if self.type not in (int, float):
            return self.type(text)
        try:
            if (number := self.type(text)) >= self.least:
                return number
        except ValueError:
            pass
        bound = f" from {self.least} up" if math.isfinite(self.least) else ""
        raise InputError(f'"{text}" is not a {"whole " * (self.type is int)}number{bound}.')


def about(help: str, metavar: str = "", **details: Any) -> Parameter:
    """The `help` and `metavar` of a question's parameter, for `Annotated`. The signature gives the rest."""
    return Parameter("", help, metavar, **details)


def switch(name: str, help: str, one_of: str = "") -> Parameter:
    """A flag `name` with `help`, which is off unless given. Those that share `one_of` exclude each other."""
    return Parameter(name, help, type=bool, default=False, one_of=one_of)


def argument(name: str, help: str, metavar: str, **details: Any) -> Parameter:
    """A required parameter `name` with `help`, which the command line takes by position, as `metavar`."""
    return Parameter(name, help, metavar, positional=True, required=True, **details)


INDEX = argument("index", "the index: a folder or s3:// prefix", "INDEX", input=Input.LOCATION)
PLATFORM = Parameter("platform", "of new screenshots, for recipes that draw a device frame", "P")
WHERE = Parameter(
    "where", "only sets with this id part or metadata; != excludes", "COLUMN=VALUE", default=(), repeats=True
)
