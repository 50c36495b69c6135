"""Image files, found by the names that logs and tables use for them."""

import unicodedata
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from typing import Generic, TypeVar

from uiscope.errors import InputError

IMAGE_SUFFIXES = {".png", ".jpg", ".jpeg", ".webp", ".bmp", ".tif", ".tiff", ".gif", ".heic", ".avif"}
MEDIA_SUFFIXES = IMAGE_SUFFIXES | {".avi", ".mp4", ".wmv"}

Named = TypeVar("Named")


class NameLookup(Generic[Named]):
    """A lookup by file name that ignores case, leading folders and a changed or missing suffix."""

    def __init__(self, named: Iterable[tuple[str, Named]] = ()) -> None:
        self.named = dict(named)
        self._by_stem: dict[str, list[str]] = {}
        for name in self.named:
            self._by_stem.setdefault(_stem(_folded(name)), []).append(name)

    def find(self, name: str) -> Named | None:
        """The best match for `name`, or None. A name that fits two equally well is refused."""
        if name in self.named:
            return self.named[name]
        wanted = _folded(name)
        likeness = {
            candidate: (path.parent == wanted.parent, path.name == wanted.name)
            for candidate in self._by_stem.get(_stem(wanted), [])
            if _folders_agree(path := _folded(candidate), wanted)
        }
        best = [candidate for candidate in likeness if likeness[candidate] == max(likeness.values())]
        if len(best) > 1:
            raise InputError(f'"{name}" could be {best[0]} or {best[1]}. Give its full name.')
        return self.named[best[0]] if best else None


ImageFiles = NameLookup[Path]


def _folded(name: str) -> PurePosixPath:
    return PurePosixPath(unicodedata.normalize("NFKC", name).casefold().replace("\\", "/"))


def _stem(path: PurePosixPath) -> str:
    return path.stem if path.suffix in MEDIA_SUFFIXES else path.name


def _folders_agree(a: PurePosixPath, b: PurePosixPath) -> bool:
    """One may leave out leading folders, but `v1/home.png` is never `v2/home.png`."""
    return all(x == y for x, y in zip(reversed(a.parent.parts), reversed(b.parent.parts), strict=False))


def visible_files(folder: Path, suffixes: Iterable[str], pattern: str = "**/*") -> list[Path]:
    """The files in `folder` that match `pattern` and `suffixes`, sorted, and without hidden ones."""
    wanted = set(suffixes)
    paths = (path for path in folder.glob(pattern) if path.suffix.lower() in wanted and path.is_file())
    return sorted(p for p in paths if not any(part.startswith(".") for part in p.relative_to(folder).parts))


def images_in(place: Path | None, pattern: str = "**/*") -> ImageFiles:
    """The images in the folder `place` that match `pattern`, by relative path; or one file; or none."""
    if place is None:
        return NameLookup()
    if place.is_file():
        return NameLookup([(place.name, place)])
    if not place.is_dir():
        raise InputError(f"No folder or file {place}.")
    paths = visible_files(place, IMAGE_SUFFIXES, pattern)
    return NameLookup((path.relative_to(place).as_posix(), path) for path in paths)


def child(folder: Path, *names: str) -> Path | None:
    """The first of `names` that `folder` holds, in any case."""
    present = {path.name.casefold(): path for path in folder.iterdir()}
    return next((present[name] for name in names if name in present), None)
