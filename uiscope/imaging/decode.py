"""Turn a screenshot file, as devices and tools really save it, into upright opaque sRGB pixels."""

import io
import warnings
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageCms, ImageOps, UnidentifiedImageError

from uiscope.errors import InputError
from uiscope.imaging.runs import convert_by_runs

Pixels = NDArray[np.uint8]
"""(height, width, 3) sRGB."""

MAX_PIXELS = 120_000_000
MAX_BYTES = 200_000_000
_STRIP_PIXELS = 8_000_000
_FORMATS: tuple[str, ...] = ("PNG", "JPEG", "WEBP", "AVIF", "GIF", "BMP", "TIFF")


class BadImage(InputError):
    """The bytes are no usable picture. The message is the reason."""


def decode(data: bytes) -> Pixels:
    """Pixels of an image file, with EXIF rotation and ICC profile applied, composited on white."""
    image = _open(data)
    if image.width * image.height > MAX_PIXELS:
        raise BadImage(f"{image.width} x {image.height} is over the limit of {MAX_PIXELS:,} pixels")
    try:
        image.load()
        ImageOps.exif_transpose(image, in_place=True)
        return _in_strips(image)
    except MemoryError:
        raise
    except Exception as error:  # Pillow's decoders raise many types for a damaged file.
        raise BadImage(f"damaged {image.format} file: {error}") from error


def image_size(data: bytes) -> tuple[int, int]:
    """Width and height as stored, before any rotation, from the header alone."""
    return _open(data).size


def decode_file(path: Path) -> Pixels:
    """`decode` for a local file, whose name goes into any error."""
    try:
        return decode(read_file(path))
    except BadImage as error:
        raise BadImage(f"{path}: {error}") from error


def read_file(path: Path) -> bytes:
    """The bytes of a local file, unless there are too many. As for `decode`, `BadImage` names no file."""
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


def _in_strips(image: Image.Image) -> Pixels:
    """Each step of `_opaque_srgb` makes a copy, so a huge picture goes through it a part at a time."""
    rows = max(1, _STRIP_PIXELS // image.width)
    if image.height <= rows:
        return _pixels(image)
    pixels = np.empty((image.height, image.width, 3), np.uint8)
    for top in range(0, image.height, rows):
        strip = image.crop((0, top, image.width, min(top + rows, image.height)))
        pixels[top : top + rows] = _pixels(strip)
    return pixels


def _pixels(image: Image.Image) -> Pixels:
    profile = image.info.get("icc_profile")
    if image.mode == "RGB" and not image.has_transparency_data and not (profile and _to_srgb(profile, "RGB")):
        return np.asarray(image)
    return convert_by_runs(image, _opaque_srgb)


def _opaque_srgb(image: Image.Image) -> Image.Image:
    profile = image.info.get("icc_profile")
    if image.mode.startswith("I"):
        image = _grey_to_8_bits(image)
    alpha = None
    if image.has_transparency_data:
        image = image.convert("LA" if image.mode in ("L", "LA") else "RGBA")
        alpha = image.getchannel("A")
        image = image.convert(image.mode[:-1])
    elif image.mode not in ("RGB", "L", "CMYK"):
        image = image.convert("RGB")
    transform = _to_srgb(profile, image.mode) if profile else None
    if transform:
        image = transform.apply(image)
    elif image.mode != "RGB":
        image = image.convert("RGB")
    if alpha is not None and alpha.getextrema() != (255, 255):
        return Image.composite(image, Image.new("RGB", image.size, "white"), alpha)
    return image


def _grey_to_8_bits(image: Image.Image) -> Image.Image:
    deep = np.asarray(image)
    grey = np.rint(deep.clip(0, 65535) / 257).astype(np.uint8)
    if "transparency" in image.info:
        grey[deep == image.info["transparency"]] = 255
    return Image.fromarray(grey)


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
