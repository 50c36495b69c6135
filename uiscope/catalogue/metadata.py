"""What a catalogue's table of apps, such as `apps.csv`, says about each set."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from uiscope.errors import InputError
from uiscope.ids import SetId, fold, version_order
from uiscope.tables import TABLE_SUFFIXES, Table, parse_table, tidy
from uiscope.workbooks import Retyped, rewritten_from

METADATA_FILES = tuple(f"apps{suffix}" for suffix in TABLE_SUFFIXES)
APP_COLUMNS = ("name", "category")

_Values = dict[SetId, dict[str, str]]
"""Cells by the scope of their row: a set's id, in which an empty platform or version stands for all."""


@dataclass(frozen=True)
class Metadata:
    """Each set's metadata, and a line of text for each row of the table that matches no set."""

    by_set: dict[SetId, dict[str, str]]
    unmatched: list[str]
    warnings: tuple[str, ...] = ()


def parse_metadata(data: bytes, source: str, sets: Iterable[SetId]) -> Metadata:
    """What the table in `data`, read from `source`, says of `sets`. Narrower rows override wider ones.

    Rows name an `app`, and may name a `platform` and `version`. A version with no row inherits the nearest's.
    """
    table = parse_table(data, source, required=["app"])
    sets_of = _by_app(sets := list(sets))
    values: _Values = {}
    lines: dict[SetId, int] = {}
    for position, (scope, row) in enumerate(zip(_scopes(table, sets_of), table.rows(), strict=True)):
        lines.setdefault(scope, table.lines[position])
        own = values.setdefault(scope, {})
        for column, value in zip(row, map(tidy, row.values()), strict=True):
            if value and column not in SetId._fields and (earlier := own.setdefault(column, value)) != value:
                problem = f'{column} of {_name(scope)} is "{value}", but was "{earlier}" above'
                raise table.error(position, problem)

    versions_of = _by_app(scope for scope in values if scope.version)
    steady = _steady_columns(values)
    by_set: dict[SetId, dict[str, str]] = {}
    for set_id in sets:
        app, platform, version = set_id
        scopes = SetId(app, "", ""), SetId(app, platform, ""), SetId(app, "", version), set_id
        has_row = any(scope in values for scope in scopes[2:])
        by_set[set_id] = {} if has_row else _inherited(set_id, versions_of[app], values, steady)
        for scope in scopes:
            by_set[set_id] |= values.get(scope, {})
            lines.pop(scope, None)
    return Metadata(by_set, [f"line {line}: {_unmatched(scope, sets_of)}" for scope, line in lines.items()])


def check_tables_agree(tables: Mapping[str, bytes], sets: Collection[SetId]) -> None:
    """Refuse `tables`, given by URI, that differ about `sets`, as a workbook and its export may."""
    (first, expected), *others = ((uri, parse_metadata(tables[uri], uri, sets).by_set) for uri in tables)
    for other, found in others:
        for key in sets:
            for column, _ in sorted(expected[key].items() ^ found[key].items()):
                one, another = (cells[key].get(column, "") for cells in (expected, found))
                if fold(one) != fold(another):
                    raise InputError(
                        f'{column} of {key} is "{one}" in {first}, but "{another}" in {other}. '
                        "Keep one of the two tables, or make them agree."
                    )


def _scopes(table: Table, sets_of: Mapping[str, list[SetId]]) -> list[SetId]:
    """A version that a spreadsheet took for a number or date is the one that can be typed to give it."""
    cells = [table.columns.get(column, [""] * len(table)) for column in SetId._fields]
    scopes = [SetId(*map(fold, row)) for row in zip(*cells, strict=True)]
    as_text = {scope for scope, cell in zip(scopes, cells[2], strict=True) if not isinstance(cell, Retyped)}
    for position, (scope, cell) in enumerate(zip(scopes, cells[2], strict=True)):
        versions = _versions(scope, sets_of) if cell else []
        if scope.version in versions and not isinstance(cell, Retyped):
            continue
        fitting = rewritten_from(cell, versions)
        fitting = [it for it in fitting if scope._replace(version=it) not in as_text] or fitting
        if len(fitting) > 1:
            problem = f"the version {cell} may be {' or '.join(fitting)}"
            raise table.error(position, f"{problem}. Format that column as text, and type it again")
        if fitting:
            scopes[position] = scope._replace(version=fitting[0])
    return scopes


def _steady_columns(values: _Values) -> set[str]:
    """The columns that the table repeats from version to version, and never changes."""
    first: dict[tuple[str, ...], dict[str, str]] = {}
    repeated: set[str] = set()
    changed: set[str] = set()
    for scope, row in values.items():
        if scope.version and (earlier := first.setdefault(scope[:2], row)) is not row:
            repeated |= row.keys()
            changed |= {column for column, _ in row.items() ^ earlier.items()}
    return repeated - changed


def _inherited(key: SetId, versions: list[SetId], values: _Values, steady: set[str]) -> dict[str, str]:
    """The key's own platform comes before others, and the version before it before any later one."""
    if not versions:
        return {}
    own = version_order(key.version)
    ordered = sorted(versions, key=lambda scope: version_order(scope.version))
    earlier = [scope for scope in ordered if version_order(scope.version) <= own]
    nearest_last = [*reversed(ordered[len(earlier) :]), *earlier]
    inherited: dict[str, str] = {}
    for scope in sorted(nearest_last, key=lambda scope: scope.platform in ("", key.platform)):
        columns = {*APP_COLUMNS, *(steady if scope.platform in ("", key.platform) else ())}
        inherited |= {column: value for column, value in values[scope].items() if column in columns}
    return inherited


def _by_app(keys: Iterable[SetId]) -> dict[str, list[SetId]]:
    by_app = defaultdict(list)
    for key in keys:
        by_app[key.app].append(key)
    return by_app


def _versions(scope: SetId, sets_of: Mapping[str, list[SetId]]) -> list[str]:
    return [key.version for key in sets_of.get(scope.app, ()) if scope.platform in ("", key.platform)]


def _unmatched(scope: SetId, sets_of: Mapping[str, list[SetId]]) -> str:
    if not scope.app:
        return "it names no app"
    versions = _versions(scope, sets_of)
    hint = f"; its versions are {', '.join(versions)}. Did a spreadsheet rewrite it?" if versions else ""
    return f'no set "{_name(scope)}"{hint}'


def _name(scope: SetId) -> str:
    return "/".join(filter(None, scope))
