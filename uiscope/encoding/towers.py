"""A recipe's open_clip model as a torch module."""

import json
import logging
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import open_clip
import torch
from open_clip.transformer import ResidualAttentionBlock, VisionTransformer
from torch import Tensor, nn

from uiscope.encoding.checkpoints import CONFIG_FILE, Checkpoint
from uiscope.encoding.recipe import Recipe
from uiscope.encoding.weights import checkpoint_of
from uiscope.errors import InputError


def load_model(recipe: Recipe) -> Any:
    """`recipe`'s two towers in float32, on the CPU. Weights are memory-mapped, so an unused one is free."""
    checkpoint = checkpoint_of(recipe, verify=True)  # What is compiled from them is cached under their hash.
    with _loading(checkpoint):
        model = _empty_model(checkpoint.config["model_cfg"] | {"quick_gelu": recipe.quick_gelu})
        model.load_state_dict = partial(model.load_state_dict, assign=True)
        open_clip.load_checkpoint(model, str(checkpoint.weights))
    return model.float().eval().requires_grad_(False)


def load_image_tower(recipe: Recipe) -> nn.Module:
    """`recipe`'s module from (n, 3, height, width) normalised pixels to (n, dim) embeddings."""
    tower = load_model(recipe).visual
    if isinstance(tower, VisionTransformer) and tower.attn_pool is None and tower.pool_type == "tok":
        blocks = tower.transformer.resblocks
        if type(blocks[-1]) is ResidualAttentionBlock:
            blocks[-1] = _ClassTokenOnly(blocks[-1])
    return tower


def resembles_openai_weights(checkpoint: Checkpoint) -> bool:
    """Whether the first MLP of `checkpoint` holds only float16 values, as OpenAI's do in any format."""
    with _loading(checkpoint):
        weights = open_clip.factory.load_state_dict(str(checkpoint.weights))
    matrix = next((tensor for name, tensor in weights.items() if name.endswith("mlp.c_fc.weight")), None)
    return matrix is not None and torch.equal(matrix.half().float(), matrix.float())


@contextmanager
def _loading(checkpoint: Checkpoint) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Each weights format and each tower fails in its own way.
        cause = str(error).strip()[:300]
        raise InputError(f"open_clip could not load {checkpoint.model}: {cause}") from error


class _ClassTokenOnly(nn.Module):
    """A last block that computes only the token that pooling keeps."""

    def __init__(self, block: ResidualAttentionBlock) -> None:
        super().__init__()
        self.block = block

    def forward(self, tokens: Tensor, attn_mask: Tensor | None = None) -> Tensor:
        block, normed = self.block, self.block.ln_1(tokens)
        token = tokens[:, :1] + block.ls_1(block.attention(normed[:, :1], normed, normed, attn_mask))
        return token + block.ls_2(block.mlp(block.ln_2(token)))


def _empty_model(architecture: dict[str, Any]) -> Any:
    # Its warning that the weights are random would mislead: the caller loads them next.
    logging.getLogger("open_clip.factory").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as folder, _parameters_without_storage():
        Path(folder, CONFIG_FILE).write_text(json.dumps({"model_cfg": architecture}))
        return open_clip.create_model(f"local-dir:{folder}", device=None, pretrained_text=False)


@contextmanager
def _parameters_without_storage() -> Iterator[None]:
    """Skips seconds of random initialisation. Buffers, which a checkpoint may not hold, stay real."""
    builder = threading.get_ident()

    def to_meta(_module: nn.Module, _name: str, parameter: nn.Parameter) -> Any:
        return nn.Parameter(parameter.to("meta")) if threading.get_ident() == builder else parameter

    with torch.nn.modules.module.register_module_parameter_registration_hook(to_meta):
        yield
