"""Read one committed state of an index. Everything loads on first use."""

import shlex
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache, partial
from itertools import chain, groupby
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from uiscope.encoding.recipe import Recipe
from uiscope.errors import InputError, NotFound, unknown
from uiscope.ids import SetId, fold, version_order
from uiscope.index import derived
from uiscope.index.distances import Distances, read_distances
from uiscope.index.manifest import Manifest, SetEntry, read_manifest, require_latest
from uiscope.index.mapped import Arrays, mapped_arrays, save_arrays
from uiscope.index.neighbours import Neighbours, read_neighbours
from uiscope.index.parts import read_rows
from uiscope.index.products import EMBEDDING_COLUMNS, gather_embeddings
from uiscope.index.screens import StoredScreen, read_names, read_screens, read_tables
from uiscope.index.shortlist import SHORTLIST_VERSION, Shortlist, write_shortlist
from uiscope.products import Product, Row, known_products
from uiscope.products.attention import AttentionMap, AttentionProduct
from uiscope.products.thumbnail import Thumbnail, ThumbnailProduct
from uiscope.runtime.cache import cached
from uiscope.storage.store import Location, Store, open_store
from uiscope.transport.sets import PackedSets, Vectors

_SETS_REMEMBERED = 128


@dataclass(frozen=True, eq=False)
class Lineage:
    """Two ascending (sets,) arrays that number each set's app, and its app and platform together."""

    apps: NDArray[np.int64]
    platforms: NDArray[np.int64]

    def newest(self, positions: NDArray[np.int64]) -> NDArray[np.int64]:
        """Of ascending `positions`, the last version of each app on each platform."""
        return positions[np.diff(self.platforms[positions], append=-1) != 0]


class Snapshot:
    """One committed state of an index. Its arrays follow `sets`, ordered by app, platform and version.

    With `verify`, cached arrays are read through and checked before use, as they must be for anything that is
    stored. Without, large ones are checked only if they were written to, or not yet today.
    """

    def __init__(self, store: Store, manifest: Manifest, verify: bool = True) -> None:
        self._verify = verify
        self.store = store
        self.manifest = manifest
        self.number = manifest.number
        self.recipe: Recipe = manifest.recipe
        order = cache(version_order)  # Many sets share a version, and parsing them is most of opening.
        self.sets = sorted(manifest.sets.values(), key=lambda entry: (entry.id[:2], order(entry.id.version)))
        self.position = {entry.id: position for position, entry in enumerate(self.sets)}
        self.offsets = np.cumsum([0, *(entry.screens for entry in self.sets)], dtype=np.int64)
        self._screens = lru_cache(_SETS_REMEMBERED)(partial(_read_screens, store, manifest))
        self._embeddings = lru_cache(_SETS_REMEMBERED)(partial(_read_embeddings, store, manifest))

    @classmethod
    def open(cls, location: Location, number: int | None = None) -> "Snapshot":
        """The latest snapshot, or the one with this number, to answer questions from."""
        store = open_store(location)
        latest = require_latest(store)
        if number is None or number == latest.number:
            return cls(store, latest, verify=False)
        latest.check_kept(number)
        return cls(store, read_manifest(store, number), verify=False)

    def verified(self) -> "Snapshot":
        """The same snapshot with nothing loaded yet, which checks each cached array in full."""
        return Snapshot(self.store, self.manifest)

    def find(self, name: str) -> list[SetEntry]:
        """The set with this id; or the newest on each platform that fits `app` or `app/platform`."""
        wanted = tuple(map(fold, name.rstrip("/").split("/")))
        return newest(entry for entry in self._by_app.get(wanted[0], ()) if entry.id[: len(wanted)] == wanted)

    def resolve(self, name: str) -> SetEntry:
        """The one set that `find` gives for `name`, or an error that offers choices."""
        match self.find(name):
            case [entry]:
                return entry
            case []:
                choices = self._by_app.get(fold(name.partition("/")[0]), self.sets)
                raise NotFound(unknown("set", name, (str(entry.id) for entry in choices), "this index"))
            case several:
                choices_text = ", ".join(str(entry.id) for entry in several)
                raise InputError(f'"{name}" is on more than one platform. Choose from: {choices_text}.')

    def screens(self, entry: SetEntry) -> list[StoredScreen]:
        return self._screens(entry.id)

    def screen_names(self, entry: SetEntry) -> list[str]:
        return [screen.name for screen in self.screens(entry)]

    def screens_of(self, entries: Sequence[SetEntry]) -> dict[SetId, list[StoredScreen]]:
        return read_screens(self.store, entries)

    def embeddings(self, entry: SetEntry) -> Vectors:
        """One set's raw embeddings, read-only, without loading the rest of the index."""
        return self._embeddings(entry.id)

    def set_vectors(self, entry: SetEntry) -> Vectors:
        """One set's projected vectors."""
        return self.recipe.project(self.embeddings(entry))

    def set_of(self, row: int) -> SetEntry:
        """The set that a row of `vectors` belongs to."""
        return self.sets[int(np.searchsorted(self.offsets, row, side="right")) - 1]

    def names_of(self, rows: Sequence[int]) -> list[str]:
        """The screens that these rows of `vectors` are. Only their sets are read."""
        entries = list({entry.id: entry for entry in map(self.set_of, rows)}.values())
        every_row = chain.from_iterable(range(span.start, span.stop) for span in map(self.rows, entries))
        names = dict(zip(every_row, read_names(self.store, entries), strict=True))
        return [names[row] for row in rows]

    def rows(self, entry: SetEntry) -> slice:
        """Where this set's screens lie in `vectors` and `raw_embeddings`."""
        first = int(self.offsets[self.position[entry.id]])
        return slice(first, first + entry.screens)

    def require(self, name: str) -> None:
        """Raise an error that says how to add the product `name`, unless this index has it."""
        if name in self.manifest.products or any(name in entry.products for entry in self.sets):
            return
        if name not in known_products():
            raise unknown("product", name, known_products())
        lack = f'This index has no "{name}" of its screens.'
        if self.recipe.model is None:
            raise InputError(f"{lack} It holds imported vectors. Run: uiscope index SOURCE NEW_INDEX")
        sources, option = list(self.manifest.sources), known_products()[name].option
        command = ["uiscope", "index", sources[0] if len(sources) == 1 else "SOURCE", self.store.uri]
        command += [f"--{option}", "default"] if option else []
        raise InputError(f"{lack} To add it, run: {shlex.join(command)}")

    def read(self, product: type[Product[Row]], screens: Sequence[StoredScreen]) -> list[Row | None]:
        """Each of `screens`' row of `product`, or None if it has none."""
        refs = [screen.products.get(product.name) for screen in screens]
        rows = iter(read_rows(self.store, [ref for ref in refs if ref]))
        return [product.from_columns(next(rows)) if ref else None for ref in refs]

    def thumbnails(self, screens: Sequence[StoredScreen]) -> list[Thumbnail | None]:
        """Those of `screens`. Imported vectors have none."""
        return self.read(ThumbnailProduct, screens)

    def attention(self, screens: Sequence[StoredScreen]) -> list[AttentionMap | None]:
        """The maps of `screens`. Those indexed without a saliency model have none."""
        return self.read(AttentionProduct, screens)

    @cached_property
    def lineage(self) -> Lineage:
        def numbered(parts: int) -> NDArray[np.int64]:
            numbers: dict[tuple[str, ...], int] = {}
            return np.array([numbers.setdefault(it.id[:parts], len(numbers)) for it in self.sets], np.int64)

        return Lineage(numbered(1), numbered(2))

    @cached_property
    def raw_embeddings(self) -> PackedSets:
        """All embeddings, memory-mapped. Text shares their space."""
        write = partial(derived.write_embeddings, store=self.store, sets=self.sets, dim=self.recipe.dim)
        return PackedSets(self._mapped("raw", self._identity, write)["rows"], self.offsets)

    @cached_property
    def vectors(self) -> PackedSets:
        """All projected vectors, memory-mapped. Distances are between these."""
        if self.recipe.projection is None:
            return self.raw_embeddings

        def write(folder: Path) -> None:
            derived.write_vectors(folder, self.verified().raw_embeddings, self.recipe)

        return PackedSets(self._mapped("vectors", self._identity, write)["rows"], self.offsets)

    @cached_property
    def sketch(self) -> Arrays:
        """What the search for nearest sets bounds distances with."""
        from uiscope.transport.search import SKETCH_VERSION

        return self._from_vectors("sketches", [SKETCH_VERSION, *self._identity], derived.write_sketch)

    @cached_property
    def centroids(self) -> NDArray[np.float32]:
        """Each set's mean vector, with which that search shortlists sets."""
        return self._from_vectors("centroids", self._identity, derived.write_centroids)["rows"]

    @cached_property
    def raw_shortlist(self) -> Shortlist:
        """Of the rows of `raw_embeddings`."""
        return self._shortlist("raw-shortlists", lambda: self.verified().raw_embeddings)

    @cached_property
    def shortlist(self) -> Shortlist:
        """Of the rows of `vectors`."""
        if self.recipe.projection is None:
            return self.raw_shortlist
        return self._shortlist("shortlists", lambda: self.verified().vectors)

    @cached_property
    def neighbours(self) -> Neighbours | None:
        """What `pairs --nearest` stored, if it ran."""
        nearest = self.manifest.nearest
        return read_neighbours(self.store, nearest.file, self.sets) if nearest else None

    @cached_property
    def stored_distances(self) -> Distances | None:
        """(sets, sets), NaN for pairs that `pairs` has not solved; None if it never ran."""
        files, digests = self.manifest.distances, [entry.digest for entry in self.sets]
        if not files:
            return None

        def write(folder: Path) -> None:
            save_arrays(folder, {"matrix": read_distances(self.store, files, digests)[0]})

        return self._mapped("distances", [*files, *digests], write)["matrix"]

    @cached_property
    def _by_app(self) -> dict[str, list[SetEntry]]:
        return {app: list(sets) for app, sets in groupby(self.sets, lambda entry: entry.id.app)}

    @cached_property
    def _identity(self) -> list[str]:
        return [self.recipe.digest, *(entry.place for entry in self.sets)]

    def _mapped(self, kind: str, key: object, write: Callable[[Path], None]) -> Arrays:
        return mapped_arrays(kind, key, write, verify=self._verify)

    def _from_vectors(self, kind: str, key: object, write: Callable[[Path, PackedSets], None]) -> Arrays:
        return self._mapped(kind, key, lambda folder: write(folder, self.verified().vectors))

    def _shortlist(self, kind: str, space: Callable[[], PackedSets]) -> Shortlist:
        key = [SHORTLIST_VERSION, *self._identity]
        return cached(kind, key, lambda folder: write_shortlist(folder, space()), Shortlist)


def _read_screens(store: Store, manifest: Manifest, key: SetId) -> list[StoredScreen]:
    return read_screens(store, [manifest.sets[key]])[key]


def _read_embeddings(store: Store, manifest: Manifest, key: SetId) -> Vectors:
    entry = manifest.sets[key]
    embeddings = np.empty((entry.screens, manifest.recipe.dim), np.float32)
    gather_embeddings(store, read_tables(store, [entry], EMBEDDING_COLUMNS), embeddings)
    embeddings.flags.writeable = False
    return embeddings


def newest(entries: Iterable[SetEntry]) -> list[SetEntry]:
    """Of `entries` in a snapshot's order, the last version of each app on each platform."""
    return list({entry.id[:2]: entry for entry in entries}.values())
