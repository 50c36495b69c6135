"""Commands that look after an index."""

import sys
from typing import TYPE_CHECKING, TypeVar

from uiscope.cli.command import (
    Arguments,
    Commands,
    add_command,
    add_index,
    positive,
    print_table,
    printable,
    say,
    say_some,
)

if TYPE_CHECKING:
    from uiscope.index.care.collect import Collection
    from uiscope.index.care.history import Edit, History
    from uiscope.index.care.verify import Verification

_Result = TypeVar("_Result")


def register(commands: Commands) -> None:
    add_index(
        add_command(commands, "snapshots", "List the snapshots that are kept.", _snapshots, _show_snapshots)
    )

    rollback = add_command(
        commands, "rollback", "Go back to an earlier snapshot's content.", _rollback, _show_edit
    )
    add_index(rollback)
    rollback.add_argument("snapshot", metavar="SNAPSHOT", type=positive)

    for name, summary, run in (
        ("remove", "Take an app or a set out of an index, and keep it out.", _remove),
        ("lift", "Let what remove or rollback excluded be indexed again.", _lift),
    ):
        parser = add_command(commands, name, summary, run, _show_edit)
        add_index(parser)
        parser.add_argument("name", metavar="NAME", help="app, app/platform or app/platform/version")

    verify = add_command(
        commands, "verify", "Check an index's files against their checksums.", _verify, _show_verify
    )
    add_index(verify)
    verify.add_argument("--all", action="store_true", help="every kept snapshot, not only the latest")

    gc = add_command(
        commands, "gc", "Compact an index, and delete what no kept snapshot uses.", _gc, _show_gc
    )
    add_index(gc)
    gc.add_argument("--keep-days", type=float, metavar="D", help="of snapshots (default: 30)")
    gc.add_argument(
        "--grace-hours", type=float, metavar="H", help="from condemning to deleting (default: 24)"
    )


def _snapshots(arguments: Arguments) -> "History":
    from uiscope.index.care.history import list_snapshots

    return list_snapshots(arguments.index)


def _show_snapshots(history: "History") -> None:
    rows = [[row.snapshot, row.created, row.command, row.sets, row.screens] for row in history.snapshots]
    print_table(["snapshot", "created", "by", "sets", "screens"], rows)
    say_some("Damaged", list(map(str, history.damaged)))


def _refreshing_reports(arguments: Arguments, result: _Result) -> _Result:
    """For a command after which a release report could be wrong, or show what is erased."""
    from uiscope.pipelines.releases import refresh_reports
    from uiscope.storage.store import open_store

    for warning in refresh_reports(open_store(arguments.index)).warnings:
        print(printable(f"uiscope: {warning}"), file=sys.stderr)
    return result


def _rollback(arguments: Arguments) -> "Edit":
    from uiscope.index.care.history import rollback

    return _refreshing_reports(arguments, rollback(arguments.index, arguments.snapshot))


def _remove(arguments: Arguments) -> "Edit":
    from uiscope.index.care.history import remove

    return _refreshing_reports(arguments, remove(arguments.index, arguments.name))


def _lift(arguments: Arguments) -> "Edit":
    from uiscope.index.care.history import lift

    return lift(arguments.index, arguments.name)


def _show_edit(edit: "Edit") -> None:
    say(f"The latest snapshot is {edit.snapshot}.")
    say_some("Removed", edit.removed)
    say_some("Restored", edit.restored)
    say_some("Excluded until lifted", edit.excluded)


def _verify(arguments: Arguments) -> "Verification":
    from uiscope.index.care.verify import verify

    return verify(arguments.index, arguments.all)


def _show_verify(result: "Verification") -> None:
    say(f"Checked {result.files:,} files of snapshot {result.snapshot}.")
    say_some("Damaged", [f"{damage.file}: {damage.problem}" for damage in result.damaged])
    if result.remedy:
        say(result.remedy)


def _gc(arguments: Arguments) -> "Collection":
    from uiscope.index.care.collect import collect_garbage

    given = {
        name: value
        for name in ("keep_days", "grace_hours")
        if (value := getattr(arguments, name)) is not None
    }
    return _refreshing_reports(arguments, collect_garbage(arguments.index, **given))


def _show_gc(result: "Collection") -> None:
    say(f"Snapshots {result.oldest} to {result.snapshot} are kept.")
    say(f"Deleted {result.deleted:,} files ({result.deleted_bytes / 1e6:,.1f} MB).")
    if result.waiting:
        say(f"{result.waiting:,} more are condemned: a gc after their grace period deletes them.")
