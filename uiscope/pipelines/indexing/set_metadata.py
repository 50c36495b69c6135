"""The metadata that a run gives each set: the catalogue's table, or what is stored if that table is gone."""

from collections.abc import Mapping
from dataclasses import replace

from uiscope.catalogue.listing import Listing, Source
from uiscope.catalogue.metadata import APP_COLUMNS, Metadata, parse_metadata
from uiscope.ids import SetId
from uiscope.index.manifest import SetEntry


def read_metadata(
    source: Source, listing: Listing, stored: Mapping[SetId, SetEntry], prune: bool
) -> Metadata:
    """`listing`'s table in `source`. If it is gone or describes no set, `stored` stays, unless `prune`."""
    found = Metadata({key: {} for key in listing.sets}, [])
    if table := listing.metadata_key:
        found = parse_metadata(source.read(table), source.uri_of(table), listing.sets)
    if prune or any(found.by_set.values()):
        return found

    of_app = {
        key.app: {column: entry.metadata[column] for column in APP_COLUMNS if column in entry.metadata}
        for key, entry in stored.items()
        if entry.metadata and (entry.source == source.uri or key in listing.sets)
    }
    kept = {key: stored[key].metadata if key in stored else of_app.get(key.app, {}) for key in listing.sets}
    if not any(kept.values()):
        return found
    cause = f"{source.uri_of(table)} describes no set" if table else f"{source.uri} has no apps.csv any more"
    return replace(found, by_set=kept, warnings=(f"{cause}. The stored metadata is kept until --prune.",))
