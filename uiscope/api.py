"""The Python interface. The command line calls the same methods."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from uiscope.errors import InputError
from uiscope.index.snapshot import Snapshot
from uiscope.queries.apps import SimilarApps, similar_apps
from uiscope.queries.classify import Classification, classify
from uiscope.queries.compare import Comparison, compare
from uiscope.queries.consistency import Consistency, consistency
from uiscope.queries.drafts import load_drafts
from uiscope.queries.emphasis import Emphasis
from uiscope.queries.info import Info, info
from uiscope.queries.labels import read_labels
from uiscope.queries.screens import ScreenSearch, screen_terms, search_screens, text_terms
from uiscope.queries.subject import files_subject, indexed_subject, load_subject
from uiscope.storage.store import Location

if TYPE_CHECKING:
    from uiscope.index.exporting import Export
    from uiscope.pipelines.pairs import PairsRun
    from uiscope.queries.diff import Diff, PairBy

Names = str | Sequence[str]
"""One, or several."""
Screens = tuple[str, str] | Sequence[tuple[str, str]]
"""One (set, name), or several."""


class Index:
    """Answers questions from one snapshot of an index.

    A set is named by its id, or by `app` or `app/platform` for the newest version. Anything else, and any
    `Path`, is a folder of new screenshots, whose `platform` picks the device frame if the recipe draws one.
    With `html`, a method also writes its answer there as a page. A search of a very large index goes by a
    shortlist, unless `exact` is true.

    >>> index = Index.open("s3://bucket/index")
    >>> index.apps("antennapod", k=3, where="category=Music").results[0].set
    """

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot

    @classmethod
    def open(cls, uri: Location, snapshot: int | None = None) -> "Index":
        """The index in a folder or under an `s3://` prefix, at its latest snapshot or the one given."""
        return cls(Snapshot.open(uri, snapshot))

    def info(self) -> Info:
        return info(self.snapshot)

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
    ) -> SimilarApps:
        """The `k` other apps nearest to `query`; with `all_sets`, the nearest sets of any app."""
        subject = load_subject(self.snapshot, query, platform)
        emphasis = Emphasis(_several(focus), _several(ignore), _several(only))
        answer = similar_apps(self.snapshot, subject, k, all_sets, _several(where), emphasis, flow, exact)
        if html:
            from uiscope.reports.retrieval import write_apps_page

            write_apps_page(html, self.snapshot, subject, answer, emphasis, flow)
        return answer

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
    ) -> Comparison:
        """The distance from `a` to `b`, and which screens match."""
        first, second = (load_subject(self.snapshot, query, platform) for query in (a, b))
        emphasis = Emphasis(_several(focus), _several(ignore), _several(only))
        answer = compare(self.snapshot, first, second, emphasis, flow)
        if html:
            from uiscope.reports.retrieval import write_compare_page

            write_compare_page(html, first, second, answer)
        return answer

    def consistency(
        self,
        query: Location,
        drafts: Location | Sequence[Location] = (),
        *,
        replace: str | None = None,
        gate: bool = False,
        platform: str | None = None,
        html: Location | None = None,
    ) -> Consistency:
        """How consistent `query` is, and whether each of `drafts`, files or folders of them, fits it."""
        subject = load_subject(self.snapshot, query, platform)
        paths = [drafts] if isinstance(drafts, str | PathLike) else drafts
        new = load_drafts(self.snapshot, paths, subject, platform)
        answer = consistency(self.snapshot, subject, new, replace, gate)
        if html:
            from uiscope.reports.consistency import write_consistency_page

            write_consistency_page(html, subject, new, answer)
        return answer

    def diff(
        self,
        a: Location,
        b: Location,
        *,
        with_status_bar: bool = False,
        pair: "PairBy | None" = None,
        platform: str | None = None,
        html: Location | None = None,
    ) -> "Diff":
        """The screens added, removed, changed and unchanged from `a` to `b`.

        Screens pair by descriptive name and then by content. `pair="name"` or `"content"` insists on one.
        """
        from uiscope.queries.diff import diff

        first, second = (load_subject(self.snapshot, query, platform) for query in (a, b))
        answer = diff(self.snapshot, first, second, with_status_bar, pair)
        if html:
            from uiscope.reports.diff import write_diff_page

            write_diff_page(html, self.snapshot, first, second, answer)
        return answer

    def screens(
        self,
        text: Names = (),
        k: int = 10,
        *,
        image: Location | Sequence[Location] = (),
        screen: Screens = (),
        not_text: Names = (),
        not_image: Location | Sequence[Location] = (),
        not_screen: Screens = (),
        where: Names = (),
        fold: bool = True,
        exact: bool = False,
        platform: str | None = None,
        html: Location | None = None,
    ) -> ScreenSearch:
        """The `k` screens most like some words, image files and indexed screens, each a (set, name)."""
        snapshot, terms = self.snapshot, []
        for negative, files, indexed in ((False, image, screen), (True, not_image, not_screen)):
            if paths := [files] if isinstance(files, str | PathLike) else files:
                terms += screen_terms(snapshot, files_subject(snapshot, paths, platform), None, negative)
            for name, pattern in _screen_pairs(indexed):
                subject = indexed_subject(snapshot, snapshot.resolve(name))
                terms += screen_terms(snapshot, subject, pattern, negative)
        terms += text_terms(snapshot.recipe, _several(text))
        terms += text_terms(snapshot.recipe, _several(not_text), negative=True)
        answer = search_screens(snapshot, terms, k, _several(where), fold, exact)
        if html:
            from uiscope.reports.screens import write_screens_page

            write_screens_page(html, snapshot, terms, answer)
        return answer

    def classify(
        self,
        query: Location,
        labels: Sequence[str] | Path | None = None,
        *,
        prompts: str = "default",
        k: int = 3,
        platform: str | None = None,
    ) -> Classification:
        """Zero-shot categories of `query`, and the best `k` of each screen. `labels` is a list or a file."""
        names = read_labels(Path(labels)) if isinstance(labels, str | Path) else labels
        return classify(self.snapshot, load_subject(self.snapshot, query, platform), names, prompts, k)

    def pairs(
        self, keep: int | Literal["all"] | None = None, *, ray_address: str | None = None
    ) -> "PairsRun":
        """Solve and store the pairs that have no distance yet, and move on to that snapshot.

        With a number to `keep`, a set keeps only the sets as near as that many other apps. Left out, it is
        the index's own, and at first "all".
        """
        from uiscope.pipelines.pairs import solve_pairs

        run = solve_pairs(self.snapshot, ray_address, keep)
        self.snapshot = Snapshot.open(self.snapshot.store.uri, run.snapshot)
        return run

    def export(self, table: str, out: Location) -> "Export":
        """Write `screens`, `sets` or `pairs` to a .parquet or .csv file."""
        from uiscope.index.exporting import export

        return export(self.snapshot, table, out)


def _several(names: Names) -> Sequence[str]:
    return [names] if isinstance(names, str) else names


def _screen_pairs(screens: Any) -> Sequence[tuple[str, str]]:
    pairs = [screens] if screens and isinstance(screens[0], str) else screens
    if any(isinstance(pair, str) or len(pair) != 2 for pair in pairs):
        raise InputError(f"An indexed screen is a (set, name) pair, not {screens!r}.")
    return pairs
