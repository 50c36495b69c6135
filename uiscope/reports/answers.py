"""Write a question's answer as a page."""

from collections.abc import Mapping
from typing import Any

from uiscope.index.snapshot import Snapshot
from uiscope.queries.emphasis import Emphasis
from uiscope.queries.screens import search_terms
from uiscope.reports.consistency import write_consistency_page
from uiscope.reports.diff import write_diff_page
from uiscope.reports.retrieval import write_apps_page, write_compare_page
from uiscope.reports.screens import write_screens_page
from uiscope.storage.store import Location


def write_answer(
    page: Location, command: str, snapshot: Snapshot, given: Mapping[str, Any], answer: Any
) -> None:
    """`given` are the arguments that the question's function had."""
    match command:
        case "apps":
            emphasis = Emphasis(given["focus"], given["ignore"], given["only"])
            write_apps_page(page, snapshot, given["set"], answer, emphasis, given["flow"])
        case "compare":
            write_compare_page(page, given["a"], given["b"], answer)
        case "consistency":
            write_consistency_page(page, given["set"], given["draft"], answer)
        case "diff":
            write_diff_page(page, snapshot, given["a"], given["b"], answer)
        case "screens":
            terms = search_terms(snapshot, given["text"], given["image"], given["screen"])
            terms += search_terms(snapshot, given["not_text"], given["not_image"], given["not_screen"], True)
            write_screens_page(page, snapshot, terms, answer)
