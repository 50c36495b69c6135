"""The default models with random weights, for a machine that has only torch and timm.

They take as long as the real ones, and their answers mean nothing.
"""

from contextlib import ExitStack
from unittest.mock import patch

import timm
import torch
from torch import nn

from uiscope.encoding.images import ImageEncoder
from uiscope.encoding.recipe import Preprocessing, Recipe
from uiscope.encoding.wrappers import PixelTower
from uiscope.runtime.runners import NetworkSpec
from uiscope.saliency.networks import base, readout

PREPROCESSING = Preprocessing(224, 224, (0.5,) * 3, (0.5,) * 3, "bicubic", "squash", paged=True)
RECIPE = Recipe("random", 768, "ViT-B-16-SigLIP2/webli", "square", preprocessing=PREPROCESSING)


def random_tower() -> nn.Module:
    """The timm model that open_clip's SigLIP2 B/16 wraps."""
    torch.manual_seed(0)
    return timm.create_model("vit_base_patch16_siglip_224", num_classes=0).eval()


def random_backbones():
    """A context in which saliency networks get a random backbone, with no download."""

    def backbone(backbone, **options):
        torch.manual_seed(0)
        # By default, every residual branch would start switched off.
        awake = {"init_values": 1.0} if "vit" in backbone.name else {"zero_init_last": False}
        return timm.create_model(backbone.name, num_classes=0, **awake, **options)

    stack = ExitStack()
    for module in base, readout:
        stack.enter_context(patch.object(module, "pretrained", backbone))
    return stack


def random_encoder(device: str) -> ImageEncoder:
    """`RECIPE`'s encoder around `random_tower`, which needs neither open_clip nor a download."""
    settings = RECIPE.preprocessing
    tower, shape = PixelTower(random_tower(), settings), (settings.height, settings.width, 3)
    network = NetworkSpec("random tower", lambda: tower, shape, "uint8")
    with patch("uiscope.encoding.images._network", return_value=network):
        return ImageEncoder(RECIPE, device)
