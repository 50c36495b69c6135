"""Settle a run's recipe, saliency model and layout. What the user leaves out is the index's own."""

from dataclasses import dataclass, replace
from pathlib import Path

from uiscope.catalogue.layout import Layout
from uiscope.catalogue.listing import Listing, Source, list_catalogue
from uiscope.encoding.recipe import Recipe
from uiscope.encoding.weights import prefetch, resolve
from uiscope.errors import InputError
from uiscope.index.commit import check_same_recipe, recipe_clash
from uiscope.index.manifest import Manifest, SourceEntry
from uiscope.saliency import models as saliency
from uiscope.storage.store import Store

NO_SALIENCY = "none"


@dataclass(frozen=True)
class Fetched:
    model: str | None
    weights: str
    saliency: str | None


def fetch_weights(
    recipe: str | None, model: str | None, augment: str | None, saliency_model: str | None, to: Path | None
) -> Fetched:
    """Download all that a new index with these options would load."""
    resolved, spec = resolve(recipe, model, augment), choose_saliency(None, saliency_model)
    weights = prefetch(resolved, to)
    if spec:
        saliency.prefetch(spec)
    return Fetched(resolved.model, str(weights), spec.name if spec else None)


def choose_recipe(
    index: Store, manifest: Manifest | None, name: str | None, model: str | None, augment: str | None
) -> Recipe:
    if manifest is None:
        return resolve(name, model, augment)
    own = manifest.recipe
    if own.model is None:
        raise recipe_clash(index, own, "screenshots")
    # Repeating the index's own words means its own recipe, whatever they stand for in a later release.
    if name in (None, own.name) and model in (None, own.model) and augment in (None, own.augment):
        return own
    if name in (None, own.name):
        name, model, augment = own.name, model or own.model, augment or own.augment
    wanted = resolve(name, model, augment)
    check_same_recipe(index, own, wanted)
    return replace(own, model=wanted.model)  # The same weights, perhaps in another folder.


def choose_saliency(manifest: Manifest | None, name: str | None) -> saliency.ModelSpec | None:
    if name is None and manifest is not None:
        own = manifest.saliency
        name = own["checkpoint"] or own["name"] if own else NO_SALIENCY
    return None if name == NO_SALIENCY else saliency.resolve(name or "default")


def is_overruled(base: Manifest, latest: Manifest, wanted: Manifest, source: str) -> bool:
    """Whether another writer has, since `base`, chosen other options than those that a run `wanted`."""

    def options(manifest: Manifest) -> tuple[object, ...]:
        entry = manifest.sources.get(source)
        return (
            manifest.saliency,
            manifest.recipe.model,
            entry.layout if entry and entry.layout_given else None,
        )

    before = options(base if base.number else wanted)  # A new index has had no options of its own.
    choices = zip(options(latest), before, options(wanted), strict=True)
    return latest.number != base.number and any(theirs not in (old, ours) for theirs, old, ours in choices)


def list_source(source: Source, index: Store, earlier: SourceEntry | None, layout: str | None) -> Listing:
    if layout is None and earlier and earlier.layout_given:
        layout = earlier.layout
    listing = list_catalogue(source, Layout.parse(layout) if layout else None, index.uri)
    if layout is None and earlier and str(listing.layout) != earlier.layout:
        raise InputError(
            f"{source.uri} was laid out as {earlier.layout}, but now looks like {listing.layout}, which "
            "would change its sets' ids. Say which it is with --layout."
        )
    return listing
