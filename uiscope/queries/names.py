"""What the names of screenshots say about which screen is which."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from pathlib import PurePosixPath

import numpy as np
from numpy.typing import NDArray

from uiscope.ids import fold

Pair = tuple[int, int]
"""A row of each side."""
Words = tuple[str, ...]
_Key = Callable[[str], Hashable]
_Round = tuple[list[dict[int, str]], _Key, _Key]
"""Each side's names by row, and what must be equal of the two."""

IMAGE_SUFFIX = re.compile(r"\.(png|jpe?g|webp|hei[cf]|avif|gif|bmp|tiff?)$", re.IGNORECASE)
_WORD = re.compile(r"\d+|[^\d\s_.,/()\[\]-]+")
_LOCALE = re.compile(r"(?<![^\W_])([a-z]{2}[-_][A-Z]{2}|en[-_]us)(?![^\W_])")
# What tools and people call any screenshot, the devices in its name, and the words of a time.
_GENERIC = re.compile(
    r"\d+|[a-z]|(phone)?(screen)?(shot|cap|capture)?s?|image|img|pic|picture|untitled|unnamed|upload|copy|frame"
    r"|simulator|android|ios|iphone|ipad|pixel|tablet|pro|max|plus|inch|at|am|pm"
)
_TIMESTAMP_DIGITS = 6
_LEAST_SERIES = 4


def descriptive(names: Sequence[str]) -> list[bool]:
    """Whether each of a side's `names` says which screen it is: `02_compose.png` does, `shot2.png` not.

    Nor does a series that most of the side belongs to, such as an app's name and a number.
    """
    subjects = [
        tuple(word for word in _words(_LOCALE.sub("", _base(name))) if not _GENERIC.fullmatch(word))
        for name in names
    ]
    # The same name in a folder for each language is no series.
    sizes = Counter(subject for subject, _ in set(zip(subjects, map(_base, names), strict=True)))
    return [bool(it) and (sizes[it] < _LEAST_SERIES or 2 * sizes[it] <= sizes.total()) for it in subjects]


def pair_namesakes(a: Sequence[str], b: Sequence[str], any_name: bool = False) -> list[Pair]:
    """Rows whose descriptive name `a` and `b` each have once, whatever its extension and order number.

    With `any_name`, equal names pair too, whether or not they describe anything.
    """
    sides = [dict(enumerate(names)) for names in (a, b)]
    described = [{row: names[row] for row, says in enumerate(descriptive(names)) if says} for names in (a, b)]
    rounds: list[_Round] = [
        (described, key, key) for key in (description, _without_numbers, _base_without_numbers)
    ]
    if any_name:
        rounds += [(sides, key, key) for key in (str, _words, description)]
    return _pair_in_rounds(rounds)


def near_namesakes(a: Sequence[str], b: Sequence[str]) -> list[Pair]:
    """Rows of `a` and `b` whose names are equal, or but for a last number, as `sync-25` and `sync`."""
    sides = [dict(enumerate(names)) for names in (a, b)]

    def shortened(name: str) -> Words:
        words = description(name)
        return words[:-1] if words and words[-1].isdecimal() else ()

    return _pair_in_rounds(
        [(sides, str, str), (sides, shortened, description), (sides, description, shortened)]
    )


def renames(a: Sequence[str], b: Sequence[str]) -> NDArray[np.bool_]:
    """(a, b): whether both names are descriptive, and say different things."""
    before, after = (np.array([" ".join(description(name)) for name in names]) for names in (a, b))
    return np.outer(descriptive(a), descriptive(b)) & (before[:, None] != after)


def description(name: str) -> Words:
    """The words of a name, without its extension and the order number that it starts with."""
    words = _words(_base(name))
    first = next((at for at, word in enumerate(words) if not word.isdecimal()), len(words))
    return words[first:] and (*_words(name)[: -len(words)], *words[first:])


def _pair_in_rounds(rounds: Sequence[_Round]) -> list[Pair]:
    pairs: dict[int, int] = {}
    for (a, b), key_a, key_b in rounds:
        rows, columns, taken = _sole_rows(a, key_a), _sole_rows(b, key_b), set(pairs.values())
        for key, row in rows.items():
            if key in columns and row not in pairs and columns[key] not in taken:
                pairs[row] = columns[key]
    return list(pairs.items())


def _sole_rows(names: dict[int, str], key: _Key) -> dict[Hashable, int]:
    keys = {row: key(name) for row, name in names.items()}
    counts = Counter(keys.values())
    return {it: row for row, it in keys.items() if it and counts[it] == 1}


def _without_numbers(name: str) -> Words:
    """Without any order number or time, as in `iPhone 15-2_map` or `dark-02-map`. `page-2` keeps its own."""
    words = _words(name)
    says = [at for at, word in enumerate(words) if not _GENERIC.fullmatch(word)] or [0]
    return tuple(
        word
        for at, word in enumerate(words)
        if not word.isdecimal()
        or not (at < says[0] or (at < says[-1] and word[0] == "0") or len(word) >= _TIMESTAMP_DIGITS)
    )


def _base_without_numbers(name: str) -> Words:
    return _without_numbers(_base(name))


def _base(name: str) -> str:
    return PurePosixPath(name).name


def _words(name: str) -> Words:
    return tuple(_WORD.findall(fold(IMAGE_SUFFIX.sub("", name))))
