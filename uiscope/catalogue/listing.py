"""List a catalogue into sets of files."""

import hashlib
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain, groupby
from operator import attrgetter, itemgetter
from posixpath import basename

from uiscope.catalogue.layout import TABLE, Layout, detect_layout
from uiscope.catalogue.packed import Packed
from uiscope.catalogue.uri_table import UriTable, look_up
from uiscope.errors import InputError
from uiscope.ids import SetId
from uiscope.storage.store import Listed, Location, StorageFault, Store, open_store

METADATA_FILE = "apps.csv"
_IMAGE_SUFFIXES = (
    ".png",
    ".jpg",
    ".jpeg",
    ".webp",
    ".heic",
    ".heif",
    ".avif",
    ".gif",
    ".bmp",
    ".tif",
    ".tiff",
)
_CLUTTER = frozenset(
    [
        "__macosx",
        "thumbs.db",
        "ehthumbs.db",
        "desktop.ini",
        "@eadir",
        "icon\r",
        "$recycle.bin",
        "system volume information",
    ]
)
_FILES_PER_REQUEST = 1000  # A page of S3's listing.
_LISTING_THREADS = 8

Source = Store | UriTable
Files = dict[str, Listed]
"""A set's files by screen name."""
_Row = tuple[str, int, str, float]
"""The fields of a `Listed`, which are several times as quick to pack."""


@dataclass(frozen=True)
class Rejected:
    """A file that is no usable screen."""

    uri: str
    reason: str


@dataclass(frozen=True, slots=True)
class _Group:
    """Files that share their folder and suffix, and so their set. `sample` is the key of one."""

    sample: str
    rows: Packed[list[_Row]]


@dataclass(frozen=True, slots=True)
class _Placed:
    """`name_of` gives the screen name for a key. Whatever lies under the folder `root` may be of this set."""

    group: _Group
    root: str
    name_of: Callable[[str], str]


@dataclass(frozen=True, slots=True)
class ListedSet:
    """`digest` changes when any file is added, removed, renamed or rewritten."""

    digest: str
    size: int
    _groups: Sequence[_Placed]

    def files(self) -> Files:
        """Unpacked on each call, so that a caller holds only the sets that it is working on."""
        return {name: Listed(*row) for name, row in _by_name(self._groups)[0].items()}


@dataclass(frozen=True)
class Listing:
    layout: Layout
    sets: dict[SetId, ListedSet]
    rejected: list[Rejected]
    metadata_key: str | None

    def among(self, files: Collection[Listed]) -> set[Listed]:
        """Those of `files` that are in a set, with the same size and stamp."""
        if not files:
            return set()
        kinds = {_kind(file.key) for file in files}
        return {
            file
            for listed in self.sets.values()
            for placed in listed._groups
            if self.layout.levels == (TABLE,) or _kind(placed.group.sample) in kinds
            for row in placed.group.rows.unpack()
            if (file := Listed(*row)) in files
        }


def open_catalogue(location: Location) -> Source:
    """A folder or prefix, or a table of files."""
    store = open_store(location)
    return UriTable(store.uri) if store.uri.lower().endswith(".csv") else store


def list_catalogue(source: Source, layout: Layout | None = None, skip_uri: str = "") -> Listing:
    """The sets in `source`, leaving out what lies under `skip_uri`. The layout is detected if not given.

    Every file in a set's folder counts, whatever its extension: only its bytes can tell if it is an image.
    """
    if isinstance(source, UriTable):
        return _list_table(source)
    groups, metadata_key = _grouped(source, [""], skip_uri)
    if not groups:
        raise InputError(f"There are no screenshots in {source.uri}.")
    if layout is None:
        samples = [group.sample for group in groups]
        layout = detect_layout(list(filter(_is_named_as_image, samples)) or samples, source.uri)
    listing = _sort_into_sets(source, groups, layout, metadata_key)
    if not listing.sets:
        raise InputError(f"There are no screenshots in {source.uri} that fit the layout {layout}.")
    return listing


def list_again(source: Source, earlier: Listing, sets: Iterable[SetId], skip_uri: str = "") -> Listing:
    """A listing that is whole for `sets`: of their folders alone, if that takes fewer requests than all."""
    roots = sorted({placed.root for key in sets for placed in earlier.sets[key]._groups})
    pages = sum(listed.size for listed in earlier.sets.values()) / _FILES_PER_REQUEST
    if (
        isinstance(source, UriTable)
        or earlier.layout.skips_a_level  # A set may have gained a folder anywhere.
        or len(roots) > max(pages, _LISTING_THREADS)
    ):
        return list_catalogue(source, earlier.layout, skip_uri)
    outermost = [
        root for root in roots if not any(root.startswith(other) for other in roots if other != root)
    ]
    return _sort_into_sets(source, _grouped(source, outermost, skip_uri)[0], earlier.layout, None)


def visible_files(source: Store) -> list[Listed]:
    """All files in key order, without those that systems and archivers leave about."""
    return sorted((file for file in source.list() if not _is_clutter(file.key)), key=lambda file: file.key)


def _grouped(source: Store, roots: Sequence[str], skip_uri: str) -> tuple[list[_Group], str | None]:
    """The visible files under `roots`, and the key of the metadata if it is among them."""
    skipped = f"{skip_uri}/".removeprefix(f"{source.uri}/")
    inside = skipped != f"{skip_uri}/"
    metadata_keys = []

    def groups_under(root: str) -> Iterator[_Group]:
        split = ((*file.key.rpartition("/"), file) for file in source.list(root.removesuffix("/")))
        for folder, files in groupby(split, itemgetter(0)):
            if _is_clutter(folder) or (inside and f"{folder}/".startswith(skipped)):
                continue
            by_suffix = defaultdict(list)
            for _, _, name, file in files:
                if not folder and name.lower() == METADATA_FILE:
                    metadata_keys.append(name)
                elif not _is_clutter_name(name):
                    by_suffix[_suffix(name)].append((file.key, file.size, file.stamp, file.modified))
            yield from (_Group(rows[0][0], Packed(rows)) for rows in map(sorted, by_suffix.values()))

    if len(roots) == 1:  # In this thread, which Ctrl-C reaches.
        groups = list(groups_under(roots[0]))
    else:
        with ThreadPoolExecutor(_LISTING_THREADS) as pool:
            groups = list(chain.from_iterable(pool.map(lambda root: list(groups_under(root)), roots)))
    return groups, min(metadata_keys, default=None)


def _kind(key: str) -> tuple[str, str]:
    """What the files of a group share."""
    folder, _, name = key.rpartition("/")
    return folder, _suffix(name)


def _suffix(name: str) -> str:
    return name[name.rfind(".") :]


def _sort_into_sets(
    source: Store, groups: Iterable[_Group], layout: Layout, metadata_key: str | None
) -> Listing:
    placed, strays = defaultdict(list), {}
    for group in sorted(groups, key=attrgetter("sample")):
        if place := layout.place(source.uri, group.sample):
            set_id, name = place
            placed[set_id].append(_place(group, name))
            continue
        for key, _, stamp, _ in group.rows.unpack():
            if not stamp:  # It may stand for a whole app, which must not look gone.
                raise StorageFault(f"Cannot list {source.uri_of(key)}: it is a link to nothing.")
            if _is_named_as_image(key):
                strays[key] = f"not in a folder of the layout {layout}"
    return _listing(source, layout, placed, strays, metadata_key)


def _place(group: _Group, name: str) -> _Placed:
    """`name` is the sample's screen name: the end of its key, or more if the source lies within a set."""
    if group.sample.endswith(name):
        root = group.sample.removesuffix(name)
        return _Placed(group, root, itemgetter(slice(len(root), None)))
    return _Placed(group, "", name.removesuffix(group.sample).__add__)


def _list_table(table: UriTable) -> Listing:
    places, metadata = table.places(), table.beside(METADATA_FILE)
    if not places:
        raise InputError(f"{table.uri} lists no files.")
    found = look_up([*places, metadata])
    rows, names = defaultdict(list), {uri: name for uri, (_, name) in places.items()}
    for uri, (set_id, _) in places.items():
        # A file that is not there stays listed, so that reading it is a fault and its set is held.
        file = found.get(uri, Listed(uri, 0, ""))
        rows[set_id].append((file.key, file.size, file.stamp, file.modified))
    placed = {key: [_Placed(_Group("", Packed(own)), "", names.__getitem__)] for key, own in rows.items()}
    metadata_key = metadata if metadata in found.keys() - {table.uri} else None
    return _listing(table, Layout((TABLE,)), placed, {}, metadata_key)


def _listing(
    source: Source,
    layout: Layout,
    placed: Mapping[SetId, Sequence[_Placed]],
    problems: dict[str, str],
    metadata_key: str | None,
) -> Listing:
    sets = {}
    for set_id, groups in sorted(placed.items()):
        rows, left_out = _by_name(groups)
        for key, name in left_out.items():
            problems[key] = (
                f"{rows[name][0]} is already the screen {name} of {set_id}"
                if name
                else "its name is not UTF-8"
            )
        if rows:
            lines = [f"{key}\0{size}\0{stamp}" for key, size, stamp, _ in rows.values()]
            if layout.levels == (TABLE,):  # There, a key does not settle its screen's name.
                lines += [f"{key}\0{name}" for name, (key, *_) in rows.items() if name != basename(key)]
            digest = hashlib.sha256("\0".join(lines).encode()).hexdigest()[:32]
            sets[set_id] = ListedSet(digest, len(rows), groups)
    rejected = [Rejected(_as_text(source.uri_of(key)), problem) for key, problem in sorted(problems.items())]
    return Listing(layout, sets, rejected, metadata_key)


def _by_name(groups: Sequence[_Placed]) -> tuple[dict[str, _Row], dict[str, str | None]]:
    """A set's files in key order; and for each key left out, the name that an earlier took, if it is text."""
    named = [(row, placed.name_of(row[0])) for placed in groups for row in placed.group.rows.unpack()]
    rows: dict[str, _Row] = {}
    left_out: dict[str, str | None] = {}
    for row, name in named:
        key = row[0]
        if not key.isascii() and _as_text(key) != key:
            left_out[key] = None
        elif rows.setdefault(name := unicodedata.normalize("NFC", name), row) is not row:
            left_out[key] = name
    return dict(sorted(rows.items(), key=itemgetter(1))), left_out


def _is_named_as_image(key: str) -> bool:
    return key.lower().endswith(_IMAGE_SUFFIXES)


def _is_clutter(key: str) -> bool:
    return any(map(_is_clutter_name, key.split("/")))


def _is_clutter_name(name: str) -> bool:
    return name[:1] == "." or name.lower() in _CLUTTER or name.endswith("_$folder$")


def _as_text(name: str) -> str:
    return name.encode(errors="replace").decode()
