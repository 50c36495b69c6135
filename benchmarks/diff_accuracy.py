"""How well `diff` tells edits from re-encodings, on real screenshots.

python benchmarks/diff_accuracy.py FOLDER... [--screens N] [--seed S] [--no-origins]
"""

import argparse
import io
import random
import shutil
import subprocess
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from uiscope.imaging.changes import Region, find_changes
from uiscope.imaging.decode import decode_file, decode_picture
from uiscope.imaging.thumbnail import is_tablet, stored_thumbnail, thumbnail

Picture = Image.Image
Variant = Callable[[Picture], bytes]
"""A way to save a picture."""

LOOKALIKE_DIGITS = ("38", "68", "56", "08", "17", "49", "23", "89")
TEXT_POINTS = 11
POINTS_ACROSS = {"phone": 400, "tablet": 820}
INK_CONTRAST = 125  # Grey secondary text.
RED_SHIFT = (120, -51, -51)
FAINT_LEVELS = 12  # White to #f3f3f3.
TEXT_FADE = 0.15  # #212121 to #424242, on white.
DIVIDERS, ICONS = ("#e0e0e0", "#9e9e9e"), ("#1565c0", "#1976d2")
ROWS = {
    "same": "no edit: unchanged",
    "edit": "one digit: boxed",
    "red": "red price: boxed",
    "tint": "faint tint: boxed",
    "everywhere": "everywhere: changed",
}


@dataclass(frozen=True)
class Case:
    """Two thumbnails. A box must come within `reach` of `spot`, if there is one; both are in widths."""

    variant: str
    row: str
    before: bytes
    after: bytes
    spot: tuple[float, float] | None = None
    reach: float = 0

    def is_right(self, regions: list[Region]) -> bool:
        if self.spot is None:
            return bool(regions) != (self.row == "same")
        (x, y), reach = self.spot, self.reach
        return any(
            it.left - reach < x < it.right + reach and it.top - reach < y < it.bottom + reach
            for it in regions
        )


def saved(kind: str, **options: int) -> Variant:
    def save(picture: Picture) -> bytes:
        picture.save(file := io.BytesIO(), kind, **options)
        return file.getvalue()

    return save


lossless = saved("BMP")  # As exact as PNG, and far quicker.


def scaled(factor: float, resampling: Image.Resampling) -> Variant:
    return lambda it: lossless(it.resize((round(it.width * factor), round(it.height * factor)), resampling))


def through_pngquant(picture: Picture) -> bytes:
    png = saved("PNG", compress_level=0)(picture)
    return subprocess.run(["pngquant", "-"], input=png, capture_output=True, check=True).stdout


VARIANTS: dict[str, Variant] = {
    "lossless": lossless,
    "JPEG 90": saved("JPEG", quality=90),
    "JPEG 75": saved("JPEG", quality=75),
    "JPEG 50": saved("JPEG", quality=50),
    "WebP 75": saved("WEBP", quality=75, method=0),
    "3/4 size": scaled(0.75, Image.Resampling.LANCZOS),
    "1/2 size": scaled(0.5, Image.Resampling.BILINEAR),
    "octree": lambda picture: lossless(picture.quantize(256, Image.Quantize.FASTOCTREE)),
}
if shutil.which("pngquant"):
    VARIANTS["pngquant"] = through_pngquant


def written(picture: Picture, text: str, x: float, y: float, red: bool = False) -> Picture:
    """A copy with `text` on a patch of the colour at (x, y)."""
    picture = picture.copy()
    point = min(picture.size) / POINTS_ACROSS["tablet" if is_tablet(*picture.size) else "phone"]
    draw, font = ImageDraw.Draw(picture), ImageFont.load_default(TEXT_POINTS * point)
    paper = np.array(picture.getpixel((int(x), int(y))))
    ink = paper + (INK_CONTRAST if paper.mean() < 128 else -INK_CONTRAST)
    if red:  # As bright as it was.
        ink += RED_SHIFT
    draw.rectangle(draw.textbbox((x, y), "8" * len(text), font), tuple(paper))
    draw.text((x, y), text, tuple(ink.clip(0, 255)), font)
    return picture


def tinted(picture: Picture, x: float, y: float) -> Picture:
    """A copy with a square around (x, y) a little darker, or lighter."""
    reach, pixels = min(picture.size) // 10, np.asarray(picture).astype(np.int16)
    square = pixels[max(0, int(y) - reach) : int(y) + reach, max(0, int(x) - reach) : int(x) + reach]
    square += FAINT_LEVELS if square.mean() < 128 else -FAINT_LEVELS
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


def faded(picture: Picture) -> Picture:
    """A copy with all text, and every other thin mark, a little nearer to the colour behind it."""
    pixels = np.asarray(picture)
    behind = cv2.medianBlur(np.ascontiguousarray(pixels[::4, ::4]), min(picture.size) // 120 * 2 + 3)
    return Image.fromarray(
        cv2.addWeighted(pixels, 1 - TEXT_FADE, cv2.resize(behind, picture.size), TEXT_FADE, 0)
    )


def with_eight(picture: Picture, colour: str) -> Picture:
    """A copy with eight one-pixel dividers or eight round icons, whichever the colour is for."""
    picture = picture.copy()
    draw, radius = ImageDraw.Draw(picture), min(picture.size) / 35
    for y in np.linspace(0.2, 0.9, 8) * picture.height:
        if colour in DIVIDERS:
            draw.line((0, y, picture.width, y), colour)
        else:
            draw.circle((3 * radius, y), radius, colour)
    return picture


def cases(screen: Picture, number: int, chance: random.Random, origins: bool) -> Iterator[Case]:
    """Every edit in every variant. Screens take turns, by `number`, at the three changes made everywhere."""

    def stored(file: bytes) -> bytes:
        picture = decode_picture(file)
        return stored_thumbnail(picture) if origins else thumbnail(picture.pixels)

    x, y = screen.width * chance.uniform(0.1, 0.7), screen.height * chance.uniform(0.25, 0.9)
    prices = [f"$12.{digit}9" for digit in chance.choice(LOOKALIKE_DIGITS)]
    old, new = (written(screen, price, x, y) for price in prices)
    left, top, across, down = cv2.boundingRect(cv2.absdiff(np.asarray(old), np.asarray(new)).max(axis=2))
    digit = (left + across / 2) / screen.width, (top + down / 2) / screen.width
    recoloured = {"red": written(screen, prices[0], x, y, red=True), "tint": tinted(old, x, y)}
    colours = (None, DIVIDERS, ICONS)[number % 3]
    themes = [with_eight(screen, colour) for colour in colours] if colours else [old, faded(old)]
    before, old_theme = stored(lossless(old)), stored(lossless(themes[0]))
    for name, variant in VARIANTS.items():
        yield Case(name, "same", before, stored(variant(old)))
        yield Case(name, "edit", before, stored(variant(new)), digit)
        for row, picture in recoloured.items():
            yield Case(name, row, before, stored(variant(picture)), (x / screen.width, y / screen.width), 0.1)
        yield Case(name, "everywhere", old_theme, stored(variant(themes[1])))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--screens", type=int, default=62, help="at most this many from each folder")
    parser.add_argument("--seed", type=int, default=2)
    parser.add_argument("--no-origins", action="store_true", help="as in an index from before they were kept")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    chance = random.Random(arguments.seed)

    for folder in arguments.folders:
        files = sorted(file for file in folder.rglob("*.*") if file.suffix != ".csv")
        files = chance.sample(files, min(arguments.screens, len(files)))
        right: Counter[tuple[str, str]] = Counter()
        for number, file in enumerate(files):
            for case in cases(Image.fromarray(decode_file(file)), number, chance, not arguments.no_origins):
                right[case.row, case.variant] += case.is_right(find_changes(case.before, case.after).regions)

        print(f"{folder}: {len(files)} screens")
        print(f"{'the newer file':20}", *(f"{name:>9}" for name in VARIANTS))
        for row, title in ROWS.items():
            print(f"{title:20}", *(f"{right[row, name]:9}" for name in VARIANTS))


if __name__ == "__main__":
    main()
