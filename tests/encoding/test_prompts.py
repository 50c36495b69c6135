import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from uiscope.encoding import prompts
from uiscope.encoding.prompts import CATEGORIES, PROMPTS, label_embeddings, label_scores
from uiscope.encoding.recipe import Recipe
from uiscope.encoding.weights import resolve
from uiscope.errors import InputError


@pytest.mark.parametrize("name", ["default", "fast"])
def test_shipped_phrases_are_what_the_text_tower_gives(name):
    recipe = resolve(name)
    live = [prompts.embed_phrase(recipe, sentences) for sentences in PROMPTS["default"].phrases("Weather")]
    mean = np.mean(live, axis=0)
    assert label_embeddings(recipe, ["Weather"])[0] @ mean / np.linalg.norm(mean) > 0.9995


@pytest.fixture
def own_cache(fast, tmp_path, monkeypatch):
    """The folder of phrases in an empty cache. The tower is loaded first, from the machine's."""
    prompts.text_encoder(fast)
    monkeypatch.setenv("UISCOPE_CACHE", str(tmp_path))
    return tmp_path / "entries/phrases"


def test_default_categories_and_labels_seen_before_load_no_model(fast, own_cache):
    label_embeddings(fast, ["first seen", "seen next"])
    script = f"""
import sys
from uiscope.encoding.prompts import CATEGORIES, label_embeddings
from uiscope.encoding.recipe import Recipe
for fields in {[replace(recipe, projection=None).to_json() for recipe in (resolve(), fast)]}:
    label_embeddings(recipe := Recipe.from_json(fields, None), CATEGORIES)
label_embeddings(recipe, ["seen next", "First Seen"])
print("torch" in sys.modules or "openvino" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"


def test_new_labels_push_old_ones_out_of_the_cache(fast, own_cache, monkeypatch):
    monkeypatch.setattr(prompts, "MOST_CACHED_PHRASES", 6)
    labels = [f"label {number}" for number in range(20)]
    embeddings = label_embeddings(fast, labels, prompts.Prompts(("{}",)))
    np.testing.assert_allclose(embeddings, prompts.text_encoder(fast).embed(labels), atol=1e-6)
    assert len(list(own_cache.glob("[!.]*"))) == 6


def test_a_damaged_phrase_is_embedded_again(fast, own_cache, tmp_path):
    expected = label_embeddings(fast, ["soon damaged"])
    (file,) = (path for path in tmp_path.rglob("[!.]*") if path.is_file())
    file.write_bytes(bytes(1000) + file.read_bytes()[1000:])
    prompts._phrases_of.cache_clear()
    assert np.array_equal(label_embeddings(fast, ["soon damaged"]), expected)


def test_a_screen_like_a_label_scores_highest_for_it(fast):
    labels = ["Weather", "login {form}", "Music"]
    scores = label_scores(replace(fast, projection=None), label_embeddings(fast, labels), labels)
    assert scores.argmax(axis=1).tolist() == [0, 1, 2]
    np.testing.assert_allclose(scores.sum(axis=1), 1, atol=1e-6)


def test_only_tuned_prompts_discount_what_the_average_screen_resembles(fast):
    average, plain = fast.projection.mean.astype(np.float32)[None], replace(fast, projection=None)
    assert label_scores(fast, average).std() < label_scores(plain, average).std()
    papers = (average, CATEGORIES[:2], PROMPTS["ui"])
    assert np.array_equal(label_scores(fast, *papers), label_scores(plain, *papers))


def test_labels_that_cannot_be_embedded_are_refused(fast):
    for labels in ([], ["login", " "]):
        with pytest.raises(InputError, match="label"):
            label_embeddings(fast, labels)
    with pytest.raises(InputError, match="imported vectors"):
        label_embeddings(Recipe.imported(8), ["login"])
