"""Changes between files, whose thumbnails record where they came from."""

import io

import numpy as np
import pytest
from PIL import Image, ImageDraw

from uiscope.imaging.changes import find_changes
from uiscope.imaging.decode import decode, decode_picture
from uiscope.imaging.thumbnail import stored_thumbnail, thumbnail

TOKENS = [{"text": "#424242"}, {"divider": "#9e9e9e"}, {"icon": "#1976d2"}]
FAINT_TOKENS = [{"text": "#222222"}, {"divider": "#e1e0e0"}, {"page": "#fefefe"}]


def settings(page="white", text="#212121", divider="#e0e0e0", icon="#1565c0", title="Settings", **bars):
    picture = Image.new("RGBA", (1080, 2340), page)
    draw = ImageDraw.Draw(picture)
    draw.text((48, 170), title, text, font_size=72)
    for row, label in enumerate(["Account", "Notifications", "Payment methods", "Language"] * 2):
        top = 380 + 170 * row
        draw.text((150, top), label, text, font_size=44)
        draw.circle((80, top + 26), 30, icon)
        draw.line((48, top + 110, 1032, top + 110), divider)
    if action := bars.get("action"):
        draw.text((1030, 50), action, text, font_size=44, anchor="ra")
    if clock := bars.get("clock"):
        draw.text((60, 16), clock, "black", font_size=38)
        for left in (900, 945, 990):
            draw.rectangle((left, 24, left + 28, 56), "black")
    if indicator := bars.get("indicator"):
        draw.rounded_rectangle((350, 2302, 730, 2316), 7, indicator)
    return picture


def saved(picture, kind="PNG", **options):
    (picture.convert("RGB") if kind == "JPEG" else picture).save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def stored(file):
    return stored_thumbnail(
        decode_picture(file if isinstance(file, bytes) else saved(file, compress_level=1))
    )


def changes(before, after, **options):
    return find_changes(stored(before), stored(after), **options)


@pytest.mark.parametrize("token", TOKENS + FAINT_TOKENS, ids=str)
def test_any_change_of_a_design_token_counts_between_lossless_files(token):
    assert changes(settings(), settings(**token)).regions


@pytest.mark.parametrize("token", TOKENS, ids=str)
def test_a_visible_one_counts_in_lossy_files_and_in_thumbnails_with_no_origin(token):
    assert changes(settings(), saved(settings(**token), "JPEG", quality=80)).regions
    assert not changes(settings(**token), saved(settings(**token), "JPEG", quality=80)).regions
    older = thumbnail(decode(saved(settings())))
    assert find_changes(older, stored(settings(**token))).regions
    assert not find_changes(older, stored(settings())).regions


def test_lossless_formats_and_a_palette_that_holds_every_colour_are_exact():
    plain, tinted = (Image.new("RGB", (540, 1170), colour) for colour in ("#ffffff", "#fffffe"))
    for same in saved(plain, "WEBP", lossless=True), saved(plain, "TIFF"), plain.quantize():
        assert not changes(plain, same).regions
        assert changes(tinted, same).regions


def test_few_colours_excuse_no_tint_in_a_file_that_has_no_palette():
    before = Image.new("RGB", (540, 1170), "white")
    after = before.copy()
    after.paste("#f5f5f5", (0, 600, 540, 700))
    after.paste(Image.fromarray(np.random.default_rng(0).integers(0, 256, (40, 40, 3), np.uint8)), (50, 200))
    assert len(changes(before, after).regions) == 2


@pytest.mark.parametrize("size", [(540, 1171), (541, 1170)])
def test_one_more_row_or_column_is_a_change(size):
    assert changes(Image.new("RGB", (540, 1170), "white"), Image.new("RGB", size, "white")).regions


def test_a_capture_of_many_thousand_rows_keeps_its_checksums():
    before = np.random.default_rng(0).integers(0, 256, (80_000, 4, 3), np.uint8)
    after = before.copy()
    after[79_000, 0, 0] ^= 1
    assert changes(Image.fromarray(before), Image.fromarray(after)).regions


def test_white_text_on_transparency_is_compared():
    before, after = (settings(page=0, text="white", title=title) for title in ("Settings", "Options"))
    (region,) = changes(before, after).regions
    assert region.top < 200 / 1080 < region.bottom < 300 / 1080


def test_one_white_label_among_dark_ones_is_compared():
    before, after = settings(page=0), settings(page=0)
    ImageDraw.Draw(after).text((500, 2000), "New", "white", font_size=44)
    (region,) = changes(before, after).regions
    assert region.top < 2030 / 1080 < region.bottom


def test_flattening_is_a_change_only_if_it_erases_something():
    def flattened(picture):
        return Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture)

    dark, light = settings(page=0), settings(page=0, text="white")
    assert not changes(dark, flattened(dark)).regions
    found = changes(light, flattened(light))
    assert found.regions and found.other_ground


def test_a_button_at_the_top_right_is_no_status_bar():
    found = changes(settings(action="Save"), settings(action="Delete"))
    assert (len(found.regions), found.status_bar) == (1, False)


@pytest.mark.parametrize("kind", ["PNG", "JPEG"])
@pytest.mark.parametrize("bars", [{"clock": "17:08"}, {"indicator": "#555"}, {"indicator": None}], ids=str)
def test_the_clock_and_the_home_indicator_are_passed_over(bars, kind):
    usual = {"clock": "9:41", "indicator": "black"}
    before, after = (saved(settings(**it), kind) for it in (usual, usual | bars))
    found = changes(before, after)
    assert (found.regions, found.status_bar) == ([], True)
    assert changes(before, after, with_status_bar=True).regions


def test_a_new_time_hides_no_faint_change():
    assert changes(settings(clock="9:41"), settings(clock="17:08", divider="#e1e0e0")).regions


def test_a_label_that_moved_on_a_small_component_is_one_box():
    before, after = (Image.new("RGB", (420, 72), "white") for _ in "ab")
    for picture, left in (before, 36), (after, 37):
        ImageDraw.Draw(picture).text((left, 22), "Light Default Outline Button", "black", font_size=24)
    assert len(changes(before, after).regions) == 1
