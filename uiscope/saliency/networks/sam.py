"""SAM, the Saliency Attentive Model (Cornia, Baraldi, Serra and Cucchiara 2018)."""

import torch
from torch import Tensor, nn

from uiscope.saliency.networks.base import DilatedResNet, SaliencyNetwork, convolution

_STEPS = 4
_GAUSSIANS = 16
_PRIOR_BLOCKS = 2


class Sam(SaliencyNetwork):
    """A dilated ResNet-50, an attentive ConvLSTM, then twice over a block of learned Gaussian priors."""

    decoder: nn.ModuleDict
    priors: nn.ModuleList

    def __init__(self, width: int) -> None:
        super().__init__()
        self.encoder = DilatedResNet()
        self.priors = nn.ModuleList(GaussianPriors() for _ in range(_PRIOR_BLOCKS))
        self.decoder = nn.ModuleDict(
            {
                "reduce": convolution(DilatedResNet.CHANNELS, width),
                "refine": AttentiveConvLstm(width),
                "mix": nn.ModuleList(convolution(width + _GAUSSIANS, width, 5, 4) for _ in self.priors),
                "read": convolution(width, 1, 1),
            }
        )

    def decode(self, features: Tensor) -> Tensor:
        state = self.decoder["refine"](self.decoder["reduce"](features).relu())
        for priors, mix in zip(self.priors, self.decoder["mix"].children(), strict=True):
            state = mix(torch.cat([state, priors(state)], dim=1)).relu()
        return self.decoder["read"](state)[:, 0]


class AttentiveConvLstm(nn.Module):
    """A ConvLSTM that reads the same features several times, attending by its state so far."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.attend_features = convolution(width, width)
        self.attend_state = convolution(width, width, bias=False)
        self.score = convolution(width, 1, bias=False)
        self.gates = convolution(2 * width, 4 * width)

    def forward(self, features: Tensor) -> Tensor:
        """(n, width, h, w) `features` to the last hidden state, of the same shape."""
        keys = self.attend_features(features)
        hidden = cell = torch.zeros_like(features)
        for _ in range(_STEPS):
            scores = self.score(torch.tanh(keys + self.attend_state(hidden)))
            # At mean 1 rather than sum 1, the gates' input does not fade as the map grows.
            attention = scores.flatten(1).softmax(1).view_as(scores) * scores[0].numel()
            gates = self.gates(torch.cat([features * attention, hidden], 1))
            admit, keep, emit, candidate = gates.chunk(4, 1)
            cell = keep.sigmoid() * cell + admit.sigmoid() * candidate.tanh()
            hidden = emit.sigmoid() * cell.tanh()
        return hidden


class GaussianPriors(nn.Module):
    """Maps of Gaussians with peak 1, whose centres and deviations are learned as fractions of each side."""

    def __init__(self) -> None:
        super().__init__()
        self.centres = nn.Parameter(torch.empty(2, _GAUSSIANS, 1).uniform_(0.3, 0.7))
        self.log_deviations = nn.Parameter(torch.empty(2, _GAUSSIANS, 1).uniform_(0.1, 0.4).log())

    def forward(self, features: Tensor) -> Tensor:
        """(n, 16, h, w), to go beside (n, channels, h, w) `features`."""
        down, across = self._gaussians(0, features.shape[2]), self._gaussians(1, features.shape[3])
        maps = down[:, :, None] * across[:, None, :]
        return maps.to(features.dtype).expand(features.shape[0], -1, -1, -1)

    def _gaussians(self, axis: int, cells: int) -> Tensor:
        positions = (torch.arange(cells, device=self.centres.device) + 0.5) / cells
        return torch.exp(-0.5 * ((positions - self.centres[axis]) / self.log_deviations[axis].exp()) ** 2)
