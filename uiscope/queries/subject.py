"""The screens that a question is about: an indexed set, or new screenshots embedded with its recipe."""

import hashlib
import os
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import lru_cache, partial
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Annotated

from uiscope.catalogue.listing import Rejected, visible_files
from uiscope.catalogue.names import with_utf8_names
from uiscope.encoding.recipe import Recipe
from uiscope.errors import InputError, unknown
from uiscope.fanout import on_threads
from uiscope.ids import UNKNOWN_PLATFORM, fold
from uiscope.index.manifest import SetEntry
from uiscope.index.products import Thumbnail
from uiscope.index.snapshot import Snapshot
from uiscope.parameters import Input, about
from uiscope.storage.store import Listed, Location, Store, open_store
from uiscope.transport.sets import Vectors, check_size

if TYPE_CHECKING:
    from uiscope.encoding.images import ImageEncoder
    from uiscope.encoding.preprocess import ScreenViews

_DECODERS = 2  # Each may hold a gigabyte, for a picture at the pixel limit.
_File = tuple[str, bytes | Callable[[], bytes]]


@dataclass(frozen=True, eq=False)
class Subject:
    """`embeddings` and `vectors` have a row for each of `screens`. `entry` is None for new screenshots.

    `thumbnails(rows)` gives those screens' pictures, which imported vectors lack. `hashes` has the SHA-256
    of each new screenshot's file.
    """

    name: str
    platform: str
    screens: list[str]
    embeddings: Vectors
    vectors: Vectors
    thumbnails: Callable[[Sequence[int]], list[Thumbnail | None]]
    entry: SetEntry | None = None
    rejected: list[Rejected] = field(default_factory=list)
    hashes: list[str] = field(default_factory=list)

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
QuerySet = Annotated[Subject, about(_SET_HELP, "SET", input=Input.SET_OR_UPLOAD)]
OtherSet = Annotated[Subject, about(_SET_HELP, "SET", input=Input.SET)]


def load_subject(snapshot: Snapshot, query: Location, platform: str | None = None) -> Subject:
    """The set that `query` names; else, or if it is a `Path`, the screenshots in that folder or file."""
    name = os.fspath(query)
    if isinstance(query, str) and snapshot.find(name):
        return indexed_subject(snapshot, snapshot.resolve(name))
    path = Path(name).expanduser()
    if name and path.is_file():
        return files_subject(snapshot, [path], platform)
    if name.startswith("s3://") or (name and path.is_dir()):
        store = with_utf8_names(open_store(name))
        files = visible_files(store)
        if not files:
            raise InputError(f"There are no screenshots in {store.uri}.")
        check_size(len(files))
        readers = [(file.key, partial(_read_listed, store, file)) for file in files]
        return new_subject(snapshot, store.uri, readers, platform)
    if isinstance(query, str) and not name.startswith(("/", ".", "~")):
        snapshot.resolve(name)  # Raises, with the closest sets.
    raise InputError(f"There is no folder {name}.")


def indexed_subject(snapshot: Snapshot, entry: SetEntry) -> Subject:
    """The screens of one set of the index."""
    return Subject(
        name=str(entry.id),
        platform=entry.id.platform,
        screens=snapshot.screen_names(entry),
        embeddings=snapshot.embeddings(entry),
        vectors=snapshot.set_vectors(entry),
        thumbnails=lambda rows: snapshot.thumbnails([snapshot.screens(entry)[row] for row in rows]),
        entry=entry,
    )


def files_subject(snapshot: Snapshot, paths: Sequence[Location], platform: str | None = None) -> Subject:
    """Files that the user named one by one, so that a bad one is an error. Screens are named as given."""
    from uiscope.imaging.decode import read_file

    files = [(os.fspath(path), partial(read_file, Path(path).expanduser())) for path in paths]
    subject = new_subject(snapshot, ", ".join(name for name, _ in files), files, platform)
    if subject.rejected:
        raise InputError("\n".join(f"{file.uri}: {file.reason}" for file in subject.rejected))
    return subject


def new_subject(
    snapshot: Snapshot,
    name: str,
    files: Iterable[_File],
    platform: str | None = None,
    embed: Callable[[list["ScreenViews"]], Vectors] | None = None,
) -> Subject:
    """Embed (name, bytes) pairs exactly as indexing does. Bad files are left out and go in `rejected`.

    In place of bytes there may be a function that reads them, so that few files are held at a time.
    `embed` is the recipe's image encoder, for a caller that has one loaded.
    """
    from uiscope.encoding.preprocess import shrink
    from uiscope.imaging.decode import BadImage, decode_picture
    from uiscope.imaging.thumbnail import stored_thumbnail

    recipe = snapshot.recipe
    recipe.require_model()
    if recipe.uses_frames and not platform:
        raise InputError("This index's recipe draws a device frame, so new screenshots need --platform.")
    platform = fold(platform or UNKNOWN_PLATFORM)

    def prepare(file: _File) -> tuple[str, "ScreenViews", Thumbnail, str] | Rejected:
        screen, data = file
        try:
            content = data() if callable(data) else data
            picture = decode_picture(content)
        except BadImage as error:
            return Rejected(screen, str(error))
        pixels, sha256 = picture.pixels, hashlib.sha256(content).hexdigest()
        small = Thumbnail(stored_thumbnail(picture), pixels.shape[1], pixels.shape[0])
        return unicodedata.normalize("NFC", screen), shrink(pixels, recipe, platform), small, sha256

    prepared = list(on_threads(prepare, files, _DECODERS))
    rejected = [file for file in prepared if isinstance(file, Rejected)]
    if len(rejected) == len(prepared):
        raise InputError(
            "\n".join([f"No usable screenshot in {name}.", *(f"{r.uri}: {r.reason}" for r in rejected[:5])])
        )
    screens, shrunk, thumbnails, hashes = zip(
        *(one for one in prepared if not isinstance(one, Rejected)), strict=True
    )
    embeddings = (embed or _encoder(recipe).embed)(list(shrunk))
    return Subject(
        name=name,
        platform=platform,
        screens=list(screens),
        embeddings=embeddings,
        vectors=recipe.project(embeddings),
        thumbnails=lambda rows: [thumbnails[row] for row in rows],
        rejected=rejected,
        hashes=list(hashes),
    )


def _read_listed(store: Store, file: Listed) -> bytes:
    from uiscope.imaging import decode

    decode.check_size(file.size)
    return store.read(file.key)


@lru_cache(maxsize=1)
def _encoder(recipe: Recipe) -> "ImageEncoder":
    from uiscope.encoding.images import ImageEncoder

    return ImageEncoder(recipe)
