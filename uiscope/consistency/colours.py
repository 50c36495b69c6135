"""Does a draft use the set's colours? Vectors barely notice a recoloured screen, and palettes do.

New colours alone prove nothing, since photos and charts bring their own; nor do missing ones, since any
screen may be grey. A clash is both at once, most of all if the new colours are the missing ones in another
hue. Palettes are (screens, hues, tones), as `uiscope.imaging.palette` makes them.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from uiscope.consistency.reference import Reference

Colours = NDArray[np.float32]
"""(screens, hues, tones) prominences: not negative, each screen's of length 1 or, if nearly grey, less."""

_AREA_POWER = 0.35  # A button counts nearly as much as a background.
_SPECK = 1e-5  # A share of the screen.
_NEARLY_GREY = 0.1
_NEW_BELOW = 1 / 7  # A colour is new if it is this faint in the set, compared with the draft.
_MISSING_BELOW = 1 / 6  # And the other way round.
_LEAST_TURN = 3  # Hue steps.
_UNRELATED_WEIGHT = 0.5  # Of new and missing colours whatever their tones.
_OWN_ALLOWANCE = 0.75  # Of the mean clash among the set's own screens, which is high in an app with themes.
_NEAREST_PREFERENCE = 0.5  # The set's screens count for more the more they look like the draft.
_LIMIT = 0.35
_GREY = 0.002  # Against a set whose colours are all this faint, no clash can reach the limit.


@dataclass(frozen=True)
class Cell:
    """One hue and tone in the palette of screen number `row`."""

    row: int
    hue: int
    tone: int


@dataclass(frozen=True)
class Clash:
    """How far a draft's colours are from a set's.

    `size` is 0 for none and 1.5 at most. If above 0, `new` is the draft's worst colour, and `missing`
    the set's colour that it displaced.
    """

    size: float
    new: Cell
    missing: Cell


@dataclass(frozen=True, eq=False)
class ColourScale:
    """The set's colours, and the largest clash that fits, which its own screens' clashes raise."""

    reference: Reference
    colours: Colours
    limit: float

    @classmethod
    def calibrate(cls, reference: Reference, palettes: NDArray[np.float32]) -> "ColourScale":
        colours = _prominence(palettes)
        expected = _expected(reference.vectors, reference, colours, reference.left_out_weights)
        own = _clash_sizes(*_new_and_missing(colours, expected))
        allowance = _OWN_ALLOWANCE * float(np.average(own, weights=reference.weights))
        return cls(reference, colours, _LIMIT + allowance)

    def measure(self, vectors: NDArray[np.float32], palettes: NDArray[np.float32]) -> list[Clash]:
        """One for each draft."""
        expected = _expected(vectors, self.reference, self.colours, self.reference.weights)
        new, missing = _new_and_missing(_prominence(palettes), expected)
        clashes = []
        for row, size in enumerate(_clash_sizes(new, missing)):
            hue, tone = _strongest(missing[row])
            user = int(self.colours[:, hue, tone].argmax())
            clashes.append(Clash(float(size), Cell(row, *_strongest(new[row])), Cell(user, hue, tone)))
        return clashes

    @property
    def is_grey(self) -> bool:
        """The set has no colour for a draft to displace."""
        return bool(_energy(self.colours).max() < _GREY**2)


def _prominence(palettes: NDArray[np.float32]) -> Colours:
    colours = np.maximum((palettes + _SPECK) ** _AREA_POWER - _SPECK**_AREA_POWER - 1e-7, 0)
    return colours / np.sqrt(_energy(colours) + _NEARLY_GREY**2)[:, None, None]


def _expected(
    vectors: NDArray[np.float32], reference: Reference, colours: Colours, weights: NDArray[np.float64]
) -> Colours:
    """For each vector, a weighted mean of the set's colours."""
    cosines = vectors @ reference.vectors.T
    weights = weights / np.maximum(weights.sum(axis=-1, keepdims=True), 1e-9)
    above = cosines - (weights * cosines).sum(axis=1, keepdims=True)
    spread = np.sqrt((weights * above**2).sum(axis=1, keepdims=True)) + 0.01
    shares = weights * np.exp(_NEAREST_PREFERENCE * above / spread)
    shares /= np.maximum(shares.sum(axis=1, keepdims=True), 1e-9)
    return np.tensordot(shares.astype(np.float32), colours, 1)


def _new_and_missing(drafts: Colours, expected: Colours) -> tuple[Colours, Colours]:
    brand = expected / (np.sqrt(_energy(expected)) + np.float32(0.02))[:, None, None]
    ratio = (expected + 1e-9) / (drafts + 1e-9)
    return drafts * np.exp(-ratio / _NEW_BELOW), brand * np.exp(-1 / (ratio * _MISSING_BELOW))


def _clash_sizes(new: Colours, missing: Colours) -> NDArray[np.float32]:
    """How well the best turn or mirroring of the hue wheel takes the new colours to the missing ones, plus
    some for having both at all. A lighter or darker shade of the same hue, as in a dark mode, is neither."""
    hues = np.arange(new.shape[1])
    steps = np.abs(hues[:, None] - hues)
    apart = np.minimum(steps, len(hues) - steps) >= _LEAST_TURN
    overlaps = new @ missing.transpose(0, 2, 1) * apart
    # Swapping two of red, green and blue is a mirroring.
    moves = np.vstack([hues[:, None] + hues, hues[:, None] - hues]) % len(hues)
    moved = np.sqrt(overlaps[:, hues, moves].sum(axis=2).max(axis=1))

    new_hues, missing_hues = (new**2).sum(axis=2), (missing**2).sum(axis=2)
    totals = np.maximum(new_hues.sum(axis=1), missing_hues.sum(axis=1))
    return moved + _UNRELATED_WEIGHT * (new_hues @ apart * missing_hues).sum(axis=1) / (totals + 1e-9)


def _energy(colours: Colours) -> NDArray[np.float32]:
    return np.einsum("nht,nht->n", colours, colours)


def _strongest(colours: NDArray[np.float32]) -> tuple[int, int]:
    return divmod(int(colours.argmax()), colours.shape[1])
