"""The page of a release: the screens that do not fit, and then the diff from the version before."""

from pathlib import Path

from uiscope.index.snapshot import Snapshot
from uiscope.queries.consistency import Draft, ScreenEffect, what_was_checked
from uiscope.queries.release import Release
from uiscope.queries.subject import Subject
from uiscope.reports.diff import page_values
from uiscope.reports.page import write_page
from uiscope.reports.pictures import pictures


def write_release_page(
    path: Path, snapshot: Snapshot, previous: Subject | None, new: Subject, release: Release
) -> Path:
    misfits = release.misfits or []
    shown: list[Draft | ScreenEffect] = [*misfits, *([] if previous else release.weakest)]
    nearest = [other.screen for draft in misfits for other in draft.nearest[:1]]
    return write_page(
        path,
        "release.html",
        release=release,
        what_was_checked=what_was_checked(release.checked),
        pictures=pictures(new, [each.screen for each in shown]),
        older=pictures(previous, nearest) if previous else {},
        **page_values(snapshot, previous, new, release.diff) if previous and release.diff else {},
    )
