"""What did a new version change, and which of its screens do not fit the version before?"""

from dataclasses import dataclass, replace

from uiscope.index.manifest import SetEntry
from uiscope.index.snapshot import Snapshot
from uiscope.queries.consistency import Draft, ScreenEffect, consistency
from uiscope.queries.diff import Diff, diff
from uiscope.queries.query_screens import QueryScreens

_WEAKEST_SHOWN = 3


@dataclass(frozen=True)
class Release:
    """A report on a new version. `previous` and `diff` are None for an app's first on its platform.

    `misfits` are those added and changed screens that do not fit `previous`, or None if it cannot judge them.
    `checked` names the signals that judged them, and is empty if no screen was judged.
    `weakest` are the screens that lower this version's `uniformity` most.
    """

    snapshot: int
    set: str
    previous: str | None
    screens: int
    uniformity: float
    diff: Diff | None
    misfits: list[Draft] | None
    checked: list[str]
    weakest: list[ScreenEffect]


def previous_version(snapshot: Snapshot, entry: SetEntry) -> SetEntry | None:
    """The set before `entry` of the same app and platform, if there is one."""
    position = snapshot.position[entry.id]
    before = snapshot.sets[position - 1]
    return before if position and before.id[:2] == entry.id[:2] else None


def release(snapshot: Snapshot, previous: QueryScreens | None, new: QueryScreens) -> Release:
    """The report on `new`: its changes from `previous`, and which of them do not fit that."""
    own = consistency(snapshot, new)
    changes = diff(snapshot, previous, new) if previous else None
    misfits, checked = _judged(snapshot, previous, new, changes) if previous and changes else (None, [])
    return Release(
        snapshot=snapshot.number,
        set=new.name,
        previous=previous.name if previous else None,
        screens=len(new.screens),
        uniformity=own.uniformity,
        diff=changes,
        misfits=misfits,
        checked=checked,
        weakest=own.screens[:_WEAKEST_SHOWN],
    )


def _judged(
    snapshot: Snapshot, previous: QueryScreens, new: QueryScreens, changes: Diff
) -> tuple[list[Draft] | None, list[str]]:
    """The misfits among the added and changed screens, and the signals that checked them."""
    names = [*changes.added, *(change.b for change in changes.changed)]
    if not names:
        return [], []
    rows = [new.screens.index(name) for name in names]
    drafts = replace(
        new,
        screens=names,
        embeddings=new.embeddings[rows],
        vectors=new.vectors[rows],
        read=lambda product, chosen: new.read(product, [rows[row] for row in chosen]),
        entry=None,
    )
    verdicts = consistency(snapshot, previous, drafts)
    misfits = [draft for draft in verdicts.drafts if not draft.fits] if verdicts.calibration else None
    return misfits, verdicts.checked
