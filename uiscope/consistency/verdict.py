"""Whether drafts fit a set: they must pass both its likeness and its colours."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from uiscope.consistency.colours import Clash, ColourScale
from uiscope.consistency.likeness import LikenessScale, OtherApps
from uiscope.consistency.reference import Reference, spread_rows

FEWEST_SCREENS = 3
"""Distinct screens, below which there is no verdict."""

_MOST_PALETTES = 64


@dataclass(frozen=True)
class Verdict:
    """One draft's signals. `reasons` holds "likeness", "palette" or both if it does not fit."""

    likeness: float
    clash: Clash | None
    reasons: list[str]


class Judge:
    """Gives verdicts on any drafts, once calibrated on a set of `FEWEST_SCREENS` or more.

    `palettes(rows)` gives those screens' palettes. Without it, only the vectors judge.
    """

    def __init__(
        self,
        reference: Reference,
        others: OtherApps,
        palettes: Callable[[Sequence[int]], NDArray[np.float32]] | None = None,
    ) -> None:
        self.likeness = LikenessScale.calibrate(reference, others)
        self._rows = spread_rows(len(reference.vectors), _MOST_PALETTES)
        self.colours = palettes and ColourScale.calibrate(
            reference.only(self._rows), palettes(self._rows.tolist())
        )

    @property
    def checked(self) -> list[str]:
        """The signals that can refuse a draft of this set."""
        return ["likeness", "palette"] if self.colours and not self.colours.is_grey else ["likeness"]

    def judge(
        self, vectors: NDArray[np.float32], palettes: NDArray[np.float32] | None = None
    ) -> list[Verdict]:
        """One for each draft, whatever the others are."""
        clashes: list[Clash | None] = [None] * len(vectors)
        if self.colours and palettes is not None:
            clashes = [
                replace(clash, missing=replace(clash.missing, row=int(self._rows[clash.missing.row])))
                for clash in self.colours.measure(vectors, palettes)
            ]
        return [
            Verdict(likeness, clash, self._reasons(likeness, clash))
            for likeness, clash in zip(self.likeness.measure(vectors).tolist(), clashes, strict=True)
        ]

    def _reasons(self, likeness: float, clash: Clash | None) -> list[str]:
        failed = {
            "likeness": likeness < self.likeness.limit,
            "palette": clash and self.colours and clash.size > self.colours.limit,
        }
        return [signal for signal, fails in failed.items() if fails]
