"""What every command shares: `--json`, the common options, and printing.

A command module has `register(commands)`, which calls `add_command` for each of its commands. `run`
imports its work lazily and returns a dataclass; `show` prints that for people. With `--json` the
dataclass is printed instead. A result with a non-zero `exit_code` attribute sets the exit status.
"""

import argparse
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias, TypeVar

if TYPE_CHECKING:
    from uiscope.catalogue.listing import Rejected

    Commands: TypeAlias = argparse._SubParsersAction[argparse.ArgumentParser]
else:
    Commands = argparse._SubParsersAction

Arguments = argparse.Namespace
Result = TypeVar("Result")

SET_HELP = "app, app/platform or app/platform/version; or a folder of new screenshots"
_MOST_LINES_SAID = 10


def add_command(
    commands: Commands,
    name: str,
    summary: str,
    run: Callable[[Arguments], Result],
    show: Callable[[Result], None],
) -> argparse.ArgumentParser:
    parser = commands.add_parser(name, help=summary, description=summary)
    parser.add_argument("--json", action="store_true", help="print one JSON document")
    parser.set_defaults(run=run, show=show)
    return parser


def add_group(commands: Commands, name: str, summary: str) -> Commands:
    """A command with subcommands, such as `gaze`."""
    parser = commands.add_parser(name, help=summary, description=summary)
    return parser.add_subparsers(title="commands", metavar="COMMAND", required=True)


def add_index(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("index", metavar="INDEX", help="the index: a folder or s3:// prefix")


def add_platform(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--platform", metavar="P", help="of new screenshots, for recipes that draw a device frame"
    )


def add_where(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--where",
        action="append",
        default=[],
        metavar="COLUMN=VALUE",
        help="only sets with this id part or metadata; != excludes; repeat for more",
    )


def add_exact(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--exact", action="store_true", help="use no shortlist, however large the index")


def add_html(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--html", metavar="FILE", help="also write a page with the screens on it")


def add_ray_address(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--ray-address",
        metavar="ADDRESS",
        help="a Ray cluster, or local for embedded Ray (default: $RAY_ADDRESS, else this machine)",
    )


def positive(text: str) -> int:
    """An argparse type for counts."""
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f'"{text}" is not a whole number above 0')
    return int(text)


def local_path(text: str) -> Path:
    """An argparse type for what cannot be on S3. `Path` alone would make a folder named `s3:` of it."""
    if "://" in text:
        raise argparse.ArgumentTypeError("it must be a path on this machine, not a URL")
    return Path(text)


def printable(text: object) -> str:
    """Users' names may hold control characters, which a terminal would obey."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in str(text))


def say(text: str = "") -> None:
    print(printable(text))


def say_some(heading: str, lines: Sequence[str]) -> None:
    """The start of a list, if it has any lines."""
    if lines:
        say(f"{heading} ({len(lines):,}):")
        for line in lines[:_MOST_LINES_SAID]:
            say(f"  {line}")
        if len(lines) > _MOST_LINES_SAID:
            say("  ... and more, which --json lists")


def say_shortlisted(exact: bool) -> None:
    if not exact:
        say("These are the nearest of a shortlist. --exact searches the whole index.")


def say_left_out(files: Sequence["Rejected"]) -> None:
    say_some("Left out", [f"{file.uri}: {file.reason}" for file in files])


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Aligned columns; floats get four decimals."""
    cells = [[f"{cell:.4f}" if isinstance(cell, float) else printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(header, *cells, strict=True)]
    for row in (header, *cells):
        print("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())
