"""Screens in one byte a dimension, and the floors that these codes put under every cost.

A screen `a` is coded as a point `â` on a grid, and its error `|a - â|` is measured. By the triangle
inequality `|a - b| >= |â - b̂| - |a - â| - |b - b̂|`, and the cost of two unit vectors is `|a - b|² / 2`.
Moving and turning all screens alike keeps distances and makes the errors small.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from uiscope.errors import InputError
from uiscope.transport import simd
from uiscope.transport.compiling import aligned, compiled, kernel, read_only
from uiscope.transport.sets import Vectors
from uiscope.transport.simd import LANES, Lanes, load, padded, store

STEP, SQUARED_LENGTH, ERROR, CODE_SUM = range(4)
"""The columns of `Codes.measures`."""

_STAGE_PAIRS = 3  # These spread each coordinate over 64, so that no large one forces a coarse grid.
_CENTRE_SAMPLE = 512
_UNIT_TOLERANCE = 1e-4
_MAX_DIM = 16_384
# More than float32 can lose: of a sum of `_MAX_DIM` squares, and anywhere else. docs/transport.md counts it.
_RELATIVE_ROUNDING, _ROUNDING = 1e-3, 1e-5
_ROWS_AT_ONCE = 4

_Floats = NDArray[np.float32]


class Codes(NamedTuple):
    """Screens quantised to one byte a dimension.

    `words` is (screens, padded dim / 4) int32, each four signed bytes. `measures` is (screens, 4) float32.
    """

    words: NDArray[np.int32]
    measures: _Floats


class Panels(NamedTuple):
    """Codes laid out with one screen to a lane.

    `words` is (panels, padded dim / 4, LANES) int32, four bytes each, raised by 128 to be unsigned.
    `measures` is (4, panels * LANES) float32. There is always a lane to spare, and spare lanes cost 0.
    """

    words: NDArray[np.int32]
    measures: _Floats


def centre_of(vectors: Vectors) -> _Floats:
    """(dim,) float32, near the middle of `vectors`. Any point in the unit ball gives valid floors."""
    sample = vectors[:: len(vectors) // _CENTRE_SAMPLE + 1]
    usable = abs(np.einsum("ij,ij->i", sample, sample) - 1) <= _UNIT_TOLERANCE
    return np.asarray(sample[usable].sum(axis=0) / np.float32(max(1, usable.sum())))


def encode(vectors: Vectors, centre: _Floats, screens: NDArray[np.int64] | None = None) -> Codes:
    """The codes, relative to `centre`, of all `vectors`, or of the rows `screens` in that order."""
    screens = np.arange(len(vectors)) if screens is None else screens
    width = padded(vectors.shape[1])
    if width > _MAX_DIM:
        raise InputError(f"Vectors of {vectors.shape[1]:,} dimensions are past the limit of {_MAX_DIM:,}.")
    codes = np.empty((len(screens), width), np.int8)
    measures = np.empty((len(screens), 4), np.float32)
    scratch = aligned(width, np.float32), aligned(width, np.float32)
    done = _encode(read_only(vectors), read_only(screens), read_only(centre), codes, measures, *scratch)
    if done < len(screens):
        raise InputError(f"The vector of screen {screens[done]} is NaN, infinite or not of unit length.")
    return Codes(read_only(codes.view(np.int32)), read_only(measures))


def as_panels(codes: Codes) -> Panels:
    """The `codes` in the layout that the columns of `fill_floors` need."""
    screens, depth = codes.words.shape
    width = padded(screens + 1)
    unsigned = np.zeros((width, depth), np.int32)
    unsigned.view(np.uint8)[:screens] = codes.words.view(np.uint8) ^ 128
    words = aligned(unsigned.size, np.int32).reshape(-1, depth, LANES)
    words[:] = unsigned.reshape(-1, LANES, depth).transpose(0, 2, 1)
    measures = np.zeros((4, width), np.float32)
    measures[:, :screens] = codes.measures.T
    measures[ERROR, screens:] = 4  # Farther than any two screens, so the floor falls to 0.
    return Panels(words, measures)


@kernel
def _encode(
    vectors: Vectors,
    screens: NDArray[np.int64],
    centre: _Floats,
    codes: NDArray[np.int8],
    measures: _Floats,
    point: _Floats,
    turned: _Floats,
) -> int:
    """Fills `codes` and `measures`. Returns how many are done: it stops at a vector that is not unit."""
    for done in range(len(screens)):
        vector = vectors[screens[done]]
        for k in range(0, len(point), LANES):
            store(point, k, 0)
        if not abs(squared_distance(vector, point) - 1) <= _UNIT_TOLERANCE:
            return done
        for k in range(len(vector)):
            point[k] = (vector[k] - centre[k]) * np.float32(0.5**_STAGE_PAIRS)
        for _ in range(_STAGE_PAIRS):
            _hadamard(point, turned)
            _hadamard(turned, point)
        _round_to_grid(point, turned, codes[done], measures[done])
    return len(screens)


@compiled
def _hadamard(point: _Floats, turned: _Floats) -> None:
    """One stage of the Walsh-Hadamard transform: it keeps angles, and scales by the root of 2."""
    half = len(point) // 2
    for k in range(half):  # Unsigned indices spare Numba its test for negative ones.
        a, b = point[k], point[np.uint64(half + k)]
        turned[np.uint64(2 * k)], turned[np.uint64(2 * k + 1)] = a + b, a - b


@compiled
def _round_to_grid(point: _Floats, rounded: _Floats, code: NDArray[np.int8], measures: _Floats) -> None:
    peaks = simd.full(np.float32(1e-12))
    for k in range(0, len(point), LANES):
        peaks = simd.maximum(peaks, simd.maximum(load(point, k), 0 - load(point, k)))
    step = simd.highest(peaks) / np.float32(127)

    code_sum = squares = np.int32(0)
    for k in range(len(point)):
        steps = np.rint(point[k] / step)
        whole = np.int32(steps)
        code[k], rounded[k] = whole, steps * step
        code_sum, squares = np.int32(code_sum + whole), np.int32(squares + whole * whole)
    measures[STEP] = step
    measures[SQUARED_LENGTH] = np.float64(squares) * step * step
    measures[ERROR] = np.sqrt(squared_distance(point, rounded)) * (1 + _RELATIVE_ROUNDING) + _ROUNDING
    measures[CODE_SUM] = code_sum


@compiled
def squared_distance(a: _Floats, b: _Floats) -> float:
    """`|a - b|²` over the length of `a`, in a fixed order: the same vectors always give the same bits."""
    squares, in_whole_lanes = simd.full(np.float32(0)), len(a) - len(a) % LANES
    for k in range(0, in_whole_lanes, LANES):
        differences = load(a, k) - load(b, k)
        squares = squares + differences * differences
    result = simd.total(squares)
    for k in range(in_whole_lanes, len(a)):
        result += (a[k] - b[k]) * (a[k] - b[k])
    return result


@compiled
def fill_floors(
    costs: NDArray[np.int32], scale: float, codes: Codes, start: int, rows: int, panels: Panels
) -> None:
    """Sets `rows` of `costs[i, j]` to at most `scale` times the cost of `codes[start + i]` to `panels[j]`."""
    depth, width = codes.words.shape[1], costs.shape[1]
    last = start + rows - 1
    for column in range(0, width, LANES):
        for a in range(start, start + rows, _ROWS_AT_ONCE):
            b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
            sum_a = sum_b = sum_c = sum_d = simd.full(np.int32(0))
            for k in range(depth):
                words = load(panels.words, column * depth + k * LANES)
                sum_a = simd.add_byte_products(sum_a, words, codes.words[a, k])
                sum_b = simd.add_byte_products(sum_b, words, codes.words[b, k])
                sum_c = simd.add_byte_products(sum_c, words, codes.words[c, k])
                sum_d = simd.add_byte_products(sum_d, words, codes.words[d, k])
            for screen, sums in (a, sum_a), (b, sum_b), (c, sum_c), (d, sum_d):
                floors = _floors(sums, codes.measures, screen, panels.measures, column)
                store(costs, (screen - start) * width + column, simd.convert(floors * scale, np.int32))


@compiled
def _floors(sums: Lanes, measures: _Floats, screen: int, others: _Floats, column: int) -> Lanes:
    width = others.shape[1]
    products = simd.convert(sums - 128 * np.int32(measures[screen, CODE_SUM]), np.float32)
    steps = load(others, STEP * width + column) * (2 * measures[screen, STEP])
    lengths = load(others, SQUARED_LENGTH * width + column) + (measures[screen, SQUARED_LENGTH] - _ROUNDING)
    errors = load(others, ERROR * width + column) + measures[screen, ERROR]
    gaps = simd.maximum(simd.sqrt(simd.maximum(lengths - products * steps, 0)) - errors, 0)
    return gaps * gaps * 0.5
