"""A screen's embedding, by the index's recipe."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from uiscope.encoding.recipe import PREPROCESSING_VERSION
from uiscope.encoding.vectors import Vectors
from uiscope.products import Product

if TYPE_CHECKING:
    from uiscope.encoding.preprocess import ScreenViews
    from uiscope.imaging.decode import Picture

_Embed = Callable[[Sequence["ScreenViews"]], Vectors]


class EmbeddingProduct(Product[Vectors]):
    """The (dim,) unit embedding, before the recipe's projection. Every screen of an index has one."""

    name, folder = "embedding", "embeddings"
    version = PREPROCESSING_VERSION  # The recipe's digest has it.
    uses_model = True
    rows_per_group, rows_per_part = 256, 4096

    @property
    def schema(self) -> pa.Schema:
        return pa.schema({"embedding": pa.list_(pa.float32(), self.recipe.dim)})

    def prepare(self, picture: "Picture", platform: str, device: str | None) -> "ScreenViews":
        from uiscope.encoding.preprocess import shrink

        return shrink(picture.pixels, self.recipe, platform, device)

    def load(self, device: str | None, threads: int | None) -> _Embed:
        from uiscope.encoding.images import ImageEncoder

        return ImageEncoder(self.recipe, device, threads).embed

    def run(self, batch: Sequence["ScreenViews"], model: _Embed) -> list[Vectors]:
        return list(model(batch))

    @cached_property
    def digest(self) -> str:
        return self.recipe.embedding_digest

    @property
    def weights(self) -> str | None:
        return self.recipe.model

    def key(self, sha256: str, platform: str) -> str:
        """The platform decides the device frame, where a recipe draws one."""
        return f"{sha256}/{platform}" if self.recipe.uses_frames else sha256

    def to_columns(self, row: Vectors) -> dict[str, Any]:
        return {"embedding": row}

    @classmethod
    def from_columns(cls, columns: Mapping[str, Any]) -> Vectors:
        return np.array(columns["embedding"], np.float32)
