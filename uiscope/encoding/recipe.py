"""A recipe: everything that decides a screen's vector."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

from uiscope.encoding.projection import Projection
from uiscope.encoding.vectors import Vectors, unit
from uiscope.errors import Failure, InputError
from uiscope.runtime.cache import digest_of

AUGMENTATIONS = ("none", "crop", "square", "mockup", "mockup-square")
# Raise this when `preprocess.shrink` gives other pixels for the same recipe.
PREPROCESSING_VERSION = 1


@dataclass(frozen=True)
class Preset:
    """The model and options that a recipe's name stands for."""

    model: str
    augment: str
    paged: bool


RECIPES = {
    "default": Preset("ViT-B-16-SigLIP2/webli", "square", paged=True),
    "fast": Preset("ViT-B-32-quickgelu/openai", "crop", paged=True),
    "paper": Preset("ViT-L-14-336-quickgelu/openai", "mockup-square", paged=False),
}


@dataclass(frozen=True)
class Preprocessing:
    """The settings that turn a screen into model input. All but `paged` and `version` are open_clip's."""

    height: int
    width: int
    mean: tuple[float, ...]
    std: tuple[float, ...]
    interpolation: str
    resize_mode: str
    paged: bool
    """Whether a scrolling capture is cut into pages, whose embeddings are averaged."""
    version: int = PREPROCESSING_VERSION


@dataclass(frozen=True)
class Recipe:
    """Everything that decides a screen's vector: model, weights, augmentation and projection.

    `model` is NAME/TAG, `hf-hub:ORG/NAME` or a weights folder. It is None for imported vectors, as are
    `augment`, `weights_sha256` and `preprocessing`. `dim` is the length of an embedding.
    """

    name: str
    dim: int
    model: str | None = None
    augment: str | None = None
    weights_sha256: str | None = None
    quick_gelu: bool = False
    preprocessing: Preprocessing | None = None
    projection: Projection | None = None

    @classmethod
    def imported(cls, dim: int) -> "Recipe":
        """The recipe of a user's own vectors of length `dim`, which can embed nothing new."""
        return cls("imported", dim)

    @property
    def uses_frames(self) -> bool:
        """Whether a screen's embedding depends on its platform."""
        return self.augment in ("mockup", "mockup-square")

    @property
    def digest(self) -> str:
        """Equal for two recipes exactly when their vectors may meet."""
        settings = self.to_json()
        del settings["name"], settings["model"]
        return digest_of(settings)[:16]

    @property
    def embedding_digest(self) -> str:
        """The digest without the projection: equal for two recipes that give the same embeddings."""
        return replace(self, projection=None).digest

    def project(self, embeddings: Vectors) -> Vectors:
        """(n, dim) unit embeddings to (n, vector dim) unit vectors."""
        return self.projection.apply(embeddings) if self.projection else unit(embeddings)

    def require_model(self) -> tuple[str, Preprocessing]:
        """The model and its preprocessing, or the reason why this recipe cannot embed."""
        if self.model is None or self.preprocessing is None:
            raise InputError(
                "This index holds imported vectors, so it has no model to embed screenshots or text with."
            )
        if self.preprocessing.version != PREPROCESSING_VERSION:
            raise InputError(
                f"This index was built with preprocessing version {self.preprocessing.version}, and this "
                f"uiscope has version {PREPROCESSING_VERSION}. Index the catalogue again into a new folder."
            )
        return self.model, self.preprocessing

    def to_json(self) -> dict[str, Any]:
        """Plain JSON values, with the projection as its digest."""
        fields = asdict(replace(self, projection=None))
        return json.loads(json.dumps(fields | {"projection": self.projection and self.projection.digest}))

    @classmethod
    def from_json(cls, fields: Mapping[str, Any], projection: Projection | None) -> "Recipe":
        """The inverse of `to_json`, given its `fields` and the `projection` that they name."""
        if fields["projection"] != (projection and projection.digest):
            raise Failure(f"The stored projection is not the recipe's ({fields['projection']}).")
        stored = fields["preprocessing"]
        preprocessing = stored and Preprocessing(
            **stored | {"mean": tuple(stored["mean"]), "std": tuple(stored["std"])}
        )
        return cls(**{**fields, "preprocessing": preprocessing, "projection": projection})
