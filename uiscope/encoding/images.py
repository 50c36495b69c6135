"""Embedding screens."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from uiscope.encoding.preprocess import ScreenViews, resize
from uiscope.encoding.recipe import Recipe
from uiscope.encoding.samples import sample_screens
from uiscope.encoding.vectors import Vectors, unit
from uiscope.encoding.weights import checkpoint_of
from uiscope.errors import Failure
from uiscope.runtime import runners
from uiscope.runtime.devices import choose_device

if TYPE_CHECKING:
    from torch import nn

# Bounds the memory that one call takes on the device.
_MOST_VIEWS_AT_ONCE = 256
# Enough for fast matrix products, and few enough to stay in a core's cache.
_TOKENS_PER_CORE = 200
# On about one screen in a thousand, CLIP's first blocks magnify rounding errors some thirty times, which no
# few samples reveal. SigLIP2 B/16 showed no such screen among 3,146.
_SENSITIVE_SHARE = 0.35
_INSENSITIVE_WEIGHTS = {"d0a51069d2fa6c95b371b3bffd2a2c765c1815004798ee99f075290dbca73041"}


class ImageEncoder:
    """A recipe's image tower on `device` ("cpu", "cuda", or None for the best), with `threads` CPU cores."""

    def __init__(self, recipe: Recipe, device: str | None = None, threads: int | None = None) -> None:
        self.recipe = recipe
        self.device = choose_device(device)
        _, self._preprocessing = recipe.require_model()
        self._run = runners.load(_network(recipe), self.device, threads)

    def embed(self, screens: Sequence[ScreenViews]) -> Vectors:
        """(len(screens), dim) unit embeddings. That of a screen with several pages is their mean."""
        if not screens:
            return np.empty((0, self.recipe.dim), np.float32)
        views = [view for screen in screens for view in screen.views]
        starts = range(0, len(views), _MOST_VIEWS_AT_ONCE)
        batches = (self._resized(views[start : start + _MOST_VIEWS_AT_ONCE]) for start in starts)
        outputs = np.concatenate([self._run(batch) for batch in batches])
        if not np.isfinite(outputs).all():
            raise Failure(f"{self.recipe.model} gave an embedding that is not finite on {self.device}.")
        first_views = np.cumsum([0, *(len(screen.views) for screen in screens[:-1])])
        return unit(np.add.reduceat(unit(outputs), first_views))

    def _resized(self, views: Sequence[NDArray[np.uint8]]) -> Sequence[Any]:
        size = (self._preprocessing.height, self._preprocessing.width)
        if self.device == "cuda":
            from uiscope.runtime.cuda import resize_views

            return resize_views(views, *size, self._preprocessing.interpolation)
        return [view if view.shape[:2] == size else resize(view, self._preprocessing) for view in views]


def _network(recipe: Recipe) -> runners.NetworkSpec:
    _, preprocessing = recipe.require_model()
    architecture = checkpoint_of(recipe).config["model_cfg"]["vision_cfg"]
    tokens = preprocessing.height * preprocessing.width // (architecture.get("patch_size") or 16) ** 2

    def build() -> nn.Module:
        from uiscope.encoding.towers import load_image_tower
        from uiscope.encoding.wrappers import PixelTower

        return PixelTower(load_image_tower(recipe), preprocessing)

    def samples() -> NDArray[np.uint8]:
        return np.stack([resize(screen, preprocessing) for screen in sample_screens(8)])

    key = "image tower", recipe.weights_sha256, recipe.quick_gelu, preprocessing.mean, preprocessing.std
    return runners.NetworkSpec(
        key=repr(key),
        build=build,
        shape=(preprocessing.height, preprocessing.width, 3),
        dtype="uint8",
        cpu_batch=min(4, max(1, _TOKENS_PER_CORE // tokens)),
        samples=samples,
        # Real screens stray further than the samples, and the worst of thousands should stay above 0.98.
        least_cosine=0.999,
        sensitive_share=0 if recipe.weights_sha256 in _INSENSITIVE_WEIGHTS else _SENSITIVE_SHARE,
    )
