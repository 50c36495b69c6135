"""Users' own labels for zero-shot classification."""

from collections.abc import Sequence
from pathlib import Path

from uiscope.errors import InputError
from uiscope.ids import fold
from uiscope.tables import TABLE_SUFFIXES, read_table

MOST_LABELS = 1000


def read_labels(path: Path) -> list[str]:
    """The `label` column of a table at `path`, or the lines of any other file, but for empty ones."""
    if path.suffix.lower() in TABLE_SUFFIXES:
        labels = read_table(path, ["label"]).columns["label"]
    else:
        try:
            labels = path.read_text(encoding="utf-8-sig").splitlines()
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}.") from error
        except UnicodeDecodeError as error:
            raise InputError(f"{path} is not UTF-8 text (byte {error.start}). Save it as UTF-8.") from None
    return [label for label in labels if label.strip()]


def distinct_labels(labels: Sequence[str]) -> list[str]:
    """The first spelling of each of `labels`, since a repeated one would split its score."""
    spellings: dict[str, str] = {}
    for label in labels:
        spellings.setdefault(fold(label), label.strip())
    if "" in spellings:
        raise InputError("One of the labels is empty.")
    if len(spellings) < 2:
        raise InputError("Give at least two different labels: their scores are shares of 1.")
    if len(spellings) > MOST_LABELS:
        raise InputError(f"{len(spellings):,} labels are past the limit of {MOST_LABELS:,}.")
    return list(spellings.values())
