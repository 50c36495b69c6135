"""A model's text tower as a module from token ids to embeddings."""

from typing import Any

import torch
from torch import Tensor, nn

_ROWS_AT_ONCE = 8192


class TokenTower(nn.Module):
    """(n, context length) int32 ids to (n, dim) embeddings. It takes over the open_clip `model`."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        del model.visual
        for part in list(model.modules()):
            if isinstance(getattr(part, "token_embedding", None), nn.Embedding):
                part.token_embedding = _ByteTable(part.token_embedding.weight)
        self.model = model

    def forward(self, ids: Tensor) -> Tensor:
        return self.model.encode_text(ids.long())


class _ByteTable(nn.Module):
    """Each token's vector in int8. SigLIP2's are 786 MB in float32, which every load would read through."""

    def __init__(self, table: Tensor) -> None:
        super().__init__()
        parts = table.split(_ROWS_AT_ONCE)
        steps = [part.abs().amax(dim=1, keepdim=True).clamp(min=1e-20) / 127 for part in parts]
        codes = [(part / step).round().to(torch.int8) for part, step in zip(parts, steps, strict=True)]
        self.steps, self.codes = nn.Buffer(torch.cat(steps)), nn.Buffer(torch.cat(codes))

    def forward(self, ids: Tensor) -> Tensor:
        return nn.functional.embedding(ids, self.codes).float() * nn.functional.embedding(ids, self.steps)
