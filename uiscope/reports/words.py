"""How numbers and names read in a view. Each function is a filter of the templates."""

from collections.abc import Callable
from functools import reduce
from pathlib import PurePosixPath

from uiscope.ids import UNKNOWN_PLATFORM, UNKNOWN_VERSION

_PLATFORMS = {"ios": "iOS", "ipados": "iPadOS", "android": "Android", UNKNOWN_PLATFORM: ""}


def _release(set_id: str) -> str:
    """Such as "iOS · 8.7", without the parts that the catalogue never gave."""
    _, platform, version = set_id.split("/")
    parts = _PLATFORMS.get(platform, platform), version if version != UNKNOWN_VERSION else ""
    return " · ".join(filter(None, parts))


FILTERS: dict[str, Callable[..., object]] = {
    "decimal": lambda number, digits=3: f"{number:z.{digits}f}".replace("-", "\N{MINUS SIGN}"),
    "signed": lambda number, digits=3: f"{number:+z.{digits}f}".replace("-", "\N{MINUS SIGN}"),
    "percent": lambda share: "<1%" if 0 < share < 0.005 else f"{share:.0%}",
    "counted": lambda number, noun: f"{number:,} {noun}{'' if number == 1 else 's'}",
    "dotted": lambda parts: " · ".join(filter(None, parts)),
    "stem": lambda file: file.removesuffix(PurePosixPath(file).suffix),
    "release": _release,
    # The served page's own cards give an app the same hue.
    "hue": lambda app: reduce(lambda total, letter: (31 * total + ord(letter)) % 360, app, 0),
}
