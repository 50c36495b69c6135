"""Declare a question once, and find those that are declared. Nothing here imports NumPy."""

import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple, TypeVar, get_args, get_origin

from uiscope.errors import unknown
from uiscope.parameters import WHERE, Input, Parameter, about

if TYPE_CHECKING:
    from uiscope.index.snapshot import Snapshot

Where = Annotated[Sequence[str], WHERE]
Exact = Annotated[bool, about("use no shortlist, however large the index")]
Count = Annotated[int, about("how many", "N", least=1)]

_Function = TypeVar("_Function", bound=Callable[..., Any])
_DECLARATION = re.compile(r'^@question\(\s*"([^"]+)",\s*"([^"]+)"', re.MULTILINE)
_NEW_SCREENSHOTS = (Input.SET, Input.SET_OR_UPLOAD, Input.FILES)


@dataclass(frozen=True)
class Question:
    """Something that users ask of an index. `function` takes a snapshot and the parameters, and answers.

    Attributes:
        command: Its name on the command line and in job files. A space puts it in a group of commands.
        route: Its HTTP path below `/v1`.
        needs: The products that the index must have, and that new screenshots get too.
        needs_text_model: Whether `function` itself embeds words, so that it must run beside that model.
        has_view: Whether `reports` can draw its answer.
    """

    function: Callable[..., Any]
    command: str
    summary: str
    route: str
    needs: Sequence[str] = ()
    needs_text_model: bool = False
    has_view: bool = False

    @cached_property
    def parameters(self) -> list[Parameter]:
        """Those of `function` after the snapshot. One with no default is required."""
        return list(map(_parameter, list(inspect.signature(self.function).parameters.values())[1:]))

    @property
    def answer_type(self) -> type:
        """A dataclass, or `bytes` for a JPEG."""
        return self.function.__annotations__["return"]

    @property
    def takes_screenshots(self) -> bool:
        return any(parameter.input in _NEW_SCREENSHOTS for parameter in self.parameters)

    def ask(self, snapshot: "Snapshot", arguments: Mapping[str, Any]) -> Any:
        """The answer. `arguments` are by parameter, with sets, files and words already loaded."""
        for product in self.needs:
            snapshot.require(product)
        return self.function(snapshot, **arguments)


class Declaration(NamedTuple):
    """Where a question is declared, and its line in `--help`."""

    module: str
    summary: str


_imported: dict[str, Question] = {}


def question(command: str, summary: str, /, **details: Any) -> Callable[[_Function], _Function]:
    """Make a function of this package a command, a job and a route. The arguments are `Question`'s."""

    def declare(function: _Function) -> _Function:
        _imported[command] = Question(function, command, summary, **details)
        return function

    return declare


@cache
def declared_questions() -> dict[str, Declaration]:
    """By command. They are read from the source, since importing them all would slow every command."""
    return {
        command: Declaration(f"{__package__}.{file.stem}", summary)
        for file in sorted(Path(__file__).parent.glob("*.py"))
        for command, summary in _DECLARATION.findall(file.read_text(encoding="utf-8"))
    }


def find_question(command: str) -> Question:
    """Import the question that has this command."""
    if command not in declared_questions():
        raise unknown("question", command, declared_questions())
    import_module(declared_questions()[command].module)
    return _imported[command]


def _parameter(declared: inspect.Parameter) -> Parameter:
    kind, described = get_args(declared.annotation)
    if type(None) in get_args(kind):
        kind = get_args(kind)[0]
    if repeats := get_origin(kind) is Sequence:
        (kind,) = get_args(kind)
    required = declared.default is declared.empty
    return replace(
        described,
        name=declared.name,
        type=kind if kind in (int, float, bool, Path) else str,
        default=None if required else declared.default,
        positional=required,
        required=required,
        repeats=repeats or described.input is Input.FILES,
    )
