"""Where people will look on a screen, by the index's saliency model."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import pyarrow as pa

from uiscope.products import Product, Settings

if TYPE_CHECKING:
    from uiscope.imaging.decode import Picture, Pixels
    from uiscope.saliency.models import Predictor


@dataclass(frozen=True)
class AttentionMap:
    """A packed attention map, and its summary as JSON."""

    map: bytes
    summary: str


class AttentionProduct(Product[AttentionMap]):
    """Each screen's `AttentionMap`. The settings are a `saliency.models.ModelSpec`."""

    name = "attention"
    version = 1  # The model's digest has a version of its own, which is the one to raise.
    row_type = AttentionMap
    schema = pa.schema({"map": pa.binary(), "summary": pa.string()})
    uses_model = True
    option = "saliency"

    def prepare(self, picture: "Picture", platform: str, device: str | None) -> "Pixels":
        from uiscope.saliency.models import ModelSpec, shrink

        return shrink(picture.pixels, ModelSpec(**self.settings))

    def load(self, device: str | None, threads: int | None) -> "Predictor":
        from uiscope.saliency.models import ModelSpec, load

        return load(ModelSpec(**self.settings), device, threads)

    def run(self, batch: Sequence["Pixels"], model: "Predictor") -> list[AttentionMap]:
        from uiscope.saliency.summary import pack, summarize

        return [AttentionMap(pack(one), json.dumps(asdict(summarize(one)))) for one in model.predict(batch)]

    @classmethod
    def choose(cls, asked: str | None, stored: Settings | None) -> Settings:
        from uiscope.saliency.models import resolve

        own = (stored["checkpoint"] or stored["name"]) if stored else "default"
        return asdict(resolve(asked or own))

    @cached_property
    def digest(self) -> str:
        return self.settings["digest"][:16]

    @property
    def weights(self) -> str | None:
        return self.settings["checkpoint"]
