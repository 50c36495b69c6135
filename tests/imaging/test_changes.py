import io
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageFont, ImageOps

from uiscope.imaging.changes import find_changes, layout
from uiscope.imaging.decode import decode_file
from uiscope.imaging.thumbnail import thumbnail

# Real screens by their number, and how many points fit across each one's short side.
PHONE, LARGE_PHONE, PHOTO, TABLET, LANDSCAPE, TALL = "04", "01", "27", "47", "49", "61"
POINTS = {PHONE: 411, LARGE_PHONE: 390, PHOTO: 411, TABLET: 900, LANDSCAPE: 800, TALL: 360}
# Where some real clocks are, as fractions of the width.
CLOCKS = {
    "03": (0.66, 0.02, 0.92, 0.085),
    "04": (0.08, 0.04, 0.25, 0.085),
    "11": (0.08, 0.04, 0.3, 0.09),
    "27": (0.12, 0.045, 0.25, 0.09),
    "53": (0.01, 0.01, 0.99, 0.058),
}


@cache
def opened(folder, number):
    return Image.fromarray(decode_file(next(folder.glob(f"{number}-*"))))


@pytest.fixture
def original(real_data):
    return lambda number: opened(real_data / "originals", number)


def changes(before, after, **options):
    return find_changes(thumbnail(np.asarray(before)), thumbnail(np.asarray(after)), **options)


def saved(picture, kind, quality):
    picture.save(file := io.BytesIO(), kind, quality=quality, method=0)
    return Image.open(file).convert("RGB")


def written(picture, text, at, size, ink="#777"):
    """`at` and `size` are fractions of the width."""
    picture = picture.copy()
    draw, font = ImageDraw.Draw(picture), ImageFont.load_default(size * picture.width)
    corner = at[0] * picture.width, at[1] * picture.width
    draw.rectangle(draw.textbbox(corner, "8" * len(text), font), "white")
    draw.text(corner, text, ink, font)
    return picture


def blank(colour="white", size=(780, 1688)):
    return Image.new("RGB", size, colour)


@pytest.mark.parametrize("number", POINTS)
def test_one_small_digit_is_boxed_also_after_re_encoding(original, number):
    screen = original(number)
    size = 11 / POINTS[number] * min(screen.size) / screen.width
    top = 0.7 * screen.height / screen.width
    before, after = (written(screen, price, (0.4, top), size) for price in ("$12.39", "$12.89"))
    for newer in (after, saved(after, "JPEG", 85)):
        (region,) = changes(before, newer).regions
        assert 0.4 < region.left < 0.4 + 2.3 * size < region.right < 0.4 + 5 * size
        assert top - size < region.top < top + 0.6 * size < region.bottom < top + 2.5 * size


@pytest.mark.parametrize("number", POINTS)
def test_re_encoding_and_rescaling_are_no_change(original, number):
    screen = original(number)
    copies = saved(screen, "JPEG", 70), saved(screen, "WEBP", 75), ImageOps.scale(screen, 0.7)
    assert [changes(screen, copy).regions for copy in copies] == [[], [], []]
    assert (
        min(layout(thumbnail(np.asarray(screen))) @ layout(thumbnail(np.asarray(it))) for it in copies) > 0.9
    )


@pytest.mark.parametrize("number", CLOCKS)
def test_a_real_status_bar_is_passed_over_unless_asked_for(original, number):
    before = original(number)
    after, clock = before.copy(), [round(edge * before.width) for edge in CLOCKS[number]]
    after.paste(ImageOps.mirror(before.crop(clock)), clock)
    assert (changes(before, after).regions, changes(before, after).status_bar) == ([], True)
    assert changes(before, after, with_status_bar=True).regions


def test_the_low_clock_beside_an_island_is_passed_over():
    bar = written(blank(), "100%", (0.8, 0.06), 0.04, "black")
    ImageDraw.Draw(bar).rounded_rectangle((265, 22, 515, 96), 37, "black")
    found = changes(*(written(bar, time, (0.13, 0.055), 0.044, "black") for time in ("9:41", "17:08")))
    assert (found.regions, found.status_bar) == ([], True)


def test_a_title_where_a_notched_bar_would_be_counts():
    before, after = (written(blank(), title, (0.1, 0.05), 0.05, "black") for title in ("Cart 3", "Cart 8"))
    assert len(changes(before, after).regions) == 1


@pytest.mark.parametrize("number", ["01", "15", "21", "26", "45", "50"])
def test_the_top_of_a_real_screen_without_a_status_bar_counts(original, number):
    screen = original(number)
    point = min(screen.size) / screen.width / 400
    before, after = (written(screen, title, (0.3, 2 * point), 11 * point) for title in ("Cart 3", "Cart 8"))
    found = changes(before, after)
    assert (len(found.regions), found.status_bar) == (1, False)


def test_buttons_beside_a_title_are_no_notched_bar():
    bar = written(written(blank(), "Edit", (0.85, 0.04), 0.044), "Basket", (0.43, 0.04), 0.044)
    before, after = (written(bar, button, (0.05, 0.04), 0.044) for button in ("Back", "Close"))
    assert len(changes(before, after).regions) == 1


def test_a_recoloured_status_bar_counts(original):
    before = original("53")
    after, bar = before.copy(), (0, 0, before.width, 72)
    after.paste(ImageOps.invert(before.crop(bar)), bar)
    assert len(changes(before, after).regions) == 1


@pytest.mark.parametrize("number", ["01", "15", "39", "42"])
def test_a_copy_in_256_colours_is_no_change_but_hides_no_edit(original, number):
    def reduced(picture):
        return picture.quantize(256, Image.Quantize.FASTOCTREE).convert("RGB")

    before, digit, red = (
        written(original(number), price, (0.4, 1), 0.03, ink)
        for price, ink in (("$12.39", "#686868"), ("$12.89", "#686868"), ("$12.39", "#e03535"))
    )
    for found in changes(before, reduced(before)), changes(reduced(before), before):
        assert (found.regions, found.few_colours) == ([], True)
    for edited in (digit, red):
        assert len(changes(before, reduced(edited)).regions) == 1
        assert len(changes(reduced(before), edited).regions) == 1


def test_few_colours_hide_no_recoloured_button():
    before, after = blank(), blank()
    before.paste("#1976d2", (100, 1200, 300, 1280))
    after.paste("#1565c0", (100, 1200, 300, 1280))
    after.paste(Image.merge("RGB", [Image.effect_noise((60, 60), 80) for _ in "RGB"]), (100, 300))
    assert before.getcolors() and not after.getcolors()
    assert len(changes(before, after).regions) == 2


def test_colour_alone_is_a_change():
    grey, red = (written(blank(), "$12.39", (0.4, 1), 0.03, ink) for ink in ("#686868", "#e03535"))
    assert len(changes(grey, red).regions) == 1
    assert changes(blank("white"), blank("#f7f7f7")).share == 1


def test_separate_edits_get_separate_boxes_in_reading_order():
    after = written(written(blank(), "New", (0.1, 1.5), 0.04), "Sale price", (0.6, 0.5), 0.04)
    found = changes(blank(), after)
    assert [(round(it.left, 1), round(it.top, 1)) for it in found.regions] == [(0.6, 0.5), (0.1, 1.5)]
    assert found.share < 0.02


def test_a_capture_that_grew_changed_only_below(original):
    longer = original(TALL)
    shorter = longer.crop((0, 0, 720, 3600))
    for pair in ((shorter, longer), (longer, shorter)):
        (region,) = changes(*pair).regions
        assert (region.top, region.bottom) == pytest.approx((5, longer.height / 720), abs=0.02)


def test_layout_ignores_the_theme_and_tells_screens_apart(original):
    light, dark, other = (layout(thumbnail(np.asarray(original(number)))) for number in ("01", "02", "04"))
    assert light @ dark > 0.8
    assert abs(light @ other) < 0.3


@settings(max_examples=60)
@given(*[st.tuples(st.integers(1, 70), st.integers(1, 70))] * 2)
def test_pictures_of_any_size_compare(size_a, size_b):
    dark, light = blank("black", size_a), blank("white", size_b)
    assert changes(dark, light).share == 1
    assert not layout(thumbnail(np.asarray(light))).any()
