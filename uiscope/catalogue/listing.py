"""List a catalogue into sets of files."""

import hashlib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, groupby
from operator import attrgetter, itemgetter
from posixpath import basename, dirname, splitext

from uiscope.catalogue.fastlane import FASTLANE, Projects, are_plain, by_products, find_screenshot
from uiscope.catalogue.layout import TABLE, Layout, detect_layout
from uiscope.catalogue.metadata import METADATA_FILES, check_tables_agree
from uiscope.catalogue.names import as_utf8, open_folder, with_utf8_names
from uiscope.catalogue.packed import Packed
from uiscope.catalogue.uri_table import UriTable, look_up
from uiscope.errors import InputError
from uiscope.fanout import on_threads
from uiscope.ids import SetId, misordered_dates
from uiscope.storage.store import Listed, Location, StorageFault, Store, check_recordable, open_store
from uiscope.tables import TABLE_SUFFIXES

_IMAGE_NAME = re.compile(r"\.(png|jpe?g|webp|hei[cf]|avif|gif|bmp|tiff?)\Z", re.IGNORECASE)
_CLUTTER = {"__macosx", "icon\r", "@eadir"}  # Of macOS and Synology, and then of Windows.
_CLUTTER |= {"thumbs.db", "ehthumbs.db", "desktop.ini", "$recycle.bin", "system volume information"}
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
    """Files that share their folder, suffix and device, and so their set. `sample` is the key of one."""

    sample: str
    rows: Packed[list[_Row]]


@dataclass(frozen=True, slots=True)
class _Placed:
    """A group in a set. `name_of` gives a key's screen name. All under `root` may be the set's."""

    group: _Group
    root: str
    name_of: Callable[[str], str]


@dataclass(frozen=True, slots=True)
class ListedSet:
    """A set's files in a catalogue. `digest` changes when any is added, removed, renamed or rewritten."""

    digest: str
    size: int
    _groups: Sequence[_Placed]

    def files(self) -> Files:
        """Unpacked on each call, so that a caller holds only the sets that it is working on."""
        return {name: Listed(*row) for name, row in _by_name(self._groups)[0].items()}


@dataclass(frozen=True)
class Listing:
    """What a catalogue holds: its sets, the files that fit none, and the key of its metadata table."""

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
    """The catalogue at `location`: a folder or prefix, or a table of files."""
    store = with_utf8_names(open_store(location))
    check_recordable(store.uri)
    return UriTable(store.uri) if store.uri.lower().endswith(TABLE_SUFFIXES) else store


def list_catalogue(source: Source, layout: Layout | None = None, skip_uri: str = "") -> Listing:
    """The sets in `source`, leaving out what lies under `skip_uri`. The layout is detected if not given.

    Every file in a set's folder counts, whatever its extension: only its bytes can tell if it is an image.
    """
    if isinstance(source, UriTable):
        return _list_table(source)
    groups, tables = _grouped(source, [""], skip_uri)
    if not groups:
        raise InputError(f"There are no screenshots in {source.uri}.")
    listing = _sort_into_sets(source, groups, layout, tables)
    if not listing.sets:
        raise InputError(f"There are no screenshots in {source.uri} that fit the layout {listing.layout}.")
    return listing


def list_again(source: Source, earlier: Listing, sets: Iterable[SetId], skip_uri: str = "") -> Listing:
    """List `sets` anew: only their folders in `earlier`, if that takes fewer requests than all."""
    roots = sorted({placed.root for key in sets for placed in earlier.sets[key]._groups})
    pages = sum(listed.size for listed in earlier.sets.values()) / _FILES_PER_REQUEST
    if (
        isinstance(source, UriTable)
        or earlier.layout.skips_a_level  # A set may have gained a folder anywhere.
        or len(roots) > max(pages, _LISTING_THREADS)
    ):
        return list_catalogue(source, earlier.layout, skip_uri)
    outermost = [root for root in roots if not any(root.startswith(it) for it in roots if it != root)]
    return _sort_into_sets(source, _grouped(source, outermost, skip_uri)[0], earlier.layout, [])


def visible_files(source: Store) -> list[Listed]:
    """What may be screens in `source`, in key order: no clutter, metadata, or by-products of fastlane."""
    files = {file.key: file for file in source.list() if not _is_clutter(file.key)}
    keys = files.keys() - by_products(source.uri, files)
    return [files[key] for key in sorted(keys) if key.lower() not in METADATA_FILES]


def _grouped(source: Store, roots: Sequence[str], skip_uri: str) -> tuple[list[_Group], list[str]]:
    """The visible files under `roots`, and the keys of the metadata tables among them."""
    skip_uri = as_utf8(skip_uri)
    skipped = f"{skip_uri}/".removeprefix(f"{source.uri}/")
    inside = skipped != f"{skip_uri}/"
    metadata_keys = []

    def groups_under(root: str) -> Iterator[_Group]:
        split = ((*file.key.rpartition("/"), file) for file in source.list(root.removesuffix("/")))
        for folder, files in groupby(split, itemgetter(0)):
            if _is_clutter(folder) or (inside and f"{folder}/".startswith(skipped)):
                continue
            by_suffix: dict[str, list[_Row]] = defaultdict(list)
            for _, _, name, file in files:
                if not folder and name.lower() in METADATA_FILES:
                    metadata_keys.append(name)
                elif not _is_clutter_name(name):
                    by_suffix[_suffix(name)].append((file.key, file.size, file.stamp, file.modified))
            alike = list(by_suffix.values())
            if FASTLANE in f"{source.uri}/{folder}".lower():
                alike = _by_device(source.uri, alike)
            yield from (_Group(rows[0][0], Packed(rows)) for rows in map(sorted, alike))

    if len(roots) == 1:  # In this thread, which Ctrl-C reaches.
        groups = list(groups_under(roots[0]))
    else:
        found = on_threads(lambda root: list(groups_under(root)), roots, _LISTING_THREADS)
        groups = list(chain.from_iterable(found))
    return groups, metadata_keys


def _by_device(source: str, by_suffix: list[list[_Row]]) -> list[list[_Row]]:
    """One of fastlane's folders may hold a phone's screenshots, a watch's, and artwork."""
    keys = [row[0] for rows in by_suffix for row in rows]
    if are_plain(source, keys):
        return by_suffix
    left_out = by_products(source, keys)
    groups = defaultdict(list)
    for row in chain.from_iterable(by_suffix):
        if row[0] not in left_out:
            shot = find_screenshot(source, row[0])
            groups[_kind(row[0]), shot and shot.platform].append(row)
    return list(groups.values())


def _kind(key: str) -> tuple[str, str]:
    """What the files of a group share."""
    folder, _, name = key.rpartition("/")
    return folder, _suffix(name)


def _suffix(name: str) -> str:
    return name[name.rfind(".") :]


def _sort_into_sets(source: Store, groups: list[_Group], layout: Layout | None, tables: list[str]) -> Listing:
    placed, strays = defaultdict(list), {}
    folders: dict[SetId, str] = {}
    samples = [group.sample for group in groups]
    projects = Projects.among(source.uri, samples)
    in_projects = {group.sample for group in groups if projects.roots and _is_part_of(projects, group)}
    if layout is None:
        samples = [key for key in samples if key not in in_projects]
        layout = detect_layout(list(filter(_IMAGE_NAME.search, samples)) or samples, source.uri)
    for group in sorted(groups, key=attrgetter("sample")):
        in_project = group.sample in in_projects
        if not in_project and (place := layout.place(source.uri, group.sample)):
            folder = unicodedata.normalize("NFC", place.folder)
            if (first := folders.setdefault(place.set_id, folder)) != folder:
                raise InputError(
                    f'In {source.uri}, both "{first}" and "{folder}" would be the set {place.set_id}. '
                    "Rename one, or move its screens into the other."
                )
            placed[place.set_id].append(_place(group, place.screen))
            continue
        for key, _, stamp, _ in group.rows.unpack():
            if not stamp:  # It may stand for a whole app, which must not look gone.
                raise StorageFault(f"Cannot list {source.uri_of(key)}: it is a link to nothing.")
            if _IMAGE_NAME.search(key) and not projects.is_resource(key):
                strays[key] = f"not in a folder of the layout {FASTLANE if in_project else layout}"
    return _listing(source, layout, placed, strays, tables)


def _is_part_of(projects: Projects, group: _Group) -> bool:
    if group.sample in projects.screenshots:
        return False
    return projects.own(group.sample) or all(projects.is_resource(row[0]) for row in group.rows.unpack())


def _place(group: _Group, name: str) -> _Placed:
    """`name` is the sample's screen name: the end of its key, or more if the source lies within a set."""
    if group.sample.endswith(name):
        root = group.sample.removesuffix(name)
        return _Placed(group, root, itemgetter(slice(len(root), None)))
    return _Placed(group, "", name.removesuffix(group.sample).__add__)


def _list_table(table: UriTable) -> Listing:
    places = table.places()
    if not places:
        raise InputError(f"{table.uri} lists no files.")
    found = look_up(places)
    rows, names = defaultdict(list), {uri: name for uri, (_, name) in places.items()}
    for uri, (set_id, _) in places.items():
        # A file that is not there stays listed, so that reading it is a fault and its set is held.
        file = found.get(uri, Listed(uri, 0, ""))
        rows[set_id].append((file.key, file.size, file.stamp, file.modified))
    placed = {key: [_Placed(_Group("", Packed(own)), "", names.__getitem__)] for key, own in rows.items()}
    beside = [file.key for file in open_folder(dirname(table.uri)).list(deep=False)]
    tables = {table.beside(name) for name in beside if name.lower() in METADATA_FILES} - {table.uri}
    return _listing(table, Layout((TABLE,)), placed, {}, tables)


def _listing(
    source: Source,
    layout: Layout,
    placed: Mapping[SetId, Sequence[_Placed]],
    problems: dict[str, str],
    tables: Collection[str],
) -> Listing:
    sets = {}
    for set_id, groups in sorted(placed.items()):
        rows, left_out = _by_name(groups)
        for key, name in left_out.items():
            clash = name and f"{rows[name][0]} is already the screen {name} of {set_id}"
            problems[key] = clash or "its name is not UTF-8"
        if rows:
            lines = [f"{key}\0{size}\0{stamp}" for key, size, stamp, _ in rows.values()]
            if layout.levels == (TABLE,):  # There, a key does not settle its screen's name.
                lines += [f"{key}\0{name}" for name, (key, *_) in rows.items() if name != basename(key)]
            digest = hashlib.sha256("\0".join(lines).encode()).hexdigest()[:32]
            sets[set_id] = ListedSet(digest, len(rows), groups)
    rejected = [Rejected(_as_text(source.uri_of(key)), problem) for key, problem in sorted(problems.items())]
    _check_versions_order(sets)
    return Listing(layout, sets, rejected, _choose_metadata(source, tables, sets))


def _check_versions_order(sorted_sets: Iterable[SetId]) -> None:
    for (app, platform), sets in groupby(sorted_sets, itemgetter(0, 1)):
        if dates := misordered_dates([key.version for key in sets]):
            raise InputError(
                f"Cannot tell whether {dates[0]} or {dates[1]} is the newer version of {app}/{platform}. "
                "Write dates year first, as in 2024-12-31."
            )


def _choose_metadata(source: Source, tables: Collection[str], sets: Collection[SetId]) -> str | None:
    """The key of the table to read. A Numbers file counts only if no export of it is there."""
    keys = sorted(tables, key=lambda key: (TABLE_SUFFIXES.index(splitext(key)[1].lower()), key))
    if len(readable := [key for key in keys if not key.lower().endswith(".numbers")]) > 1:
        check_tables_agree({source.uri_of(key): source.read(key) for key in readable}, sets)
    return keys[0] if keys else None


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


def _is_clutter(key: str) -> bool:
    return any(map(_is_clutter_name, key.split("/")))


def _is_clutter_name(name: str) -> bool:
    """What systems and archivers leave about, and Office's lock on an open file."""
    return (
        name[:1] == "."
        or name.lower() in _CLUTTER
        or ("$" in name and (name.startswith("~$") or name.endswith("_$folder$")))
    )


def _as_text(name: str) -> str:
    return name.encode(errors="replace").decode()
