"""Embedding words, in the same space as a recipe's raw screen embeddings."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

import numpy as np

from uiscope.encoding.recipe import Recipe
from uiscope.encoding.tokens import TextTokenizer, context_length
from uiscope.encoding.vectors import Vectors, unit
from uiscope.encoding.weights import checkpoint_of
from uiscope.runtime import runners

if TYPE_CHECKING:
    from torch import nn

# On these, the runtime checks its low precision.
_SAMPLES = (
    "login",
    "a dark settings page with toggles",
    "a screenshot of a weather app.",
    "the user interface of a banking app on a phone.",
    "Checkout: 3 items for $42.50, paid by card",
    "a map with a cycling route, a search field at the top, and a sheet of turn-by-turn directions below it",
    "Einstellungen für Benachrichtigungen",
    "音楽プレーヤー",
)
# A text's cosines to screens differ by hundredths, so it needs more precision than a screen.
_LEAST_COSINE = 0.9995


class TextEncoder:
    """A recipe's text tower on `threads` CPU cores. Only its first use on a machine imports torch."""

    def __init__(self, recipe: Recipe, threads: int | None = None) -> None:
        self.recipe, checkpoint = recipe, checkpoint_of(recipe)

        def build() -> "nn.Module":
            from uiscope.encoding.towers import load_model
            from uiscope.encoding.wrappers import TokenTower

            tokens.result()  # A tokenizer that is refused must not wait for the conversion.
            return TokenTower(load_model(recipe))

        with ThreadPoolExecutor(1) as beside:  # A large vocabulary loads as slowly as the tower.
            tokens = beside.submit(TextTokenizer, checkpoint)
            network = runners.NetworkSpec(
                key=repr(("text tower", recipe.weights_sha256, recipe.quick_gelu)),
                build=build,
                shape=(context_length(checkpoint),),
                dtype="int32",
                samples=lambda: np.stack(list(map(tokens.result(), _SAMPLES))),
                least_cosine=_LEAST_COSINE,
            )
            self._run = runners.load(network, "cpu", threads)
        self._tokens = tokens.result()

    def embed(self, texts: Sequence[str]) -> Vectors:
        """(len(texts), dim) unit embeddings. Text beyond the model's context, some 60 words, is left out."""
        if not texts:
            return np.empty((0, self.recipe.dim), np.float32)
        return unit(self._run(list(map(self._tokens, texts))))
