"""The picture of a screen that an index keeps, so that nothing needs the catalogue afterwards."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import pyarrow as pa

from uiscope.products import Product

if TYPE_CHECKING:
    from uiscope.imaging.decode import Picture


@dataclass(frozen=True)
class Thumbnail:
    """A JPEG of a whole screen, and the size in pixels of the original."""

    jpeg: bytes
    width: int
    height: int


class ThumbnailProduct(Product[Thumbnail]):
    """Each screen's `Thumbnail`. From version 2, its JPEG has the record of its origin that `diff` reads."""

    name, folder = "thumbnail", "thumbnails"
    version = 2
    row_type = Thumbnail
    schema = pa.schema({"jpeg": pa.binary(), "width": pa.int64(), "height": pa.int64()})
    rows_per_group, rows_per_part = 4, 128

    def prepare(self, picture: "Picture", platform: str, device: str | None) -> Thumbnail:
        from uiscope.imaging.thumbnail import stored_thumbnail

        height, width = picture.pixels.shape[:2]
        return Thumbnail(stored_thumbnail(picture), width, height)
