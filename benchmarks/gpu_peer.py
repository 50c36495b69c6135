"""What one would write without uiscope on a GPU: DataLoader workers, torchvision's transforms and autocast.

It stores nothing, and makes no thumbnails, hashes or summaries.
"""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import torch
from PIL import Image
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset
from torchvision import transforms

from uiscope.imaging.frames import choose_frame, mock_up
from uiscope.saliency.architectures import ARCHITECTURES
from uiscope.saliency.networks.base import SaliencyNetwork

BATCH = 64
FOR_TOWER = transforms.Compose(
    [
        transforms.Resize((224, 224), transforms.InterpolationMode.BICUBIC),
        transforms.ToTensor(),
        transforms.Normalize(0.5, 0.5),
    ]
)
FOR_SALIENCY = transforms.Compose(
    [transforms.Resize(ARCHITECTURES["default"].canvases.portrait), transforms.PILToTensor()]
)


@dataclass
class Screens(Dataset):
    kinds: Collection[str]
    framed: bool

    def __getitem__(self, file: Path) -> dict[str, Tensor]:
        image = Image.open(file).convert("RGB")
        item = {"aspect": torch.tensor(image.height / image.width)}
        if "attention" in self.kinds:
            item["attention"] = FOR_SALIENCY(image).permute(1, 2, 0)
        if self.framed:
            image = mock_up(image, choose_frame("android", *image.size), short_side=448)
        if "embedding" in self.kinds:
            item["embedding"] = FOR_TOWER(image)
        return item


@torch.inference_mode()
def loop(
    tower: nn.Module, network: SaliencyNetwork, screens: Screens, files: list[Path], workers: int
) -> list[Tensor]:
    results = []
    for on_host in DataLoader(screens, BATCH, sampler=files, num_workers=workers, pin_memory=True):
        batch = {name: values.cuda(non_blocking=True) for name, values in on_host.items()}
        if "embedding" in batch:
            with torch.autocast("cuda"):
                results.append(nn.functional.normalize(tower(batch["embedding"])))
        if "attention" in batch:
            with torch.autocast("cuda"):
                content = network(batch["attention"])
            results.append(network.arrange(content.float(), batch["aspect"]).flatten(1).softmax(1))
    return [result.cpu() for result in results]
