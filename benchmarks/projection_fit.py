"""How the shipped projections are fitted."""

import numpy as np
from numpy.typing import NDArray

from uiscope.encoding.projection import Projection
from uiscope.encoding.vectors import Vectors

# Whitening adds this many times the mean variance to each direction's, so that rare ones gain little.
_WHITENING_FLOOR = 1.0


def fit_projection(
    embeddings: Vectors, weights: NDArray[np.floating], categories: Vectors, category_weight: float = 0.5
) -> Projection:
    """Centres and whitens `embeddings`, then stretches the directions that tell categories apart.

    `weights` is (screens,), each screen's share. `categories` is (labels, dim): text embeddings, so that no
    screen's app or category takes part. `category_weight` is the length of their directions against the
    whitened ones': more finds the same category more often, and the same app less often.
    """
    mean = np.average(embeddings, axis=0, weights=weights)
    covariance = np.cov(embeddings, rowvar=False, aweights=weights, ddof=0)
    contrasts = (categories - categories.mean(axis=0)).T
    whitened = _power(covariance, -0.5, _WHITENING_FLOOR)
    topical = contrasts @ _power(contrasts.T @ covariance @ contrasts, -0.5, floor=0.05)

    def metric(directions: NDArray[np.float64]) -> NDArray[np.float64]:
        """The inner product along `directions`, scaled to give screens a mean squared length of 1."""
        return directions @ directions.T / np.sum(directions * (covariance @ directions))

    matrix = _power(metric(whitened) + category_weight**2 * metric(topical), 0.5, floor=0)
    return Projection(mean.astype(np.float16), matrix.astype(np.float16))


def _power(matrix: NDArray[np.floating], exponent: float, floor: float) -> NDArray[np.float64]:
    """A power of a covariance matrix, with `floor` times the mean added to each eigenvalue."""
    values, axes = np.linalg.eigh(matrix)
    return (axes * (np.maximum(values, 0) + floor * values.mean()) ** exponent) @ axes.T
