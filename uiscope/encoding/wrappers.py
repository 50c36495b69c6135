"""Torch modules that give a model's towers the inputs that uiscope has: bytes and token ids."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from uiscope.encoding.recipe import Preprocessing

_ROWS_AT_ONCE = 8192


class PixelTower(nn.Module):
    """An image tower from (n, height, width, 3) uint8 RGB to (n, dim) embeddings of any length."""

    def __init__(self, tower: nn.Module, preprocessing: Preprocessing) -> None:
        super().__init__()
        self.tower = tower
        self.mean = nn.Buffer(255 * torch.tensor(preprocessing.mean))
        self.std = nn.Buffer(255 * torch.tensor(preprocessing.std))

    def forward(self, pixels: Tensor) -> Tensor:
        normalised = (pixels.to(self.mean.dtype) - self.mean) / self.std
        output = self.tower(normalised.permute(0, 3, 1, 2))
        # Captioning models return their tokens too.
        if isinstance(output, dict):
            return output["pooled"]
        return output[0] if isinstance(output, Sequence) else output


class TokenTower(nn.Module):
    """A text tower from (n, context length) int32 ids to (n, dim) embeddings. It takes `model` apart."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        del model.visual
        for part in list(model.modules()):
            if isinstance(getattr(part, "token_embedding", None), nn.Embedding):
                part.token_embedding = _Int8Embedding(part.token_embedding.weight)
        self.model = model

    def forward(self, ids: Tensor) -> Tensor:
        return self.model.encode_text(ids.long())


class _Int8Embedding(nn.Module):
    """A token embedding table in int8. SigLIP2's is 786 MB in float32, and every load reads it through."""

    def __init__(self, table: Tensor) -> None:
        super().__init__()
        parts = table.split(_ROWS_AT_ONCE)
        steps = [part.abs().amax(dim=1, keepdim=True).clamp(min=1e-20) / 127 for part in parts]
        codes = [(part / step).round().to(torch.int8) for part, step in zip(parts, steps, strict=True)]
        self.steps, self.codes = nn.Buffer(torch.cat(steps)), nn.Buffer(torch.cat(codes))

    def forward(self, ids: Tensor) -> Tensor:
        return nn.functional.embedding(ids, self.codes).float() * nn.functional.embedding(ids, self.steps)
