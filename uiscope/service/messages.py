"""What passes between the deployments."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import wraps
from typing import Any, ParamSpec

from pydantic_core import to_json

from uiscope.errors import UiscopeError
from uiscope.parameters import Input, Parameter
from uiscope.queries.query_screens import indexed_query
from uiscope.queries.question import find_question
from uiscope.reports.media import Medium
from uiscope.reports.views import render_view
from uiscope.service.following import Follower, LoadedSnapshot
from uiscope.service.limits import Busy

AS_VIEW = "html"
"""The key, among a question's parameters, that asks for its view in place of its JSON."""
File = tuple[str, bytes]
_Parameters = ParamSpec("_Parameters")


@dataclass(frozen=True)
class Reply:
    """A response's body. `batches` has, for each model input, the size of the batch that it ran in."""

    body: bytes
    snapshot: int | None = None
    batches: Sequence[int] = ()


@dataclass(frozen=True)
class Embedded:
    """Uploads as `QueryScreens`, or words as terms, with the digest of the recipe that made them."""

    value: Any
    recipe: str
    batches: Sequence[int]


def answer(follower: Follower, command: str, given: Mapping[str, Any]) -> Reply:
    """Answer `command` from `follower`'s snapshot. In `given`, uploads and words come `Embedded`."""
    snapshot, question = follower.snapshot, find_question(command)
    arguments = {it.name: _load(snapshot, it, given.get(it.name, it.default)) for it in question.parameters}
    result = question.ask(snapshot, arguments)
    if given.get(AS_VIEW):
        result = render_view(Medium(snapshot, served=True), command, arguments, result)
    return Reply(result if isinstance(result, bytes) else to_json(result), snapshot.number)


def returning_errors(method: Callable[_Parameters, Awaitable[Any]]) -> Callable[_Parameters, Awaitable[Any]]:
    """`method`, returning uiscope's own errors as values, since Ray would log each as a crash."""

    @wraps(method)
    async def guarded(*arguments: _Parameters.args, **options: _Parameters.kwargs) -> Any:
        try:
            return await method(*arguments, **options)
        except UiscopeError as error:
            return type(error)(str(error))

    return guarded


def _load(snapshot: LoadedSnapshot, parameter: Parameter, value: Any) -> Any:
    if isinstance(value, Embedded):
        if value.recipe != snapshot.recipe.digest:
            raise Busy("The index was built again with another recipe, which is still loading.")
        return value.value
    if value is not None and parameter.input in (Input.SET, Input.SET_OR_UPLOAD):  # Never read as a path.
        return indexed_query(snapshot, snapshot.resolve(value))
    return value
