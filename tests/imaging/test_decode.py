import io
import struct
import zlib

import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageCms, ImageDraw, PngImagePlugin

from uiscope.imaging.decode import BadImage, decode, decode_file

PIXELS = np.random.default_rng(0).integers(0, 256, (4, 3, 3), dtype=np.uint8).repeat(32, 0).repeat(32, 1)


def saved(image, format="PNG", **options):
    buffer = io.BytesIO()
    image.save(buffer, format, **options)
    return buffer.getvalue()


def chunk(kind, body):
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))


@pytest.mark.parametrize(
    ("mode", "format", "options"),
    [("RGBA", "PNG", {}), ("RGB", "WEBP", {"lossless": True}), ("RGB", "BMP", {}), ("RGB", "TIFF", {})],
)
def test_lossless_files_give_the_same_pixels(mode, format, options):
    assert np.array_equal(decode(saved(Image.fromarray(PIXELS).convert(mode), format, **options)), PIXELS)


def test_a_palette_gives_the_same_pixels():
    assert np.array_equal(decode(saved(Image.fromarray(PIXELS).quantize(16))), PIXELS)


def test_lossy_files_give_nearly_the_same_pixels():
    image, heic = Image.fromarray(PIXELS), io.BytesIO()
    pillow_heif.from_pillow(image).save(heic, quality=95)
    lossy = [
        saved(image, "AVIF", quality=95),
        saved(image.convert("CMYK"), "JPEG", quality=95),
        heic.getvalue(),
    ]
    assert all(np.abs(decode(data).astype(int) - PIXELS).mean() < 4 for data in lossy)


def test_transparency_is_composited_on_white():
    assert decode(saved(Image.new("RGBA", (2, 2), (0, 0, 0, 0)))).min() == 255
    assert decode(saved(Image.new("LA", (2, 2), (0, 128))))[0, 0].tolist() == [127] * 3
    assert decode(saved(Image.new("P", (2, 2)), transparency=0)).min() == 255


@pytest.mark.parametrize("inks", [["white"], ["#f2f2f2", "#111"], ["#111"]])
def test_text_on_transparency_stays_legible(inks):
    image = Image.new("RGBA", (300, 50 * len(inks)))
    for row, ink in enumerate(inks):
        ImageDraw.Draw(image).text((10, 50 * row + 10), "Notifications", ink, font_size=24)
    assert all(np.ptp(line) > 100 for line in np.split(decode(saved(image)), len(inks)))


def test_cut_off_corners_stay_white():
    image = Image.new("RGBA", (300, 600))
    draw = ImageDraw.Draw(image)
    draw.rounded_rectangle((0, 0, 299, 599), 30, "white")
    draw.multiline_text((20, 40), "Notifications\n" * 8, "black", font_size=24)
    assert decode(saved(image))[0, 0].tolist() == [255] * 3


def hdr_signal(pixels, transfer):
    """sRGB as BT.2020 with the PQ (16) or HLG (18) curve, from 0 to 1."""
    srgb = pixels / 255
    light = np.where(srgb <= 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4)
    light = light @ np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]]).T
    if transfer == 16:
        power = (light * 203 / 10_000) ** (2610 / 16384)
        return ((3424 + 2413 * 32 * power) / (4096 + 2392 * 32 * power)) ** (2523 / 32)
    scene = 12 * 0.265 * light
    return np.where(scene <= 1, scene**0.5 / 2, 0.17883 * np.log(scene.clip(1) - 0.28467) + 0.55991)


@pytest.mark.parametrize("transfer", [16, 18])
@pytest.mark.parametrize("format", ["HEIF", "PNG"])
def test_hdr_gives_the_colours_of_the_screen(format, transfer):
    pixels = np.vstack([np.full((32, 96, 3), 255, np.uint8), 60 + PIXELS // 2])
    signal = hdr_signal(pixels, transfer)
    if format == "HEIF":
        deep = pillow_heif.from_bytes(
            "RGB;16", (96, 160), np.rint(signal * 65535).astype(np.uint16).tobytes()
        )
        space = {"color_primaries": 9, "transfer_characteristics": transfer, "matrix_coefficients": 9}
        deep.save(file := io.BytesIO(), quality=95, chroma=444, save_nclx_profile=True, **space)
        data = file.getvalue()
    else:
        data = saved(Image.fromarray(np.rint(signal * 255).astype(np.uint8)))
        data = data[:33] + chunk(b"cICP", bytes([9, transfer, 0, 1])) + data[33:]
    assert decode(data)[:16].min() >= 253
    assert np.abs(decode(data).astype(int) - pixels).mean() < 2


def test_16_bit_grey_keeps_its_tones():
    deep = Image.fromarray(np.array([[0, 100 * 257, 65535]], np.uint16))
    assert decode(saved(deep))[0, :, 0].tolist() == [0, 100, 255]


def test_exif_rotation_is_applied():
    exif = Image.Exif()
    exif[0x0112] = 6
    assert np.array_equal(decode(saved(Image.fromarray(np.rot90(PIXELS)), exif=exif)), PIXELS)


@pytest.mark.parametrize("orientation", [3, 6, 8])
@pytest.mark.parametrize("format", ["JPEG", "WEBP", "AVIF", "HEIF"])
def test_every_format_is_turned_upright_once(format, orientation):
    pillow_heif.register_heif_opener()
    exif = Image.Exif()
    exif[0x0112] = orientation
    stored = Image.fromarray(np.rot90(PIXELS, {3: 2, 6: 1, 8: 3}[orientation]))
    assert (
        np.abs(decode(saved(stored, format, exif=exif.tobytes(), quality=95)).astype(int) - PIXELS).mean() < 4
    )


@pytest.mark.parametrize("mode", ["RGBA", "P", "I;16"])
def test_a_picture_too_large_to_convert_at_once_gives_the_same_pixels(monkeypatch, mode):
    image = Image.fromarray(PIXELS).convert(mode.replace("I;16", "L")).convert(mode)
    data = saved(image) if mode == "RGBA" else saved(image, transparency=image.getpixel((0, 127)))
    whole = decode(data)
    monkeypatch.setattr("uiscope.imaging.decode._STRIP_PIXELS", 1000)
    assert np.array_equal(decode(data), whole)


def test_display_p3_becomes_srgb(real_data):
    profile = Image.open(real_data / "originals/03-inure-17.png").info["icc_profile"]
    wide = ImageCms.profileToProfile(
        Image.fromarray(PIXELS), ImageCms.createProfile("sRGB"), io.BytesIO(profile)
    )
    assert np.abs(np.asarray(wide).astype(int) - PIXELS).mean() > 5
    assert np.abs(decode(saved(wide, icc_profile=profile)).astype(int) - PIXELS).mean() < 1


def test_every_original_decodes(real_data):
    files = [file for file in (real_data / "originals").iterdir() if file.suffix != ".csv"]
    assert len(files) == 62
    assert all(sorted(decode_file(file).shape) == sorted([*Image.open(file).size, 3]) for file in files)


CLEAN = saved(Image.fromarray(PIXELS))
JPEG = saved(Image.fromarray(PIXELS), "JPEG")
HUGE_ICC = chunk(b"iCCP", b"x\0\0" + zlib.compress(bytes(2 * PngImagePlugin.MAX_TEXT_CHUNK)))


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b"", "empty file"),
        (b"<html>", "not an image"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n", "Git LFS"),
        (CLEAN[:-100], "damaged PNG"),
        (JPEG[:-200], "damaged JPEG"),
        (CLEAN[:8] + chunk(b"CgBI", bytes(4)) + CLEAN[8:], "CgBI"),
        (CLEAN[:33] + HUGE_ICC + CLEAN[33:], "damaged image header"),
        (
            CLEAN[:8] + chunk(b"IHDR", struct.pack(">IIBBBBB", 12_000, 12_000, 8, 2, 0, 0, 0)) + CLEAN[33:],
            "limit",
        ),
        (
            CLEAN[:8] + chunk(b"IHDR", struct.pack(">IIBBBBB", 90_000, 90_000, 8, 2, 0, 0, 0)) + CLEAN[33:],
            "limit",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_gets_its_reason(data, reason):
    with pytest.raises(BadImage, match=reason):
        decode(data)
