"""Drawn stand-ins for screens, on which the CPU runtime sets up and checks its low precision."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

_WIDTH, _HEIGHT = 360, 760
_WORDS = "Home Search Settings Today 12:45 Account Add new item $24.90 Messages Play Cancel Save 18° Map"


def sample_screens(count: int) -> list[NDArray[np.uint8]]:
    """The same `count` (760, 360, 3) uint8 screens each time: light and dark, sparse and full."""
    rng = np.random.default_rng(0)
    return [_screen(rng, dark=index % 3 == 1, rows=2 + index * 5 % 9) for index in range(count)]


def _screen(rng: np.random.Generator, dark: bool, rows: int) -> NDArray[np.uint8]:
    paper, ink = ("#121212", "white") if dark else ("white", "#202124")
    brand = tuple(rng.integers(30, 226, 3).tolist())
    image = Image.new("RGB", (_WIDTH, _HEIGHT), paper)
    draw = ImageDraw.Draw(image)

    def write(x: int, y: int, size: int, words: int, colour: str) -> None:
        draw.text((x, y), " ".join(rng.choice(_WORDS.split(), words)), colour, ImageFont.load_default(size))

    draw.rectangle((0, 0, _WIDTH, 70), brand)
    write(16, 30, 24, 2, "white")
    top = 86
    for kind in rng.choice(["row", "button", "picture"], rows, p=[0.65, 0.15, 0.2]):
        if kind == "row":
            draw.ellipse((16, top, 56, top + 40), tuple(rng.integers(0, 256, 3).tolist()))
            write(70, top, 17, 3, ink)
            write(70, top + 24, 12, 6, "gray")
        elif kind == "button":
            draw.rounded_rectangle((16, top, _WIDTH - 16, top + 44), 12, brand)
            write(140, top + 12, 17, 1, "white")
        else:
            blots = Image.fromarray(rng.integers(0, 256, (5, 9, 3), dtype=np.uint8))
            image.paste(blots.resize((_WIDTH - 32, 150), Image.Resampling.BICUBIC), (16, top))
        top += 166 if kind == "picture" else 60
    return np.asarray(image)
