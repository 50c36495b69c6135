import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import open_clip
import pytest
import torch
from PIL import Image

from uiscope.encoding.images import ImageEncoder
from uiscope.encoding.preprocess import shrink
from uiscope.encoding.samples import sample_screens
from uiscope.encoding.texts import TextEncoder
from uiscope.encoding.towers import load_model
from uiscope.encoding.vectors import unit
from uiscope.encoding.weights import resolve
from uiscope.encoding.wrappers import PixelTower
from uiscope.imaging.decode import decode_file

SCREENS = sample_screens(11)


def embed(encoder, screens, device="cpu"):
    return encoder.embed([shrink(pixels, encoder.recipe, "android", device) for pixels in screens])


@pytest.mark.parametrize(
    "model", ["ViT-B-32-quickgelu/openai", "ViT-B-16-SigLIP2/webli", "RN50-quickgelu/openai"]
)
def test_embeddings_are_those_of_open_clip_in_float32(model, real_screens):
    name, tag = model.split("/")
    reference, _, transform = open_clip.create_model_and_transforms(name, tag)
    with torch.inference_mode():
        batch = torch.stack([transform(Image.fromarray(pixels)) for pixels in real_screens])
        expected = unit(reference.eval().encode_image(batch).numpy())
    recipe = resolve(model=model, augment="none")
    cosines = (embed(ImageEncoder(recipe, "cpu"), real_screens) * expected).sum(axis=1)
    assert cosines.mean() > 0.998
    assert cosines.min() > 0.99

    if tag == "openai":  # open_clip cannot load SigLIP2's tokenizer without transformers.
        texts = ["a login screen", "Wetter für Köln"]
        with torch.inference_mode():
            expected = unit(reference.encode_text(open_clip.get_tokenizer(name)(texts)).numpy())
        assert (TextEncoder(recipe).embed(texts) * expected).sum(axis=1).min() > 0.999


def test_screens_that_magnify_rounding_errors_keep_their_embedding(fast, fast_encoder, real_data):
    names = [
        "bitwarden-authenticator/ios/2025-02-05/008-test-snapshot-vaultunlockview-previews-8.webp",
        "boxbox/android/2023-09-15/003.webp",
        "openreads/android/2023-11-17/004-4-en-us.webp",
        "inure/android/2025-05-26/029.webp",
    ]
    shrunk = [shrink(decode_file(real_data / "catalogue" / name), fast, "ios", "cpu") for name in names]
    exact = PixelTower(load_model(fast).visual, fast.preprocessing)
    expected = unit(exact(torch.from_numpy(np.stack([screen.views[0] for screen in shrunk]))).numpy())
    assert (fast_encoder.embed(shrunk) * expected).sum(axis=1).min() > 0.99


def test_a_screen_gets_the_same_embedding_whatever_its_batch_mates_and_threads(fast, fast_encoder):
    together = embed(fast_encoder, SCREENS)
    assert (together.shape, together.dtype) == ((11, fast.dim), np.float32)
    np.testing.assert_allclose(np.linalg.norm(together, axis=1), 1, atol=1e-6)
    with ThreadPoolExecutor(4) as pool:
        alone = np.concatenate(list(pool.map(lambda pixels: embed(fast_encoder, [pixels]), SCREENS)))
    np.testing.assert_allclose(alone, together, atol=1e-6)
    one_thread = ImageEncoder(fast, "cpu", threads=1)
    np.testing.assert_allclose(embed(one_thread, SCREENS[::-1])[::-1], together, atol=1e-6)
    assert fast_encoder.embed([]).shape == (0, fast.dim)


def test_a_scrolling_capture_is_the_mean_of_its_pages_and_shifts_no_row(fast_encoder):
    squares = [pixels[:360] for pixels in SCREENS[:6]]
    pages = embed(fast_encoder, squares)
    mixed = embed(fast_encoder, [squares[0], np.vstack(squares[1:5]), squares[5]])
    np.testing.assert_allclose(mixed, unit([pages[0], pages[1:5].mean(axis=0), pages[5]]), atol=1e-6)


def test_views_left_for_a_gpu_embed_on_a_cpu_too(fast_encoder):
    large = [pixels.repeat(3, axis=0).repeat(3, axis=1) for pixels in SCREENS[:3]]
    assert (embed(fast_encoder, large, "cuda") * embed(fast_encoder, large)).sum(axis=1).min() > 0.99


def test_a_warm_start_imports_no_torch_and_no_telemetry(fast_encoder):
    script = """
import sys
from uiscope.encoding.images import ImageEncoder
from uiscope.encoding.weights import resolve
ImageEncoder(resolve("fast"), "cpu")
print([name for name in ("torch", "open_clip", "openvino_telemetry", "openvino") if name in sys.modules])
"""
    offline = os.environ | {"HF_HUB_OFFLINE": "1"}
    assert subprocess.check_output([sys.executable, "-c", script], env=offline, text=True) == "['openvino']\n"
