"""Manifests: numbered JSON files, each of which is one whole snapshot of an index."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from safetensors import SafetensorError

from uiscope.encoding.projection import Projection
from uiscope.encoding.recipe import Recipe
from uiscope.errors import Failure, InputError
from uiscope.ids import SetId
from uiscope.index.parts import Damaged, in_threads
from uiscope.products import Settings
from uiscope.storage.store import Missing, Store

FORMAT = 3
TOMBSTONE = b'{"expired":true}'
_LAST_NUMBER = 9_999_999_999
_MANIFEST_KEY = re.compile(r"manifests/(\d{10})\.json")


class DamagedManifest(Failure):
    """A manifest that is there, but is not what was committed."""


class DamagedProjection(Damaged):
    """A damaged or missing projection, with this `digest`. `recipe` is the index's, without it."""

    digest: str
    recipe: Recipe


@dataclass(frozen=True)
class SetEntry:
    """A set in a manifest. `digest` is of its content, and `listing` of its files' names, sizes and stamps.

    `file` and `row_group` hold its screens. `products` has, by name, the digest of each that they all have.
    `shrunk_from` is the most screens that it has had since `--prune` confirmed it, if that is more than now.
    """

    id: SetId
    source: str
    digest: str
    listing: str
    screens: int
    file: str
    row_group: int
    products: dict[str, str]
    metadata: dict[str, str]
    shrunk_from: int | None = None

    @property
    def most_screens(self) -> int:
        return self.shrunk_from or self.screens

    @property
    def place(self) -> str:
        """Parts never change, so in any index the same place holds the same screens."""
        return f"{self.file}/{self.row_group}"


@dataclass(frozen=True)
class ProductEntry:
    """A product that an index makes for new screens: its digest, and the settings that give that."""

    digest: str
    settings: Settings = field(default_factory=dict)


@dataclass(frozen=True)
class SourceEntry:
    """A catalogue in a manifest: its layout, whether the user gave that, and its part of rejected files.

    `links` are the paths through symbolic links that it has been given as. `decoder` is the version that
    rejected those files.
    """

    layout: str
    layout_given: bool
    rejects: str | None
    links: tuple[str, ...] = ()
    decoder: int = 1


@dataclass(frozen=True)
class NearestEntry:
    """The part that lists, for each set, all sets as near as its `apps` nearest other apps."""

    apps: int
    file: str


@dataclass(frozen=True)
class Exclusion:
    """A rule that keeps out all sets under a removed `name`, or with `digest` one rolled-back state."""

    name: str
    digest: str | None = None
    listing: str | None = None

    def names(self, set_id: SetId) -> bool:
        return f"{set_id}/".startswith(f"{self.name}/")

    def bars(self, entry: SetEntry) -> bool:
        return self.names(entry.id) and self.digest in (None, entry.digest)


@dataclass(frozen=True)
class Manifest:
    """The description of one snapshot. Two are equal if they describe the same content.

    Snapshots before `oldest` have expired. `condemned` is the part that lists what `gc` will delete.
    """

    recipe: Recipe
    products: dict[str, ProductEntry] = field(default_factory=dict)
    sets: dict[SetId, SetEntry] = field(default_factory=dict)
    sources: dict[str, SourceEntry] = field(default_factory=dict)
    distances: tuple[str, ...] = ()
    nearest: NearestEntry | None = None
    exclusions: tuple[Exclusion, ...] = ()
    oldest: int = 1
    condemned: str | None = None
    format: int = field(default=FORMAT, compare=False)
    number: int = field(default=0, compare=False)
    commit_id: str = field(default="", compare=False)
    created: str = field(default="", compare=False)
    command: str = field(default="", compare=False)

    @property
    def screens(self) -> int:
        return sum(entry.screens for entry in self.sets.values())

    @property
    def stores_pairs(self) -> bool:
        return bool(self.distances or self.nearest)

    @property
    def excluded(self) -> list[str]:
        return sorted({rule.name for rule in self.exclusions})

    def excludes(self, set_id: SetId, digest: str | None = None, listing: str | None = None) -> bool:
        """Whether this set was removed, or was rolled back from this digest or this listing."""
        return any(
            rule.names(set_id) and (rule.digest in (None, digest) or (listing and rule.listing == listing))
            for rule in self.exclusions
        )

    def check_kept(self, number: int) -> None:
        if not self.oldest <= number <= self.number:
            raise InputError(
                f"There is no snapshot {number}. This index keeps {self.oldest} to {self.number}."
            )

    def to_bytes(self) -> bytes:
        document = vars(self) | {"format": FORMAT}
        document["recipe"] = self.recipe.to_json()
        document["sets"] = [vars(entry) | {"id": str(key)} for key, entry in sorted(self.sets.items())]
        return json.dumps(document, separators=(",", ":"), default=vars).encode()


def manifest_key(number: int) -> str:
    """Where snapshot `number` lies. Names count down, so that the latest is the first in a listing."""
    return f"manifests/{_LAST_NUMBER - number:010d}.json"


def projection_key(digest: str) -> str:
    """Where the projection with this `digest` lies."""
    return f"projections/{digest}"


def latest_number(store: Store) -> int:
    """The latest snapshot's number, by one cheap request, or 0 where there is no index."""
    key = store.first("manifests")
    if key is None:
        return 0
    if not _MANIFEST_KEY.fullmatch(key):  # Somebody else's file comes first.
        key = min((it.key for it in store.list("manifests") if _MANIFEST_KEY.fullmatch(it.key)), default=key)
    if not (match := _MANIFEST_KEY.fullmatch(key)):
        raise InputError(f"{store.uri} is not an index: {key} is none of its manifests.")
    return _LAST_NUMBER - int(match[1])


def read_latest(store: Store) -> Manifest | None:
    """The latest manifest in `store`, or None where there is no index."""
    while number := latest_number(store):
        try:
            return read_manifest(store, number)
        except (Missing, DamagedManifest) as error:
            if latest_number(store) == number:  # Else a `gc` that keeps nothing has just expired it.
                raise DamagedManifest(
                    f"{error} Choose a sound snapshot from `uiscope snapshots {store.uri}`, "
                    f"and go back to it: uiscope rollback {store.uri} SNAPSHOT"
                ) from error
    return None


def require_latest(store: Store) -> Manifest:
    """As `read_latest`, but it is an error if there is no index."""
    if manifest := read_latest(store):
        return manifest
    raise InputError(f"There is no index at {store.uri}. Make one with: uiscope index SOURCE INDEX")


def read_kept(store: Store, latest: Manifest) -> Iterator[Manifest]:
    """The snapshots up to `latest` that `gc` has not expired, oldest first, but for damaged manifests."""
    earlier = range(latest.oldest, latest.number)
    yield from filter(None, in_threads(lambda number: read_if_sound(store, number), earlier))
    yield latest


def read_if_sound(store: Store, number: int) -> Manifest | None:
    """As `read_manifest`, or None if snapshot `number` is missing, expired or damaged."""
    try:
        return read_manifest(store, number)
    except (Missing, DamagedManifest):
        return None


def read_manifest(store: Store, number: int) -> Manifest:
    """The manifest of snapshot `number`, in any format up to `FORMAT`."""
    data = store.read(manifest_key(number))
    if data == TOMBSTONE:
        raise Missing(f"Snapshot {number} of {store.uri} has expired.")
    try:
        document = json.loads(data)
        if (version := document["format"]) > FORMAT:
            raise InputError(
                f"{store.uri} has format {version}, and this uiscope reads up to {FORMAT}. Upgrade it."
            )
        recipe = _read_recipe(store, document.pop("recipe"))
        if "products" not in document:
            _name_products(document, recipe)
        entries = [SetEntry(**it | {"id": SetId(*it["id"].split("/"))}) for it in document.pop("sets")]
        nearest = document.pop("nearest", None)  # Format 1 has none.
        return Manifest(
            recipe=recipe,
            products={name: ProductEntry(**entry) for name, entry in document.pop("products").items()},
            sets={entry.id: entry for entry in entries},
            sources={
                uri: SourceEntry(**source | {"links": tuple(source.get("links", ()))})
                for uri, source in document.pop("sources").items()
            },
            distances=tuple(document.pop("distances")),
            nearest=nearest and NearestEntry(**nearest),
            exclusions=tuple(Exclusion(**rule) for rule in document.pop("exclusions")),
            **document,
        )
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        uri = store.uri_of(manifest_key(number))
        raise DamagedManifest(f"The manifest {uri} is damaged ({error}).") from error


def _name_products(document: dict[str, Any], recipe: Recipe) -> None:
    """Bring format 1 or 2 up to date. They had three fixed products, and named only the saliency model."""
    fixed = {"embedding": recipe.embedding_digest} | ({"thumbnail": "1"} if recipe.model else {})
    document["products"] = {name: {"digest": digest} for name, digest in fixed.items()}
    if model := document.pop("saliency"):
        document["products"]["attention"] = {"digest": model["digest"][:16], "settings": model}
    for entry in document["sets"]:
        digest = entry.pop("saliency")
        entry["products"] = fixed | {"attention": digest[:16]} if digest else fixed


def parse_projection(data: bytes, digest: str) -> Projection | None:
    """None unless `data` is the projection with this digest."""
    try:
        projection = Projection.from_bytes(data)
    except (SafetensorError, TypeError):
        return None
    return projection if projection.digest == digest else None


def _read_recipe(store: Store, fields: dict[str, Any]) -> Recipe:
    digest = fields["projection"]
    try:
        return Recipe.from_json(fields, _read_projection(store, digest) if digest else None)
    except DamagedProjection as error:
        error.digest, error.recipe = digest, Recipe.from_json(fields | {"projection": None}, None)
        raise


@lru_cache(maxsize=4)
def _read_projection(store: Store, digest: str) -> Projection:
    key = projection_key(digest)
    try:
        if projection := parse_projection(store.read(key), digest):
            return projection
    except Missing as error:
        raise DamagedProjection(store, key, "missing") from error
    raise DamagedProjection(store, key, "its checksum differs")
