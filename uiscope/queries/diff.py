"""What changed from one version, or platform, to another?"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from math import ceil, floor

import numpy as np

from uiscope.catalogue.listing import Rejected
from uiscope.consistency.uniformity import size_free_uniformity, uniformity
from uiscope.imaging.changes import Changes, Region, find_changes, layout
from uiscope.index.products import Thumbnail
from uiscope.index.snapshot import Snapshot
from uiscope.queries.pairing import Pair, pair_alike, pair_copies, pairing_distances, usual_distance
from uiscope.queries.subject import Subject
from uiscope.saliency.framing import Density
from uiscope.saliency.summary import Shift, shift, unpack

_SAME_VECTOR = 1e-6


@dataclass(frozen=True)
class Box:
    """In pixels of the newer screenshot, from its top left corner."""

    x: int
    y: int
    width: int
    height: int


@dataclass(frozen=True)
class Unchanged:
    """`status_bar` says that the two differ there, and only there."""

    a: str
    b: str
    status_bar: bool


@dataclass(frozen=True)
class Changed:
    """`share` is the part of the screen that differs, and None for imported vectors, which have no pixels."""

    a: str
    b: str
    distance: float
    share: float | None
    regions: list[Box]
    attention: Shift | None


@dataclass(frozen=True)
class Consistency:
    """L_u of each side; higher is more consistent.

    `change` also moves with the number of screens. `size_free_change` does not, and needs two on each side.
    """

    a: float
    b: float
    change: float
    size_free_change: float | None


@dataclass(frozen=True)
class Diff:
    """From `a` to `b`. `changed` has the largest change first. `notes` says what could not be compared."""

    snapshot: int
    a: str
    b: str
    added: list[str]
    removed: list[str]
    changed: list[Changed]
    unchanged: list[Unchanged]
    consistency: Consistency
    notes: list[str]
    rejected: list[Rejected]


def diff(snapshot: Snapshot, a: Subject, b: Subject, with_status_bar: bool = False) -> Diff:
    """Pair the screens by vector, whatever their names, and let the pixels say which pairs changed."""
    old, new = _thumbnails(a), _thumbnails(b)
    notes = []
    if not (old and new):
        old, new = [], []
        notes.append("Imported vectors have no pixels, so a screen is unchanged only if its vector is.")
    compared = _compared_pairs(a, b, old, new, with_status_bar)
    differing = [pair for pair, changes in compared.items() if changes is None or changes.regions]

    shifts: dict[Pair, Shift] = {}
    if reason := _why_no_attention(a, b):
        notes += [f"Attention is not compared: {reason}."] if differing else []
    else:
        shifts = {pair: shift(*maps) for pair, maps in attention_maps(snapshot, a, b, differing).items()}

    if faint := [b.screens[at] for (_, at), it in sorted(compared.items()) if it and it.few_colours]:
        more = f" and {len(faint) - 1:,} more" if faint[1:] else ""
        notes.append(
            f"Faint differences of colour are passed over in {faint[0]}{more}: "
            "one side has 256 colours or fewer, which explains them."
        )

    changed, unchanged = [], []
    for (row, column), changes in sorted(compared.items()):
        names = a.screens[row], b.screens[column]
        if changes and not changes.regions:
            unchanged.append(Unchanged(*names, changes.status_bar))
            continue
        distance = max(0.0, 1 - float(a.vectors[row] @ b.vectors[column]))
        boxes = [_in_pixels(region, new[column]) for region in changes.regions] if changes else []
        share = changes.share if changes else None
        changed.append(Changed(*names, distance, share, boxes, shifts.get((row, column))))
    return Diff(
        snapshot=snapshot.number,
        a=a.name,
        b=b.name,
        added=[b.screens[column] for column in _unpaired(b, [column for _, column in compared])],
        removed=[a.screens[row] for row in _unpaired(a, [row for row, _ in compared])],
        changed=sorted(changed, key=lambda screen: (-(screen.share or 0), -screen.distance)),
        unchanged=unchanged,
        consistency=_consistency(a, b),
        notes=notes,
        rejected=a.rejected + b.rejected,
    )


def attention_maps(
    snapshot: Snapshot, a: Subject, b: Subject, pairs: Sequence[Pair]
) -> dict[Pair, tuple[Density, Density]]:
    """The stored maps of those pairs of rows that have both."""
    if not (pairs and a.entry and b.entry):
        return {}
    screens = snapshot.screens_of([a.entry, b.entry])
    before = snapshot.attention([screens[a.entry.id][row] for row, _ in pairs])
    after = snapshot.attention([screens[b.entry.id][column] for _, column in pairs])
    return {
        pair: (unpack(old.map), unpack(new.map))
        for pair, old, new in zip(pairs, before, after, strict=True)
        if old and new
    }


def _thumbnails(subject: Subject) -> list[Thumbnail]:
    """All of them, or none."""
    found = [thumbnail for thumbnail in subject.thumbnails(range(len(subject.screens))) if thumbnail]
    return found if len(found) == len(subject.screens) else []


def _compared_pairs(
    a: Subject, b: Subject, old: Sequence[Thumbnail], new: Sequence[Thumbnail], with_status_bar: bool
) -> dict[Pair, Changes | None]:
    """Each pair, with how its pixels differ. Without thumbnails, a pair whose vectors differ has None."""
    same = Changes([], 0.0, False)

    @cache
    def compare(row: int, column: int) -> Changes | None:
        if old:
            return find_changes(old[row].jpeg, new[column].jpeg, with_status_bar)
        return same if 1 - a.embeddings[row] @ b.embeddings[column] < _SAME_VECTOR else None

    def looks_the_same(row: int, column: int) -> bool:
        changes = compare(rows[row], columns[column])
        return changes is not None and not changes.regions

    before = [it.jpeg for it in old] or [vector.tobytes() for vector in a.embeddings]
    after = [it.jpeg for it in new] or [vector.tobytes() for vector in b.embeddings]
    copies = pair_copies(before, after, (a.screens, b.screens))
    compared: dict[Pair, Changes | None] = dict.fromkeys(copies, same)
    rows, columns = _unpaired(a, [row for row, _ in copies]), _unpaired(b, [column for _, column in copies])
    if not (rows and columns):
        return compared

    distances = pairing_distances(a.embeddings, b.embeddings)[np.ix_(rows, columns)]
    layouts = np.zeros_like(distances)
    if old:
        layouts = np.inner([layout(before[row]) for row in rows], [layout(after[at]) for at in columns])
    same_name = np.array(a.screens)[rows, None] == np.array(b.screens)[columns]
    usual = usual_distance(a.embeddings, b.embeddings)
    for row, column in pair_alike(distances, usual, layouts, same_name, looks_the_same):
        compared[rows[row], columns[column]] = compare(rows[row], columns[column])
    return compared


def _unpaired(subject: Subject, paired: Sequence[int]) -> list[int]:
    return sorted(set(range(len(subject.screens))).difference(paired))


def _in_pixels(region: Region, screen: Thumbnail) -> Box:
    """Where the older screen went on below the newer, the box is the newer one's last row."""
    left, top = floor(region.left * screen.width), min(floor(region.top * screen.width), screen.height - 1)
    right, bottom = ceil(region.right * screen.width), min(ceil(region.bottom * screen.width), screen.height)
    return Box(left, top, right - left, bottom - top)


def _why_no_attention(a: Subject, b: Subject) -> str | None:
    for side in (a, b):
        if side.entry is None:
            return f"{side.name} is not indexed, so it has no attention maps"
        if side.entry.saliency is None:
            return f"{side.name} was indexed without a saliency model"
    if a.entry and b.entry and a.entry.saliency != b.entry.saliency:
        return "the two sets' maps are from different saliency models"
    return None


def _consistency(a: Subject, b: Subject) -> Consistency:
    before, after = uniformity(a.vectors), uniformity(b.vectors)
    size_free = None
    if min(len(a.screens), len(b.screens)) > 1:
        size_free = size_free_uniformity(b.vectors) - size_free_uniformity(a.vectors)
    return Consistency(before, after, after - before, size_free)
