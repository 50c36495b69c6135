"""How well `diff` tells edits from re-encodings, on real screenshots.

python benchmarks/diff_accuracy.py FOLDER... [--screens N] [--seed S]
"""

import argparse
import io
import random
import shutil
import subprocess
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from uiscope.imaging.changes import Region, find_changes
from uiscope.imaging.decode import decode_file
from uiscope.imaging.thumbnail import is_tablet, thumbnail

Picture = Image.Image
Variant = Callable[[Picture], Picture]

LOOKALIKE_DIGITS = ("38", "68", "56", "08", "17", "49", "23", "89")
TEXT_POINTS = 11
POINTS_ACROSS = {"phone": 400, "tablet": 820}
INK_CONTRAST = 125  # Grey secondary text.
RED_SHIFT = (120, -51, -51)
FAINT_LEVELS = 12  # White to #f3f3f3.
COLUMNS = {
    "same": "no edit: unchanged",
    "edit": "one digit: boxed",
    "red": "red price: boxed",
    "tint": "faint tint: boxed",
}


def saved(kind: str, quality: int) -> Variant:
    def save(picture: Picture) -> Picture:
        file = io.BytesIO()
        picture.save(file, kind, quality=quality, method=0)
        return Image.open(file).convert("RGB")

    return save


def scaled(factor: float, resampling: Image.Resampling) -> Variant:
    return lambda it: it.resize((round(it.width * factor), round(it.height * factor)), resampling)


def through_pngquant(picture: Picture) -> Picture:
    picture.save(file := io.BytesIO(), "PNG", compress_level=0)
    reduced = subprocess.run(["pngquant", "-"], input=file.getvalue(), capture_output=True, check=True)
    return Image.open(io.BytesIO(reduced.stdout)).convert("RGB")


VARIANTS: dict[str, Variant] = {
    "as it is": lambda picture: picture,
    "JPEG 90": saved("JPEG", 90),
    "JPEG 75": saved("JPEG", 75),
    "JPEG 50": saved("JPEG", 50),
    "WebP 75": saved("WEBP", 75),
    "scaled to 3/4": scaled(0.75, Image.Resampling.LANCZOS),
    "scaled to 1/2": scaled(0.5, Image.Resampling.BILINEAR),
    "256, octree": lambda picture: picture.quantize(256, Image.Quantize.FASTOCTREE).convert("RGB"),
}
if shutil.which("pngquant"):
    VARIANTS["256, pngquant"] = through_pngquant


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


def covers(regions: list[Region], x: float, y: float, reach: float = 0) -> bool:
    return any(
        it.left - reach < x < it.right + reach and it.top - reach < y < it.bottom + reach for it in regions
    )


def stored(picture: Picture) -> bytes:
    return thumbnail(np.asarray(picture))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--screens", type=int, default=62, help="at most this many from each folder")
    parser.add_argument("--seed", type=int, default=2)
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    chance = random.Random(arguments.seed)

    for folder in arguments.folders:
        files = sorted(file for file in folder.rglob("*.*") if file.suffix != ".csv")
        files = chance.sample(files, min(arguments.screens, len(files)))
        right: Counter[tuple[str, str]] = Counter()
        seconds = 0.0
        for file in files:
            screen = Image.fromarray(decode_file(file))
            x, y = screen.width * chance.uniform(0.1, 0.7), screen.height * chance.uniform(0.25, 0.9)
            prices = [f"$12.{digit}9" for digit in chance.choice(LOOKALIKE_DIGITS)]
            old, new = (written(screen, price, x, y) for price in prices)
            left, top, across, down = cv2.boundingRect(
                cv2.absdiff(np.asarray(old), np.asarray(new)).max(axis=2)
            )
            digit_x, digit_y = (left + across / 2) / screen.width, (top + down / 2) / screen.width
            before = stored(old)
            recoloured = {"red": written(screen, prices[0], x, y, red=True), "tint": tinted(old, x, y)}
            for name, variant in VARIANTS.items():
                same, edited = stored(variant(old)), stored(variant(new))
                right[name, "same"] += not find_changes(before, same).regions
                start = time.process_time()
                regions = find_changes(before, edited).regions
                seconds += time.process_time() - start
                right[name, "edit"] += covers(regions, digit_x, digit_y)
                for kind, picture in recoloured.items():
                    regions = find_changes(before, stored(variant(picture))).regions
                    right[name, kind] += covers(regions, x / screen.width, y / screen.width, reach=0.1)

        print(f"{folder}: {len(files)} screens, {1000 * seconds / len(files) / len(VARIANTS):.0f} ms a pair")
        print(f"{'the newer file':16}", *(f"{title:>20}" for title in COLUMNS.values()))
        for name in VARIANTS:
            print(f"{name:16}", *(f"{right[name, kind]:20}" for kind in COLUMNS))


if __name__ == "__main__":
    main()
