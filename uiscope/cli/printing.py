"""Print text and tables for people."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from uiscope.catalogue.listing import Rejected

_MOST_LINES_SAID = 10


def printable(text: object) -> str:
    """`text` with its control characters made harmless, since a terminal would obey them."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in str(text))


def say(text: str = "") -> None:
    """Print one line of `text`, with control characters made harmless."""
    print(printable(text))


def say_some(heading: str, lines: Sequence[str]) -> None:
    """Print `heading` and the first few `lines`, if there are any."""
    if lines:
        say(f"{heading} ({len(lines):,}):")
        for line in lines[:_MOST_LINES_SAID]:
            say(f"  {line}")
        if len(lines) > _MOST_LINES_SAID:
            say("  ... and more, which --json lists")


def say_shortlisted(exact: bool) -> None:
    """Unless the search was `exact`, say that it used a shortlist."""
    if not exact:
        say("These are the nearest of a shortlist. --exact searches the whole index.")


def say_left_out(files: Sequence["Rejected"]) -> None:
    """List the `files` of a query that are no screens."""
    say_some("Left out", [f"{file.uri}: {file.reason}" for file in files])


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print `header` and `rows` in aligned columns. Floats get four decimals."""
    cells = [[f"{cell:.4f}" if isinstance(cell, float) else printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(header, *cells, strict=True)]
    for row in (header, *cells):
        print("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())
