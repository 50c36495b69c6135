"""Where a view is shown, which decides its pictures, its links and how long its lists are."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from urllib.parse import quote, urlencode

from uiscope.fanout import Item
from uiscope.imaging.decode import decode
from uiscope.imaging.thumbnail import preview
from uiscope.index.snapshot import Snapshot
from uiscope.products.thumbnail import Thumbnail
from uiscope.queries.query_screens import QueryScreens
from uiscope.reports.page import data_uri


@dataclass(frozen=True)
class Shot:
    """A screen as a view shows it. `picture` and `link` are addresses. The size is the original's, or 0."""

    name: str
    picture: str | None = None
    link: str | None = None
    width: int = 0
    height: int = 0


@dataclass(frozen=True)
class Medium:
    """A self-contained report on `snapshot`, or, if `served`, a fragment of the served page.

    A report embeds its pictures, has no links, and cuts long lists. A fragment links to indexed screens.
    """

    snapshot: Snapshot
    served: bool = False

    def first(self, items: Sequence[Item], most: int) -> Sequence[Item]:
        """Those of `items` to draw, where a report has room for `most`."""
        return items if self.served else items[:most]

    def link(self, path: str, /, **parameters: object) -> str | None:
        """The address of the served page's view at `path`, such as "app/SET/screens", with `parameters`."""
        given = {name: "true" if value is True else value for name, value in parameters.items() if value}
        return f"#/{quote(path)}?{urlencode(given, doseq=True)}".removesuffix("?") if self.served else None

    def shots(self, query: QueryScreens, names: Iterable[str]) -> dict[str, Shot]:
        """The screens of `query` that have these `names`, small, by name."""
        if self.served and query.entry:
            return {name: self._linked(query.name, Shot(name)) for name in names}
        rows = {name: query.screens.index(name) for name in names}
        return dict(zip(rows, map(embedded_shot, rows, query.thumbnails(list(rows.values()))), strict=True))

    def large_shots(self, query: QueryScreens, rows: Sequence[int]) -> list[Shot]:
        """These `rows` of `query`, as large as their thumbnails, and always with their sizes."""
        thumbnails = zip(rows, query.thumbnails(rows), strict=True)
        shots = (embedded_shot(query.screens[row], it, small=False) for row, it in thumbnails)
        return [self._linked(query.name, it, False) if self.served and query.entry else it for it in shots]

    def indexed_shots(self, screens: Sequence[tuple[str, str]]) -> list[Shot]:
        """`screens` of any indexed sets, each given as a set's id and a name, small."""
        if self.served:
            return [self._linked(set_id, Shot(name)) for set_id, name in screens]
        sets = self.snapshot.screens_of([self.snapshot.resolve(set_id) for set_id in dict(screens)])
        stored = {(str(set_id), screen.name): screen for set_id in sets for screen in sets[set_id]}
        thumbnails = self.snapshot.thumbnails([stored[it] for it in screens])
        return list(map(embedded_shot, (name for _, name in screens), thumbnails))

    def _linked(self, set_id: str, shot: Shot, small: bool = True) -> Shot:
        # Browsers keep a picture by its address, and an index that is built again repeats its numbers.
        version = f"{self.snapshot.number}-{self.snapshot.manifest.commit_id}"
        query = urlencode({"set": set_id, "screen": shot.name, "small": small, "v": version})
        return replace(shot, picture=f"v1/thumbnail?{query}", link=self.link(f"screen/{set_id}/{shot.name}"))


def embedded_shot(name: str, thumbnail: Thumbnail | None, small: bool = True) -> Shot:
    """The screen `name` with its `thumbnail`, which imported vectors lack, or a `small` copy of that."""
    if thumbnail is None:
        return Shot(name)
    jpeg = preview(decode(thumbnail.jpeg)) if small else thumbnail.jpeg
    return Shot(name, data_uri(jpeg), None, thumbnail.width, thumbnail.height)
