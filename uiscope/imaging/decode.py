"""Turn a screenshot file, as devices and tools really save it, into upright opaque sRGB pixels."""

import io
import warnings
import zlib
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageCms, ImageOps, UnidentifiedImageError

from uiscope.errors import InputError
from uiscope.imaging.cicp import Cicp, declared_cicp, to_srgb
from uiscope.imaging.ground import WHITE, choose_ground, laid_on
from uiscope.imaging.runs import convert_by_runs

Pixels = NDArray[np.uint8]
"""(height, width, 3) sRGB."""

MAX_PIXELS = 120_000_000
MAX_BYTES = 200_000_000
_STRIP_PIXELS = 8_000_000
_ICC_HEADER_BYTES = 128  # It holds a date, which differs between copies of one profile.
_FORMATS: tuple[str, ...] = ("PNG", "JPEG", "WEBP", "AVIF", "GIF", "BMP", "TIFF")
_LFS_POINTER = b"version https://git-lfs.github.com/spec/"


class BadImage(InputError):
    """The bytes are no usable picture. The message is the reason."""


@dataclass(frozen=True, eq=False)
class Picture:
    """A decoded file, with what tells an edit of it from an effect of how it was saved.

    `pixels` lie on the grey `ground`, and `on_white` is the same on white. `alpha` is None if all are opaque.
    `colour_space` is 0 for sRGB, and else a checksum of the space that they were converted from.
    """

    pixels: Pixels
    on_white: Pixels
    alpha: NDArray[np.uint8] | None
    ground: int
    is_lossless: bool
    has_palette: bool
    colour_space: int


def decode(data: bytes) -> Pixels:
    """Pixels of the file `data`: upright, in sRGB, and if transparent, on a ground that shows them."""
    return decode_picture(data).pixels


def decode_picture(data: bytes) -> Picture:
    """The picture in `data`, a file's bytes. Raises `BadImage` if it is damaged, too large or no image."""
    image = _open(data)
    if image.width * image.height > MAX_PIXELS:
        raise BadImage(f"{image.width} x {image.height} is over the limit of {MAX_PIXELS:,} pixels")
    try:
        image.load()
        return _picture(image, data)
    except MemoryError:
        raise
    except Exception as error:  # Pillow's decoders raise many types for a damaged file.
        raise BadImage(f"damaged {image.format} file: {error}") from error


def image_size(data: bytes) -> tuple[int, int]:
    """Width and height of the file `data` as stored, before any rotation, from the header alone."""
    return _open(data).size


def decode_file(path: Path) -> Pixels:
    """`decode` for the local file at `path`, whose name goes into any error."""
    try:
        return decode(read_file(path))
    except BadImage as error:
        raise BadImage(f"{path}: {error}") from error


def read_file(path: Path) -> bytes:
    """The bytes at `path`, unless there are too many. As for `decode`, `BadImage` names no file."""
    try:
        check_size(path.stat().st_size)
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


def check_size(size: int) -> None:
    """Refuse a file of `size` bytes before it is read."""
    if size > MAX_BYTES:
        raise BadImage(f"{size:,} bytes is over the limit of {MAX_BYTES:,}")


def _open(data: bytes) -> Image.Image:
    if not data:
        raise BadImage("empty file")
    if data.startswith(_LFS_POINTER):
        raise BadImage("a Git LFS pointer, not the picture: fetch it with git lfs pull")
    if data[12:16] == b"CgBI":
        raise BadImage("an Xcode-optimised (CgBI) PNG: convert it with pngcrush -revert-iphone-optimizations")
    formats = _FORMATS
    if data[4:8] == b"ftyp":  # The container of HEIC, whose reader is slow to import.
        from pillow_heif import register_heif_opener

        register_heif_opener()
        formats += ("HEIF",)
    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            return Image.open(io.BytesIO(data), formats=formats)
    except UnidentifiedImageError:
        raise BadImage(f"not an image in a known format ({', '.join(_FORMATS)}, HEIC)") from None
    except Image.DecompressionBombError:
        raise BadImage(f"over the limit of {MAX_PIXELS:,} pixels") from None
    except Exception as error:
        raise BadImage(f"damaged image header: {error}") from error


def _picture(image: Image.Image, data: bytes) -> Picture:
    is_lossless, has_palette = _is_lossless(image, data), image.mode in ("P", "PA")
    profile, colour_space = image.info.get("icc_profile"), 0
    if cicp := declared_cicp(image, data):
        image, colour_space = _from_cicp(image, data, cicp), zlib.crc32(bytes(cicp))
    elif profile and _to_srgb(profile, "RGB"):
        colour_space = zlib.crc32(profile[_ICC_HEADER_BYTES:])
    ImageOps.exif_transpose(image, in_place=True)
    on_white, alpha = _in_strips(image)
    ground = WHITE if alpha is None else choose_ground(on_white, alpha)
    pixels = on_white if alpha is None else laid_on(ground, on_white, alpha)
    return Picture(pixels, on_white, alpha, ground, is_lossless, has_palette, colour_space)


def _is_lossless(image: Image.Image, data: bytes) -> bool:
    if image.format == "WEBP":  # The first chunk of pixels says which of its two codecs made it.
        at = 12
        while at < len(data) and data[at : at + 4] not in (b"VP8 ", b"VP8L"):
            size = int.from_bytes(data[at + 4 : at + 8], "little")
            at += 8 + size + size % 2
        return data[at : at + 4] == b"VP8L"
    if image.format == "TIFF":
        return not any(codec in image.info["compression"] for codec in ("jpeg", "webp"))
    return image.format in ("PNG", "BMP", "GIF")


def _from_cicp(image: Image.Image, data: bytes, cicp: Cicp) -> Image.Image:
    if image.format == "HEIF":  # Pillow keeps 8 bits, which are too few for an HDR curve.
        from pillow_heif import open_heif

        signal = np.atleast_3d(np.asarray(open_heif(io.BytesIO(data), convert_hdr_to_8bit=False)))
        signal = signal[..., [0, 1, 2] if signal.shape[2] >= 3 else [0, 0, 0]]
    else:
        signal = np.asarray(image.convert("RGB"))
    converted = Image.fromarray(to_srgb(signal, cicp))
    if image.has_transparency_data:
        converted.putalpha(_alpha(image))
    converted.info["exif"] = image.getexif().tobytes()
    return converted


def _in_strips(image: Image.Image) -> tuple[Pixels, NDArray[np.uint8] | None]:
    """The pixels on white, and their opacity unless all are opaque.

    Each step of the conversion makes a copy, so a huge picture goes through it a part at a time.
    """
    profile, is_opaque = image.info.get("icc_profile"), True

    def flatten(part: Image.Image) -> Image.Image:
        nonlocal is_opaque
        colours = _srgb(part)
        if not part.has_transparency_data or (alpha := _alpha(part)).getextrema() == (255, 255):
            return colours
        is_opaque = False
        return Image.composite(colours, Image.new("RGB", part.size, "white"), alpha)

    def pixels_of(part: Image.Image) -> Pixels:
        if part.mode == "RGB" and not (part.has_transparency_data or (profile and _to_srgb(profile, "RGB"))):
            return np.asarray(part)
        return convert_by_runs(part, flatten)

    rows = max(1, _STRIP_PIXELS // image.width)
    if image.height <= rows:
        pixels = pixels_of(image)
    else:
        pixels = np.empty((image.height, image.width, 3), np.uint8)
        for top in range(0, image.height, rows):
            strip = image.crop((0, top, image.width, min(top + rows, image.height)))
            pixels[top : top + rows] = pixels_of(strip)
    return pixels, None if is_opaque else np.asarray(_alpha(image))


def _alpha(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I"):
        return Image.fromarray(np.asarray(image) != image.info["transparency"]).convert("L")
    return (image if image.mode == "RGBA" else image.convert("RGBA")).getchannel("A")


def _srgb(image: Image.Image) -> Image.Image:
    profile = image.info.get("icc_profile")
    if image.mode.startswith("I"):
        image = Image.fromarray(np.rint(np.asarray(image).clip(0, 65535) / 257).astype(np.uint8))
    elif image.mode == "LA":
        image = image.convert("L")
    elif image.mode not in ("RGB", "L", "CMYK"):
        # Pillow warns of a palette whose transparency is dropped in one step.
        image = (image.convert("RGBA") if "transparency" in image.info else image).convert("RGB")
    if profile and (transform := _to_srgb(profile, image.mode)):
        return transform.apply(image)
    return image if image.mode == "RGB" else image.convert("RGB")


@lru_cache(maxsize=32)
def _to_srgb(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """The transform for an embedded profile; None if it changes nothing or, as viewers do, is unusable."""
    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        transform = ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), mode, "RGB")
    except (OSError, ImageCms.PyCMSError):
        return None
    if mode != "RGB":
        return transform
    # Most screenshots carry some copy of sRGB, and converting them would cost more than decoding.
    levels = np.arange(0, 256, 17, dtype=np.uint8)
    probe = np.stack(np.meshgrid(levels, levels, levels), axis=-1).reshape(64, 64, 3)
    moved = np.asarray(transform.apply(Image.fromarray(probe)), dtype=np.int16) - probe
    return transform if np.abs(moved).max() > 1 else None
