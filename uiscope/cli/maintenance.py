"""Commands that look after an index."""

import sys
from collections.abc import Callable
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from uiscope.cli.command import Command
from uiscope.cli.printing import print_table, printable, say, say_some
from uiscope.parameters import INDEX, Parameter, argument, switch

if TYPE_CHECKING:
    from uiscope.index.maintenance.collect import GcRun
    from uiscope.index.maintenance.history import History, HistoryEdit
    from uiscope.index.maintenance.verify import Verification


def _show_snapshots(history: "History") -> None:
    rows = [[row.snapshot, row.created, row.command, row.sets, row.screens] for row in history.snapshots]
    print_table(["snapshot", "created", "by", "sets", "screens"], rows)
    say_some("Damaged", list(map(str, history.damaged)))


def _refreshing_reports(function: str) -> Callable[..., Any]:
    """For a command after which a release report could be wrong, or show what is erased."""

    def run(index: str, **options: Any) -> Any:
        from uiscope.pipelines.releases import refresh_reports
        from uiscope.storage.store import open_store

        result = resolve_name(function)(index, **options)
        for warning in refresh_reports(open_store(index)).warnings:
            print(printable(f"uiscope: {warning}"), file=sys.stderr)
        return result

    return run


def _show_edit(edit: "HistoryEdit") -> None:
    say(f"The latest snapshot is {edit.snapshot}.")
    say_some("Removed", edit.removed)
    say_some("Restored", edit.restored)
    say_some("Excluded until lifted", edit.excluded)


def _show_verify(result: "Verification") -> None:
    say(f"Checked {result.files:,} files of snapshot {result.snapshot}.")
    say_some("Damaged", [f"{damage.file}: {damage.problem}" for damage in result.damaged])
    if result.remedy:
        say(result.remedy)


def _show_gc(result: "GcRun") -> None:
    say(f"Snapshots {result.oldest} to {result.snapshot} are kept.")
    say(f"Deleted {result.deleted:,} files ({result.deleted_bytes / 1e6:,.1f} MB).")
    if result.waiting:
        say(f"{result.waiting:,} more are condemned: a gc after their grace period deletes them.")


def _verify(index: str, all: bool) -> "Verification":
    from uiscope.index.maintenance.verify import verify

    return verify(index, all)


_HISTORY = "uiscope.index.maintenance.history"
_NAME = argument("name", "app, app/platform or app/platform/version", "NAME")
COMMANDS = [
    Command(
        "snapshots",
        "List the snapshots that are kept.",
        [INDEX],
        f"{_HISTORY}:list_snapshots",
        _show_snapshots,
    ),
    Command(
        "rollback",
        "Go back to an earlier snapshot's content.",
        [INDEX, argument("number", "as `snapshots` lists it", "SNAPSHOT", type=int, least=1)],
        _refreshing_reports(f"{_HISTORY}:rollback"),
        _show_edit,
    ),
    Command(
        "remove",
        "Take an app or a set out of an index, and keep it out.",
        [INDEX, _NAME],
        _refreshing_reports(f"{_HISTORY}:remove"),
        _show_edit,
    ),
    Command(
        "lift",
        "Let what remove or rollback excluded be indexed again.",
        [INDEX, _NAME],
        f"{_HISTORY}:lift",
        _show_edit,
    ),
    Command(
        "verify",
        "Check an index's files against their checksums.",
        [INDEX, switch("all", "every kept snapshot, not only the latest")],
        _verify,
        _show_verify,
    ),
    Command(
        "gc",
        "Compact an index, and delete what no kept snapshot uses.",
        [
            INDEX,
            Parameter("keep_days", "how long a snapshot is kept (default: 30)", "D", float),
            Parameter("grace_hours", "how long an unused file waits to be deleted (default: 24)", "H", float),
        ],
        _refreshing_reports("uiscope.index.maintenance.collect:collect_garbage"),
        _show_gc,
    ),
]
