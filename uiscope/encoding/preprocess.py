"""From a screen's pixels to the small views that the model sees. Indexing and queries share it."""

from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageOps

from uiscope.encoding.recipe import Preprocessing, Recipe
from uiscope.encoding.resampling import is_height_first, to_height, to_width
from uiscope.imaging.decode import Pixels
from uiscope.imaging.frames import choose_frame, mock_up
from uiscope.imaging.pages import pages
from uiscope.runtime.devices import choose_device

Box = tuple[float, float, float, float]


@dataclass(frozen=True)
class ScreenViews:
    """A screen ready to embed: one (h, w, 3) uint8 RGB view for each of its pages."""

    views: tuple[Pixels, ...]


def shrink(pixels: Pixels, recipe: Recipe, platform: str, device: str | None = None) -> ScreenViews:
    """Apply `recipe`'s augmentation to `pixels`, an (h, w, 3) uint8 sRGB screen from `platform`.

    The views have the model's size. If `device`, where they will be embedded, is "cuda", those of an upright
    screen may keep their width, which the device then resizes. None is this machine's best.
    """
    _, preprocessing = recipe.require_model()
    device = device or choose_device(None)
    modes = {"crop": "shortest", "square": "squash", "mockup-square": "squash"}
    mode = modes.get(recipe.augment or "", preprocessing.resize_mode)
    # Where a screen would be cropped to a square, a scrolling capture is cut into squares and loses nothing.
    parts = pages(pixels, aspect=1 if mode == "shortest" else 2) if preprocessing.paged else [pixels]
    mode = "squash" if len(parts) > 1 else mode
    if recipe.uses_frames:
        parts = [_framed(page, platform, preprocessing) for page in parts]
    return ScreenViews(tuple(_fit(page, preprocessing, mode, device) for page in parts))


def resize(pixels: Pixels, preprocessing: Preprocessing, box: Box | None = None) -> Pixels:
    """`pixels`, or the part in `box`, stretched to the size of `preprocessing` with its filter."""
    left, top, right, bottom = box or (0, 0, pixels.shape[1], pixels.shape[0])
    height, width, kind = preprocessing.height, preprocessing.width, preprocessing.interpolation
    if is_height_first(pixels.shape, height, width):
        return to_width(to_height(pixels, height, (top, bottom), kind), width, (left, right), kind)
    return to_height(to_width(pixels, width, (left, right), kind), height, (top, bottom), kind)


def _framed(pixels: Pixels, platform: str, preprocessing: Preprocessing) -> Pixels:
    image = Image.fromarray(pixels)
    return np.asarray(mock_up(image, choose_frame(platform, *image.size), short_side=2 * preprocessing.width))


def _fit(pixels: Pixels, preprocessing: Preprocessing, mode: str, device: str) -> Pixels:
    height, width = pixels.shape[:2]
    size = (preprocessing.width, preprocessing.height)
    if mode == "longest":
        scale = min(size[0] / width, size[1] / height)
        inner = (max(1, round(width * scale)), max(1, round(height * scale)))
        resample = Image.Resampling[preprocessing.interpolation.upper()]
        return np.asarray(ImageOps.pad(Image.fromarray(pixels).resize(inner, resample), size))
    if mode == "shortest":
        return resize(pixels, preprocessing, _centre((width, height), size))
    if device == "cuda" and is_height_first(pixels.shape, preprocessing.height, preprocessing.width):
        return to_height(pixels, preprocessing.height, (0, height), preprocessing.interpolation)
    return resize(pixels, preprocessing)


def _centre(source: tuple[int, int], target: tuple[int, int]) -> Box:
    """The part of `source` that open_clip keeps, to the pixel, when it resizes and then crops."""
    (width, height), (target_width, target_height) = source, target
    resized_width = max(target_width, target_height * width // height)
    resized_height = max(target_height, target_width * height // width)
    left, top = round((resized_width - target_width) / 2), round((resized_height - target_height) / 2)
    return (
        left * width / resized_width,
        top * height / resized_height,
        (left + target_width) * width / resized_width,
        (top + target_height) * height / resized_height,
    )
