"""A phone screen on which widgets stack from the top. Lengths are in points."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from random import Random
from typing import Self

from PIL import Image, ImageDraw, ImageFont

from uiscope.demo.artwork import Artwork

_SCALE = 2
_WIDTH, _HEIGHT = 390, 844
_LEFT, _RIGHT = 20, 370
_TAB_BAR_TOP = 766
# Background, panels, text and faint text.
_LIGHT, _DARK = ("#fff", "#f1f3f6", "#111827", "#6b7280"), ("#101114", "#22242a", "#f8fafc", "#9aa1ad")

_Edges = tuple[float, float, float, float]


@dataclass(frozen=True)
class Brand:
    """An app's accent colour, theme, corner radius and tab labels."""

    accent: str
    dark: bool
    corner: int
    tabs: tuple[str, ...]


class Canvas:
    """A screen being drawn. Each widget method takes its texts and returns the canvas; `finish` ends it."""

    def __init__(self, brand: Brand, platform: str, seed: str) -> None:
        self._brand, self._platform, self._random = brand, platform, Random(seed)
        self._paper, self._panel, self._ink, self._soft = _DARK if brand.dark else _LIGHT
        self._image = Image.new("RGB", (_WIDTH * _SCALE, _HEIGHT * _SCALE), self._paper)
        self._draw = ImageDraw.Draw(self._image)
        self._y = 62.0

    def title(self, text: str, detail: str = "") -> Self:
        top = self._advance(70 if detail else 52)
        self._text(_LEFT, top + 18, text, 27, self._ink, bold=True)
        self._text(_LEFT, top + 47, detail, 14, self._soft)
        return self

    def heading(self, text: str) -> Self:
        self._text(_LEFT, self._advance(38) + 16, text, 17, self._ink, bold=True)
        return self

    def field(self, text: str) -> Self:
        top = self._advance(58)
        self._box((_LEFT, top, _RIGHT, top + 46), self._panel)
        self._text(_LEFT + 16, top + 23, text, 15, self._soft)
        return self

    def button(self, text: str) -> Self:
        top = self._advance(70)
        self._box((_LEFT, top + 6, _RIGHT, top + 56), self._brand.accent)
        self._text(_WIDTH / 2, top + 31, text, 16, "white", "m", bold=True)
        return self

    def chips(self, *labels: str) -> Self:
        top, width = self._advance(48), (_RIGHT - _LEFT + 8) / len(labels)
        for place, label in enumerate(labels):
            left = _LEFT + place * width
            fill = self._panel if place else self._brand.accent
            self._box((left, top, left + width - 8, top + 34), fill, 17)
            self._text(left + width / 2 - 4, top + 17, label, 13, self._ink if place else "white", "m")
        return self

    def card(self, label: str, figure: str, detail: str) -> Self:
        top = self._advance(176)
        self._box((_LEFT, top, _RIGHT, top + 160), self._brand.accent)
        for offset, text, size in (34, label, 14), (78, figure, 36), (128, detail, 14):
            self._text(_LEFT + 22, top + offset, text, size, "white", bold=text is figure)
        return self

    def picture(self, artwork: Artwork, height: float) -> Self:
        top = self._advance(height + 16)
        self._paste(artwork, (_LEFT, top, _RIGHT, top + height))
        return self

    def tiles(self, artwork: Artwork, *captions: str) -> Self:
        """Two columns of `artwork`, with `captions` written `name|detail`."""
        for place, caption in enumerate(captions):
            left, top = _LEFT + place % 2 * 182, self._y + place // 2 * 204
            self._paste(artwork, (left, top, left + 168, top + 148))
            name, _, detail = caption.partition("|")
            self._text(left, top + 164, name, 14, self._ink, bold=True)
            self._text(left, top + 183, detail, 12, self._soft)
        self._advance((len(captions) + 1) // 2 * 204)
        return self

    def rows(self, *lines: str, artwork: Artwork | None = None) -> Self:
        """A list of `lines`, written `name|detail|figure`, with `artwork` or initials as icons."""
        for line in lines:
            top = self._advance(64)
            name, detail, figure = (*line.split("|"), "")[:3]
            icon = _LEFT, top + 4, _LEFT + 48, top + 52
            if artwork:
                self._paste(artwork, icon)
            else:
                self._box(icon, self._panel, 24)
                self._text(_LEFT + 24, top + 28, name[0], 18, self._brand.accent, "m", bold=True)
            self._text(82, top + 18, name, 15, self._ink, bold=True)
            self._text(82, top + 39, detail, 13, self._soft)
            self._text(_RIGHT, top + 28, figure, 15, self._ink, "r")
        return self

    def switches(self, *labels: str) -> Self:
        for label in labels:
            top, on = self._advance(56), self._random.random() < 0.6
            self._text(_LEFT, top + 24, label, 16, self._ink)
            self._box((320, top + 9, _RIGHT, top + 39), self._brand.accent if on else self._soft, 15)
            self._box((342 if on else 322, top + 11, 368 if on else 348, top + 37), "white", 13)
            self._box((_LEFT, top + 52, _RIGHT, top + 52.5), self._panel, 0)
        return self

    def bars(self, *labels: str) -> Self:
        top, step = self._advance(210), (_RIGHT - _LEFT) / len(labels)
        for place, label in enumerate(labels):
            middle, peak = _LEFT + (place + 0.5) * step, top + self._random.uniform(5, 120)
            self._box((middle - 13, peak, middle + 13, top + 170), self._brand.accent, 6)
            self._text(middle, top + 187, label, 12, self._soft, "m")
        return self

    def keypad(self, amount: str) -> Self:
        top = self._advance(400)
        self._text(_WIDTH / 2, top + 60, amount, 52, self._ink, "m", bold=True)
        for place, key in enumerate("123456789.0<"):
            self._text(80 + place % 3 * 115, top + 160 + place // 3 * 64, key, 26, self._ink, "m")
        return self

    def player(self) -> Self:
        top, played = self._advance(130), self._random.uniform(100, 280)
        self._box((_LEFT, top + 6, _RIGHT, top + 10), self._panel, 2)
        self._box((_LEFT, top + 6, played, top + 10), self._brand.accent, 2)
        self._text(_LEFT, top + 26, "1:24", 12, self._soft)
        self._text(_RIGHT, top + 26, "3:52", 12, self._soft, "r")
        self._box((160, top + 44, 230, top + 114), self._brand.accent, 35)
        for x, turn, colour in (105, 90, self._ink), (193, 270, "white"), (285, 270, self._ink):
            self._draw.regular_polygon((x * _SCALE, (top + 79) * _SCALE, 15 * _SCALE), 3, turn, colour)
        return self

    def finish(self, tab: int = 0) -> Image.Image:
        """The picture, with a status bar, and a tab bar on which number `tab` is chosen."""
        self._text(34 if self._platform == "ios" else _LEFT, 26, "9:41", 15, self._ink, bold=True)
        self._box((340, 20, 364, 32), self._ink, 3)
        for bar in range(4):
            self._box((312 + bar * 5, 29 - bar * 3, 315 + bar * 5, 32), self._ink, 1)
        self._box((0, _TAB_BAR_TOP, _WIDTH, _HEIGHT), self._panel, 0)
        self._tabs(self._brand.tabs, tab)
        reach = 67 if self._platform == "ios" else 45
        self._box((_WIDTH / 2 - reach, 831, _WIDTH / 2 + reach, 835), self._ink, 2)
        return self._image

    def _tabs(self, labels: Sequence[str], chosen: int) -> None:
        for place, label in enumerate(labels):
            x = (place + 0.5) * _WIDTH / len(labels)
            colour = self._brand.accent if place == chosen else self._soft
            sides = (5, 24, 4, 6)[place]
            self._draw.regular_polygon((x * _SCALE, 788 * _SCALE, 11 * _SCALE), sides, 0, colour)
            self._text(x, 812, label, 11, colour, "m")

    def _advance(self, height: float) -> float:
        self._y += height
        return self._y - height

    def _box(self, box: _Edges, colour: str, corner: int | None = None) -> None:
        radius = self._brand.corner if corner is None else corner
        self._draw.rounded_rectangle([edge * _SCALE for edge in box], radius * _SCALE, colour)

    def _text(
        self, x: float, y: float, text: str, size: int, colour: str, align: str = "l", bold: bool = False
    ) -> None:
        position, stroke = (x * _SCALE, y * _SCALE), size / 30 if bold else 0
        self._draw.text(position, text, colour, _font(size), f"{align}m", stroke_width=stroke)

    def _paste(self, artwork: Artwork, box: _Edges) -> None:
        left, top, right, bottom = (round(edge * _SCALE) for edge in box)
        size = right - left, bottom - top
        mask = Image.new("L", size)
        radius = min(self._brand.corner * _SCALE, min(size) / 4)
        ImageDraw.Draw(mask).rounded_rectangle((0, 0, *size), radius, 255)
        self._image.paste(artwork(size, self._random), (left, top), mask)


@cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size * _SCALE)
