"""How consistent is a set, which screens hurt it most, and do these drafts fit it?"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from uiscope.catalogue.listing import Rejected
from uiscope.consistency.colours import Cell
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
from uiscope.queries.peers import Standing, other_apps, standing
from uiscope.queries.subject import Subject

GATE_REFUSED = 3
_NEAREST_SHOWN = 3


@dataclass(frozen=True)
class ScreenEffect:
    """`delta` is L_u of the set minus L_u without this screen."""

    screen: str
    delta: float


@dataclass(frozen=True)
class Neighbour:
    screen: str
    distance: float


@dataclass(frozen=True)
class OffBrand:
    """The draft has the colour `uses` and lacks `instead_of`, which the set has in `seen_in`. `#rrggbb`."""

    uses: str
    instead_of: str
    seen_in: str


@dataclass(frozen=True)
class Draft:
    """`delta` is the change in L_u that this draft alone makes, and `rank` 1 the best of the drafts.

    `fits` is None if the set is too small to judge. `reasons` names the signals that refuse it, "likeness"
    and "palette". A `doubtful` draft passes a gate as one of several, but would not fit on its own.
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
        return "doubtful" if self.doubtful else {True: "fits", False: "misfit", None: "unjudged"}[self.fits]


@dataclass(frozen=True)
class Calibration:
    """The limits that drafts were held to, and what they rest on. Without pictures there is no palette."""

    least_likeness: float
    most_palette_clash: float | None
    distinct_screens: int
    other_apps: int


@dataclass(frozen=True)
class Consistency:
    """`uniformity` is the paper's L_u, which is higher for smaller sets; `standing` ranks the size-free one.

    `screens` is worst first, and `drafts` as given. A `gate` is "passed", "refused" or "undecided".
    """

    snapshot: int
    set: str
    uniformity: float
    size_free_uniformity: float | None
    standing: Standing | None
    screens: list[ScreenEffect]
    replaces: str | None
    drafts: list[Draft]
    calibration: Calibration | None
    gate: str | None
    rejected: list[Rejected]

    @property
    def exit_code(self) -> int:
        """A gate that cannot judge must not pass for one that did."""
        return {"refused": GATE_REFUSED, "undecided": InputError.exit_code}.get(self.gate or "", 0)


def consistency(
    snapshot: Snapshot,
    subject: Subject,
    drafts: Subject | None = None,
    replaces: str | None = None,
    gate: bool = False,
) -> Consistency:
    """The subject's L_u and each screen's effect on it, and each draft's effect and verdict.

    With `replaces`, each draft takes that screen's place and is judged against the others. With `gate`, the
    drafts must all fit, so the limits ease with their number.
    """
    if not drafts and (gate or replaces is not None):
        raise InputError(f"There is no draft to {'gate' if gate else 'replace a screen with'}. Give one.")
    replaced = None if replaces is None else _one_row(subject, replaces)
    assessed, calibration = _assess(snapshot, subject, drafts, replaced, gate) if drafts else ([], None)
    outcome = "undecided" if not calibration else "passed" if all(d.fits for d in assessed) else "refused"
    deltas = leave_one_out_deltas(subject.vectors)
    size_free = size_free_uniformity(subject.vectors) if len(deltas) > 1 else None
    return Consistency(
        snapshot=snapshot.number,
        set=subject.name,
        uniformity=uniformity(subject.vectors),
        size_free_uniformity=size_free,
        standing=None if size_free is None else standing(snapshot, subject, size_free),
        screens=[
            ScreenEffect(subject.screens[row], float(deltas[row])) for row in deltas.argsort(kind="stable")
        ],
        replaces=None if replaced is None else subject.screens[replaced],
        drafts=_ranked(assessed),
        calibration=calibration,
        gate=outcome if gate else None,
        rejected=[*subject.rejected, *(drafts.rejected if drafts else [])],
    )


def palettes(subject: Subject, rows: Sequence[int]) -> NDArray[np.float32]:
    """(rows, hues, tones) of a subject that has pictures."""
    from uiscope.imaging.palette import palette, remembered_palette

    jpegs = [thumbnail.jpeg for thumbnail in subject.thumbnails(rows) if thumbnail]
    return np.stack(list(on_threads(remembered_palette if subject.entry else palette, jpegs)))


def _one_row(subject: Subject, pattern: str) -> int:
    first, *others = subject.rows(pattern)
    if others:
        examples = f"{subject.screens[first]} and {subject.screens[others[0]]}"
        raise InputError(f'"{pattern}" matches {len(others) + 1} screens, such as {examples}. Name one.')
    return first


def _assess(
    snapshot: Snapshot, subject: Subject, drafts: Subject, replaced: int | None, gate: bool
) -> tuple[list[Draft], Calibration | None]:
    if gate and drafts.rejected:
        raise InputError("\n".join(f"{file.uri}: {file.reason}" for file in drafts.rejected))
    kept = [row for row in range(len(subject.screens)) if row != replaced]
    reference = Reference.of(subject.vectors[kept])
    too_few = f"Too few screens to judge: {reference.distinct} distinct, and it takes {FEWEST_SCREENS}."
    deltas = draft_deltas(subject.vectors, drafts.vectors, replaced).tolist()
    measured = [
        Draft(screen, delta, _nearest(subject, vector), too_few)
        for screen, delta, vector in zip(drafts.screens, deltas, drafts.vectors, strict=True)
    ]
    if reference.distinct < FEWEST_SCREENS:
        return measured, None

    pictured = all(side.thumbnails([0])[0] for side in (subject, drafts))
    judge = Judge(
        reference,
        other_apps(snapshot, subject),
        (lambda rows: palettes(subject, [kept[row] for row in rows])) if pictured else None,
    )
    together = len(measured) if gate else 1
    verdicts = judge.judge(
        drafts.vectors, palettes(drafts, range(len(measured))) if pictured else None, together
    )
    judged = []
    for draft, verdict in zip(measured, verdicts, strict=True):
        off_brand = None
        if verdict.clash and "palette" in verdict.reasons:
            missing = replace(verdict.clash.missing, row=kept[verdict.clash.missing.row])
            off_brand = OffBrand(
                _colour(drafts, verdict.clash.new), _colour(subject, missing), subject.screens[missing.row]
            )
        judged.append(_with_verdict(draft, verdict, off_brand))
    limits = judge.least_likeness(together), judge.most_clash(together)
    return judged, Calibration(*limits, reference.distinct, judge.likeness.apps)


def _nearest(subject: Subject, vector: NDArray[np.float32]) -> list[Neighbour]:
    distances = (1 - subject.vectors @ vector).clip(min=0)
    rows = distances.argsort(kind="stable")[:_NEAREST_SHOWN]
    return [Neighbour(subject.screens[row], float(distances[row])) for row in rows]


def _colour(subject: Subject, cell: Cell) -> str:
    from uiscope.imaging.palette import commonest_colour

    (jpeg,) = (thumbnail.jpeg for thumbnail in subject.thumbnails([cell.row]) if thumbnail)
    return commonest_colour(jpeg, cell.hue, cell.tone)


def _with_verdict(draft: Draft, verdict: Verdict, off_brand: OffBrand | None) -> Draft:
    objections = []
    if "likeness" in verdict.reasons:
        objections.append("It looks more like another app's screen than like this set's.")
    if off_brand:
        objections.append(f"Off-brand palette: {off_brand.uses} where the set uses {off_brand.instead_of}.")
    if verdict.doubtful:
        objections.append("It passes as one of several, but would not fit on its own.")
    return replace(
        draft,
        explanation=" ".join(objections) or "It is in keeping with the set.",
        fits=not verdict.reasons,
        reasons=verdict.reasons,
        doubtful=verdict.doubtful,
        likeness=verdict.likeness,
        palette_clash=verdict.clash.size if verdict.clash else None,
        off_brand=off_brand,
    )


def _ranked(drafts: list[Draft]) -> list[Draft]:
    """Those that fit come first, since `delta` is blind to colour; then the higher `delta`."""
    keys = [(draft.fits is False, draft.doubtful, -draft.delta, row) for row, draft in enumerate(drafts)]
    ranks = {key: rank for rank, key in enumerate(sorted(keys), 1)}
    return [replace(draft, rank=ranks[key]) for draft, key in zip(drafts, keys, strict=True)]
