"""How much each screen of a query counts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from uiscope.errors import InputError
from uiscope.parameters import about
from uiscope.queries.query_screens import QueryScreens

_FOCUS_FACTOR = 4.0

Focus = Annotated[Sequence[str], about("count these screens more: a name or glob", "SCREEN[=WEIGHT]")]
Ignore = Annotated[Sequence[str], about("leave these screens out", "SCREEN")]
Only = Annotated[Sequence[str], about("leave all other screens out", "SCREEN")]
Flow = Annotated[bool, about("match the query into the best part of the other set")]


@dataclass(frozen=True)
class Emphasis:
    """How much a query's screens count: `only` keeps some, `ignore` drops some, and `focus` adds weight.

    Focused screens together get four fifths of the mass, or more if they are most of the set.
    `NAME=WEIGHT` sets a weight instead, where other screens have 1.
    """

    focus: Sequence[str] = ()
    ignore: Sequence[str] = ()
    only: Sequence[str] = ()

    def weights(self, query: QueryScreens) -> NDArray[np.float64] | None:
        """One per screen, or None if all count the same."""
        if not (self.focus or self.ignore or self.only):
            return None
        weights = np.zeros(len(query.screens))
        weights[_rows(query, self.only) if self.only else slice(None)] = 1
        weights[_rows(query, self.ignore)] = 0
        kept = weights > 0
        focused = np.zeros_like(kept)
        for pattern, weight in (_split_weight(query, text) for text in self.focus):
            rows = [row for row in query.rows(pattern) if kept[row]]
            if not rows:
                raise InputError(f'"{pattern}" is both focused on and left out.')
            focused[rows] = weight is None
            weights[rows] = 1 if weight is None else weight
        if focused.any():
            weights[focused] = _FOCUS_FACTOR * max(1, weights[~focused].sum() / focused.sum())
        if not weights.any():
            raise InputError(f"Every screen of {query.name} is left out, which leaves nothing to compare.")
        return weights


def _rows(query: QueryScreens, patterns: Sequence[str]) -> list[int]:
    return [row for pattern in patterns for row in query.rows(pattern)]


def _split_weight(query: QueryScreens, text: str) -> tuple[str, float | None]:
    pattern, equals, number = text.rpartition("=")
    if not equals or text in query.screens:
        return text, None
    try:
        if 0 <= (weight := float(number)) < 1e12:
            return pattern, weight
    except ValueError:
        pass
    raise InputError(f'The weight in "{text}" must be a number, 0 or more.')
