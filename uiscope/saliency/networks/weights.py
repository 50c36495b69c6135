"""Networks to and from safetensors checkpoints."""

from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from safetensors.torch import load_file, save
from torch import Tensor

from uiscope.errors import InputError
from uiscope.saliency.card import ModelCard, read_card
from uiscope.saliency.networks.base import SaliencyNetwork
from uiscope.saliency.networks.readout import Readout
from uiscope.saliency.networks.resnet_sal import ResNetSal
from uiscope.saliency.networks.sam import Sam

_NETWORKS = {"default": Readout, "sam": Sam, "resnet-sal": ResNetSal}


def untrained(card: ModelCard) -> SaliencyNetwork:
    """The card's network, with a pretrained encoder and a random decoder."""
    return _NETWORKS[card.architecture](card.width)


def load_network(checkpoint: Path) -> SaliencyNetwork:
    """The network in `checkpoint`, in evaluation mode."""
    card = read_card(checkpoint)
    network, weights = untrained(card), load_file(checkpoint)
    expected = own_weights(network, card)
    if _shapes(weights) != _shapes(expected):
        raise InputError(f"{checkpoint} does not hold the weights of a {card.architecture} network.")
    network.load_state_dict(weights, strict=False)
    return network.eval()


def own_weights(network: SaliencyNetwork, card: ModelCard) -> dict[str, Tensor]:
    """The weights of `network` to store: the encoder's only if its `card` says that it was tuned."""
    weights = network.state_dict().items()
    return {name: value for name, value in weights if card.tuned_encoder or not name.startswith("encoder.")}


def write_tensors(path: Path, tensors: Mapping[str, Tensor], header: dict[str, str]) -> None:
    """Write `tensors` and their `header` to the safetensors file `path`, whole or not at all."""
    with TemporaryDirectory(prefix=".training-", dir=path.parent) as scratch:
        draft = Path(scratch) / path.name
        # `save_file` would make it readable by its owner alone, and other users' workers may need it.
        on_host = {name: value.detach().cpu().contiguous() for name, value in tensors.items()}
        draft.write_bytes(save(on_host, header))
        draft.replace(path)


def _shapes(weights: Mapping[str, Tensor]) -> dict[str, tuple[int, ...]]:
    return {name: tuple(value.shape) for name, value in weights.items()}
