"""The one reader and writer of the tables that users bring and take away."""

import codecs
import csv
import io
import re
import sys
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import BinaryIO, TextIO

import numpy as np
from numpy.typing import NDArray

from uiscope.errors import InputError

MAX_TABLE_BYTES = 4_000_000_000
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

    `above` has the rows before the header.
    """

    source: str
    columns: dict[str, list[str]]
    lines: list[int]
    delimiter: str
    above: list[list[str]]

    def __len__(self) -> int:
        return len(self.lines)

    def rows(self) -> list[dict[str, str]]:
        return [
            dict(zip(self.columns, cells, strict=True)) for cells in zip(*self.columns.values(), strict=True)
        ]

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
        commas, points = ([cell for cell in cells if mark in cell] for mark in ",.")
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
    """`App Name` and `app-name` are both `app_name`."""
    return re.sub(r"[\s_-]+", "_", header.strip().casefold())


def tidy(text: str) -> str:
    """Text as it looks: with composed accents, and plain spaces for no-break ones."""
    return unicodedata.normalize("NFC", text).replace("\N{NO-BREAK SPACE}", " ")


def name_key(name: str) -> str:
    """The same for a typed name whatever its case, accents' composition, width, spacing or final period."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split()).rstrip(".")


def usual_spellings(names: Iterable[str]) -> dict[str, str]:
    """For each name, the commonest of those that share its `name_key`."""
    usual: dict[str, str] = {}
    return {name: usual.setdefault(name_key(name), tidy(name)) for name, _ in Counter(names).most_common()}


def read_table(
    path: Path, required: Sequence[str], others: str = ".*", keep: RowFilter | None = None
) -> Table:
    """`parse_table` for a local file, of which only what is asked for is held in memory.

    That is the `required` columns, those that match the regular expression `others`, and the rows to `keep`.
    """
    try:
        if (size := path.stat().st_size) > MAX_TABLE_BYTES:
            raise InputError(f"{path}: {size:,} bytes is over the limit of {MAX_TABLE_BYTES:,}. Split it.")
        with path.open("rb") as file:
            return _read(
                file if file.seekable() else io.BytesIO(file.read()), str(path), required, others, keep
            )
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


def parse_table(data: bytes, source: str, required: Sequence[str]) -> Table:
    """Read UTF-8 CSV. The header is the row that names all `required` columns, whatever parts them."""
    return _read(io.BytesIO(data), source, required, ".*", None)


def _read(file: BinaryIO, source: str, required: Sequence[str], others: str, keep: RowFilter | None) -> Table:
    try:
        with io.TextIOWrapper(file, "utf-8-sig", newline="") as text:
            delimiter, header_row = _find_header(text, source, required)
            reader = csv.reader(text, delimiter=delimiter, skipinitialspace=True, strict=True)
            *above, header = islice(reader, header_row + 1)
            names = [column_name(cell) for cell in header]
            if repeated := [name for name in names if name and names.count(name) > 1]:
                raise InputError(f'{source} has more than one column "{repeated[0]}".')
            wanted = [name for name in names if name in required or (name and re.fullmatch(others, name))]
            table = Table(source, {name: [] for name in wanted}, [], delimiter, above)
            columns = [(names.index(name), cells) for name, cells in table.columns.items()]
            for row in reader:
                if not "".join(row).strip() or (keep and not keep(row)):
                    continue
                table.lines.append(reader.line_num)
                if "".join(row[len(names) :]).strip():
                    raise table.error(-1, f'more cells than columns. Quote text that holds "{delimiter}"')
                row += [""] * (len(names) - len(row))
                for at, cells in columns:  # A tracker repeats most cells for thousands of rows.
                    cells.append(sys.intern(row[at].strip()))
            return table
    except UnicodeDecodeError:
        raise InputError(f'{source} is not UTF-8 text. Save it as "CSV UTF-8".') from None
    except csv.Error as error:
        raise InputError(f"{source}, line {reader.line_num}: broken CSV ({error}).") from None


def _find_header(text: TextIO, source: str, required: Sequence[str]) -> tuple[str, int]:
    """The delimiter and the row with which the most columns appear, the `required` ones among them."""
    head = text.read(_CHARACTERS_SEARCHED_FOR_HEADER)
    text.seek(0)
    fewest_missing = list(required)
    found = []
    for delimiter in _DELIMITERS:
        reader = csv.reader(io.StringIO(head, newline=""), delimiter=delimiter, skipinitialspace=True)
        for position, row in enumerate(islice(reader, _ROWS_SEARCHED_FOR_HEADER)):
            names = {column_name(cell) for cell in row}
            missing = [name for name in required if name not in names]
            fewest_missing = min(fewest_missing, missing, key=len)
            if not missing:
                found.append((len(names), delimiter, position))
    if not found:
        raise InputError(f"{source} has no header row with the columns {', '.join(fewest_missing)}.")
    _, delimiter, position = max(found, key=lambda header: header[0])
    return delimiter, position


def write_csv(target: Path | BinaryIO, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write UTF-8 CSV. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    with target.open("wb") if isinstance(target, Path) else nullcontext(target) as file:
        writer = csv.writer(codecs.getwriter("utf-8")(file))
        writer.writerow(map(_inert, header))
        writer.writerows(map(_inert, row) for row in rows)


def _inert(cell: object) -> object:
    if not isinstance(cell, str):
        return cell
    # A spreadsheet that expects another delimiter starts new cells inside ours.
    return _FORMULA_INSIDE.sub(r"\1'", f"'{cell}" if _FORMULA.match(cell) else cell)
