"""Read the sheets of an Excel or OpenDocument workbook as rows of text."""

import re
from collections.abc import Iterable
from typing import BinaryIO

import python_calamine as calamine

from uiscope.errors import InputError

SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


class Retyped(str):
    """The text of a cell that holds a number or date. What was typed is lost: 1.1 may have been 1.10."""

    __slots__ = ()


def rewritten_from(cell: str, texts: Iterable[str]) -> list[str]:
    """Those of `texts` that a spreadsheet may save as `cell`. In CSV too, 2024-12-07 becomes 12/7/24."""
    if isinstance(cell, Retyped):
        return sorted({text for text in texts if cell in _readings(text)})
    is_date = re.fullmatch(r"[0-9]+/[0-9]+/[0-9]+|[0-9]+[-.][0-9]+[-.][0-9]{4}", cell)
    return sorted(set(_readings(cell)).intersection(texts)) if is_date else []


def read_sheets(file: BinaryIO, source: str) -> dict[str, list[list[str]]]:
    """The trimmed cells of each visible sheet of `file`, from A1. Errors name `source`."""
    try:
        with calamine.CalamineWorkbook.from_filelike(file) as book:
            names = [
                it.name for it in book.sheets_metadata if it.visible == calamine.SheetVisibleEnum.Visible
            ]
            return {name: _rows(book, name) for name in names}
    except calamine.CalamineError as error:
        raise InputError(
            f'{source} is no workbook that can be read ({error}). Save it as .xlsx or "CSV UTF-8", '
            "without a password."
        ) from None


def _rows(book: calamine.CalamineWorkbook, name: str) -> list[list[str]]:
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        merged = sheet.merged_cell_ranges or []
    except calamine.MergedCellsNotSupported:  # OpenDocument
        sheet, merged = book.get_sheet_by_name(name, load_merged_cells=False), []
    rows = [list(map(_text, row)) for row in sheet.to_python(skip_empty_area=False, preserve_errors=True)]
    for (top, left), (bottom, _) in merged:  # Only the first cell holds the value.
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    return rows


def _text(cell: object) -> str:
    match cell:
        case str():
            return cell.strip()
        case bool():
            return str(cell).lower()
        case float() | int():
            return Retyped(_number(cell))
        case calamine.CellError():
            return cell.value
    return Retyped(cell)


def _number(value: float) -> str:
    return f"{value:.15g}"  # As many digits as a spreadsheet shows.


def _readings(text: str) -> list[str]:
    """The number, and the dates in any country's order, that a spreadsheet may take `text` for."""
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", text):
        return [_number(float(text))]
    if not re.fullmatch(r"[0-9]{1,4}([-./][0-9]{1,4}){1,2}", text):
        return []
    first, second, third = [*map(int, re.split("[-./]", text)), 1][:3]
    year = third if third > 99 else 2000 + third
    orders = [(first, second, third)] if first > 99 else [(year, second, first), (year, first, second)]
    return ["{:04}-{:02}-{:02}".format(*order) for order in orders]
