"""The `uiscope` entry point."""

import dataclasses
import json
import os
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout

from uiscope.cli.command import Result
from uiscope.cli.parser import build_parser
from uiscope.cli.printing import printable
from uiscope.errors import Failure, UiscopeError

_INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command that `argv`, by default the process's own, spells. Returns the exit status."""
    _open_closed_streams()
    words = sys.argv[1:] if argv is None else argv
    arguments = build_parser(words).parse_args(words)
    try:
        with redirect_stdout(sys.stderr):  # Only the answer goes to stdout, whatever libraries print.
            result = arguments.command.call(vars(arguments))
        _print(result, arguments.json)
    except (UiscopeError, OSError) as error:
        print("uiscope: " + "\n".join(map(printable, str(error).splitlines())), file=sys.stderr)
        return error.exit_code if isinstance(error, UiscopeError) else 1
    except MemoryError:
        print("uiscope: out of memory", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("uiscope: interrupted", file=sys.stderr)
        return _INTERRUPTED
    return getattr(result.value, "exit_code", 0)


def _open_closed_streams() -> None:
    """The next file to be opened would take a closed stream's number, and get what libraries print."""
    for name, mode in ("stdin", "r"), ("stdout", "w"), ("stderr", "w"):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: PTH123, SIM115


def _print(result: Result, as_json: bool) -> None:
    try:
        if as_json:
            print(json.dumps(dataclasses.asdict(result.value), indent=2, default=os.fspath, allow_nan=False))
        else:
            result.show(result.value)
        sys.stdout.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes again as it exits.
        if not isinstance(error, BrokenPipeError):  # There, a reader such as `head` has seen enough.
            raise Failure(f"Cannot print the answer: {error.strerror}.") from error
