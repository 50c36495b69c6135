"""The CUDA paths against float32 on the CPU. Without a GPU, the quick ones run on CPU tensors.

None of this needs Ray or POT. Where open_clip or the model hub is missing, only random weights are tried.
"""

from contextlib import nullcontext
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

from uiscope.encoding import weights
from uiscope.encoding.images import ImageEncoder
from uiscope.encoding.preprocess import shrink
from uiscope.encoding.recipe import AUGMENTATIONS, Preprocessing, Recipe
from uiscope.encoding.samples import sample_screens
from uiscope.encoding.vectors import unit
from uiscope.errors import Failure, InputError
from uiscope.runtime import runners
from uiscope.runtime.cuda import CudaRunner, resize_views
from uiscope.saliency import models as saliency
from uiscope.saliency.networks.resnet_sal import ResNetSal
from uiscope.saliency.networks.sam import Sam
from uiscope.transport import cuda as transport_cuda
from uiscope.transport.pairs import pair_distances
from uiscope.transport.sets import PackedSets

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
needs_gpu = pytest.mark.skipif(DEVICE != "cuda", reason="needs a CUDA device")
# Width and height: phones, one held flat, a tablet, a scrolling capture and an icon.
SIZES = [
    (540, 1170),
    (1170, 2532),
    (1080, 1920),
    (540, 1170),
    (2400, 1080),
    (1640, 2360),
    (600, 4000),
    (90, 90),
]


@pytest.fixture(scope="module")
def screens():
    drawn = sample_screens(len(SIZES))
    return [np.asarray(Image.fromarray(one).resize(size)) for one, size in zip(drawn, SIZES, strict=True)]


@pytest.fixture
def stand_ins(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    return import_module("gpu_weights")


def in_float32(network, *_):
    """A reference in place of `runners.load`."""
    module = network.build().eval()
    return torch.inference_mode()(lambda inputs: module(torch.from_numpy(np.stack(inputs))).numpy())


def downloaded(fetch):
    try:
        return fetch()
    except (Failure, ImportError):
        pytest.skip("needs the real weights")


def correlations(a, b):
    return np.array([np.corrcoef(x.ravel(), y.ravel())[0, 1] for x, y in zip(a, b, strict=True)])


@pytest.mark.parametrize("interpolation", ["bicubic", "bilinear"])
@pytest.mark.parametrize("augment", AUGMENTATIONS)
def test_augmenting_for_the_device_gives_the_cpus_pixels_in_order(screens, augment, interpolation):
    preprocessing = Preprocessing(224, 192, (0.5,) * 3, (0.5,) * 3, interpolation, "squash", paged=True)
    recipe = Recipe("test", 8, "A/b", augment, preprocessing=preprocessing)

    def views(device):
        return [view for screen in screens for view in shrink(screen, recipe, "ios", device).views]

    resized = torch.stack(resize_views(views("cuda"), 224, 192, interpolation, DEVICE)).cpu().numpy()
    errors = np.abs(resized - np.array(views("cpu"), int))
    assert errors.max() <= 1 and errors.mean() < 0.02


def test_inputs_of_any_number_keep_their_rows():
    torch.manual_seed(0)
    layer = torch.nn.Linear(16, 4)
    inputs = torch.randn(150, 16)
    expected = layer(inputs).detach().numpy()
    run = CudaRunner(layer, DEVICE)
    for count in 150, 1, 33:
        np.testing.assert_allclose(run(inputs[-count:].numpy()), expected[-count:], atol=5e-3)


@needs_gpu
@pytest.mark.parametrize("real", [False, True], ids=["random weights", "real weights"])
def test_embeddings_match_float32_and_ignore_batch_mates(screens, stand_ins, real, monkeypatch):
    recipe = downloaded(weights.resolve) if real else stand_ins.RECIPE

    def embedder(device):
        encoder = ImageEncoder(recipe, device) if real else stand_ins.random_encoder(device)
        return lambda some: encoder.embed([shrink(screen, recipe, "ios", device) for screen in some])

    embed = embedder("cuda")
    monkeypatch.setattr(runners, "load", in_float32)
    expected, embeddings = embedder("cpu")(screens), embed(screens * 9)
    # A random tower puts all screens close together, so only what sets them apart is compared.
    centre = expected.mean(axis=0)
    cosines = (unit(embeddings[: len(screens)] - centre) * unit(expected - centre)).sum(axis=1)
    print("least cosine", cosines.min())
    assert cosines.min() > 0.995
    np.testing.assert_allclose(embed(screens[1:2])[0], embeddings[-len(screens) + 1], atol=1e-6)


@needs_gpu
@pytest.mark.parametrize("real", [False, True], ids=["random weights", "real weights"])
def test_attention_matches_float32(screens, stand_ins, real, monkeypatch):
    spec = saliency.resolve("default")
    if real:
        downloaded(lambda: saliency.prefetch(spec))
    images = [saliency.shrink(screen, spec) for screen in screens]
    with nullcontext() if real else stand_ins.random_backbones():
        maps = saliency.load(spec, "cuda").predict(images * 9)[-len(images) :]
        monkeypatch.setattr(runners, "load", in_float32)
        expected = saliency.load(spec, "cpu").predict(images)
    moved = [np.abs(a - b).sum() / 2 for a, b in zip(maps, expected, strict=True)]
    print("most attention moved", max(moved))
    assert max(moved) < 0.005
    assert np.abs(maps[0] - expected[3]).sum() / 2 > 0.02  # Another screen of that size would show.


@needs_gpu
@pytest.mark.parametrize("architecture", [Sam, ResNetSal])
def test_the_papers_networks_match_float32(stand_ins, architecture):
    with stand_ins.random_backbones():
        network = architecture(64).eval()
    inputs = np.stack(sample_screens(2))[:, :384, :208]
    expected = network(torch.from_numpy(inputs)).detach().numpy()
    assert correlations(CudaRunner(network)(inputs), expected).min() > 0.99


@pytest.fixture
def sets():
    """Alike enough for rounding to matter. The first two share screens, and the last repeats one."""
    rng = np.random.default_rng(0)
    common = 2 * rng.normal(size=768)
    drawn = [unit(common + rng.normal(size=(size, 768))) for size in (40, 1, 150, 2, 16, 33, 300)]
    return PackedSets.of([drawn[0][:25], *drawn, drawn[1].repeat(7, axis=0)])


def test_costs_from_the_device_give_the_cpus_distances_though_tf32_is_on(sets, monkeypatch):
    monkeypatch.setattr(transport_cuda, "_CELLS_AT_ONCE", 20_000)
    left, right = np.random.default_rng(0).permutation(np.indices((len(sets),) * 2).reshape(2, -1), axis=1)
    torch.set_float32_matmul_precision("high")
    distances = pair_distances(sets, left, right, torch_device=DEVICE)
    np.testing.assert_allclose(distances, pair_distances(sets, left, right), atol=1e-6, rtol=0)
    assert not distances[left == right].any()


@pytest.mark.parametrize("factor", [np.nan, 2])
def test_the_device_refuses_vectors_that_are_not_unit(sets, factor):
    sets.vectors[30] *= factor
    with pytest.raises(InputError, match="NaN, infinite or not of unit length"):
        pair_distances(sets, [0], [1], torch_device=DEVICE)
