"""What is in this index?"""

from dataclasses import dataclass
from typing import Any

from uiscope.index.snapshot import Snapshot
from uiscope.queries.question import question


@dataclass(frozen=True)
class Info:
    """`columns` are the metadata that filters can name."""

    snapshot: int
    created: str
    format: int
    recipe: dict[str, Any]
    saliency: str | None
    apps: int
    sets: int
    screens: int
    columns: list[str]
    sources: list[str]
    excluded: list[str]


@question("info", "Show what an index holds.", route="/info")
def info(snapshot: Snapshot) -> Info:
    manifest, sets = snapshot.manifest, snapshot.sets
    return Info(
        snapshot=snapshot.number,
        created=manifest.created,
        format=manifest.format,
        recipe=snapshot.recipe.to_json(),
        saliency=manifest.saliency["name"] if manifest.saliency else None,
        apps=len({entry.id.app for entry in sets}),
        sets=len(sets),
        screens=manifest.screens,
        columns=sorted({column for entry in sets for column in entry.metadata}),
        sources=sorted({entry.source for entry in sets}),
        excluded=manifest.excluded,
    )
