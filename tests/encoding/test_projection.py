import runpy
from pathlib import Path

import numpy as np

from uiscope.encoding.vectors import unit

fit_projection = runpy.run_path(Path(__file__).parents[2] / "benchmarks/projection_fit.py")["fit_projection"]

RNG = np.random.default_rng(0)
SPREADS = np.array([8, 4, 1, 1, 1, 1, 1, 1]) / 100
EMBEDDINGS = unit(np.eye(8)[7] + SPREADS * RNG.normal(size=(4000, 8)))
CATEGORIES = unit([np.eye(8)[2] + np.eye(8)[6], np.eye(8)[6] - np.eye(8)[2]])


def variances(projection):
    return ((EMBEDDINGS - projection.mean) @ projection.matrix).var(axis=0)


def test_whitening_centres_and_evens_out_the_directions():
    projection = fit_projection(EMBEDDINGS, np.ones(4000), CATEGORIES, category_weight=0)
    assert np.abs(projection.apply(EMBEDDINGS).mean(axis=0)).max() < 0.05
    assert 1 < variances(projection)[0] / variances(projection)[1] < 1.6  # 4 before.


def test_only_the_direction_between_categories_is_stretched():
    without, with_them = (
        fit_projection(EMBEDDINGS, np.ones(4000), CATEGORIES, weight) for weight in (0, 0.5)
    )
    gains = variances(with_them) - variances(without)
    np.testing.assert_allclose(gains, 0.25 * np.eye(8)[2], atol=0.005)


def test_a_weight_counts_like_repeating_a_screen():
    counts = np.arange(100) % 3
    weighted = fit_projection(EMBEDDINGS[:100], counts, CATEGORIES)
    repeated = fit_projection(EMBEDDINGS[:100].repeat(counts, axis=0), np.ones(counts.sum()), CATEGORIES)
    np.testing.assert_allclose(weighted.apply(EMBEDDINGS), repeated.apply(EMBEDDINGS), atol=5e-3)
