import json
import pickle
import shutil
import subprocess
import sys

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from uiscope.errors import Failure, InputError
from uiscope.saliency import models
from uiscope.saliency.card import SHIPPED_DEFAULT, ModelCard, read_card


def test_a_spec_survives_json_and_pickle():
    for name in ("default", "gbvs", str(SHIPPED_DEFAULT)):
        spec = models.resolve(name)
        assert models.ModelSpec(**json.loads(json.dumps(vars(spec)))) == spec
        assert pickle.loads(pickle.dumps(spec)) == spec


def test_the_digest_follows_the_weights_and_not_their_path(tmp_path):
    copy = shutil.copy(SHIPPED_DEFAULT, tmp_path / "ours.safetensors")
    spec = models.resolve(str(copy))
    assert (spec.name, spec.digest) == ("ours", models.resolve("default").digest)

    weights = load_file(copy)
    save_file(weights | {"priors.blur": weights["priors.blur"] + 1}, copy, read_card(copy).to_header())
    assert models.resolve(str(copy)).digest != spec.digest
    with pytest.raises(InputError, match="ours has changed"):
        models.load(spec)
    copy.unlink()
    with pytest.raises(InputError, match="Every worker must reach it"):
        models.load(spec)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("sam", "uiscope gaze train DATA --model sam"),
        ("resnet-sal", "uiscope gaze train DATA --model resnet-sal"),
        ("gvbs", "Choose from: bms, default, gbvs"),
        ("absent.safetensors", "No checkpoint at"),
        (__file__, "not a finished checkpoint"),
    ],
)
def test_a_model_that_cannot_predict_is_refused(name, message):
    with pytest.raises(InputError, match=message):
        models.resolve(name)


def test_untrained_weights_never_predict(tmp_path):
    save_file({"weight": np.ones(1)}, tmp_path / "new.safetensors", ModelCard("sam", 512).to_header())
    with pytest.raises(InputError, match="untrained"):
        models.resolve(str(tmp_path / "new.safetensors"))


def test_a_backbone_out_of_reach_says_how_to_bring_it(monkeypatch, tmp_path):
    models.prefetch(models.resolve("default"))  # What another hub cache holds does not count.
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(Failure, match="uiscope fetch"):
        models.prefetch(models.resolve("default"))


def test_a_warm_default_needs_neither_torch_nor_the_hub(predict_default):
    predict_default(np.zeros((800, 400, 3), np.uint8))
    program = """
import sys, numpy
from uiscope.saliency import models
spec = models.resolve("default")
models.load(spec, "cpu").predict([models.shrink(numpy.zeros((800, 400, 3), "uint8"), spec)])
print(sorted({"torch", "huggingface_hub"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"
