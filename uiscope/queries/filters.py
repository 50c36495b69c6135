"""Choose sets by their id or metadata."""

import re
from collections import defaultdict
from collections.abc import Sequence
from difflib import get_close_matches

from uiscope.errors import InputError, unknown
from uiscope.ids import SetId, fold
from uiscope.index.manifest import SetEntry
from uiscope.index.snapshot import Snapshot
from uiscope.tables import column_name

_MAY_BE_ABSENT = "?"
_MISTYPED_SIMILARITY = 0.75


def matching_sets(snapshot: Snapshot, where: Sequence[str]) -> list[SetEntry]:
    """The sets that meet conditions such as `category=Finance` and `platform!=ios`, in any case.

    Several `=` on one column are alternatives; all else must hold together. A value that no set has is
    refused where it would go unnoticed or looks mistyped, unless it ends in `?`.
    """
    if not where:
        return snapshot.sets
    columns = {*SetId._fields, *(column for entry in snapshot.sets for column in entry.metadata)}
    allowed: dict[str, set[str]] = defaultdict(set)
    barred: dict[str, set[str]] = defaultdict(set)
    for condition in where:
        name, equals, value = condition.partition("=")
        if not equals:
            raise InputError(f'Bad filter "{condition}". Write COLUMN=VALUE or COLUMN!=VALUE.')
        column = column_name(name.removesuffix("!"))
        if column not in columns:
            raise unknown("column", column, columns, "this index")
        (barred if name.endswith("!") else allowed)[column].add(fold(value))
    for column in sorted({*allowed, *barred}):
        _check_values(snapshot, column, allowed.get(column, set()), barred.get(column, set()))
    for values in (*allowed.values(), *barred.values()):
        values |= {value.removesuffix(_MAY_BE_ABSENT) for value in values}
    return [
        entry
        for entry in snapshot.sets
        if all(_value(entry, column) in values for column, values in allowed.items())
        and not any(_value(entry, column) in values for column, values in barred.items())
    ]


def _check_values(snapshot: Snapshot, column: str, allowed: set[str], barred: set[str]) -> None:
    """A lone `=` that nothing meets gives an empty answer, which is true and which nobody overlooks."""
    known = {_value(entry, column) for entry in snapshot.sets} - {""}
    for value in sorted((allowed | barred) - known - {""}):
        if value.endswith(_MAY_BE_ABSENT):
            continue
        if value in barred or allowed & known or _looks_mistyped(value, known):
            condition = f"{column}{'!=' if value in barred else '='}{value}{_MAY_BE_ABSENT}"
            error = unknown(column, value, known, "this index")
            raise InputError(f'{error} If no set need have it, write "{condition}".')


def _looks_mistyped(value: str, known: set[str]) -> bool:
    """Another number, as of a version yet to come, is no typing mistake. A list in one condition is."""
    if any(part.strip() in known for part in re.split("[,;|]", value)):
        return True
    close = get_close_matches(value, known, cutoff=_MISTYPED_SIMILARITY)
    return not re.search(r"\d", value) and bool(close)


def _value(entry: SetEntry, column: str) -> str:
    return getattr(entry.id, column) if column in SetId._fields else fold(entry.metadata.get(column, ""))
