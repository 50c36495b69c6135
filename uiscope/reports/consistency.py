"""The page of a consistency check: drafts beside their evidence, then the set's screens, worst first."""

from uiscope.queries.consistency import Consistency
from uiscope.queries.subject import Subject
from uiscope.reports.page import write_page
from uiscope.reports.pictures import picture, pictures
from uiscope.storage.store import Location

_MOST_SCREENS_SHOWN = 70


def write_consistency_page(
    path: Location, subject: Subject, drafts: Subject | None, answer: Consistency
) -> None:
    worst = answer.screens[:_MOST_SCREENS_SHOWN]
    shown = {effect.screen for effect in worst}
    shown |= {neighbour.screen for draft in answer.drafts for neighbour in draft.nearest}
    draft_pictures = map(picture, drafts.thumbnails(list(range(len(drafts.screens)))) if drafts else [])
    write_page(
        path,
        "consistency.html",
        answer=answer,
        worst=worst,
        pictures=pictures(subject, shown),
        drafts=sorted(zip(answer.drafts, draft_pictures, strict=True), key=lambda pair: pair[0].order),
    )
