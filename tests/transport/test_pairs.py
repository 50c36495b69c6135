import numpy as np
import pytest

from uiscope.errors import InputError
from uiscope.transport import codes, solver
from uiscope.transport.pairs import pair_distances
from uiscope.transport.plans import optimal_plan
from uiscope.transport.search import nearest, sketch
from uiscope.transport.sets import MAX_SCREENS, PackedSets

SIZES = [1, 150, 2, 33, 7, 64, 12, 95, 32, 3]


@pytest.mark.parametrize(("device", "tolerance"), [(None, 1e-6), ("cpu", 3e-6)])
def test_pairs_in_any_order_agree_with_pot(oracle, draw_sets, style, device, tolerance):
    sets = PackedSets.of(draw_sets(0, SIZES, 96, style))
    left, right = np.random.default_rng(0).integers(1, len(sets), (2, 60))
    expected = [oracle.distance(sets[i], sets[j]) for i, j in zip(left, right, strict=True)]
    distances = pair_distances(sets, left, right, torch_device=device)
    np.testing.assert_allclose(distances, expected, atol=tolerance, rtol=0)


def test_a_distance_does_not_depend_on_how_it_was_asked_for(draw_sets):
    sets = PackedSets.of(draw_sets(1, SIZES, 768))
    left, right = np.indices((len(sets), len(sets))).reshape(2, -1)
    matrix = pair_distances(sets, left, right).reshape(len(sets), -1)
    assert not matrix.diagonal().any()
    np.testing.assert_allclose(matrix, matrix.T, atol=2e-10, rtol=0)
    plans = [optimal_plan(sets[1], sets[other]).distance for other in range(len(sets))]
    np.testing.assert_allclose(matrix[1], plans, atol=2e-10, rtol=0)


def test_memory_mapped_sets_need_no_second_compilation(draw_sets, tmp_path):
    def mapped(name, array):
        np.save(tmp_path / f"{name}.npy", array)
        return np.load(tmp_path / f"{name}.npy", mmap_mode="r")

    sets = PackedSets.of(draw_sets(2, SIZES, 20))
    on_disk = PackedSets(mapped("vectors", sets.vectors), mapped("offsets", sets.offsets))
    stored = {name: mapped(name, array) for name, array in sketch(on_disk).items()}

    assert pair_distances(on_disk, np.int32([0]), np.uint8([1])) == pair_distances(sets, [0], [1])
    assert nearest(on_disk[3], on_disk, stored, range(len(sets)), 1, flow=True).distances == [0]
    assert len(solver._transport.signatures) == len(codes._encode.signatures) == 1


def test_limits_drop_only_pairs_that_lie_beyond_them(draw_sets):
    sets = PackedSets.of(draw_sets(3, SIZES, 96))
    left, right = np.random.default_rng(0).integers(len(sets), size=(2, 60))
    exact = pair_distances(sets, left, right)
    limits = exact * np.resize([1, 0.3, 2], len(exact))
    limited = pair_distances(sets, left, right, limits)
    dropped = np.isinf(limited)
    assert dropped.sum() > 10 and (exact > limits)[dropped].all()
    assert np.array_equal(limited[~dropped], exact[~dropped])


def test_no_pairs():
    assert pair_distances(PackedSets.of([]), [], []).shape == (0,)


@pytest.mark.parametrize(
    ("left", "right", "message"),
    [
        ([0], [1], "screen 2 is NaN"),
        ([2], [0], "screen 4 is NaN, infinite or not of unit length"),
        ([0], [3], "no screens"),
        ([0], [4], "limit of 5,000"),
        ([0], [5], "from 0 to 4"),
        ([-1], [0], "from 0 to 4"),
        ([0.5], [0], "whole numbers"),
        ([0, 0], [0], "2 left sets"),
    ],
)
def test_bad_pairs_are_refused(left, right, message):
    eye = np.eye(2)
    sets = PackedSets.of([eye, eye * np.nan, eye * 2, eye[:0], eye[[0] * (MAX_SCREENS + 1)]])
    assert pair_distances(sets, [0], [0]) == [0]
    with pytest.raises(InputError, match=message):
        pair_distances(sets, left, right)
