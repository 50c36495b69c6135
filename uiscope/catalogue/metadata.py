"""What `apps.csv` says about each set."""

from collections.abc import Iterable
from dataclasses import dataclass

from uiscope.ids import SetId, fold
from uiscope.tables import parse_table, tidy


@dataclass(frozen=True)
class Metadata:
    by_set: dict[SetId, dict[str, str]]
    unmatched: list[str]
    """A line of text for each row that describes no set."""


def parse_metadata(data: bytes, source: str, sets: Iterable[SetId]) -> Metadata:
    """Rows name an `app`, and may name a `platform` and `version`. Narrower rows override wider ones."""
    table = parse_table(data, source, required=["app"])
    values: dict[tuple[str, ...], dict[str, str]] = {}
    lines: dict[tuple[str, ...], int] = {}
    for position, row in enumerate(table.rows()):
        scope = tuple(fold(row.pop(column, "")) for column in SetId._fields)
        lines.setdefault(scope, table.lines[position])
        for column, value in zip(row, map(tidy, row.values()), strict=True):
            if value and (earlier := values.setdefault(scope, {}).setdefault(column, value)) != value:
                raise table.error(
                    position, f'{column} of {_name(scope)} is "{value}", but was "{earlier}" above'
                )

    by_set: dict[SetId, dict[str, str]] = {}
    for set_id in sets:
        app, platform, version = set_id
        by_set[set_id] = {}
        for scope in (app, "", ""), (app, platform, ""), (app, "", version), set_id:
            by_set[set_id] |= values.get(scope, {})
            lines.pop(scope, None)
    return Metadata(by_set, [f"line {line}: {_unmatched(scope, by_set)}" for scope, line in lines.items()])


def _unmatched(scope: tuple[str, ...], sets: Iterable[SetId]) -> str:
    if not scope[0]:
        return "it names no app"
    versions = [key.version for key in sets if key.app == scope[0] and scope[1] in ("", key.platform)]
    hint = f"; its versions are {', '.join(versions)}. Did a spreadsheet rewrite it?" if versions else ""
    return f'no set "{_name(scope)}"{hint}'


def _name(scope: tuple[str, ...]) -> str:
    return "/".join(filter(None, scope))
