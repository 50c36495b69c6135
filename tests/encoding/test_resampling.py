import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from uiscope.encoding.preprocess import resize
from uiscope.encoding.recipe import Preprocessing

sides, margins = st.integers(1, 700), st.sampled_from([0, 0, 0.013, 0.3])


@settings(max_examples=60)
@given(sides, sides, margins, margins, st.sampled_from(["bicubic", "bilinear"]))
def test_resizing_gives_pillows_pixels(height, width, across, down, interpolation):
    # Black and white noise overshoots, so that the order of the two sides shows too.
    pixels = 255 * np.random.default_rng(0).integers(0, 2, (height, width, 3), np.uint8)
    box = (across * width, down * height, (1 - across) * width, (1 - down) * height)
    preprocessing = Preprocessing(100, 84, (0.5,) * 3, (0.5,) * 3, interpolation, "squash", paged=False)
    expected = Image.fromarray(pixels).resize((84, 100), Image.Resampling[interpolation.upper()], box)
    errors = np.abs(resize(pixels, preprocessing, box) - np.asarray(expected, int))
    assert errors.max() <= 1 and errors.mean() < 0.1
