"""Stand-ins for an app's photos: record sleeves, plates of food, landscapes and street maps."""

import colorsys
import math
from collections.abc import Callable
from random import Random

from PIL import Image, ImageDraw

_Size = tuple[int, int]
Artwork = Callable[[_Size, Random], Image.Image]
"""Each function here: it draws a picture of `size`, (width, height), with choices made by `random`."""


def sleeve(size: _Size, random: Random) -> Image.Image:
    """An album cover of `size` pixels, in colours drawn from `random`."""
    hue = random.random()
    image = _gradient(size, _colour(hue, 0.75, 0.95), _colour(hue + 0.2, 0.85, 0.4))
    draw = ImageDraw.Draw(image, "RGBA")
    centre = size[0] * random.uniform(0.3, 0.7), size[1] * random.uniform(0.3, 0.7)
    for ring in range(4, 0, -1):
        draw.circle(centre, min(size) * ring / 9, (*_colour(hue + 0.1 * ring, 0.6, 1), 90))
    return image


def dish(size: _Size, random: Random) -> Image.Image:
    """A plate of food of `size` pixels, varied by `random`."""
    hue = random.uniform(0.02, 0.14)
    image = _gradient(size, _colour(hue, 0.3, 0.98), _colour(hue, 0.5, 0.85))
    draw = ImageDraw.Draw(image)
    x, y, radius = size[0] / 2, size[1] / 2, min(size) * 0.44
    draw.circle((x, y), radius, "#fffdf8")
    draw.circle((x, y), radius * 0.82, "#d99a48")
    draw.circle((x, y), radius * 0.72, random.choice(["#f7d774", "#e8622f", "#a3c85a"]))
    for _ in range(18):
        angle, reach = random.uniform(0, math.tau), radius * 0.6 * math.sqrt(random.random())
        spot = x + reach * math.cos(angle), y + reach * math.sin(angle)
        spot_radius = radius * random.uniform(0.05, 0.11)
        draw.circle(spot, spot_radius, random.choice(["#c0392b", "#3f8f3a", "#fff6df"]))
    return image


def landscape(size: _Size, random: Random) -> Image.Image:
    """A view of `size` pixels under a blue sky, varied by `random`."""
    width, height = size
    image = _gradient(size, _colour(random.uniform(0.52, 0.66), 0.55, 0.95), _colour(0.08, 0.3, 1))
    draw = ImageDraw.Draw(image)
    draw.circle((width * random.uniform(0.2, 0.8), height * 0.3), min(size) * 0.1, "#fff3c4")
    hue = random.uniform(0.3, 0.62)
    for ridge in range(3):
        peaks = [(width * x / 5, height * (0.42 + 0.17 * ridge + random.uniform(0, 0.18))) for x in range(6)]
        colour = _colour(hue, 0.3 + 0.15 * ridge, 0.7 - 0.18 * ridge)
        draw.polygon([(0, height), *peaks, (width, height)], colour)
    return image


def street_map(size: _Size, random: Random) -> Image.Image:
    """A town map of `size` pixels, laid out by `random`."""
    width, height = size
    image = Image.new("RGB", size, "#ebe8e0")
    draw = ImageDraw.Draw(image)
    block = width // 7
    for _ in range(6):
        x, y = block * random.randrange(7), block * random.randrange(height // block + 1)
        draw.rectangle((x, y, x + block * 2, y + block), "#c5e3b7")
    river = [(-20, height * 0.8), (width * 0.5, height * 0.66), (width + 20, height * 0.75)]
    draw.line(river, "#a9d3f5", block, "curve")
    for offset in range(0, max(size), block):
        draw.line([(offset, 0), (offset, height)], "white", block // 8)
        draw.line([(0, offset), (width, offset)], "white", block // 8)
    turn, last = block * random.randint(2, 4), block * max(1, height // block - 1)
    route = [(block, last), (turn, last), (turn, block), (block * 6, block)]
    draw.line(route, "#2563eb", block // 7, "curve")
    for end, colour in (route[0], "#111827"), (route[-1], "#ef4444"):
        draw.circle(end, block / 5, colour, "white", block // 16)
    return image


def _colour(hue: float, saturation: float, value: float) -> tuple[int, int, int]:
    red, green, blue = (round(255 * channel) for channel in colorsys.hsv_to_rgb(hue % 1, saturation, value))
    return red, green, blue


def _gradient(size: _Size, top: tuple[int, int, int], bottom: tuple[int, int, int]) -> Image.Image:
    mask = Image.linear_gradient("L").resize(size)
    return Image.composite(Image.new("RGB", size, bottom), Image.new("RGB", size, top), mask)
