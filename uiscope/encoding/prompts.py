"""Zero-shot labels: the prompts, each label's embedding, and screens' scores against them."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from uiscope.encoding.categories import CATEGORIES, KINDS_OF_APP
from uiscope.encoding.recipe import Recipe
from uiscope.encoding.vectors import Vectors, unit
from uiscope.errors import InputError
from uiscope.runtime.cache import cached_bytes, digest_of

if TYPE_CHECKING:
    from uiscope.encoding.texts import TextEncoder

__all__ = ["CATEGORIES", "PROMPTS", "Prompts", "label_embeddings", "label_scores"]

UI_TEMPLATES = (
    "a screenshot of a {} app.",
    "{} app UI design.",
    "a phone UI showing {}.",
    "a mobile screen about {}.",
    "a mobile screen from a {} app.",
    "the user interface of a {} app on a phone.",
    "an Android screenshot of a {} application.",
    "an iPhone screenshot of a {} application.",
    "an app store screenshot: {}.",
    "the main screen of a mobile app for {}.",
    "screenshot of the best {} app.",
    "a {} screen in a mobile user interface.",
)
# The seven that Radford et al. (2021) found best on ImageNet.
IMAGENET_TEMPLATES = (
    "itap of a {}.",
    "a bad photo of the {}.",
    "a origami {}.",
    "a photo of the large {}.",
    "a {} in a video game.",
    "art of the {}.",
    "a photo of the small {}.",
)

# The default categories' phrases as the two shipped models embed them, so that classifying loads no model.
SHIPPED_PHRASES = Path(__file__).with_name("fitted") / "phrases.safetensors"

MOST_CACHED_PHRASES = 4096

_KINDS = {category.lower(): kinds for category, kinds in KINDS_OF_APP.items()}
_TEMPLATES_PER_KIND = 4
_LOGIT_SCALE = 100
# Share of a label's cosine to the mean screen that is subtracted. All of it would make all labels equally
# common, even one that no screen has.
_PRIOR_CORRECTION = 0.5

_loaded: dict[Recipe, "TextEncoder"] = {}
_loading = threading.Lock()


@dataclass(frozen=True)
class Prompts:
    """The templates that turn a label into sentences. The paper's method puts its name into each.

    With `tuned`, an App Store category also stands for the kinds of app in it, and a recipe with a
    projection discounts the labels that its average screen resembles.
    """

    templates: tuple[str, ...]
    tuned: bool = False

    def phrases(self, label: str) -> list[list[str]]:
        """The sentences of each phrase that stands for `label`."""
        name = label.strip().lower()
        kinds = _KINDS.get(name, ()) if self.tuned else ()
        return [
            [template.format(name) for template in self.templates],
            *([template.format(kind) for template in self.templates[:_TEMPLATES_PER_KIND]] for kind in kinds),
        ]


PROMPTS = {
    "default": Prompts(UI_TEMPLATES, tuned=True),
    "ui": Prompts(UI_TEMPLATES),
    "imagenet": Prompts(IMAGENET_TEMPLATES),
}


def label_scores(
    recipe: Recipe,
    embeddings: Vectors,
    labels: Sequence[str] = CATEGORIES,
    prompts: Prompts = PROMPTS["default"],
) -> NDArray[np.float32]:
    """(screens, labels) scores, each row summing to 1, for `recipe`'s (screens, dim) raw `embeddings`.

    A softmax of cosines, in which a label's odds are the mean of the odds of its phrases from `prompts`.
    """
    phrases = _phrase_embeddings(recipe, labels, prompts)
    texts, counts = np.concatenate(phrases), np.array([len(group) for group in phrases])
    cosines = embeddings @ texts.T
    if prompts.tuned and recipe.projection:
        cosines -= _PRIOR_CORRECTION * (texts @ recipe.projection.mean)
    odds = np.exp(_LOGIT_SCALE * (cosines - cosines.max(axis=1, keepdims=True)))
    odds = np.add.reduceat(odds, np.cumsum(counts) - counts, axis=1) / counts
    return (odds / odds.sum(axis=1, keepdims=True)).astype(np.float32)


def label_embeddings(recipe: Recipe, labels: Sequence[str], prompts: Prompts = PROMPTS["default"]) -> Vectors:
    """(labels, dim): the unit mean of each label's `prompts`. Only a new label loads `recipe`'s model."""
    return unit([group.mean(axis=0) for group in _phrase_embeddings(recipe, labels, prompts)])


def phrase_key(recipe: Recipe, sentences: list[str]) -> str:
    """The cache key of the embedding of `sentences` by `recipe`'s weights."""
    return digest_of([recipe.weights_sha256, recipe.quick_gelu, sentences])


def embed_phrase(recipe: Recipe, sentences: list[str]) -> Vectors:
    """(dim,): the unit mean of the embeddings of `sentences`, from `recipe`'s text tower."""
    return unit(text_encoder(recipe).embed(sentences).mean(axis=0))


def text_encoder(recipe: Recipe, threads: int | None = None) -> "TextEncoder":
    """`recipe`'s text encoder, of which a process keeps one. `threads` applies only when it is loaded."""
    from uiscope.encoding.texts import TextEncoder

    with _loading:
        if recipe not in _loaded:
            _loaded.clear()
            _loaded[recipe] = TextEncoder(recipe, threads)
        return _loaded[recipe]


def _phrase_embeddings(recipe: Recipe, labels: Sequence[str], prompts: Prompts) -> list[Vectors]:
    recipe.require_model()
    if not labels or not all(label.strip() for label in labels):
        raise InputError("Give at least one label, and no empty one.")
    return [_phrases_of(recipe, label, prompts) for label in labels]


@lru_cache(maxsize=1024)
def _phrases_of(recipe: Recipe, label: str, prompts: Prompts) -> Vectors:
    return unit([_cached_phrase(recipe, sentences) for sentences in prompts.phrases(label)])


def _cached_phrase(recipe: Recipe, texts: list[str]) -> NDArray[np.floating]:
    key = phrase_key(recipe, texts)
    if key in _shipped():
        return _shipped()[key]
    stored = cached_bytes("phrases", key, lambda: embed_phrase(recipe, texts).tobytes(), MOST_CACHED_PHRASES)
    return np.frombuffer(stored, np.float32)


@cache
def _shipped() -> dict[str, NDArray[np.float16]]:
    return safetensors.numpy.load_file(SHIPPED_PHRASES)
