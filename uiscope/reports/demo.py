"""The page of `uiscope demo`: a spread of an index's apps, each with its nearest."""

import numpy as np

from uiscope.index.snapshot import Snapshot, newest
from uiscope.queries.apps import similar_apps
from uiscope.queries.query_screens import indexed_query
from uiscope.reports.matches import app_card
from uiscope.reports.media import Medium
from uiscope.reports.page import render_page

_APPS_SHOWN = 8


def render_demo(snapshot: Snapshot, drawn: bool) -> bytes:
    """The HTML. `drawn` says that the apps are made up. An index of one app compares that app's sets."""
    entries = list({entry.id.app: entry for entry in newest(snapshot.sets)}.values())
    medium, sections = Medium(snapshot), []
    for place in np.unique(np.linspace(0, len(entries) - 1, _APPS_SHOWN).round().astype(int)):
        query = indexed_query(snapshot, entries[place])
        if results := similar_apps(snapshot, query, 3, all_sets=len(entries) == 1).results:
            sections.append((query, results, app_card(medium, query, results[0])))
    return render_page("demo.html", medium=medium, apps=len(entries), sections=sections, drawn=drawn)
