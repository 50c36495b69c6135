"""Tell a catalogue that has moved from another that feeds the same index.

A catalogue answers for the sets of its former locations: it lists them as absent, and may prune them.
"""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace

from uiscope.catalogue.layout import Layout
from uiscope.catalogue.listing import Listing, open_catalogue
from uiscope.catalogue.uri_table import UriTable, look_up
from uiscope.errors import InputError
from uiscope.ids import SetId
from uiscope.index.manifest import Manifest, SetEntry
from uiscope.storage.store import Location, StorageFault


def link_to(location: Location, uri: str) -> str | None:
    """`location` as an absolute path, if it leads to the catalogue at `uri` through a link."""
    path = os.path.abspath(os.path.expanduser(location))  # noqa: PTH100, PTH111  (Links must stay.)
    return path if "://" not in uri and path != uri else None


def behind_same_path(base: Manifest, uri: str, link: str | None) -> list[str]:
    """Sources of `base` that `link` led to before `uri`, as `current` to `release-1` before `release-2`."""

    def is_same(other: str) -> bool:
        leads_here = "://" not in other and os.path.realpath(other) == uri
        return leads_here or (link or uri) in (other, *base.sources[other].links)

    return [other for other in base.sources if other != uri and is_same(other)]


def moved_from(base: Manifest, uri: str, listing: Listing, shared: Collection[SetId]) -> list[str]:
    """Sources of `base` that are gone, and that `listing` of `uri` continues, taking over the `shared` sets.

    Being gone is not enough: a source may be on another machine, or have been deleted once it was indexed.
    """
    by_source: dict[str, list[SetEntry]] = defaultdict(list)
    for entry in base.sets.values():
        if entry.source != uri and entry.source in base.sources:
            by_source[entry.source].append(entry)

    def is_continued(entries: list[SetEntry]) -> bool:
        taken = [entry for entry in entries if entry.id in shared]
        in_either = len(entries) + len(listing.sets) - len(taken)
        # On disk only a move keeps a file's stamp. On S3 any copy does.
        same_files = "://" not in uri and any(one.listing == listing.sets[one.id].digest for one in taken)
        return same_files or 2 * len(taken) > len(entries) or 2 * len(taken) >= in_either

    return [
        other
        for other, entries in by_source.items()
        if is_continued(entries) and _is_gone(other, base.sources[other].layout, entries)
    ]


def adopt(manifest: Manifest, former: Collection[str], uri: str) -> Manifest:
    """Give `uri` the sets of `manifest`'s `former` sources. Their files are yet to be compared."""
    sets = {
        key: replace(entry, source=uri, listing="") if entry.source in former else entry
        for key, entry in manifest.sets.items()
    }
    sources = {key: one for key, one in manifest.sources.items() if key not in former}
    return replace(manifest, sets=sets, sources=sources)


def _is_gone(uri: str, layout: str, entries: Iterable[SetEntry]) -> bool:
    """Whether none of these sets is at that location any more. One that cannot be read may have them."""
    source = open_catalogue(uri)
    try:
        if isinstance(source, UriTable):
            return not look_up([uri])
        keys = (file.key for file in source.list() if not file.key.rpartition("/")[2].startswith("."))
        levels, ids = Layout.parse(layout), {entry.id for entry in entries}
        return not any(place[0] in ids for key in keys if (place := levels.place(uri, key)))
    except InputError:  # There is no such bucket.
        return True
    except StorageFault:
        return False
