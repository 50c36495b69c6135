import numpy as np
import pytest
from PIL import Image, ImageOps

from uiscope.encoding.samples import sample_screens
from uiscope.imaging.runs import convert_by_runs


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "P", "L"])
@pytest.mark.parametrize("is_photo", [False, True])
def test_the_pixels_are_those_of_a_whole_conversion(mode, is_photo):
    pixels = sample_screens(1)[0]
    image = Image.fromarray(
        np.random.default_rng(0).integers(0, 256, pixels.shape, np.uint8) if is_photo else pixels
    )
    image = image.quantize() if mode == "P" else image.convert(mode)
    converted = []

    def convert(part):
        converted.append(part.width * part.height)
        return ImageOps.invert(part.convert("RGB"))

    assert np.array_equal(convert_by_runs(image, convert), convert(image))
    by_runs, whole = converted
    assert by_runs == whole if is_photo or mode == "L" else by_runs < whole / 5
