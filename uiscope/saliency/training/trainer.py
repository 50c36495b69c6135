"""RMSprop on the paper's loss, one epoch at a time."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate

from uiscope.errors import Failure
from uiscope.saliency.networks.base import SaliencyNetwork
from uiscope.saliency.training.examples import Example
from uiscope.saliency.training.loss import saliency_loss
from uiscope.saliency.training.plan import FITS, TrainingPlan

# Learning rates as multiples of the decoder's. The priors are few and of size 1; the encoder is nearly right.
_RELATIVE_RATES = {"priors": 50.0, "decoder": 1.0, "encoder": 0.1}
_WARM_UP = 0.1  # share of the steps
_LARGEST_GRADIENT = 10.0
_FEATURE_CACHE_BYTES = 4 << 30


class Trainer:
    """An optimiser of `network`, in place. An epoch depends only on `state` and its number."""

    def __init__(self, network: SaliencyNetwork, plan: TrainingPlan, rate: float, device: str) -> None:
        self._network = network.to(device).eval().requires_grad_(False)
        self._plan, self._device = plan, device
        self._bfloat16 = _has_bfloat16(device)
        self._parameters: dict[str, nn.Parameter] = {}
        groups = []
        for part in list(_RELATIVE_RATES)[: FITS.index(plan.fit) + 1]:
            named = dict(network.get_submodule(part).requires_grad_().named_parameters(part))
            self._parameters |= named
            groups.append({"params": list(named.values()), "peak": rate * _RELATIVE_RATES[part]})
        self._optimiser = torch.optim.RMSprop(groups, alpha=0.9)
        self._features: dict[Example, Tensor] = {}
        self._cached_bytes = 0

    def train(self, examples: Sequence[Example], epoch: int) -> float:
        """Run the epoch numbered `epoch`, from 0, on `examples`, and return its mean loss."""
        generator = np.random.default_rng([self._plan.seed, epoch])
        torch.manual_seed(int(generator.integers(1 << 32)))
        batches = self._batches([examples[row] for row in generator.permutation(len(examples))])
        # The encoder stays in evaluation mode: small batches would spoil its normalisation statistics.
        self._network.decoder.train(self._plan.fit != "priors")
        total = torch.zeros((), device=self._device)
        for step, batch in enumerate(batches):
            self._set_rates((epoch + (step + 0.5) / len(batches)) / self._plan.epochs)
            loss = self._summed_loss(batch)
            self._optimiser.zero_grad()
            (loss / self._plan.batch).backward()
            nn.utils.clip_grad_norm_(self._parameters.values(), _LARGEST_GRADIENT)
            self._optimiser.step()
            total += loss.detach()
        self._network.eval()
        if not total.isfinite():
            raise Failure(f"The loss stopped being a number in epoch {epoch + 1}. Try a lower --rate.")
        return total.item() / len(examples)

    @torch.no_grad()
    def loss(self, examples: Sequence[Example]) -> float:
        """The mean loss on `examples`, without learning from them."""
        return sum(self._summed_loss(batch).item() for batch in self._batches(examples)) / len(examples)

    def state(self) -> dict[str, Tensor]:
        """The weights being fitted and the optimiser's memory of each, after at least one epoch."""
        memory = {
            f"{name}/{key}": value
            for name, parameter in self._parameters.items()
            for key, value in self._optimiser.state[parameter].items()
        }
        return {**self._parameters, **memory}

    @torch.no_grad()
    def restore(self, state: dict[str, Tensor]) -> None:
        """Go on from an earlier `state`."""
        for name, parameter in self._parameters.items():
            parameter.copy_(state[name])
            self._optimiser.state[parameter] = {
                "step": state[f"{name}/step"].clone(),
                "square_avg": torch.empty_like(parameter).copy_(state[f"{name}/square_avg"]),
            }

    def _batches(self, examples: Sequence[Example]) -> list[Sequence[Example]]:
        size = self._plan.batch
        return [examples[start : start + size] for start in range(0, len(examples), size)]

    def _set_rates(self, progress: float) -> None:
        """A linear rise, then a cosine fall to 0, as `progress` goes from 0 to 1."""
        factor = min(progress / _WARM_UP, 1) * (1 + math.cos(math.pi * progress)) / 2
        for group in self._optimiser.param_groups:
            group["lr"] = group["peak"] * factor

    def _summed_loss(self, batch: Sequence[Example]) -> Tensor:
        by_canvas = defaultdict(list)
        for example in batch:
            by_canvas[example.pixels.shape].append(example)
        return torch.cat([self._losses(alike) for alike in by_canvas.values()]).sum()

    def _losses(self, alike: list[Example]) -> Tensor:
        density = torch.stack([example.density for example in alike]).to(self._device)
        fixations = torch.stack([example.fixations for example in alike]).to(self._device)
        aspect = torch.tensor([example.aspect for example in alike], device=self._device)
        with torch.autocast(self._device, torch.bfloat16, enabled=self._bfloat16):
            logits = self._network.decode(self._encoded(alike))
        logits = interpolate(logits[:, None].float(), density.shape[1:], mode="bilinear", antialias=True)
        return saliency_loss(self._network.arrange(logits[:, 0], aspect), density, fixations)

    def _encoded(self, alike: list[Example]) -> Tensor:
        """A frozen encoder sees each image once, for as many images as the cache holds."""
        if self._plan.fit == "all":
            return self._network.encoder(torch.stack([example.pixels for example in alike]).to(self._device))
        features = torch.cat([self._frozen_features(example) for example in alike])
        return features if self._bfloat16 else features.float()

    def _frozen_features(self, example: Example) -> Tensor:
        if example in self._features:
            return self._features[example]
        features = self._network.encoder(example.pixels[None].to(self._device)).bfloat16()
        if self._cached_bytes < _FEATURE_CACHE_BYTES:
            self._features[example] = features
            self._cached_bytes += features.nbytes
        return features


def _has_bfloat16(device: str) -> bool:
    """In hardware, where it is about three times as fast as float32."""
    if device == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
