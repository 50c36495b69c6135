"""The learned models' pretrained backbones and input shapes. Needs no torch."""

from dataclasses import dataclass
from pathlib import Path

from uiscope.runtime.downloads import HubFile
from uiscope.saliency.framing import Canvases

_WEIGHTS_FILE = "model.safetensors"


@dataclass(frozen=True)
class Backbone:
    """A timm model, pinned to the revision on the hub that the heads were trained on."""

    name: str
    revision: str
    sha256: str

    def weights(self) -> Path:
        """The file in the hub's cache, downloaded on first use."""
        return HubFile(f"timm/{self.name}", _WEIGHTS_FILE, self.revision, self.sha256).fetch(verify=True)


@dataclass(frozen=True)
class Architecture:
    """A network's design. `width` is its decoder's full channels, and `rate` a learning rate for that."""

    backbone: Backbone
    canvases: Canvases
    width: int
    rate: float


DINOV2_SMALL = Backbone(
    "vit_small_patch14_dinov2.lvd142m",
    "4610ca143709d58a633b6397a74412c2c3842454",
    "04d27f3400d059fc0cfd7d17dd1909a75bf3ea8fb3eeb48b97cb99e57ee20081",
)
RESNET_50 = Backbone(
    "resnet50.a1_in1k",
    "767268603ca0cb0bfe326fa87277f19c419566ef",
    "773525d5821de224f8f30c33377b7a795d7863e08522698200d3217d3f2a41bb",
)

_RESNET_CANVASES = Canvases(portrait=(384, 208), landscape=(240, 320))

ARCHITECTURES = {
    "default": Architecture(DINOV2_SMALL, Canvases(portrait=(266, 140), landscape=(154, 238)), 64, 6e-4),
    "sam": Architecture(RESNET_50, _RESNET_CANVASES, 512, 1e-4),
    "resnet-sal": Architecture(RESNET_50, _RESNET_CANVASES, 256, 1e-4),
}
