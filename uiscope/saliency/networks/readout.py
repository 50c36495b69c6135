"""`default`: a small head that reads what draws the eye from DINOv2's patches."""

import torch
from timm.layers import resample_abs_pos_embed
from torch import Tensor, nn

from uiscope.saliency import layout
from uiscope.saliency.architectures import ARCHITECTURES, DINOV2_SMALL
from uiscope.saliency.networks.base import SaliencyNetwork, Standardise, pretrained

_PATCH = 14
_TAPPED_BLOCKS = (7, 9, 11)
_CHANNELS = 384


class Readout(SaliencyNetwork):
    """The `default` network: it scores 2 x 2 points a patch, and `priors` feed `layout.arrange`."""

    priors: nn.ParameterDict

    def __init__(self, width: int) -> None:
        super().__init__()
        self.encoder = PatchFeatures()
        self.decoder = nn.Sequential(
            nn.Conv2d(_CHANNELS * len(_TAPPED_BLOCKS), width, 1),
            nn.GELU(),
            nn.Dropout2d(0.1),
            nn.Conv2d(width, width // 4, 3, padding=1, padding_mode="replicate"),
            nn.GELU(),
            nn.Conv2d(width // 4, 4, 1),
            nn.PixelShuffle(2),
        )
        self.priors = nn.ParameterDict({name: torch.zeros(count) for name, count in layout.NUMBERS.items()})

    def arrange(self, logits: Tensor, aspect: Tensor) -> Tensor:
        return layout.arrange(logits, aspect, dict(self.priors.items()), torch)

    def drop_tracker_bias(self) -> None:
        # Were it limited during training too, the decoder would learn the offset instead.
        self.priors["rise"].data.clamp_(-layout.LARGEST_KEPT_RISE, layout.LARGEST_KEPT_RISE)


class PatchFeatures(nn.Module):
    """An encoder of three late DINOv2-small blocks, each normalised: (n, 1152, height / 14, width / 14)."""

    def __init__(self) -> None:
        super().__init__()
        transformer = pretrained(DINOV2_SMALL)
        self.standardise = Standardise()
        self.embed = transformer.patch_embed.proj
        self.class_token = transformer.cls_token
        self.blocks = transformer.blocks
        canvases = ARCHITECTURES["default"].canvases
        for name, canvas in (("portrait", canvases.portrait), ("landscape", canvases.landscape)):
            positions = resample_abs_pos_embed(transformer.pos_embed.detach(), [n // _PATCH for n in canvas])
            self.register_buffer(name, positions, persistent=False)

    def forward(self, pixels: Tensor) -> Tensor:
        patches = self.embed(self.standardise(pixels))
        count, _, rows, columns = patches.shape
        tokens = torch.cat([self.class_token.expand(count, -1, -1), patches.flatten(2).transpose(1, 2)], 1)
        tokens = tokens + self.get_buffer("portrait" if rows > columns else "landscape")
        tapped = []
        for depth, block in enumerate(self.blocks):
            tokens = block(tokens)
            if depth in _TAPPED_BLOCKS:
                tapped.append(nn.functional.layer_norm(tokens[:, 1:], (_CHANNELS,)))
        return torch.cat(tapped, dim=2).transpose(1, 2).unflatten(2, (rows, columns))
