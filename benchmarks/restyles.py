"""Ways to recolour a screenshot. Each takes the pixels, the brand's hue and a random generator."""

from collections.abc import Callable, Iterable

import cv2
import numpy as np

from uiscope.imaging.decode import Pixels

_ACCENT_HUES = 16  # Either side of the brand's, of 256.


def brand_hue(screens: Iterable[Pixels]) -> int:
    """The vivid hue, of 256, that most of the screens share."""
    votes = np.zeros(256)
    for pixels in screens:
        hsv = _hsv(np.ascontiguousarray(pixels[::4, ::4]))
        votes += np.sqrt(np.bincount(hsv[..., 0][(hsv[..., 1] > 80) & (hsv[..., 2] > 60)], minlength=256))
    return int(sum(np.roll(votes, step) for step in range(-4, 5)).argmax())


def changed_share(before: Pixels, after: Pixels) -> float:
    """Of the pixels, those that changed by over 40 of 255 in some channel."""
    return 1 - cv2.inRange(cv2.absdiff(before, after), (0, 0, 0), (40, 40, 40)).mean() / 255


def turn_hue(pixels: Pixels, brand: int, random: np.random.Generator) -> Pixels:
    hsv = _hsv(pixels)
    hsv[..., 0] += np.uint8(_degrees(random) * 256 // 360)
    return cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB_FULL)


def turn_lab_hue(pixels: Pixels, brand: int, random: np.random.Generator) -> Pixels:
    turn = np.vstack([[1, 0, 0, 0], np.c_[[0, 0], cv2.getRotationMatrix2D((128, 128), _degrees(random), 1)]])
    return cv2.cvtColor(cv2.transform(cv2.cvtColor(pixels, cv2.COLOR_RGB2Lab), turn), cv2.COLOR_Lab2RGB)


def swap_red_and_blue(pixels: Pixels, brand: int, random: np.random.Generator) -> Pixels:
    return cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)


def turn_accent(pixels: Pixels, brand: int, random: np.random.Generator) -> Pixels:
    return np.where(_accent(pixels, brand, 40), turn_hue(pixels, brand, random), pixels)


def paint_accent(pixels: Pixels, brand: int, random: np.random.Generator) -> Pixels:
    hsv = [(brand + _degrees(random) * 256 // 360) % 256, *random.integers(130, 256, 2)]
    paint = cv2.cvtColor(np.array([[hsv]], np.uint8), cv2.COLOR_HSV2RGB_FULL)
    return np.where(_accent(pixels, brand, 100), paint, pixels)


def flip_lightness(pixels: Pixels, brand: int, random: np.random.Generator) -> Pixels:
    """Light to dark or back, in the same hues: a dark mode, which is no change of brand."""
    red, green, blue = cv2.split(pixels.astype(np.int16))
    lift = 255 - np.maximum(np.maximum(red, green), blue) - np.minimum(np.minimum(red, green), blue)
    return (pixels + lift[..., None]).astype(np.uint8)


def resave(pixels: Pixels) -> Pixels:
    """The same design, as a smaller JPEG."""
    smaller = cv2.resize(pixels[..., ::-1], None, fx=0.75, fy=0.75, interpolation=cv2.INTER_AREA)
    jpeg = cv2.imencode(".jpg", smaller, [cv2.IMWRITE_JPEG_QUALITY, 90])[1]
    return cv2.imdecode(jpeg, cv2.IMREAD_COLOR_RGB)


RESTYLES: dict[str, Callable[[Pixels, int, np.random.Generator], Pixels]] = {
    "hue turned (HSV)": turn_hue,
    "hue turned (Lab)": turn_lab_hue,
    "red and blue swapped": swap_red_and_blue,
    "accent turned": turn_accent,
    "accent painted over": paint_accent,
    "dark mode": flip_lightness,
}


def _degrees(random: np.random.Generator) -> int:
    return int(random.integers(60, 301))


def _hsv(pixels: Pixels) -> Pixels:
    return cv2.cvtColor(pixels, cv2.COLOR_RGB2HSV_FULL)


def _accent(pixels: Pixels, brand: int, least_saturation: int) -> np.ndarray:
    hue, saturation, value = cv2.split(_hsv(pixels))
    near = hue - np.uint8((brand - _ACCENT_HUES) % 256) <= 2 * _ACCENT_HUES
    return (near & (saturation > least_saturation) & (value > 40))[..., None]
