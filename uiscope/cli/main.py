"""The `uiscope` entry point."""

import argparse
import dataclasses
import json
import os
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from importlib import import_module
from typing import Any

from uiscope.cli.command import printable
from uiscope.errors import Failure, UiscopeError

_COMMAND_MODULES: list[str] = [
    "demo",
    "indexes",
    "retrieval",
    "search",
    "consistency",
    "diff",
    "saliency",
    "gaze",
    "study",
    "serve",
    "care",
    "jobs",
]
_INTERRUPTED = 130


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="uiscope",
        description="Understand mobile apps from their screenshots.",
        epilog="Exit status: 0 done, 1 failed, 2 bad usage or input, 3 a gate said no.",
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in _COMMAND_MODULES:
        import_module(f"uiscope.cli.{module}").register(commands)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    _open_closed_streams()
    arguments = build_parser().parse_args(argv)
    try:
        with redirect_stdout(sys.stderr):  # Only the answer goes to stdout, whatever libraries print.
            result = arguments.run(arguments)
        _print(result, arguments)
    except (UiscopeError, OSError) as error:
        print("uiscope: " + "\n".join(map(printable, str(error).splitlines())), file=sys.stderr)
        return error.exit_code if isinstance(error, UiscopeError) else 1
    except MemoryError:
        print("uiscope: out of memory", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("uiscope: interrupted", file=sys.stderr)
        return _INTERRUPTED
    return getattr(result, "exit_code", 0)


def _open_closed_streams() -> None:
    """The next file to be opened would take a closed stream's number, and get what libraries print."""
    for name, mode in ("stdin", "r"), ("stdout", "w"), ("stderr", "w"):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: PTH123, SIM115


def _print(result: Any, arguments: argparse.Namespace) -> None:
    try:
        if arguments.json:
            print(json.dumps(dataclasses.asdict(result), indent=2, default=os.fspath, allow_nan=False))
        else:
            arguments.show(result)
        sys.stdout.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes again as it exits.
        if not isinstance(error, BrokenPipeError):  # There, a reader such as `head` has seen enough.
            raise Failure(f"Cannot print the answer: {error.strerror}.") from error
