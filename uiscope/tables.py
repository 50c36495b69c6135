"""The one reader and writer of the tables that users bring and take away."""

import codecs
import csv
import io
import re
import sys
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from uiscope.errors import InputError
from uiscope.workbooks import SIGNATURES, Retyped, read_sheets

MAX_TABLE_BYTES = 4_000_000_000
# Apple's Numbers cannot be read. It is listed so that such a table is refused, and not overlooked.
TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".numbers")
_DELIMITERS = ",;\t|"
_DECIMAL_MARKS = {",": ".", ";": ","}  # Spreadsheets choose the delimiter by the decimal mark.
_CHARACTERS_SEARCHED_FOR_HEADER = 100_000
_ROWS_SEARCHED_FOR_HEADER = 100
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_FORMULA = re.compile(r"[\t\r\n]|\s*[=+@-]")
_FORMULA_INSIDE = re.compile(r"([;\t\r\n])(?= *[=+@-])")

RowFilter = Callable[[list[str]], object]


@dataclass(frozen=True)
class Table:
    """Columns of trimmed text by `column_name`, and the line of the file on which each row ends.

    `above` has the rows before the header. A workbook's numbers and dates are `Retyped` text.
    """

    source: str
    columns: dict[str, list[str]]
    lines: list[int]
    delimiter: str
    above: list[list[str]]

    def __len__(self) -> int:
        return len(self.lines)

    def rows(self) -> list[dict[str, str]]:
        return [dict(zip(self.columns, row, strict=True)) for row in zip(*self.columns.values(), strict=True)]

    def numbers(self, column: str, blanks: bool = False) -> NDArray[np.float64]:
        """A column as finite floats, with a decimal point or comma. If `blanks`, empty cells are NaN."""
        cells = self.columns[column]
        values = np.full(len(cells), np.nan)
        self._check_marks_are_decimal(column)
        for row, cell in enumerate(cells):
            if blanks and not cell:
                continue
            try:
                values[row] = number = float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
                usable = number - number == 0
            except ValueError:
                usable = False
            if not usable:
                raise self.error(row, f'{column} is "{cell}", not a number')
        return values

    def error(self, row: int, problem: str) -> InputError:
        """An error that names the file and the line of a row."""
        return InputError(f"{self.source}, line {self.lines[row]}: {problem}.")

    def _check_marks_are_decimal(self, column: str) -> None:
        cells = self.columns[column]
        commas, points = ([it for it in cells if mark in it and type(it) is not Retyped] for mark in ",.")
        marked, mark = (commas, ",") if commas else (points, ".")
        is_usual = mark == _DECIMAL_MARKS.get(self.delimiter)
        if (commas and points) or (not is_usual and _may_be_thousands(marked, cells, mark == self.delimiter)):
            name = "comma" if commas else "point"
            problem = f'the {name} in {column} "{marked[0]}" may separate thousands or decimals'
            fix = "save numbers without thousands separators, or with other than three decimals"
            raise self.error(cells.index(marked[0]), f"{problem}; {fix}")


def _may_be_thousands(marked: list[str], cells: list[str], mark_is_delimiter: bool) -> bool:
    """Three digits after every mark are decimals only in a column like `523.505`, with no whole numbers."""
    if not marked or not all(map(_MAYBE_THOUSANDS.fullmatch, marked)):
        return False
    has_hundreds = any(len(cell.lstrip("+-")) == len("523.505") for cell in marked)
    return mark_is_delimiter or not has_hundreds or any(cell.lstrip("+-0").isdigit() for cell in cells)


def column_name(header: str) -> str:
    """`header` in one spelling: `App Name` and `app-name` are both `app_name`."""
    return re.sub(r"[\s_-]+", "_", header.strip().casefold())


def tidy(text: str) -> str:
    """Text as it looks: with composed accents, and plain spaces for no-break ones."""
    return unicodedata.normalize("NFC", text).replace("\N{NO-BREAK SPACE}", " ")


def name_key(name: str) -> str:
    """The same for a typed name whatever its case, accents' composition, width, spacing or final period."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split()).rstrip(".")


def usual_spellings(names: Iterable[str]) -> dict[str, str]:
    """For each of `names`, the commonest of those that share its `name_key`."""
    usual: dict[str, str] = {}
    return {name: usual.setdefault(name_key(name), tidy(name)) for name, _ in Counter(names).most_common()}


def read_table(
    path: Path, required: Sequence[str], others: str = ".*", keep: RowFilter | None = None
) -> Table:
    """`parse_table` for the local file at `path`, of which only what is asked for is held in memory.

    That is the `required` columns, those that match the regular expression `others`, and the rows to `keep`.
    """
    try:
        if (size := path.stat().st_size) > MAX_TABLE_BYTES:
            raise InputError(f"{path}: {size:,} bytes is over the limit of {MAX_TABLE_BYTES:,}. Split it.")
        with path.open("rb") as file:
            seekable = file if file.seekable() else io.BytesIO(file.read())
            return _read(seekable, str(path), required, others, keep)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


def parse_table(data: bytes, source: str, required: Sequence[str]) -> Table:
    """Read `data`, UTF-8 CSV or a workbook from `source`. The header row names all `required` columns."""
    return _read(io.BytesIO(data), source, required, ".*", None)


def opening_text(path: Path) -> str:
    """The start of the table at `path`, or of each sheet, for telling which program wrote it."""
    with path.open("rb") as file:
        if not _is_workbook(file):
            return file.read(_CHARACTERS_SEARCHED_FOR_HEADER).decode(errors="replace")
        sheets = read_sheets(file, str(path)).values()
        return "\n".join("\t".join(row) for rows in sheets for row in rows[:_ROWS_SEARCHED_FOR_HEADER])


def _is_workbook(file: BinaryIO) -> bool:
    start = file.read(len(SIGNATURES[0]))
    file.seek(0)
    return start in SIGNATURES


def _read(file: BinaryIO, source: str, required: Sequence[str], others: str, keep: RowFilter | None) -> Table:
    if _is_workbook(file):
        sheets = read_sheets(file, source)
        (sheet, header_row), *more = _find_headers(sheets, source, required).items()
        if more:
            raise InputError(
                f'{source} has a table on both "{sheet}" and "{more[0][0]}". Join them, or hide one sheet.'
            )
        return _gather(source, enumerate(sheets[sheet], 1), header_row, None, required, others, keep)
    try:
        with io.TextIOWrapper(file, "utf-8-sig", newline="") as text:
            head = text.read(_CHARACTERS_SEARCHED_FOR_HEADER)
            text.seek(0)
            readings = {
                mark: csv.reader(io.StringIO(head, newline=""), delimiter=mark, skipinitialspace=True)
                for mark in _DELIMITERS
            }
            delimiter, header_row = next(iter(_find_headers(readings, source, required).items()))
            reader = csv.reader(text, delimiter=delimiter, skipinitialspace=True, strict=True)
            rows = ((reader.line_num, row) for row in reader)
            return _gather(source, rows, header_row, delimiter, required, others, keep)
    except UnicodeDecodeError:
        raise InputError(f'{source} is not UTF-8 text. Save it as "CSV UTF-8".') from None
    except csv.Error as error:
        raise InputError(f"{source}, line {reader.line_num}: broken CSV ({error}).") from None


def _find_headers(
    readings: Mapping[str, Iterable[list[str]]], source: str, required: Sequence[str]
) -> dict[str, int]:
    """For each sheet or delimiter, the widest row that has the `required` columns. The widest comes first."""
    fewest_missing = list(required)
    found = []
    for reading, rows in readings.items():
        for position, row in enumerate(islice(rows, _ROWS_SEARCHED_FOR_HEADER)):
            names = {column_name(cell) for cell in row}
            missing = [name for name in required if name not in names]
            fewest_missing = min(fewest_missing, missing, key=len)
            if not missing:
                found.append((len(names - {""}), reading, position))
    if not found:
        raise InputError(f"{source} has no header row with the columns {', '.join(fewest_missing)}.")
    headers: dict[str, int] = {}
    for _, reading, position in sorted(found, key=lambda header: -header[0]):
        headers.setdefault(reading, position)
    return headers


def _gather(
    source: str,
    rows: Iterator[tuple[int, list[str]]],
    header_row: int,
    delimiter: str | None,
    required: Sequence[str],
    others: str,
    keep: RowFilter | None,
) -> Table:
    """`rows` come with their line numbers. A workbook has no `delimiter`, and trimmed cells."""
    *above, header = (row for _, row in islice(rows, header_row + 1))
    names = [column_name(cell) for cell in header]
    if repeated := [name for name in names if name and names.count(name) > 1]:
        raise InputError(f'{source} has more than one column "{repeated[0]}".')
    wanted = [name for name in names if name in required or (name and re.fullmatch(others, name))]
    table = Table(source, {name: [] for name in wanted}, [], delimiter or "\t", above)
    columns = [(names.index(name), cells) for name, cells in table.columns.items()]
    for line, row in rows:
        if not "".join(row).strip() or (keep and not keep(row)):
            continue
        table.lines.append(line)
        if "".join(row[len(names) :]).strip():
            raise table.error(-1, f'more cells than columns. Quote text that holds "{delimiter}"')
        row += [""] * (len(names) - len(row))
        for at, cells in columns:  # A tracker repeats most cells for thousands of rows.
            cells.append(sys.intern(row[at].strip()) if delimiter else row[at])
    return table


def write_csv(target: Path | BinaryIO, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write `header` and `rows` to `target` as UTF-8 CSV. What a spreadsheet would run gets an apostrophe."""
    with target.open("wb") if isinstance(target, Path) else nullcontext(target) as file:
        writer = csv.writer(codecs.getwriter("utf-8")(file))
        writer.writerow(map(_inert, header))
        writer.writerows(map(_inert, row) for row in rows)


def _inert(cell: object) -> object:
    if not isinstance(cell, str):
        return cell
    # A spreadsheet that expects another delimiter starts new cells inside ours.
    return _FORMULA_INSIDE.sub(r"\1'", f"'{cell}" if _FORMULA.match(cell) else cell)
