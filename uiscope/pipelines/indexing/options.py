"""Settle a run's recipe, products and layout. What the user leaves out is the index's own."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from uiscope.catalogue.layout import Layout
from uiscope.catalogue.listing import Listing, Source, list_catalogue
from uiscope.encoding.recipe import Recipe
from uiscope.encoding.weights import prefetch, resolve
from uiscope.errors import InputError
from uiscope.index.commit import check_same_recipe, recipe_clash
from uiscope.index.manifest import Manifest, SourceEntry
from uiscope.products import OFF, Settings, known_products
from uiscope.storage.store import Store


@dataclass(frozen=True)
class FetchedWeights:
    """What `fetch` downloaded."""

    model: str | None
    weights: str
    saliency: str | None


def fetch_weights(
    recipe: str | None, model: str | None, augment: str | None, saliency_model: str | None, to: Path | None
) -> FetchedWeights:
    """Download all that a new index with these options would load. `to` is as in `prefetch`."""
    from uiscope.saliency import models as saliency

    resolved = resolve(recipe, model, augment)
    spec = None if saliency_model == OFF else saliency.resolve(saliency_model or "default")
    weights = prefetch(resolved, to)
    if spec:
        saliency.prefetch(spec)
    return FetchedWeights(resolved.model, str(weights), spec.name if spec else None)


def choose_recipe(
    index: Store, manifest: Manifest | None, name: str | None, model: str | None, augment: str | None
) -> Recipe:
    """The recipe for `name`, `model` and `augment`, which must be that of `index`'s `manifest`, if any."""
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


def choose_settings(manifest: Manifest | None, asked: Mapping[str, str | None]) -> dict[str, Settings]:
    """The settings of each product to make, by name. `asked` has the value of each product's option.

    Left out, a product with an option is on in a new index, and else as `manifest` has it.
    """
    chosen = {}
    for name, product in known_products().items():
        choice, stored = asked.get(name), manifest.products.get(name) if manifest else None
        stays_off = product.option and manifest and not stored and choice is None
        if choice != OFF and not stays_off:
            chosen[name] = product.choose(choice, stored.settings if stored else None)
    return chosen


def is_overruled(base: Manifest, latest: Manifest, wanted: Manifest, source: str) -> bool:
    """Whether `latest` has, since `base`, taken other options for `source` than those a run `wanted`."""

    def options(manifest: Manifest) -> tuple[object, ...]:
        entry = manifest.sources.get(source)
        layout = entry.layout if entry and entry.layout_given else None
        return manifest.recipe.model, layout, *map(manifest.products.get, known_products())

    before = options(base if base.number else wanted)  # A new index has had no options of its own.
    choices = zip(options(latest), before, options(wanted), strict=True)
    return latest.number != base.number and any(theirs not in (old, ours) for theirs, old, ours in choices)


def list_source(source: Source, index: Store, earlier: SourceEntry | None, layout: str | None) -> Listing:
    """List `source` by the `layout` given now or `earlier`, else by the detected one, without `index`."""
    if layout is None and earlier and earlier.layout_given:
        layout = earlier.layout
    listing = list_catalogue(source, Layout.parse(layout) if layout else None, index.uri)
    if layout is None and earlier and str(listing.layout) != earlier.layout:
        raise InputError(
            f"{source.uri} was laid out as {earlier.layout}, but now looks like {listing.layout}, which "
            "would change its sets' ids. Say which it is with --layout."
        )
    return listing
