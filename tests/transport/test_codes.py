import numpy as np
import pytest

from uiscope.errors import InputError
from uiscope.transport import solver
from uiscope.transport.codes import centre_of, encode


def bounds(query, targets, centre, flow=False):
    sizes = np.array([len(target) for target in targets])
    starts, vectors = np.cumsum(sizes) - sizes, np.vstack(targets)
    coded = solver.QuerySet.of(query, encode(query, centre), np.full(len(query), 1 / len(query)), flow)
    packed = solver.Targets.of(vectors, encode(vectors, centre), starts, starts, sizes)
    return solver.lower_bounds(coded, packed, np.arange(len(targets)))


@pytest.mark.parametrize("dim", [2, 3, 50, 768])
@pytest.mark.parametrize("centred", [True, False], ids=["good centre", "worst centre"])
def test_floors_lie_just_under_the_costs(oracle, draw_sets, style, dim, centred):
    (screens,) = draw_sets(0, [300], dim, style)
    centre = centre_of(screens) if centred else -screens[0]
    for screen in screens[:8, None]:
        # Between single screens, the bound is the floor itself.
        margins = oracle.costs(screen, screens)[0] - bounds(screen, screens[:, None], centre)
        assert margins.min() >= -2e-7  # The oracle's cosines assume exactly unit vectors.
        assert margins.max() < 0.15


@pytest.mark.parametrize("flow", [False, True])
def test_bounds_lie_under_the_distances(oracle, draw_sets, style, flow):
    query, *targets = draw_sets(1, [40, *range(1, 120, 3)], 64, style)
    exact = np.array([oracle.distance(query, target, flow=flow) for target in targets])
    gaps = exact - bounds(query, targets, centre_of(np.vstack(targets)), flow)
    assert gaps.min() >= -2e-7
    assert np.median(gaps) < 0.08


def test_the_most_dimensions_overflow_nothing(oracle):

    screens = np.random.default_rng(0).choice([-1, 1], (6, 16_384)).astype(np.float32) / 128
    spikes = np.zeros_like(screens)
    spikes[:, ::64] = screens[:, ::64] * 8
    screens = np.vstack([screens, spikes, -spikes])
    for screen in screens[:, None]:
        margins = oracle.costs(screen, screens)[0] - bounds(screen, screens[:, None], screens[0] * 0)
        assert 0 <= margins.min() <= margins.max() < 0.15


def test_more_dimensions_are_refused():
    screen = np.eye(1, 16_385, dtype=np.float32)
    with pytest.raises(InputError, match="limit of 16,384"):
        encode(screen, screen[0])
