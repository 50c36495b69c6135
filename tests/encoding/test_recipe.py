import json
import pickle
from dataclasses import replace

import numpy as np
import pytest

from uiscope.encoding.preprocess import shrink
from uiscope.encoding.projection import Projection
from uiscope.encoding.recipe import Preprocessing, Recipe
from uiscope.encoding.vectors import unit
from uiscope.errors import Failure, InputError


def projection(seed):
    rng = np.random.default_rng(seed)
    return Projection(rng.normal(size=8).astype(np.float16), rng.normal(size=(8, 5)).astype(np.float16))


PREPROCESSING = Preprocessing(224, 224, (0.5,) * 3, (0.5,) * 3, "bicubic", "squash", paged=True)
RECIPE = Recipe("default", 8, "A/b", "square", "0" * 64, False, PREPROCESSING, projection(0))


@pytest.mark.parametrize("recipe", [RECIPE, replace(RECIPE, projection=None), Recipe.imported(8)])
def test_a_recipe_survives_json_and_pickle(recipe):
    stored = recipe.projection and Projection.from_bytes(recipe.projection.to_bytes())
    for copy in (
        Recipe.from_json(json.loads(json.dumps(recipe.to_json())), stored),
        pickle.loads(pickle.dumps(recipe)),
    ):
        assert (copy, hash(copy), copy.digest) == (recipe, hash(recipe), recipe.digest)


@pytest.mark.parametrize("other", [None, projection(1)])
def test_another_projection_is_refused(other):
    with pytest.raises(Failure, match="projection"):
        Recipe.from_json(RECIPE.to_json(), other)


def test_the_digest_follows_what_decides_a_vector_and_nothing_else():
    assert replace(RECIPE, name="fast", model="/some/folder").digest == RECIPE.digest
    changes = [
        {},
        {"augment": "crop"},
        {"weights_sha256": "1" * 64},
        {"quick_gelu": True},
        {"preprocessing": replace(PREPROCESSING, paged=False)},
        {"preprocessing": replace(PREPROCESSING, version=0)},
        {"projection": projection(1)},
        {"projection": None},
    ]
    assert len({replace(RECIPE, **change).digest for change in changes}) == len(changes)
    assert replace(RECIPE, projection=projection(1)).embedding_digest == RECIPE.embedding_digest


def test_projecting_centres_multiplies_and_normalises():
    embeddings = unit(np.random.default_rng(2).normal(size=(6, 8)))
    vectors = RECIPE.project(embeddings)
    expected = (embeddings - RECIPE.projection.mean.astype(float)) @ RECIPE.projection.matrix.astype(float)
    assert (vectors.dtype, vectors.shape) == (np.float32, (6, RECIPE.projection.matrix.shape[1]))
    np.testing.assert_allclose(vectors, expected / np.linalg.norm(expected, axis=1, keepdims=True), atol=1e-6)
    assert RECIPE.project(embeddings[:0]).shape == (0, 5)


@pytest.mark.parametrize(
    ("recipe", "cause"),
    [
        (Recipe.imported(8), "imported vectors"),
        (replace(RECIPE, preprocessing=replace(PREPROCESSING, version=0)), "preprocessing version 0"),
    ],
)
def test_a_recipe_that_cannot_embed_says_why(recipe, cause):
    with pytest.raises(InputError, match=cause):
        shrink(np.zeros((4, 4, 3), np.uint8), recipe, "ios")
