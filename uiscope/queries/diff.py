"""What changed from one version, or platform, to another?"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from math import ceil, floor
from typing import Annotated, Literal, get_args

from uiscope.catalogue.listing import Rejected
from uiscope.consistency.uniformity import size_free_uniformity, uniformity
from uiscope.imaging.changes import Changes, Region, find_changes
from uiscope.index.snapshot import Snapshot
from uiscope.parameters import about
from uiscope.products.thumbnail import Thumbnail
from uiscope.queries.names import Pair, pair_namesakes
from uiscope.queries.pairing import pair_by_content, pair_last_namesakes, unpaired
from uiscope.queries.query_screens import OtherSet, QueryScreens, QuerySet
from uiscope.queries.question import question
from uiscope.queries.unreadable import set_aside, unreadable_pictures
from uiscope.saliency.framing import Density
from uiscope.saliency.summary import Shift, shift, unpack

PairBy = Literal["name", "content"]

_SAME_VECTOR = 1e-6


@dataclass(frozen=True)
class ChangedBox:
    """A changed rectangle, in pixels of the newer screenshot from its top left corner."""

    x: int
    y: int
    width: int
    height: int


@dataclass(frozen=True)
class Unchanged:
    """A pair that shows the same. `status_bar` says that it differs there or in the home indicator."""

    a: str
    b: str
    status_bar: bool


@dataclass(frozen=True)
class Changed:
    """A pair that differs, in a `share` of the screen. That is None for imported vectors."""

    a: str
    b: str
    distance: float
    share: float | None
    regions: list[ChangedBox]
    attention: Shift | None


@dataclass(frozen=True)
class NotCompared:
    """A file of side `a` or `b` that could not be read, so that its screen is neither added nor removed."""

    name: str
    side: Literal["a", "b"]
    reason: str


@dataclass(frozen=True)
class ConsistencyChange:
    """The change in L_u from `a` to `b`; higher is more consistent.

    `change` also moves with the number of screens. `size_free_change` does not, and needs two on each side.
    """

    a: float
    b: float
    change: float
    size_free_change: float | None


@dataclass(frozen=True)
class Diff:
    """The answer of `diff`, largest change first. `notes` says what limited the comparison."""

    snapshot: int
    a: str
    b: str
    added: list[str]
    removed: list[str]
    changed: list[Changed]
    unchanged: list[Unchanged]
    not_compared: list[NotCompared]
    consistency: ConsistencyChange
    notes: list[str]
    rejected: list[Rejected]


@question("diff", "List the screens added, removed and changed.", route="/diff", has_view=True)
def diff(
    snapshot: Snapshot,
    a: OtherSet,
    b: QuerySet,
    with_status_bar: Annotated[bool, about("count changes in the status bar and home indicator too")] = False,
    pair: Annotated[
        PairBy | None, about("pair screens in this way only", "name|content", choices=get_args(PairBy))
    ] = None,
) -> Diff:
    """Pair the screens, and let the pixels say which pairs changed.

    Screens pair by descriptive name and then by content, unless `pair` insists on one of the two.
    """
    old, new = _thumbnails(snapshot, a, b)
    notes = []
    if not (old and new):
        old, new = [], []
        notes.append("Imported vectors have no pixels, so a screen is unchanged only if its vector is.")
    unreadable = unreadable_pictures(snapshot, a), unreadable_pictures(snapshot, b)
    # An unreadable file stands after its side's screens, and keeps its namesake from pairing with another.
    names = [*a.screens, *unreadable[0]], [*b.screens, *unreadable[1]]
    namesakes = [] if pair == "content" else pair_namesakes(*names, any_name=pair == "name")
    compared = _compared_pairs(a, b, old, new, namesakes, pair, with_status_bar)
    differing = [rows for rows, changes in compared.items() if changes is None or changes.regions]
    removed, doubtful_a = set_aside(_alone(a, [*compared, *namesakes], 0), unreadable[1], names[1])
    added, doubtful_b = set_aside(_alone(b, [*compared, *namesakes], 1), unreadable[0], names[0])

    shifts: dict[Pair, Shift] = {}
    if reason := _why_no_attention(a, b):
        notes += [f"Attention is not compared: {reason}."] if differing else []
    else:
        shifts = {rows: shift(*maps) for rows, maps in attention_maps(snapshot, a, b, differing).items()}

    if faint := [b.screens[at] for (_, at), it in sorted(compared.items()) if it and it.few_colours]:
        notes.append(
            f"Faint differences of colour are passed over in {_some(faint)}: "
            "one side has 256 colours or fewer, which explains them."
        )
    if regrounded := [b.screens[at] for (_, at), it in sorted(compared.items()) if it and it.other_ground]:
        notes.append(
            f"Transparent areas lie on another grey than before in {_some(regrounded)}, "
            "so the boxes may cover more than changed."
        )

    changed, unchanged = [], []
    for (row, column), changes in sorted(compared.items()):
        both = a.screens[row], b.screens[column]
        if changes and not changes.regions:
            unchanged.append(Unchanged(*both, changes.status_bar))
            continue
        distance = max(0.0, 1 - float(a.vectors[row] @ b.vectors[column]))
        boxes = [_in_pixels(region, new[column]) for region in changes.regions] if changes else []
        share = changes.share if changes else None
        changed.append(Changed(*both, distance, share, boxes, shifts.get((row, column))))
    return Diff(
        snapshot=snapshot.number,
        a=a.name,
        b=b.name,
        added=added,
        removed=removed,
        changed=sorted(changed, key=lambda screen: (-(screen.share or 0), -screen.distance)),
        unchanged=unchanged,
        not_compared=[
            *(NotCompared(name, "a", reason) for name, reason in (unreadable[0] | doubtful_a).items()),
            *(NotCompared(name, "b", reason) for name, reason in (unreadable[1] | doubtful_b).items()),
        ],
        consistency=_consistency(a, b),
        notes=notes,
        rejected=a.rejected + b.rejected,
    )


def attention_maps(
    snapshot: Snapshot, a: QueryScreens, b: QueryScreens, pairs: Sequence[Pair]
) -> dict[Pair, tuple[Density, Density]]:
    """The stored maps of those `pairs` of rows of `a` and `b` that have both."""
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


def _thumbnails(
    snapshot: Snapshot, a: QueryScreens, b: QueryScreens
) -> tuple[list[Thumbnail], list[Thumbnail]]:
    """All of a side's, or none. A file that both have gets one thumbnail, whichever releases made theirs."""
    by_file: dict[str, Thumbnail] = {}

    def of(side: QueryScreens) -> list[Thumbnail]:
        found = [thumbnail for thumbnail in side.thumbnails(range(len(side.screens))) if thumbnail]
        if len(found) < len(side.screens):
            return []
        hashes = [screen.sha256 for screen in snapshot.screens(side.entry)] if side.entry else side.hashes
        return list(map(by_file.setdefault, hashes, found)) or found

    return of(a), of(b)


def _compared_pairs(
    a: QueryScreens,
    b: QueryScreens,
    old: Sequence[Thumbnail],
    new: Sequence[Thumbnail],
    namesakes: Sequence[Pair],
    pair: PairBy | None,
    with_status_bar: bool,
) -> dict[Pair, Changes | None]:
    """Each pair, with how its pixels differ. Without thumbnails, a pair whose vectors differ has None."""

    @cache
    def compare(row: int, column: int) -> Changes | None:
        if old:
            return find_changes(old[row].jpeg, new[column].jpeg, with_status_bar)
        return (
            Changes([], 0.0, False) if 1 - a.embeddings[row] @ b.embeddings[column] < _SAME_VECTOR else None
        )

    def looks_the_same(row: int, column: int) -> bool:
        changes = compare(row, column)
        return changes is not None and not changes.regions

    pairs = list(namesakes)
    if pair != "name":
        pairs += pair_by_content(a, b, old, new, pairs, looks_the_same, heed_names=pair is None)
    if pair is None:
        pairs += pair_last_namesakes(a, b, pairs)
    return {it: compare(*it) for it in pairs if it[0] < len(a.screens) and it[1] < len(b.screens)}


def _alone(query: QueryScreens, pairs: Iterable[Pair], side: int) -> list[str]:
    return [query.screens[row] for row in unpaired(query, pairs, side)]


def _some(names: Sequence[str]) -> str:
    return names[0] + (f" and {len(names) - 1:,} more" if names[1:] else "")


def _in_pixels(region: Region, screen: Thumbnail) -> ChangedBox:
    """Where the older screen went on below the newer, the box is the newer one's last row."""
    left, top = floor(region.left * screen.width), min(floor(region.top * screen.width), screen.height - 1)
    right, bottom = ceil(region.right * screen.width), min(ceil(region.bottom * screen.width), screen.height)
    return ChangedBox(left, top, right - left, bottom - top)


def _why_no_attention(a: QueryScreens, b: QueryScreens) -> str | None:
    for side in (a, b):
        if side.entry is None:
            return f"{side.name} is not indexed, so it has no attention maps"
        if side.entry.products.get("attention") is None:
            return f"{side.name} was indexed without a saliency model"
    if a.entry and b.entry and a.entry.products.get("attention") != b.entry.products.get("attention"):
        return "the two sets' maps are from different saliency models"
    return None


def _consistency(a: QueryScreens, b: QueryScreens) -> ConsistencyChange:
    before, after = uniformity(a.vectors), uniformity(b.vectors)
    size_free = None
    if min(len(a.screens), len(b.screens)) > 1:
        size_free = size_free_uniformity(b.vectors) - size_free_uniformity(a.vectors)
    return ConsistencyChange(before, after, after - before, size_free)
