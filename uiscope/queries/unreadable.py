"""The pictures of a set or folder that could not be read."""

from collections.abc import Collection, Sequence

from uiscope.catalogue.layout import TABLE
from uiscope.catalogue.listing import Rejected
from uiscope.index.rejects import read_rejects
from uiscope.index.snapshot import Snapshot
from uiscope.queries.names import IMAGE_SUFFIX, descriptive, pair_namesakes
from uiscope.queries.query_screens import QueryScreens


def unreadable_pictures(snapshot: Snapshot, query: QueryScreens) -> dict[str, str]:
    """Why each bad picture of `query` is no screen, by its name. Notes and other such files are left out."""
    return {
        file.uri: file.reason
        for file in [*query.rejected, *_rejected_by_index(snapshot, query)]
        if IMAGE_SUFFIX.search(file.uri) and file.uri not in query.screens
    }


def set_aside(
    alone: Sequence[str], unreadable: Collection[str], other_side: Sequence[str]
) -> tuple[list[str], dict[str, str]]:
    """Of the screens left `alone`, those that surely have no partner; and why any other may have one.

    `unreadable` are among `other_side`, which is all the other side's names. Each accounts for its namesake.
    One that is only numbered, and has no namesake here, may be any of these screens.
    """
    if not (alone and unreadable):
        return list(alone), {}
    files = list(unreadable)
    namesakes = dict(pair_namesakes(alone, files, any_name=True))
    left = [name for row, name in enumerate(alone) if row not in namesakes]
    says = dict(zip(other_side, descriptive(other_side), strict=True))
    numbered = [name for at, name in enumerate(files) if not says[name] and at not in namesakes.values()]
    if numbered:
        return [], dict.fromkeys(left, f"it may be the other side's {numbered[0]}, which cannot be read")
    return left, {}


def _rejected_by_index(snapshot: Snapshot, query: QueryScreens) -> list[Rejected]:
    """Those of its source's rejected files that lie in the same folders as the set's screens."""
    entry = query.entry
    source = snapshot.manifest.sources.get(entry.source) if entry else None
    if not (entry and source and source.rejects):
        return []
    folders = {
        screen.uri.rsplit("/", 1 + screen.name.count("/"))[0] + "/" for screen in snapshot.screens(entry)
    }
    found = []
    for file, reason in read_rejects(snapshot.store, source.rejects).items():
        uri = file.key if source.layout == TABLE else f"{entry.source}/{file.key}"
        found += [Rejected(uri.removeprefix(it), reason) for it in folders if uri.startswith(it)][:1]
    return found
