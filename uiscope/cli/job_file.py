"""Read a job file. Its keys are a command's parameters."""

import sys
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import yaml

from uiscope.catalogue.layout import Layout
from uiscope.cli.command import RAY_ADDRESS, WORKERS, Command
from uiscope.cli.parser import command_summaries, find_command
from uiscope.encoding.recipe import AUGMENTATIONS, RECIPES
from uiscope.errors import InputError, unknown
from uiscope.parameters import Input, Parameter
from uiscope.products import OFF
from uiscope.queries.question import declared_questions
from uiscope.saliency.models import NAMES
from uiscope.storage.store import open_store

RAY_JOBS = ("pairs", *(name for name in command_summaries() if name.startswith("study ")), "gaze train")
"""Those that wait for their workers before they start. `index` and `reindex` first look for work."""
JOBS = ("index", "reindex", *RAY_JOBS, *declared_questions())

_NAMES: dict[str, Collection[str]] = {"recipe": RECIPES, "augment": AUGMENTATIONS, "saliency": (*NAMES, OFF)}


@dataclass(frozen=True)
class JobFile:
    """A valid job. `settings` is the file's content as text, and `values` what that parses to."""

    command: Command
    settings: dict[str, str | list[str]]
    values: dict[str, Any]

    @property
    def written(self) -> list[str]:
        """The locations that the job writes to."""
        is_study_of_a_catalogue = self.command.name == "study classification"
        return self._locations(["out", *["indexes"] * is_study_of_a_catalogue])

    @property
    def read(self) -> list[str]:
        """The other locations, and the model, that it names."""
        keys = [parameter.name for parameter in self.command.parameters if _is_location(parameter)]
        return [uri for uri in self._locations([*keys, "model"]) if uri not in self.written]

    def _locations(self, keys: Sequence[str]) -> list[str]:
        return [uri for key in keys for uri in _as_list(self.settings.get(key, []))]


def read_job_file(path: str) -> JobFile:
    """The job at `path`, or stdin for `-`. Errors name the line and key, never a value: it may be secret."""
    name = "stdin" if path == "-" else path
    settings, lines = _read_settings(path, name)
    key = "job"
    try:
        if (job := settings.get(key)) not in JOBS:
            raise InputError(f"Choose from: {', '.join(JOBS)}.")
        command = find_command(job)
        parameters = {it.name: it for it in (*command.parameters, *WORKERS) if it != RAY_ADDRESS}
        values: dict[str, Any] = {}
        chosen: dict[str, str] = {}
        for key in (key for key in settings if key != "job"):
            if not (parameter := parameters.get(key)):
                closest = get_close_matches(key, parameters, n=1)
                hint = f"Closest: {closest[0]}." if closest else f"Choose from: {', '.join(parameters)}."
                raise InputError(f"No such key in the job {job}. {hint}")
            values[key] = _convert(parameter, settings[key])
            if values[key] and parameter.one_of and chosen.setdefault(parameter.one_of, key) != key:
                raise InputError("It contradicts an earlier key.")
        for key, parameter in parameters.items():
            if parameter.required and key not in settings:
                raise InputError(f"The job {job} needs this key.")
    except InputError as error:
        line = f", line {lines[key]}" if key in lines else ""
        raise InputError(f"{name}{line}, {key}: {error}") from None
    return JobFile(command, settings, values)


def _read_settings(path: str, name: str) -> tuple[dict[str, str | list[str]], dict[str, int]]:
    """Every value stays text, so that YAML makes no number of the version 1.10. Also each key's line."""
    try:
        root = yaml.compose(
            sys.stdin.buffer.read() if path == "-" else Path(path).read_bytes(), yaml.BaseLoader
        )
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror}.") from error
    except yaml.MarkedYAMLError as error:  # Its own message quotes the line.
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{name}{line} is not valid YAML: {error.problem}.") from None
    except yaml.YAMLError:
        raise InputError(f"{name} is not UTF-8 text.") from None
    if not isinstance(root, yaml.MappingNode) or not all(_is_text(key) for key, _ in root.value):
        raise InputError(f"{name} must hold keys and values, such as `job: reindex`.")

    settings: dict[str, str | list[str]] = {}
    lines = {}
    for key, node in root.value:
        lines[key.value] = key.start_mark.line + 1
        place = f"{name}, line {lines[key.value]}, {key.value}"
        if key.value in settings:
            raise InputError(f"{place}: This key is given twice.")
        items = node.value if isinstance(node, yaml.SequenceNode) else [node]
        if not (items and all(map(_is_text, items))):
            raise InputError(f"{place}: It needs a value, or a list of values.")
        settings[key.value] = node.value if _is_text(node) else [item.value for item in items]
    return settings, lines


def _is_text(node: yaml.Node) -> bool:
    return isinstance(node, yaml.ScalarNode) and bool(node.value)


def _is_location(parameter: Parameter) -> bool:
    return parameter.type is Path or parameter.input in (Input.LOCATION, Input.FILES)


def _convert(parameter: Parameter, value: str | list[str]) -> object:
    if parameter.repeats:
        return [_convert_one(parameter, text) for text in _as_list(value)]
    if isinstance(value, list):
        raise InputError("It takes one value, not a list.")
    return _convert_one(parameter, value)


def _convert_one(parameter: Parameter, text: str) -> object:
    key, names = parameter.name, _NAMES.get(parameter.name)
    if _is_location(parameter) or "://" in text:
        open_store(text)
    # A job's working directory is on another machine, and may be a copy that goes when the job does.
    if _is_location(parameter) and not text.startswith(("/", "s3://")):
        raise InputError(f'"{text}" must be an absolute path or an s3:// prefix.')
    if text.startswith("s3://") and parameter.type is Path:
        raise InputError("It must be a path that every node mounts, not an s3:// prefix.")
    if key == "layout":
        Layout.parse(text)
    if names and text not in names and not (key == "saliency" and text.startswith("/")):
        raise unknown("value", text, names)
    return parameter.parse(text)


def _as_list(value: str | list[str]) -> list[str]:
    return [value] if isinstance(value, str) else value
