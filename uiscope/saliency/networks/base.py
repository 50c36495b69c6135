"""What the three networks share."""

from typing import Any

import timm
import torch
from safetensors.torch import load_file
from timm.data.constants import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torch import Tensor, nn

from uiscope.saliency.architectures import RESNET_50, Backbone


class SaliencyNetwork(nn.Module):
    """A network of a pretrained `encoder`, a `decoder` to logits, and `priors` on position, if any."""

    encoder: nn.Module
    decoder: nn.Module
    priors: nn.Module

    def forward(self, pixels: Tensor) -> Tensor:
        """(n, height, width, 3) uint8 `pixels` to (n, h, w) logits."""
        return self.decode(self.encoder(pixels))

    def decode(self, features: Tensor) -> Tensor:
        """The encoder's (n, channels, h, w) features to logits, (n, h', w')."""
        return self.decoder(features)[:, 0]

    def arrange(self, logits: Tensor, aspect: Tensor) -> Tensor:
        """The last step, on whole images' `logits`, (n, h, w), and `aspect`, their height / width, (n,)."""
        return logits

    def drop_tracker_bias(self) -> None:
        """After training, forget what was fitted only to absorb the eye tracker's own error."""


class Standardise(nn.Module):
    """A layer from (n, h, w, 3) uint8 pixels to the (n, 3, h, w) floats that ImageNet models take."""

    mean: Tensor
    deviation: Tensor

    def __init__(self) -> None:
        super().__init__()
        for name, values in (("mean", IMAGENET_DEFAULT_MEAN), ("deviation", IMAGENET_DEFAULT_STD)):
            self.register_buffer(name, 255 * torch.tensor(values)[:, None, None], persistent=False)

    def forward(self, pixels: Tensor) -> Tensor:
        return (pixels.permute(0, 3, 1, 2).to(self.mean.dtype) - self.mean) / self.deviation


class DilatedResNet(nn.Module):
    """ResNet-50 whose last two stages dilate instead of striding: 2,048 channels at an eighth of the size."""

    CHANNELS = 2048

    def __init__(self) -> None:
        super().__init__()
        self.standardise = Standardise()
        self.resnet = pretrained(RESNET_50, output_stride=8)

    def forward(self, pixels: Tensor) -> Tensor:
        return self.resnet.forward_features(self.standardise(pixels))


def pretrained(backbone: Backbone, **options: Any) -> Any:
    """The timm model `backbone`, built with timm's `options`, pretrained and with no classifier."""
    model = timm.create_model(backbone.name, num_classes=0, **options)
    weights = load_file(backbone.weights())
    model.load_state_dict({name: weights[name] for name in model.state_dict()})
    return model


def convolution(inputs: int, outputs: int, size: int = 3, dilation: int = 1, bias: bool = True) -> nn.Conv2d:
    """A convolution from `inputs` to `outputs` channels, with a kernel of `size`, that keeps the shape."""
    return nn.Conv2d(inputs, outputs, size, padding=dilation * (size // 2), dilation=dilation, bias=bias)
