import json
import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors import safe_open

from uiscope.encoding.checkpoints import CONFIG_FILE
from uiscope.encoding.images import ImageEncoder
from uiscope.encoding.texts import TextEncoder
from uiscope.encoding.tokens import TextTokenizer
from uiscope.encoding.weights import checkpoint_of, prefetch, resolve
from uiscope.errors import InputError


@pytest.fixture
def folder(fast, tmp_path):
    checkpoint = checkpoint_of(fast)
    (tmp_path / "open_clip_model.safetensors").symlink_to(checkpoint.weights)
    (tmp_path / CONFIG_FILE).write_text(json.dumps(checkpoint.config))
    return tmp_path


def test_openai_weights_get_quickgelu_without_being_asked(fast, folder):
    assert resolve("fast", "ViT-B-32/openai") == fast
    config = json.loads((folder / CONFIG_FILE).read_text())
    del config["model_cfg"]["quick_gelu"]
    (folder / CONFIG_FILE).write_text(json.dumps(config))
    assert resolve("fast", str(folder)).quick_gelu


def test_weights_that_may_be_openais_are_never_silently_given_plain_gelu(fast, tmp_path):
    checkpoint, name = checkpoint_of(fast), "transformer.resblocks.0.mlp.c_fc.weight"
    with safe_open(checkpoint.weights, "pt") as file:
        matrix = file.get_tensor(name)
    silent = {key: value for key, value in checkpoint.config["model_cfg"].items() if key != "quick_gelu"}

    def quick_gelu(weights, **stated):
        torch.save({name: weights}, tmp_path / "saved-again.pt")
        (tmp_path / CONFIG_FILE).write_text(json.dumps({"model_cfg": silent | stated}))
        return resolve("fast", str(tmp_path)).quick_gelu

    with pytest.raises(InputError, match='add "quick_gelu": true'):
        quick_gelu(matrix)
    assert quick_gelu(matrix, quick_gelu=True)
    assert not quick_gelu(matrix, quick_gelu=False)
    assert not quick_gelu(matrix * 1.0001)  # Trained in float32.


def test_the_presets_keep_their_digests(fast):
    assert (resolve().digest, fast.digest) == ("dd0a4bbf46b67cd8", "4d7a6744e4464698")


def test_damaged_hashes_configs_and_tokenizers_are_made_again(fast, tmp_path, monkeypatch):
    monkeypatch.setenv("UISCOPE_CACHE", str(tmp_path))
    ids = TextTokenizer(checkpoint_of(fast))("a login screen")
    for file in tmp_path.rglob("[!.]*"):
        if file.is_file():
            file.write_bytes(file.read_bytes().replace(b"7", b"8"))
    assert resolve("fast") == fast
    assert np.array_equal(TextTokenizer(checkpoint_of(fast))("a login screen"), ids)


def test_a_projection_comes_only_with_what_it_was_fitted_for(fast):
    assert fast.projection
    assert resolve().projection not in (None, fast.projection)
    assert resolve("default", fast.model, "crop").projection == fast.projection
    assert resolve("default", fast.model).projection is None
    assert resolve("fast", augment="square").projection is None
    assert resolve("paper", fast.model, "crop").projection is None


def test_paper_is_a_squared_mock_up_and_nothing_more(fast):
    paper = resolve("paper", fast.model)
    assert (paper.augment, paper.projection, paper.preprocessing.paged) == ("mockup-square", None, False)
    assert paper.uses_frames
    assert not fast.uses_frames


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"recipe": "fastest"}, "Choose from: default, fast, paper"),
        ({"augment": "squared"}, "Choose from: crop, mockup"),
        ({"model": "ViT-B-16-SigLIP2"}, "ViT-B-16-SigLIP2/webli"),
        ({"model": "ViT-B16-SigLIP2/webli"}, "Closest: ViT-B-16-SigLIP2/webli"),
        ({"model": "./no-such-folder"}, "No weights folder"),
    ],
)
def test_unknown_names_list_the_choices(arguments, message):
    with pytest.raises(InputError, match=message):
        resolve(**arguments)


@pytest.mark.parametrize(
    ("config", "message"), [("{", "not valid JSON"), ("[]", "model_cfg"), (None, "needs")]
)
def test_a_broken_folder_is_named(folder, config, message):
    (folder / CONFIG_FILE).unlink()
    if config:
        (folder / CONFIG_FILE).write_text(config)
    with pytest.raises(InputError, match=message):
        resolve(model=str(folder))


@pytest.mark.parametrize("load", [ImageEncoder, TextEncoder, prefetch])
def test_weights_that_changed_are_refused(folder, load):
    recipe = resolve("fast", str(folder))
    (folder / "open_clip_model.safetensors").unlink()
    (folder / "open_clip_model.safetensors").write_bytes(b"other weights")
    with pytest.raises(InputError, match=f"made with {recipe.weights_sha256}"):
        load(recipe)
    with pytest.raises(InputError, match="could not load"):
        TextEncoder(resolve("fast", str(folder)))


def test_a_fetched_folder_is_the_same_recipe_and_needs_no_hub(tmp_path):
    recipe = resolve("default")
    folder = prefetch(recipe, tmp_path / "weights")
    with pytest.raises(InputError, match="not empty"):
        prefetch(recipe, folder)
    script = f"""
from uiscope.encoding.texts import TextEncoder
from uiscope.encoding.tokens import TextTokenizer
from uiscope.encoding.weights import resolve
recipe = resolve(model={str(folder)!r})
print(recipe.digest, TextEncoder(recipe).embed(["a map"]).shape)
"""
    bare = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "hub"), "UISCOPE_CACHE": str(tmp_path / "cache")}
    printed = subprocess.check_output([sys.executable, "-c", script], env=os.environ | bare, text=True)
    assert printed == f"{recipe.digest} (1, 768)\n"
    assert resolve(model=str(folder)) == replace(recipe, model=str(folder))
    (folder / "open_clip_model.safetensors").unlink()  # 1.5 GB, which pytest would keep.
