"""The Python interface. The command line asks its questions through it too."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from uiscope.errors import InputError
from uiscope.index.snapshot import Snapshot
from uiscope.queries.asking import load_arguments
from uiscope.queries.question import find_question
from uiscope.storage.store import Location

if TYPE_CHECKING:
    from uiscope.index.exporting import Export
    from uiscope.pipelines.pairs import PairsRun
    from uiscope.queries.apps import SimilarApps
    from uiscope.queries.browsing import Cards, ListedScreens
    from uiscope.queries.classify import Classification
    from uiscope.queries.compare import Comparison
    from uiscope.queries.consistency import Consistency
    from uiscope.queries.diff import Diff
    from uiscope.queries.info import Info
    from uiscope.queries.screens import ScreenSearch

Names = str | Sequence[str]
Files = Location | Sequence[Location]
Screens = tuple[str, str] | Sequence[tuple[str, str]]


class Index:
    """One snapshot of an index, which answers questions.

    >>> index = Index.open("s3://bucket/index")
    >>> index.apps("antennapod", k=3, where="category=Music").results[0].set

    A set is named by its id, or by `app` or `app/platform` for the newest version. Anything else, and any
    `Path`, is a folder of new screenshots. These arguments mean the same in every method that has them:

    Args:
        where: Only sets with `COLUMN=VALUE` or `COLUMN!=VALUE`, on an id's parts or metadata. One or a list.
        focus: Screens of the query that count more, by name or glob. `NAME=WEIGHT` says by how much.
        ignore: Screens of the query to leave out.
        only: Screens of the query to keep, leaving out all others.
        flow: Match the query into the best part of the other set, not into all of it.
        exact: Use no shortlist, however large the index.
        platform: Of new screenshots, for recipes that draw a device frame.
        html: Also write the answer as a page, at this path or `s3://` location.
    """

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot

    @classmethod
    def open(cls, uri: Location, snapshot: int | None = None) -> "Index":
        """The index at `uri`, a folder or `s3://` prefix: its latest snapshot, or number `snapshot`."""
        return cls(Snapshot.open(uri, snapshot))

    def ask(self, command: str, /, **arguments: Any) -> Any:
        """Any question, by its `command`, such as "list facets". `arguments` are that command's options."""
        question, html = find_question(command), arguments.pop("html", None)
        if html:
            from uiscope.reports.media import Medium
            from uiscope.reports.page import page_file
            from uiscope.reports.views import render_view

            if not question.has_view:
                raise InputError(f'The answer to "{command}" has no page to write.')
            page = page_file(html)  # Refused now, and not after the question is answered.
        loaded = load_arguments(self.snapshot, question, arguments)
        answer = question.ask(self.snapshot, loaded)
        if html:
            page.write(render_view(Medium(self.snapshot), command, loaded, answer))
        return answer

    def info(self) -> "Info":
        """What the index holds, and how it was made."""
        return self.ask("info")

    def apps(
        self,
        query: Location,
        k: int = 10,
        *,
        all_sets: bool = False,
        where: Names = (),
        focus: Names = (),
        ignore: Names = (),
        only: Names = (),
        flow: bool = False,
        exact: bool = False,
        platform: str | None = None,
        html: Location | None = None,
    ) -> "SimilarApps":
        """The `k` other apps nearest to the set `query`; with `all_sets`, the nearest sets of any app."""
        return self._ask("apps", locals(), query="set")

    def compare(
        self,
        a: Location,
        b: Location,
        *,
        focus: Names = (),
        ignore: Names = (),
        only: Names = (),
        flow: bool = False,
        platform: str | None = None,
        html: Location | None = None,
    ) -> "Comparison":
        """The distance from the set `a`, which is the query, to the set `b`, and which screens match."""
        return self._ask("compare", locals())

    def consistency(
        self,
        query: Location,
        drafts: Files = (),
        *,
        replace: str | None = None,
        gate: bool = False,
        platform: str | None = None,
        html: Location | None = None,
    ) -> "Consistency":
        """How consistent the set `query` is, and whether drafts fit it.

        Args:
            drafts: New screens to judge: files, or folders of them.
            replace: The screen whose place each draft would take.
            gate: Say in the answer's `gate` whether all drafts fit.
        """
        return self._ask("consistency", locals(), query="set", drafts="draft")

    def diff(
        self,
        a: Location,
        b: Location,
        *,
        with_status_bar: bool = False,
        pair: Literal["name", "content"] | None = None,
        platform: str | None = None,
        html: Location | None = None,
    ) -> "Diff":
        """The screens added, removed, changed and unchanged from the set `a` to the set `b`.

        Args:
            with_status_bar: Count changes in the status bar too.
            pair: Pair screens only by name, or only by content. Left out, descriptive names go first.
        """
        return self._ask("diff", locals())

    def screens(
        self,
        text: Names = (),
        k: int = 10,
        *,
        image: Files = (),
        screen: Screens = (),
        not_text: Names = (),
        not_image: Files = (),
        not_screen: Screens = (),
        where: Names = (),
        fold: bool = True,
        exact: bool = False,
        platform: str | None = None,
        html: Location | None = None,
    ) -> "ScreenSearch":
        """The `k` screens most like a mix of words and pictures. Give each as one, or as a list.

        Args:
            text: A description to look for, such as "dark music player".
            image: A screenshot's path, to look for.
            screen: An indexed screen to look for, as `(set, name)`.
            not_text: A description to steer away from; `not_image` and `not_screen` likewise.
            fold: List each group of near-duplicates once.
        """
        return self._ask("screens", locals())

    def classify(
        self,
        query: Location,
        labels: Sequence[str] | Path | None = None,
        *,
        prompts: str = "default",
        k: int = 3,
        platform: str | None = None,
    ) -> "Classification":
        """Zero-shot categories of the set `query`, and the best `k` for each of its screens.

        Args:
            labels: Your own, in place of the App Store's: a list, or a file's path.
            prompts: The sentences that a label is put into: default, ui or imagenet.
        """
        own = {"labels": Path(labels)} if isinstance(labels, str | Path) else {"label": labels}
        return self.ask("classify", set=query, prompts=prompts, k=k, platform=platform, **own)

    def list_apps(self, q: str = "", *, where: Names = (), offset: int = 0, limit: int = 50) -> "Cards":
        """As `list_sets`, but only each app's newest version on each platform."""
        return self._ask("list apps", locals())

    def list_sets(self, q: str = "", *, where: Names = (), offset: int = 0, limit: int = 50) -> "Cards":
        """Up to `limit` sets, after the first `offset`, whose id or metadata holds each word of `q`."""
        return self._ask("list sets", locals())

    def list_screens(
        self, set: str = "", *, where: Names = (), offset: int = 0, limit: int = 50
    ) -> "ListedScreens":
        """Up to `limit` screens, after the first `offset`, of one `set` or of all."""
        return self._ask("list screens", locals())

    def picture(self, set: str, screen: str, *, small: bool = False, overlay: bool = False) -> bytes:
        """A JPEG of a `set`'s `screen`: 360 pixels wide if `small`; under its attention if `overlay`."""
        return self.ask("show overlay" if overlay else "show thumbnail", set=set, screen=screen, small=small)

    def pairs(
        self, keep: int | Literal["all"] | None = None, *, ray_address: str | None = None
    ) -> "PairsRun":
        """Solve and store the pairs that have no distance yet, and move on to that snapshot.

        Args:
            keep: For each set, only the sets as near as this many other apps; or "all". Left out, it is the
                index's own, and at first "all".
            ray_address: A Ray cluster to solve them on, or "local" for embedded Ray.
        """
        from uiscope.pipelines.pairs import solve_pairs

        run = solve_pairs(self.snapshot, ray_address, keep)
        self.snapshot = Snapshot.open(self.snapshot.store.uri, run.snapshot)
        return run

    def export(self, table: str, out: Location) -> "Export":
        """Write the `table` screens, sets or pairs to `out`, a .parquet or .csv file on disk or S3."""
        from uiscope.index.exporting import export

        return export(self.snapshot, table, out)

    def _ask(self, command: str, arguments: Mapping[str, Any], **renamed: str) -> Any:
        """`arguments` are a method's own. `renamed` has the question's name for any that differs."""
        return self.ask(
            command, **{renamed.get(name, name): it for name, it in arguments.items() if name != "self"}
        )
