"""The screens that a question is about: an indexed set, or new screenshots embedded with its recipe."""

import hashlib
import os
import unicodedata
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cache, lru_cache, partial
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Protocol

import numpy as np

from uiscope.catalogue.listing import Rejected, visible_files
from uiscope.catalogue.names import with_utf8_names
from uiscope.errors import InputError, unknown
from uiscope.fanout import on_threads
from uiscope.ids import UNKNOWN_PLATFORM, fold
from uiscope.index.manifest import SetEntry
from uiscope.index.snapshot import Snapshot
from uiscope.parameters import Input, about
from uiscope.products import Product, Row, known_products
from uiscope.products.embedding import EmbeddingProduct
from uiscope.products.thumbnail import Thumbnail, ThumbnailProduct
from uiscope.storage.store import Listed, Location, Store, open_store
from uiscope.transport.sets import Vectors, check_size

_DECODERS = 2  # Each may hold a gigabyte, for a picture at the pixel limit.
_File = tuple[str, bytes | Callable[[], bytes]]


class RowReader(Protocol):
    """A function that gives the row of `product` for each screen in `rows`, or None if it has none."""

    def __call__(self, product: type[Product[Row]], rows: Sequence[int], /) -> list[Row | None]: ...


@dataclass(frozen=True, eq=False)
class QueryScreens:
    """The screens that a question is about. `embeddings` and `vectors` have a row for each of `screens`.

    `read(SomeProduct, rows)` gives those screens' rows of any product. For new screenshots `entry` is None,
    and `hashes` has the SHA-256 of each file.
    """

    name: str
    platform: str
    screens: list[str]
    embeddings: Vectors
    vectors: Vectors
    read: RowReader
    entry: SetEntry | None = None
    rejected: list[Rejected] = field(default_factory=list)
    hashes: list[str] = field(default_factory=list)

    def thumbnails(self, rows: Sequence[int]) -> list[Thumbnail | None]:
        """The pictures of the screens in `rows`. Imported vectors have none."""
        return self.read(ThumbnailProduct, rows)

    def rows(self, pattern: str) -> list[int]:
        """The screens with this name, with or without its extension; else those that match it as a glob."""
        wanted, names = fold(pattern), [fold(screen) for screen in self.screens]
        rows = (
            [row for row, screen in enumerate(self.screens) if screen == pattern]
            or [
                row
                for row, name in enumerate(names)
                if wanted in (name, name.removesuffix(PurePosixPath(name).suffix))
            ]
            or [row for row, name in enumerate(names) if fnmatchcase(name, wanted)]
        )
        if not rows:
            raise unknown("screen", pattern, self.screens, self.name)
        return rows


_SET_HELP = "app, app/platform or app/platform/version, for the newest; or new screenshots"
QuerySet = Annotated[QueryScreens, about(_SET_HELP, "SET", input=Input.SET_OR_UPLOAD)]
OtherSet = Annotated[QueryScreens, about(_SET_HELP, "SET", input=Input.SET)]


def load_query(
    snapshot: Snapshot, query: Location, platform: str | None = None, needs: Collection[str] = ()
) -> QueryScreens:
    """The set that `query` names; else, or if it is a `Path`, the screenshots in that folder or file."""
    name = os.fspath(query)
    if isinstance(query, str) and snapshot.find(name):
        return indexed_query(snapshot, snapshot.resolve(name))
    path = Path(name).expanduser()
    if name and path.is_file():
        return query_of_files(snapshot, [path], platform, needs)
    if name.startswith("s3://") or (name and path.is_dir()):
        store = with_utf8_names(open_store(name))
        files = visible_files(store)
        if not files:
            raise InputError(f"There are no screenshots in {store.uri}.")
        check_size(len(files))
        readers = [(file.key, partial(_read_listed, store, file)) for file in files]
        return new_query(snapshot, store.uri, readers, platform, needs)
    if isinstance(query, str) and not name.startswith(("/", ".", "~")):
        snapshot.resolve(name)  # Raises, with the closest sets.
    raise InputError(f"There is no folder {name}.")


def indexed_query(snapshot: Snapshot, entry: SetEntry) -> QueryScreens:
    """The screens of `entry`, a set of the index."""
    return QueryScreens(
        name=str(entry.id),
        platform=entry.id.platform,
        screens=snapshot.screen_names(entry),
        embeddings=snapshot.embeddings(entry),
        vectors=snapshot.set_vectors(entry),
        read=lambda product, rows: snapshot.read(product, [snapshot.screens(entry)[row] for row in rows]),
        entry=entry,
    )


def query_of_files(
    snapshot: Snapshot, paths: Sequence[Location], platform: str | None = None, needs: Collection[str] = ()
) -> QueryScreens:
    """`new_query` for `paths` that the user named one by one, so that a bad one is an error."""
    from uiscope.imaging.decode import read_file

    files = [(os.fspath(path), partial(read_file, Path(path).expanduser())) for path in paths]
    query = new_query(snapshot, ", ".join(name for name, _ in files), files, platform, needs)
    if query.rejected:
        raise InputError("\n".join(f"{file.uri}: {file.reason}" for file in query.rejected))
    return query


def new_query(
    snapshot: Snapshot,
    name: str,
    files: Iterable[_File],
    platform: str | None = None,
    needs: Collection[str] = (),
    models: Mapping[str, Any] | None = None,
) -> QueryScreens:
    """A `platform` set called `name`, of `files` as (name, bytes) pairs. Bad files go in `rejected`.

    In place of bytes there may be a function that reads them, so that few files are held at a time. Only the
    embedding's model runs, and those of the products named in `needs`. `models` has any that the caller has
    loaded already, by product name.
    """
    from uiscope.imaging.decode import BadImage, decode_picture

    recipe = snapshot.recipe
    recipe.require_model()
    if recipe.uses_frames and not platform:
        raise InputError("This index's recipe draws a device frame, so new screenshots need --platform.")
    platform = fold(platform or UNKNOWN_PLATFORM)
    products = [
        product(recipe, stored.settings)
        for key, product in known_products().items()
        if (stored := snapshot.manifest.products.get(key))
        and (not product.uses_model or key in (EmbeddingProduct.name, *needs))
    ]

    def prepare(file: _File) -> tuple[Any, ...] | Rejected:
        screen, data = file
        try:
            content = data() if callable(data) else data
            picture = decode_picture(content)
        except BadImage as error:
            return Rejected(screen, str(error))
        inputs = (product.prepare(picture, platform, None) for product in products)
        return unicodedata.normalize("NFC", screen), hashlib.sha256(content).hexdigest(), *inputs

    prepared = list(on_threads(prepare, files, _DECODERS))
    rejected = [file for file in prepared if isinstance(file, Rejected)]
    if len(rejected) == len(prepared):
        raise InputError(
            "\n".join([f"No usable screenshot in {name}.", *(f"{r.uri}: {r.reason}" for r in rejected[:5])])
        )
    screens, hashes, *batches = zip(*(one for one in prepared if not isinstance(one, Rejected)), strict=True)
    made = {
        product.name: product.run(batch, (models or {}).get(product.name) or _loader(product.name)(product))
        for product, batch in zip(products, batches, strict=True)
    }
    embeddings = np.stack(made[EmbeddingProduct.name])
    return QueryScreens(
        name=name,
        platform=platform,
        screens=list(screens),
        embeddings=embeddings,
        vectors=recipe.project(embeddings),
        read=lambda product, rows: [
            made[product.name][row] if product.name in made else None for row in rows
        ],
        rejected=rejected,
        hashes=list(hashes),
    )


def _read_listed(store: Store, file: Listed) -> bytes:
    from uiscope.imaging import decode

    decode.check_size(file.size)
    return store.read(file.key)


@cache
def _loader(name: str) -> Callable[[Product[Any]], Any]:
    """Loads the models of the product `name`, and keeps the last."""
    return lru_cache(maxsize=1)(lambda product: product.load(None, None))
