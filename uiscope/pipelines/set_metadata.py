"""The metadata that a run gives each set: the catalogue's table, or what is stored if that table is gone."""

from collections.abc import Mapping
from dataclasses import dataclass

from uiscope.catalogue.listing import Listing, Source
from uiscope.catalogue.metadata import parse_metadata
from uiscope.ids import SetId
from uiscope.index.manifest import SetEntry

_OF_THE_APP = ("name", "category")


@dataclass(frozen=True)
class SetMetadata:
    """Each listed set's metadata, the table's rows that match no set, and a warning if any was kept."""

    by_set: dict[SetId, dict[str, str]]
    unmatched: list[str]
    warnings: list[str]


def read_metadata(
    source: Source, listing: Listing, stored: Mapping[SetId, SetEntry], prune: bool
) -> SetMetadata:
    """A table that is missing, or describes no set, is like a set that left: only `prune` drops its data."""
    by_set: dict[SetId, dict[str, str]] = {key: {} for key in listing.sets}
    unmatched: list[str] = []
    if table := listing.metadata_key:
        parsed = parse_metadata(source.read(table), source.uri_of(table), listing.sets)
        by_set, unmatched = parsed.by_set, parsed.unmatched
    if prune or any(by_set.values()):
        return SetMetadata(by_set, unmatched, [])

    of_app = {
        key.app: {column: entry.metadata[column] for column in _OF_THE_APP if column in entry.metadata}
        for key, entry in stored.items()
        if entry.metadata and (entry.source == source.uri or key in listing.sets)
    }
    kept = {key: stored[key].metadata if key in stored else of_app.get(key.app, {}) for key in listing.sets}
    if not any(kept.values()):
        return SetMetadata(by_set, unmatched, [])
    cause = f"{source.uri_of(table)} describes no set" if table else f"{source.uri} has no apps.csv any more"
    return SetMetadata(kept, unmatched, [f"{cause}. The stored metadata is kept until --prune."])
