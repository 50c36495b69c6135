"""What a thumbnail records of the file that it was made from, in comments of its JPEG.

Halving and compression lose faint changes, and hide whether the file had any noise of its own.
"""

import io
import json
import struct
import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL.JpegImagePlugin import JpegImageFile

from uiscope.imaging.decode import Picture

BAND_ROWS = 4
_COMMENT_MARKER = b"\xff\xfe"
_COMMENT_BYTES = 65_000
_LABEL = b"origin:"


@dataclass(frozen=True)
class Origin:
    """A thumbnail's source: its size, the fields of its `Picture`, and checksums of its full-size pixels.

    `bands` has a CRC-32 for every `BAND_ROWS` rows as they look on white, and is empty for a lossy file.
    `alpha_bands` has the same of their opacity, and is also empty for an opaque one.
    """

    width: int
    height: int
    has_palette: bool
    colour_space: int
    ground: int
    bands: list[int]
    alpha_bands: list[int]


def with_origin(jpeg: bytes, picture: Picture) -> bytes:
    """The thumbnail `jpeg`, with a comment from which `origin_of` reads the facts of its `picture`."""
    height, width = picture.pixels.shape[:2]
    fields: list[Any] = [width, height, picture.has_palette, picture.colour_space, picture.ground]
    for plane in picture.on_white, picture.alpha:
        fields.append(_checksums(plane) if picture.is_lossless and plane is not None else [])
    return with_comment(jpeg, _LABEL, zlib.compress(json.dumps(fields, separators=(",", ":")).encode()))


def origin_of(jpeg: bytes) -> Origin | None:
    """What `with_origin` kept in `jpeg`. None for a thumbnail of bare pixels, or from an older index."""
    record = comment_of(jpeg, _LABEL)
    return Origin(*json.loads(zlib.decompress(record))) if record else None


def with_comment(jpeg: bytes, label: bytes, content: bytes) -> bytes:
    """`jpeg` with `content` under `label`, after its JFIF header, in as many comments as it takes."""
    parts = (label + content[at : at + _COMMENT_BYTES] for at in range(0, len(content), _COMMENT_BYTES))
    segments = b"".join(_COMMENT_MARKER + struct.pack(">H", 2 + len(part)) + part for part in parts)
    after_header = 4 + int.from_bytes(jpeg[4:6])
    return jpeg[:after_header] + segments + jpeg[after_header:]


def comment_of(jpeg: bytes, label: bytes) -> bytes:
    """What `with_comment` kept in `jpeg` under `label`, or nothing."""
    segments = JpegImageFile(io.BytesIO(jpeg)).applist
    return b"".join(part.removeprefix(label) for _, part in segments if part.startswith(label))


def _checksums(plane: NDArray[np.uint8]) -> list[int]:
    return [zlib.crc32(plane[top : top + BAND_ROWS].data) for top in range(0, len(plane), BAND_ROWS)]
