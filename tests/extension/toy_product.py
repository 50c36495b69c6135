"""Each screen's mean colour: a whole product, which works once this file is in `uiscope/products/`."""

from dataclasses import dataclass

import pyarrow as pa

from uiscope.products import Product


@dataclass(frozen=True)
class Tint:
    red: int
    green: int
    blue: int


class TintProduct(Product[Tint]):
    name = "tint"
    version = 1
    row_type = Tint
    schema = pa.schema({"red": pa.uint8(), "green": pa.uint8(), "blue": pa.uint8()})
    uses_model = True  # A trivial one, so that it goes through both stages.

    def prepare(self, picture, platform, device):
        return picture.pixels[::8, ::8]

    def load(self, device, threads):
        return lambda pixels: pixels.mean(axis=(0, 1)).round().astype(int).tolist()

    def run(self, batch, model):
        return [Tint(*model(pixels)) for pixels in batch]
