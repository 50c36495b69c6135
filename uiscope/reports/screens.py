"""The page of a screen search."""

from collections.abc import Sequence

from uiscope.index.snapshot import Snapshot
from uiscope.queries.screens import ScreenSearch, Term
from uiscope.reports.page import write_page
from uiscope.reports.pictures import picture
from uiscope.storage.store import Location

_MOST_SHOWN = 300


def write_screens_page(
    path: Location, snapshot: Snapshot, terms: Sequence[Term], answer: ScreenSearch
) -> None:
    shown = answer.results[:_MOST_SHOWN]
    entries = {result.set: snapshot.resolve(result.set) for result in shown}
    screens = {
        (str(key), screen.name): screen
        for key, in_set in snapshot.screens_of(list(entries.values())).items()
        for screen in in_set
    }
    thumbnails = snapshot.thumbnails([screens[result.set, result.screen] for result in shown])
    write_page(
        path,
        "screens.html",
        answer=answer,
        terms=[(term, picture(term.thumbnail())) for term in terms],
        results=list(zip(shown, map(picture, thumbnails), strict=True)),
    )
