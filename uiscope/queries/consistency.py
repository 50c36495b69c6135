"""How consistent is a set, which screens hurt it most, and do these drafts fit it?"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from uiscope.catalogue.listing import Rejected
from uiscope.consistency.colours import Cell
from uiscope.consistency.outliers import outliers
from uiscope.consistency.ranking import ranks, scores
from uiscope.consistency.reference import Reference
from uiscope.consistency.uniformity import (
    draft_deltas,
    leave_one_out_deltas,
    size_free_uniformity,
    uniformity,
)
from uiscope.consistency.verdict import FEWEST_SCREENS, Judge, Verdict
from uiscope.errors import InputError
from uiscope.fanout import on_threads
from uiscope.index.snapshot import Snapshot
from uiscope.parameters import Input, about
from uiscope.queries.peers import Standing, other_apps, standing
from uiscope.queries.query_screens import QueryScreens, QuerySet
from uiscope.queries.question import question

GATE_REFUSED = 3
_NEAREST_SHOWN = 3
_NEVER_CHECKED = "layout, orientation, text, contrast and single components"


@dataclass(frozen=True)
class ScreenEffect:
    """What a screen does to its set's L_u: with it, minus without. An `outlier` stands out from the rest."""

    screen: str
    delta: float
    outlier: bool


@dataclass(frozen=True)
class Neighbour:
    """A screen of the set, and its cosine distance from a draft."""

    screen: str
    distance: float


@dataclass(frozen=True)
class OffBrand:
    """A wrong colour: the draft `uses` one, `instead_of` one that the set has in `seen_in`. `#rrggbb`."""

    uses: str
    instead_of: str
    seen_in: str


@dataclass(frozen=True)
class Draft:
    """The verdict on one draft. `delta` is its own change to L_u, and `rank` 1 the best; drafts may tie.

    `fits` is None if the set is too small to judge. `reasons` names the signals that refuse it, "likeness"
    and "palette". `doubtful` is always false.
    """

    screen: str
    delta: float
    nearest: list[Neighbour]
    explanation: str
    rank: int = 1
    fits: bool | None = None
    reasons: list[str] = field(default_factory=list)
    doubtful: bool = False
    likeness: float | None = None
    palette_clash: float | None = None
    off_brand: OffBrand | None = None

    @property
    def verdict(self) -> str:
        return {True: "fits", False: "misfit", None: "unjudged"}[self.fits]

    @property
    def order(self) -> tuple[int, float]:
        """The key that lists drafts best first. Of those that tie, the closest to the set's colours leads."""
        return self.rank, self.palette_clash or 0


@dataclass(frozen=True)
class Calibration:
    """The limits that drafts were held to, and what they rest on. Without pictures there is no palette."""

    least_likeness: float
    most_palette_clash: float | None
    distinct_screens: int
    other_apps: int


@dataclass(frozen=True)
class Consistency:
    """The answer of `consistency`. `uniformity` is the paper's L_u; `standing` ranks its size-free form.

    `screens` is worst first, and `drafts` as given. `checked` names the signals that could have refused a
    draft. A `gate` is "passed", "refused" or "undecided".
    """

    snapshot: int
    set: str
    uniformity: float
    size_free_uniformity: float | None
    standing: Standing | None
    screens: list[ScreenEffect]
    replaces: str | None
    drafts: list[Draft]
    checked: list[str]
    calibration: Calibration | None
    gate: str | None
    rejected: list[Rejected]

    def place(self, draft: Draft) -> str:
        """The draft's rank as it is shown: "2", or "2 (tie)"."""
        tied = sum(other.rank == draft.rank for other in self.drafts) > 1
        return f"{draft.rank} (tie)" if tied else str(draft.rank)

    @property
    def exit_code(self) -> int:
        """A gate that cannot judge must not pass for one that did."""
        return {"refused": GATE_REFUSED, "undecided": InputError.exit_code}.get(self.gate or "", 0)


@question(
    "consistency",
    "Measure a set's design consistency, and judge drafts.",
    route="/consistency",
    has_view=True,
)
def consistency(
    snapshot: Snapshot,
    set: QuerySet,
    draft: Annotated[
        QueryScreens | None, about("a new screen to judge, or a folder of them", "FILE", input=Input.FILES)
    ] = None,
    replace: Annotated[str | None, about("each draft would take this screen's place", "SCREEN")] = None,
    gate: Annotated[bool, about("say whether all drafts fit; the command exits 3 if not")] = False,
) -> Consistency:
    """The set's L_u and each screen's effect on it, and each draft's effect and verdict.

    With `replace`, each draft takes that screen's place and is judged against the others. With `gate`, the
    answer says whether all the drafts fit.
    """
    if not draft and (gate or replace is not None):
        raise InputError(f"There is no draft to {'gate' if gate else 'replace a screen with'}. Give one.")
    replaced = None if replace is None else _one_row(set, replace)
    if gate and draft and draft.rejected:
        raise InputError("\n".join(f"{file.uri}: {file.reason}" for file in draft.rejected))
    assessed, checked, calibration = _assess(snapshot, set, draft, replaced) if draft else ([], [], None)
    outcome = "undecided" if not calibration else "passed" if all(d.fits for d in assessed) else "refused"
    deltas = leave_one_out_deltas(set.vectors)
    odd = outliers(set.vectors, centred=snapshot.recipe.projection is not None)
    size_free = size_free_uniformity(set.vectors) if len(deltas) > 1 else None
    return Consistency(
        snapshot=snapshot.number,
        set=set.name,
        uniformity=uniformity(set.vectors),
        size_free_uniformity=size_free,
        standing=None if size_free is None else standing(snapshot, set, size_free),
        screens=[
            ScreenEffect(set.screens[row], float(deltas[row]), bool(odd[row]))
            for row in deltas.argsort(kind="stable")
        ],
        replaces=None if replaced is None else set.screens[replaced],
        drafts=assessed,
        checked=checked,
        calibration=calibration,
        gate=outcome if gate else None,
        rejected=[*set.rejected, *(draft.rejected if draft else [])],
    )


def what_was_checked(checked: Sequence[str]) -> str:
    """In words, how far a verdict of "fits" goes when only the things in `checked` were."""
    if "palette" in checked:
        return f"Checked: overall look and palette. Not checked: {_NEVER_CHECKED}."
    return f"Checked: overall look. Not checked: colours, {_NEVER_CHECKED}."


def palettes(query: QueryScreens, rows: Sequence[int]) -> NDArray[np.float32]:
    """(rows, hues, tones) of a query that has pictures."""
    from uiscope.imaging.palette import palette, remembered_palette

    jpegs = [thumbnail.jpeg for thumbnail in query.thumbnails(rows) if thumbnail]
    return np.stack(list(on_threads(remembered_palette if query.entry else palette, jpegs)))


def _one_row(query: QueryScreens, pattern: str) -> int:
    first, *others = query.rows(pattern)
    if others:
        examples = f"{query.screens[first]} and {query.screens[others[0]]}"
        raise InputError(f'"{pattern}" matches {len(others) + 1} screens, such as {examples}. Name one.')
    return first


def _assess(
    snapshot: Snapshot, query: QueryScreens, drafts: QueryScreens, replaced: int | None
) -> tuple[list[Draft], list[str], Calibration | None]:
    """The drafts, the signals that checked them, and their limits."""
    kept = [row for row in range(len(query.screens)) if row != replaced]
    reference = Reference.of(query.vectors[kept])
    too_few = f"Too few screens to judge: {reference.distinct} distinct, and it takes {FEWEST_SCREENS}."
    deltas = draft_deltas(query.vectors, drafts.vectors, replaced).tolist()
    measured = [
        Draft(screen, delta, _nearest(query, vector), too_few)
        for screen, delta, vector in zip(drafts.screens, deltas, drafts.vectors, strict=True)
    ]
    if reference.distinct < FEWEST_SCREENS:
        return _ranked(measured, drafts.vectors, reference), [], None

    pictured = all(side.thumbnails([0])[0] for side in (query, drafts))
    judge = Judge(
        reference,
        other_apps(snapshot, query),
        (lambda rows: palettes(query, [kept[row] for row in rows])) if pictured else None,
    )
    verdicts = judge.judge(drafts.vectors, palettes(drafts, range(len(measured))) if pictured else None)
    judged = []
    for draft, verdict in zip(measured, verdicts, strict=True):
        off_brand = None
        if verdict.clash and "palette" in verdict.reasons:
            missing = replace(verdict.clash.missing, row=kept[verdict.clash.missing.row])
            off_brand = OffBrand(
                _colour(drafts, verdict.clash.new), _colour(query, missing), query.screens[missing.row]
            )
        judged.append(_with_verdict(draft, verdict, off_brand, judge.checked))
    limits = judge.likeness.limit, judge.colours.limit if judge.colours else None
    calibration = Calibration(*limits, reference.distinct, judge.likeness.apps)
    return _ranked(judged, drafts.vectors, reference), judge.checked, calibration


def _nearest(query: QueryScreens, vector: NDArray[np.float32]) -> list[Neighbour]:
    distances = (1 - query.vectors @ vector).clip(min=0)
    rows = distances.argsort(kind="stable")[:_NEAREST_SHOWN]
    return [Neighbour(query.screens[row], float(distances[row])) for row in rows]


def _colour(query: QueryScreens, cell: Cell) -> str:
    from uiscope.imaging.palette import commonest_colour

    (jpeg,) = (thumbnail.jpeg for thumbnail in query.thumbnails([cell.row]) if thumbnail)
    return commonest_colour(jpeg, cell.hue, cell.tone)


def _with_verdict(draft: Draft, verdict: Verdict, off_brand: OffBrand | None, checked: list[str]) -> Draft:
    objections = []
    if "likeness" in verdict.reasons:
        objections.append("It looks more like another app's screen than like this set's.")
    if off_brand:
        objections.append(f"Off-brand palette: {off_brand.uses} where the set uses {off_brand.instead_of}.")
    return replace(
        draft,
        explanation=" ".join(objections) or what_was_checked(checked),
        fits=not verdict.reasons,
        reasons=verdict.reasons,
        likeness=verdict.likeness,
        palette_clash=verdict.clash.size if verdict.clash else None,
        off_brand=off_brand,
    )


def _ranked(drafts: list[Draft], vectors: NDArray[np.float32], reference: Reference) -> list[Draft]:
    clashes = [draft.palette_clash or 0 for draft in drafts]
    places = ranks(scores(vectors, reference.vectors, clashes), [draft.fits is False for draft in drafts])
    return [replace(draft, rank=rank) for draft, rank in zip(drafts, places, strict=True)]
