"""Read a job file. Its keys are a command's own arguments, so the command's parser says what is valid."""

import argparse
import sys
from collections.abc import Callable, Collection
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

import yaml

from uiscope.catalogue.layout import Layout
from uiscope.cli.command import Arguments, local_path
from uiscope.cli.indexes import add_workers
from uiscope.cli.main import build_parser
from uiscope.encoding.recipe import AUGMENTATIONS, RECIPES
from uiscope.errors import InputError, unknown
from uiscope.pipelines.options import NO_SALIENCY
from uiscope.saliency.models import NAMES
from uiscope.storage.store import open_store

_STUDIES = ("classification", "distances", "consistency", "retrieval", "ratings sheet", "ratings score")
JOBS = ("index", "reindex", "pairs", *(f"study {name}" for name in _STUDIES), "gaze train")
_NOT_KEYS = ("help", "json", "ray_address")
_LOCATIONS = ("source", "index", "indexes", "out", "data", "queries", "key", "ratings")
_NAMES: dict[str, Collection[str]] = {
    "recipe": RECIPES,
    "augment": AUGMENTATIONS,
    "saliency": (*NAMES, NO_SALIENCY),
}


@dataclass(frozen=True)
class JobFile:
    """`settings` is the file's content as text, and `arguments` what the job's command would have parsed."""

    job: str
    settings: dict[str, str | list[str]]
    arguments: Arguments

    @property
    def written(self) -> list[str]:
        return self._locations(
            lambda key: key == "out" or (key, self.job) == ("indexes", "study classification")
        )

    @property
    def read(self) -> list[str]:
        return [uri for uri in self._locations(lambda key: True) if uri not in self.written]

    def _locations(self, wanted: Callable[[str], bool]) -> list[str]:
        keys = [key for key in (*_LOCATIONS, "model") if key in self.settings and wanted(key)]
        return [uri for key in keys for uri in _as_list(self.settings[key])]


def read_job_file(path: str) -> JobFile:
    """`-` is stdin. Errors name the line and the key, and never repeat a value that could be a secret."""
    name = "stdin" if path == "-" else path
    settings, lines = _read_settings(path, name)
    key = "job"
    try:
        job = settings.get(key)
        if job not in JOBS:
            raise InputError(f"Choose from: {', '.join(JOBS)}.")
        parser = _parser_of(job)
        actions = {_key(action): action for action in parser._actions if action.dest not in _NOT_KEYS}
        values = parser._defaults | {action.dest: action.default for action in actions.values()}
        for key, value in settings.items():
            if key != "job":
                if key not in actions:
                    closest = get_close_matches(key, actions, n=1)
                    hint = f"Closest: {closest[0]}." if closest else f"Choose from: {', '.join(actions)}."
                    raise InputError(f"No such key in the job {job}. {hint}")
                action = actions[key]
                if (converted := _convert(action, value)) != action.default:
                    if values[action.dest] != action.default:
                        raise InputError("It contradicts an earlier key.")
                    values[action.dest] = converted
        for key, action in actions.items():
            if action.required and key not in settings:
                raise InputError(f"The job {job} needs this key.")
    except InputError as error:
        line = f", line {lines[key]}" if key in lines else ""
        raise InputError(f"{name}{line}, {key}: {error}") from None
    return JobFile(job, settings, Arguments(**values))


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


def _parser_of(job: str) -> argparse.ArgumentParser:
    parser = build_parser()
    for word in job.split():
        (commands,) = (action for action in parser._actions if isinstance(action, argparse._SubParsersAction))
        parser = commands.choices[word]
    if job not in ("index", "reindex"):
        add_workers(parser)
    return parser


def _key(action: argparse.Action) -> str:
    return action.option_strings[-1].lstrip("-").replace("-", "_") if action.option_strings else action.dest


def _convert(action: argparse.Action, value: str | list[str]) -> object:
    if action.nargs == "+" or isinstance(action.default, list):
        return [_convert_one(action, text) for text in _as_list(value)]
    if isinstance(value, list):
        raise InputError("It takes one value, not a list.")
    if action.nargs == 0:
        if value.lower() not in ("true", "false"):
            raise InputError("It takes true or false.")
        return action.const if value.lower() == "true" else action.default
    return _convert_one(action, value)


def _convert_one(action: argparse.Action, text: str) -> object:
    key, choices = action.dest, action.choices or _NAMES.get(action.dest)
    if key in _LOCATIONS or "://" in text:
        open_store(text)
    # A job's working directory is on another machine, and may be a copy that goes when the job does.
    if key in _LOCATIONS and not text.startswith(("/", "s3://")):
        raise InputError(f'"{text}" must be an absolute path or an s3:// prefix.')
    if text.startswith("s3://") and action.type in (Path, local_path):
        raise InputError("It must be a path that every node mounts, not an s3:// prefix.")
    if key == "layout":
        Layout.parse(text)
    if choices and text not in choices and not (key == "saliency" and text.startswith("/")):
        raise unknown("value", text, choices)
    try:
        return action.type(text) if callable(action.type) else text
    except argparse.ArgumentTypeError as error:
        raise InputError(f"{error}.") from None
    except ValueError:
        raise InputError(f'"{text}" is not a {"whole " * (action.type is int)}number.') from None


def _as_list(value: str | list[str]) -> list[str]:
    return [value] if isinstance(value, str) else value
