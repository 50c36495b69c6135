"""A catalogue that is a table of files, which may lie anywhere."""

import os
import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from urllib.parse import unquote

from uiscope.catalogue.names import open_folder
from uiscope.errors import InputError
from uiscope.ids import SetId
from uiscope.storage.store import Listed, Missing
from uiscope.tables import parse_table
from uiscope.workbooks import Retyped, rewritten_from


@dataclass(frozen=True)
class UriTable:
    """A source whose keys are whole URIs."""

    uri: str

    def uri_of(self, key: str) -> str:
        return key

    def read(self, key: str) -> bytes:
        folder, name = posixpath.split(key)
        return open_folder(folder).read(name)

    def beside(self, name: str) -> str:
        """The URI of a name that may be relative to the table."""
        name = os.path.expanduser(name.removeprefix("file://"))  # noqa: PTH111  (A Path would drop a slash of s3://.)
        return name if "://" in name else posixpath.join(posixpath.dirname(self.uri), name)

    def places(self) -> dict[str, tuple[SetId, str]]:
        """The set and screen name of each URI."""
        try:
            table = parse_table(self.read(self.uri), self.uri, required=["uri", "app"])
        except Missing as error:
            raise InputError(str(error)) from error
        rows = table.rows()
        for position, row in enumerate(rows):
            if isinstance(version := row.get("version"), Retyped):  # Its file's path may show what was typed.
                spelled = rewritten_from(version, re.split(r"[/\\]", row["uri"]))
                row["version"] = spelled[0] if len(spelled) == 1 else version
            if problem := _problem(row):
                raise table.error(position, problem)
        places = {}
        for position, (row, uri) in enumerate(zip(rows, self._as_stored(table.columns["uri"]), strict=True)):
            if uri in places:
                raise table.error(position, f"{uri} is listed twice")
            set_id = SetId.of(*(row.get(column, "") for column in SetId._fields))
            places[uri] = set_id, row.get("screen") or posixpath.basename(uri)
        return places

    def _as_stored(self, cells: list[str]) -> list[str]:
        """Each cell's URI. If no file has the very name, one that it spells in another way is taken."""
        choices = [[self.beside(name) for name in _spellings(cell)] for cell in cells]
        found = look_up(uri for uris in choices if len(uris) > 1 for uri in uris)
        return [next(filter(found.__contains__, uris), uris[0]) for uris in choices]


def _problem(row: dict[str, str]) -> str | None:
    if not (row["uri"] and row["app"]):
        return "it needs a uri and an app"
    if "://" in row["uri"] and not row["uri"].startswith(("s3://", "file://")):
        return f'"{row["uri"]}" is neither a path nor an s3:// URI'
    if any("/" in row.get(column, "") for column in SetId._fields):
        return "app, platform and version cannot have a slash"
    if isinstance(version := row.get("version", ""), Retyped) and not version.isdigit():
        return f"the version {version} is not held as text. Format that column as text, and type it again"
    if re.fullmatch(r"\d+,\d+", version):
        return f'the version "{version}" has a decimal comma. Format that column as text, and type it again'
    return None


def _spellings(name: str) -> list[str]:
    """As written; with Windows' slashes turned, or %20 undone; with accents composed or apart."""
    plain = name, name.replace("\\", "/"), unquote(name)
    others = (unicodedata.normalize(form, each) for each in plain for form in ("NFC", "NFD"))
    return list(dict.fromkeys([name, *others]))


def look_up(uris: Iterable[str]) -> dict[str, Listed]:
    """Those of `uris` that exist, by one listing of each folder rather than one request each."""
    by_folder: dict[str, dict[str, str]] = defaultdict(dict)
    for uri in uris:
        folder, name = posixpath.split(uri)
        by_folder[folder][name] = uri
    return {
        names[file.key]: replace(file, key=names[file.key])
        for folder, names in by_folder.items()
        for file in open_folder(folder).list(deep=False)
        if file.key in names
    }
