"""Load what a caller on this machine gives a question: sets by name or folder, files, and words."""

from collections.abc import Mapping
from os import PathLike
from typing import Any

from uiscope.encoding.prompts import Prompts, label_embeddings
from uiscope.errors import InputError, unknown
from uiscope.index.snapshot import Snapshot
from uiscope.parameters import PLATFORM, Input, Parameter
from uiscope.queries.files import load_files
from uiscope.queries.query_screens import load_query
from uiscope.queries.question import Question
from uiscope.queries.screens import text_terms

_AS_WRITTEN = Prompts(("{}",))


def load_arguments(snapshot: Snapshot, question: Question, given: Mapping[str, Any]) -> dict[str, Any]:
    """Every argument of the question's function, by name.

    In `given`, a parameter that repeats may have a lone value. Its `platform` is that of new screenshots;
    without one, files have that of the set that they are given with.
    """
    parameters = {parameter.name: parameter for parameter in question.parameters}
    for name in given.keys() - {*parameters, PLATFORM.name}:
        raise unknown("parameter", name, parameters, question.command)
    loaded, platform = {}, given.get(PLATFORM.name)
    files_platform = platform
    for name, parameter in parameters.items():
        value = _checked(parameter, given.get(name, parameter.default))
        match parameter.input:
            case Input.SET | Input.SET_OR_UPLOAD if value is not None:
                value = load_query(snapshot, value, platform, question.needs)
                files_platform = files_platform or value.platform
            case Input.FILES:
                value = load_files(snapshot, value or (), files_platform, question.needs)
            case Input.WORDS:  # Only words that this machine has not embedded before load the model.
                value = text_terms(value, lambda texts: label_embeddings(snapshot.recipe, texts, _AS_WRITTEN))
        loaded[name] = value
    return loaded


def _checked(parameter: Parameter, value: Any) -> Any:
    if value is None:
        if parameter.required:
            raise InputError(f"Give {parameter.name}: {parameter.help}.")
    elif parameter.input is Input.SCREENS:
        value = [value] if value and isinstance(value[0], str) else value
        if any(isinstance(pair, str) or len(pair) != 2 for pair in value):
            raise InputError(f"An indexed screen is a (set, name) pair, not {value[0]!r}.")
    elif parameter.repeats:
        value = [value] if isinstance(value, str | PathLike) else value
    elif parameter.choices and value not in parameter.choices:
        raise unknown(parameter.name, value, parameter.choices)
    elif parameter.type in (int, float) and value < parameter.least:
        raise InputError(f"{parameter.name} must be {parameter.least} or more, not {value}.")
    return value
