import cv2
import numpy as np
import pytest
import torch

from uiscope.gaze import baseline, dataset, truth
from uiscope.gaze.importing.importer import Options, import_study
from uiscope.gaze.metrics import GroundTruth
from uiscope.saliency import layout, models
from uiscope.saliency.architectures import ARCHITECTURES
from uiscope.saliency.card import SHIPPED_DEFAULT, read_card
from uiscope.saliency.framing import compact_shape
from uiscope.saliency.networks.weights import load_network
from uiscope.saliency.training.examples import read_examples
from uiscope.saliency.training.plan import TrainingPlan
from uiscope.saliency.training.trainer import Trainer

CANVASES = ARCHITECTURES["default"].canvases


def screen(height, width, x, y):
    """White, with one word at the fractions `x`, `y`."""
    pixels = np.full((height, width, 3), 255, np.uint8)
    origin = int(x * width) - 60, int(y * height) + 15
    return cv2.putText(pixels, "SALE", origin, cv2.FONT_HERSHEY_DUPLEX, 1.6, (200, 0, 0), 4)


def peak(density):
    row, column = np.unravel_index(density.argmax(), density.shape)
    return (column + 0.5) / density.shape[1], (row + 0.5) / density.shape[0]


def in_torch(network, example):
    with torch.no_grad():
        logits = network(example.pixels[None])[:, None]
        logits = torch.nn.functional.interpolate(logits, compact_shape(example.pixels.shape), mode="bilinear")
        return network.arrange(logits[:, 0], torch.tensor([example.aspect]))[0].exp().numpy()


def mean_scores(stimuli, maps):
    scores = [GroundTruth(truth.density(s), s.fixations).score(m) for s, m in zip(stimuli, maps, strict=True)]
    return np.mean([(score.nss, score.cc) for score in scores], axis=0)


def position_only(stimuli):
    return baseline.leave_one_out([baseline.position_map(truth.density(stimulus)) for stimulus in stimuli])


def test_the_head_is_small_and_fitted_on_licensed_data_alone():
    assert SHIPPED_DEFAULT.stat().st_size < 5e6
    stages = read_card(SHIPPED_DEFAULT).stages
    assert [(stage.data, stage.fit, len(stage.images)) for stage in stages] == [
        ("osie", "decoder", 560),
        ("ueyes-sample", "priors", 15),
        ("ueyes-sample", "decoder", 15),
        ("ueyes-sample", "priors", 26),
    ]
    spec = models.resolve("default")
    assert len(spec.trained_on) == len(set(spec.trained_on.values())) == 586


@pytest.mark.parametrize("shape", [(900, 420), (420, 900), (800, 600), (600, 800), (2600, 420)])
def test_a_lone_word_draws_the_eye_on_any_shape(predict_default, shape):
    for x, y in (0.3, 0.25), (0.6, 0.5):
        (density,) = predict_default(screen(*shape, x, y))
        assert density.dtype == np.float32
        assert density.sum() == pytest.approx(1)
        assert peak(density) == pytest.approx((x, y), abs=0.08)


def test_of_two_equal_words_the_one_at_the_top_left_gets_more(predict_default):
    (density,) = predict_default(np.minimum(screen(900, 420, 0.3, 0.25), screen(900, 420, 0.7, 0.75)))
    top, bottom = np.array_split(density, 2)
    assert top.sum() > 2 * bottom.sum()


def test_a_mixed_batch_keeps_its_order_and_its_maps(predict_default):
    images = [screen(900, 420, 0.3, 0.2), screen(420, 900, 0.6, 0.5), screen(1600, 420, 0.5, 0.4)]
    images += [np.zeros((1, 1, 3), np.uint8), np.zeros((9000, 2, 3), np.uint8)]
    for image, together in zip(images, predict_default(*images), strict=True):
        assert together.sum() == pytest.approx(1)
        assert np.allclose(together, predict_default(image)[0], rtol=1e-3)
    assert predict_default() == []


def test_the_layout_is_the_same_in_numpy_and_torch():
    rng = np.random.default_rng(0)
    content, aspect = rng.normal(size=(3, 20, 12)), np.array([0.6, 2.1, 7.0])
    numbers = {name: rng.normal(size=count) for name, count in layout.NUMBERS.items()}
    tensors = {name: torch.tensor(values) for name, values in numbers.items()}
    expected = layout.arrange(torch.tensor(content), torch.tensor(aspect), tensors, torch)
    assert np.allclose(layout.arrange(content, aspect, numbers, np), expected)


@pytest.fixture(scope="module")
def ueyes(real_data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("gaze") / "ueyes"
    import_study([real_data / "gaze" / "ueyes-sample"], folder, Options())
    return dataset.load(folder)


def test_the_compiled_model_predicts_what_was_trained(ueyes, predict_default):
    stimuli = ueyes.where(["split=test"]).stimuli[::3]
    network = load_network(SHIPPED_DEFAULT)
    for stimulus, example in zip(stimuli, read_examples(stimuli, CANVASES), strict=True):
        (density,) = predict_default(stimulus.pixels())
        trained = cv2.resize(in_torch(network, example), density.shape[::-1])
        assert np.corrcoef(density.ravel(), trained.ravel())[0, 1] > 0.99


def test_it_beats_position_alone_on_mobile_screens_left_out(ueyes, tmp_path):
    """The shipped decoder saw no mobile screen. The layout's numbers are fitted again without each half."""
    mobile = ueyes.where(["type=mobile", "split=test"]).stimuli
    stages = read_card(SHIPPED_DEFAULT).stages
    assert not any(
        each.sha256 in stage.images for each in mobile for stage in stages if stage.fit != "priors"
    )
    examples = dict(zip(ueyes.stimuli, read_examples(ueyes.stimuli, CANVASES), strict=True))
    network, plan = (
        load_network(SHIPPED_DEFAULT),
        TrainingPlan(tmp_path, tmp_path, fit="priors", epochs=40, batch=26),
    )
    maps = []
    for left_out in mobile[:5], mobile[5:]:
        for numbers in network.priors.values():
            torch.nn.init.zeros_(numbers)
        trainer = Trainer(network, plan, 0.003, "cpu")
        for epoch in range(plan.epochs):
            trainer.train([example for each, example in examples.items() if each not in left_out], epoch)
        network.drop_tracker_bias()
        maps += [in_torch(network, examples[stimulus]) for stimulus in left_out]
    nss, cc = mean_scores(mobile, maps) / mean_scores(mobile, position_only(mobile))
    assert nss > 1.3
    assert cc > 1.2


def test_it_beats_position_alone_on_fiwi(real_data, tmp_path, predict_default):
    import_study([real_data / "gaze" / "fiwi"], tmp_path / "fiwi", Options(pixels_per_degree=13.8))
    pages = dataset.load(tmp_path / "fiwi").where(["split=test"]).stimuli
    maps = predict_default(*(page.pixels() for page in pages))
    assert (mean_scores(pages, maps) > mean_scores(pages, position_only(pages))).all()
