"""Read the boxes whose attention a user asks for, and work out which file each is on."""

import os
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import filterfalse
from pathlib import Path, PureWindowsPath

from uiscope.errors import InputError
from uiscope.queries.saliency import Box
from uiscope.tables import Table, read_table

_GEOMETRY = ("x", "y", "width", "height")
_NAME_COLUMN = re.compile(r"name|label|(box|element|aoi|component|layer|region|area)(_?(name|label|id))?")
_FILE_COLUMN = re.compile(
    r"(file|image|img|screen|screen_?shot|picture|design|mock_?up|page|frame|stimulus|path)(_?(name|file|path))?"
)
_IMAGE_NAME = re.compile(r".+\.(png|jpe?g|webp|avif|hei[cf]|gif|bmp|tiff?)", re.IGNORECASE)
_NUMBER = r"\s*([+-]?(?:\d+\.?\d*|\.\d+))\s*"
_OPTION = re.compile(rf"(?:(.*)=)?{_NUMBER},{_NUMBER},{_NUMBER},{_NUMBER}(?:@(.+))?", re.DOTALL)


@dataclass(frozen=True)
class PlacedBox:
    """A box and its `file`: a name, with or without folders and suffix, or "" for every file."""

    box: Box
    file: str

    def is_on(self, path: Path) -> bool:
        return not self.file or _names(self.file, path)


def gather_boxes(options: Sequence[str], table: Path | None, files: Sequence[Path]) -> list[PlacedBox]:
    """The boxes in `options`, written as `[NAME=]X,Y,WIDTH,HEIGHT[@FILE]`, then those of `table`.

    A table may cover other designs too, so it need only have one box on one of `files`.
    """
    boxes = [_parse_option(text, number) for number, text in enumerate(options, 1)]
    for placed in boxes:
        if not any(map(placed.is_on, files)):
            raise InputError(
                f'Box "{placed.box.name}" is on "{placed.file}", which is none of the files given.'
            )
    if table is None:
        return boxes
    rows = _read_boxes(table, files, first_number=len(boxes) + 1)
    if not rows:
        raise InputError(f"{table} has no boxes.")
    if not any(placed.is_on(file) for file in files for placed in rows):
        raise InputError(f'{table} has no box on any of the files given. Its first is on "{rows[0].file}".')
    return boxes + rows


def _parse_option(text: str, number: int) -> PlacedBox:
    match = _OPTION.fullmatch(text)
    if not match:
        raise InputError(
            f'"{text}" is no box. Write NAME=X,Y,WIDTH,HEIGHT in pixels, as in Buy=60,1900,960,140.'
        )
    name, *geometry, file = match.groups(default="")
    name = os.fsencode(name).decode(errors="replace").strip()
    return PlacedBox(Box(name or f"box {number}", *map(float, geometry)), file.strip())


def _read_boxes(path: Path, files: Sequence[Path], first_number: int) -> list[PlacedBox]:
    table = read_table(path, _GEOMETRY)
    others = [column for column in table.columns if column not in _GEOMETRY]
    file_column = _file_column(table, others, files)
    names = [column for column in others if column != file_column and not _FILE_COLUMN.fullmatch(column)]
    names.sort(key=lambda column: (column != "name", column != "label", not _NAME_COLUMN.fullmatch(column)))

    def optional(column: str | None) -> list[str]:
        return table.columns[column] if column else [""] * len(table)

    geometry = zip(*(table.numbers(column).tolist() for column in _GEOMETRY), strict=True)
    boxes = []
    for row, (name, file, numbers) in enumerate(
        zip(optional(next(iter(names), None)), optional(file_column), geometry, strict=True)
    ):
        try:
            boxes.append(PlacedBox(Box(name or f"box {first_number + row}", *numbers), file))
        except InputError as error:
            raise table.error(row, str(error).rstrip(".")) from None
    return boxes


def _file_column(table: Table, columns: list[str], files: Sequence[Path]) -> str | None:
    """The column that says which file each box is on, by its header or else by its cells."""
    if "file" in columns:
        return "file"

    def is_given(cell: str) -> bool:
        return any(_names(cell, file) for file in files)

    cells = {column: set(table.columns[column]) - {""} for column in columns}
    given = {column: set(filter(is_given, cells[column])) for column in columns}
    if headed := list(filter(_FILE_COLUMN.fullmatch, columns)):
        return max(headed, key=lambda column: bool(given[column]))
    for column in columns:
        if cells[column] and all(map(_IMAGE_NAME.fullmatch, cells[column])) and given[column]:
            return column
    for column in filterfalse(_NAME_COLUMN.fullmatch, columns):
        if given[column] and given[column] == cells[column]:
            return column
        if given[column] or any(map(_IMAGE_NAME.fullmatch, cells[column])):
            raise InputError(
                f'The column "{column}" of {table.source} may name files or boxes. Head it "file" or "name".'
            )
    return None


def _names(text: str, path: Path) -> bool:
    wanted = _parts(text)
    spellings = (_parts(str(path)), _parts(str(path.absolute())), _parts(str(path.parent / path.stem)))
    return any(parts[-len(wanted) :] == wanted for parts in spellings)


def _parts(path: str) -> tuple[str, ...]:
    """A path as Windows and macOS compare it: either slash, any case, accents composed or not."""
    return PureWindowsPath(unicodedata.normalize("NFC", path).casefold()).parts
