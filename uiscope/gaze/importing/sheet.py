"""Columns of a tracker's table, whose headers vary with the version of its software."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from uiscope.errors import InputError
from uiscope.tables import Table, name_key, usual_spellings

_MISSING = frozenset({"", "-", ".", "na", "n/a", "nan", "null", "#n/a"})


@dataclass(frozen=True)
class TableView:
    """Some rows of a table. Columns are asked for by regular expressions over `tables.column_name`."""

    table: Table
    rows: list[int]

    @classmethod
    def of(cls, table: Table) -> "TableView":
        """All the rows of `table`."""
        return cls(table, list(range(len(table))))

    def __len__(self) -> int:
        return len(self.rows)

    def find(self, *patterns: str) -> str | None:
        """The column that matches the earliest of `patterns`, or None."""
        matches = (name for pattern in patterns for name in self.table.columns if re.fullmatch(pattern, name))
        return next(matches, None)

    def need(self, label: str, *patterns: str) -> str:
        """The column that `find` gives for `patterns`, or an error that calls it `label`."""
        if column := self.find(*patterns):
            return column
        raise InputError(f'{self.table.source} has no column "{label}".')

    def take(self, rows: Iterable[int]) -> "TableView":
        """Only these `rows`, counted within this view."""
        return replace(self, rows=[self.rows[row] for row in rows])

    def where(self, column: str, *values: str) -> "TableView":
        """The rows whose `column` has one of the lower-case `values`."""
        return self.take(row for row, cell in enumerate(self.keywords(column)) if cell in values)

    def text(self, column: str | None, default: str = "") -> list[str]:
        """The cells of `column`, or `default` for each row if that is None."""
        if column is None:
            return [default] * len(self)
        cells = self.table.columns[column]
        return [cells[row] for row in self.rows]

    def participants(self, column: str | None, default: str = "") -> list[str]:
        """`text(column, default)`, with one spelling for each name."""
        names = self.text(column, default)
        usual = usual_spellings(names)
        return [usual[name] for name in names]

    def keywords(self, column: str) -> list[str]:
        """The `column`'s cells by `name_key`, so that "Fixation" and "FIXATION" are one kind of event."""
        keys = {cell: name_key(cell) for cell in set(self.text(column))}
        return [keys[cell] for cell in self.text(column)]

    def stated(self, *labels: str) -> str:
        """The value of a `Label: value` line above the header, for any of `labels`; or ""."""
        for first, *others in filter(None, self.table.above):
            label, colon, value = first.partition(":")
            if colon and label.casefold() in labels:
                return next(filter(None, map(str.strip, [value, *others])), "")
        return ""

    def numbers(self, column: str | None) -> NDArray[np.float64]:
        """The `column` as floats: NaN where it or a value is missing."""
        if column is None:
            return np.full(len(self), np.nan)
        cells = ["" if cell.casefold() in _MISSING else cell for cell in self.text(column)]
        lines = [self.table.lines[row] for row in self.rows]
        return replace(self.table, columns={column: cells}, lines=lines).numbers(column, blanks=True)
