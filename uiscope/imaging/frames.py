"""Device mock-ups: a screenshot inside a drawn phone or tablet."""

from dataclasses import dataclass
from functools import lru_cache

from PIL import Image, ImageDraw

_BACKGROUND = (255, 255, 255, 255)
_RIM = (108, 110, 116, 255)
_BODY = (16, 16, 18, 255)
_DETAIL = (58, 60, 68, 255)
_CLEAR = (0, 0, 0, 0)
# Pillow draws without anti-aliasing, so frames are drawn larger and then reduced.
_SUPERSAMPLING = 3
_LONGEST_SIDE = 2048


@dataclass(frozen=True)
class Pill:
    """A rounded bar on the device's centre line, `y` below the top edge of the screen."""

    y: float
    width: float
    height: float
    colour: tuple[int, int, int, int] = _DETAIL


@dataclass(frozen=True)
class Frame:
    """An upright device. All lengths are fractions of the screen's width."""

    name: str
    side_bezel: float
    end_bezel: float
    body_radius: float
    screen_radius: float
    parts: tuple[Pill, ...]
    home_button: float = 0.0


NOTCH = Frame("notch", 0.05, 0.05, 0.17, 0.12, (Pill(0.025, 0.46, 0.11, _BODY), Pill(0.02, 0.13, 0.014)))
ISLAND = Frame("island", 0.04, 0.04, 0.18, 0.14, (Pill(0.075, 0.32, 0.093, _BODY),))
HOME_BUTTON = Frame("home button", 0.07, 0.29, 0.17, 0.0, (Pill(-0.145, 0.19, 0.02),), home_button=0.17)
PUNCH_HOLE = Frame("punch hole", 0.04, 0.045, 0.11, 0.07, (Pill(0.05, 0.05, 0.05, _BODY),))
BEZEL = Frame("bezel", 0.05, 0.17, 0.12, 0.0, (Pill(-0.085, 0.28, 0.02),))
TABLET = Frame("tablet", 0.055, 0.055, 0.075, 0.022, (Pill(-0.024, 0.014, 0.014),))

_ISLAND_RESOLUTIONS = {(1179, 2556), (1206, 2622), (1260, 2736), (1290, 2796), (1320, 2868)}
# The first iPhones were 3:2, which is otherwise a tablet's shape.
_EARLY_IPHONE_RESOLUTIONS = {(320, 480), (640, 960)}
_WIDEST_PHONE = 1.62
_FULL_SCREEN_PHONE = 1.9


def choose_frame(platform: str, width: int, height: int) -> Frame:
    """The likeliest device of `platform` for a screenshot of `width` by `height`, held either way."""
    short, long = sorted((width, height))
    if platform.lower() == "ios" and (short, long) in _EARLY_IPHONE_RESOLUTIONS:
        return HOME_BUTTON
    if long / short < _WIDEST_PHONE:
        return TABLET
    full_screen = long / short >= _FULL_SCREEN_PHONE
    if platform.lower() != "ios":
        return PUNCH_HOLE if full_screen else BEZEL
    if (short, long) in _ISLAND_RESOLUTIONS:
        return ISLAND
    return NOTCH if full_screen else HOME_BUTTON


def mock_up(screen: Image.Image, frame: Frame, short_side: int) -> Image.Image:
    """The RGB `screen`, scaled to about `short_side`, in `frame` on white. A landscape one lies flat."""
    scale = min(short_side / min(screen.size), _LONGEST_SIDE / max(screen.size))
    size = (max(1, round(screen.width * scale)), max(1, round(screen.height * scale)))
    overlay = _draw(frame, min(size), max(size))
    if screen.width > screen.height:
        overlay = overlay.transpose(Image.Transpose.ROTATE_90)
    canvas = Image.new("RGB", overlay.size)
    corner = ((overlay.width - size[0]) // 2, (overlay.height - size[1]) // 2)
    canvas.paste(screen.resize(size, Image.Resampling.BICUBIC, reducing_gap=2), corner)
    canvas.paste(overlay, mask=overlay)
    return canvas


@lru_cache(maxsize=16)
def _draw(frame: Frame, screen_width: int, screen_height: int) -> Image.Image:
    """The upright device in RGBA, clear where its screen shows, which is in the very middle."""
    unit, length = screen_width * _SUPERSAMPLING, screen_height * _SUPERSAMPLING
    margin, rim, button = 0.03 * unit, 0.01 * unit, 0.009 * unit
    left, top = (
        round((margin + bezel * unit) / _SUPERSAMPLING) * _SUPERSAMPLING
        for bezel in (frame.side_bezel, frame.end_bezel)
    )
    image = Image.new("RGBA", (unit + 2 * left, length + 2 * top), _BACKGROUND)
    draw = ImageDraw.Draw(image)

    def centred(y: float, width: float, height: float, radius: float, colour: tuple[int, ...]) -> None:
        x = image.width / 2
        corners = (x - width / 2, y - height / 2, x + width / 2 - 1, y + height / 2 - 1)
        if width >= 1 and height >= 1:
            draw.rounded_rectangle(corners, radius, colour)

    middle, width, height = image.height / 2, image.width - 2 * margin, image.height - 2 * margin
    for y in (0.52, 0.72):  # The side buttons, mostly hidden by the body.
        centred(margin + y * unit * 0.8, width + 2 * button, 0.12 * unit, button, _RIM)
    centred(middle, width, height, frame.body_radius * unit, _RIM)
    centred(middle, width - 2 * rim, height - 2 * rim, frame.body_radius * unit - rim, _BODY)
    centred(middle, unit, length, frame.screen_radius * unit, _CLEAR)
    for part in frame.parts:
        thickness = part.height * unit
        centred(top + part.y * unit, part.width * unit, thickness, thickness / 2, part.colour)
    if frame.home_button:
        y, diameter = top + length + frame.end_bezel * unit / 2, frame.home_button * unit
        centred(y, diameter, diameter, diameter / 2, _RIM)
        centred(y, diameter - 2 * rim, diameter - 2 * rim, diameter / 2, _BODY)
    return image.reduce(_SUPERSAMPLING)
