"""The report of a release: the screens that do not fit, and then the diff from the version before."""

from uiscope.index.snapshot import Snapshot
from uiscope.queries.consistency import what_was_checked
from uiscope.queries.query_screens import QueryScreens
from uiscope.queries.release import Release
from uiscope.reports.media import Medium
from uiscope.reports.page import render_page
from uiscope.reports.views import gather

_MOST_MISFITS = 50


def render_release(
    snapshot: Snapshot, previous: QueryScreens | None, new: QueryScreens, release: Release
) -> bytes:
    """The HTML of `release`, which compares `new` with the `previous` version, if there is one."""
    medium, misfits = Medium(snapshot), (release.misfits or [])[:_MOST_MISFITS]
    shown = [each.screen for each in (misfits if previous else release.weakest)]
    nearest = [other.screen for draft in misfits for other in draft.nearest]
    sets = {"a": previous, "b": new}
    diff = gather(medium, "diff", sets, release.diff) if release.diff else {"medium": medium}
    return render_page(
        "release.html",
        release=release,
        what_was_checked=what_was_checked(release.checked),
        shots=medium.shots(new, shown),
        older=medium.shots(previous, nearest) if previous else {},
        **diff,
    )
