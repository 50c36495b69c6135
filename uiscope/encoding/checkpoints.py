"""Finding a model's files, in a weights folder or on the model hub."""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from uiscope.errors import Failure, InputError, unknown
from uiscope.runtime.cache import cached_bytes
from uiscope.runtime.downloads import HubFile, NotOnHub, file_sha256

CONFIG_FILE = "open_clip_config.json"
TOKENIZER_FILES = ("tokenizer.json", "tokenizer_config.json")
_SAFE_FILE, _PICKLED_FILE = "open_clip_model.safetensors", "open_clip_pytorch_model.bin"
_WEIGHTS_PATTERNS = ("open_clip_*.safetensors", "open_clip_*.bin", "*.safetensors", "*.bin", "*.pt", "*.pth")
_HUB_PREFIX = "hf-hub:"

# The repositories behind the recipes that have a projection: each one's revision, and its files' hashes.
PINS = {
    "timm/ViT-B-16-SigLIP2": (
        "eee10eff6dd8cabae2d7f379d4e8cfcd352030aa",
        {
            _SAFE_FILE: "d0a51069d2fa6c95b371b3bffd2a2c765c1815004798ee99f075290dbca73041",
            "tokenizer.json": "220c63d496e0c14e63eb656c91e0215e926202e4c74b1f089e09f1920d779b04",
            "tokenizer_config.json": "513e778583a9ac0b74ae47784216f9d654d5132eee62d777597f5e842701323c",
        },
    ),
    "timm/vit_base_patch32_clip_224.openai": (
        "a6f597a30f7b82c51704746581f9a4e41421e878",
        {_SAFE_FILE: "e6d1bd7789aa45192b3bf90570a789b478bae1b74ebcce7eddd908e83a2b7c31"},
    ),
}


@dataclass(frozen=True)
class Checkpoint:
    """A model's weights file with its hash, and its settings in the form of `open_clip_config.json`."""

    model: str
    weights: Path
    sha256: str
    config: dict[str, Any]

    @property
    def is_folder(self) -> bool:
        return Path(self.model).is_dir()

    @property
    def text_config(self) -> dict[str, Any]:
        return self.config["model_cfg"].get("text_cfg", {})

    def tokenizer_files(self) -> list[Path]:
        """The paths of `TOKENIZER_FILES`, or none for a model whose tokenizer is part of open_clip."""
        repository = self.text_config.get("hf_tokenizer_name")
        if not repository:
            return []
        if not self.is_folder:
            return [_hub_file(repository, name).fetch() for name in TOKENIZER_FILES]
        paths = [Path(self.model, name) for name in TOKENIZER_FILES]
        if not all(path.is_file() for path in paths):
            raise InputError(f"To embed text, {self.model} needs {' and '.join(TOKENIZER_FILES)}.")
        return paths


def find(model: str, sha256: str | None = None, verify: bool = False) -> Checkpoint:
    """The files of `model`: NAME/TAG, `hf-hub:ORG/NAME` or a folder. Only a name's first use downloads.

    `sha256` is the hash that an index expects, which may be that of the repository's pickled weights.
    With `verify`, the weights are hashed afresh.
    """
    if Path(model).expanduser().is_dir():
        return _in_folder(Path(model).expanduser().resolve(), verify)
    if Path(model).is_absolute() or model.startswith((".", "~")):
        raise InputError(f"No weights folder {model} on this machine. `uiscope fetch --to DIR` makes one.")
    # Cached, since importing open_clip takes seconds.
    described = cached_bytes("checkpoints", model, lambda: json.dumps(_describe(model)).encode())
    name, repository, filename, config = json.loads(described)
    safe = _hub_file(repository, str(Path(filename).with_suffix(".safetensors")) if filename else _SAFE_FILE)
    pickled = _hub_file(repository, filename or _PICKLED_FILE)
    files = [safe, pickled]
    if safe.sha256:
        files = [safe] if sha256 in (None, safe.sha256) else [pickled, safe]
    found = None
    for file in files:
        with suppress(NotOnHub):  # After any other failure, the next file would silently be another recipe.
            weights = file.fetch(verify)
            found = Checkpoint(name, weights, file.sha256 or file_sha256(weights, verify), config)
            if sha256 in (None, found.sha256):
                break
    if found is None:
        raise Failure(f"Could not download {files[0]}: the model hub has no such file.")
    return found


def _hub_file(repository: str, name: str) -> HubFile:
    revision, hashes = PINS.get(repository, (None, {}))
    return HubFile(repository, name, revision, hashes.get(name))


def _in_folder(folder: Path, verify: bool) -> Checkpoint:
    weights = next((path for pattern in _WEIGHTS_PATTERNS for path in sorted(folder.glob(pattern))), None)
    if weights is None or not (folder / CONFIG_FILE).is_file():
        raise InputError(f"{folder} is no weights folder: it needs {CONFIG_FILE} and a weights file.")
    config = _read_config(folder / CONFIG_FILE)
    return Checkpoint(str(folder), weights, file_sha256(weights, verify), config)


def _read_config(path: Path) -> dict[str, Any]:
    try:
        config = json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path} is not valid JSON: {error}.") from error
    if not isinstance(config, dict) or "model_cfg" not in config:
        raise InputError(f'{path} has no "model_cfg".')
    return config


def _describe(model: str) -> tuple[str, str, str, dict[str, Any]]:
    """The model's full name, its repository, its weights file if that has an unusual name, and its config."""
    if model.startswith(_HUB_PREFIX):
        repository = model.removeprefix(_HUB_PREFIX)
        return model, repository, "", _read_config(_hub_file(repository, CONFIG_FILE).fetch())

    import open_clip

    name, _, tag = model.partition("/")
    pretrained = open_clip.get_pretrained_cfg(name, tag)
    if not pretrained:
        choices = [f"{known}/{known_tag}" for known, known_tag in open_clip.list_pretrained()]
        same_name = [choice for choice in choices if choice.startswith(f"{name}/")]
        raise unknown("model", model, same_name or choices)
    # Given weights trained with QuickGELU and a plain config, open_clip only warns.
    if pretrained.get("quick_gelu") and open_clip.get_pretrained_cfg(f"{name}-quickgelu", tag):
        name += "-quickgelu"
    architecture = open_clip.get_model_config(name)
    if pretrained.get("quick_gelu"):
        architecture["quick_gelu"] = True
    preprocess = {key: pretrained[key] for key in ("mean", "std", "interpolation", "resize_mode")}
    repository, _, file = pretrained["hf_hub"].rpartition("/")
    return f"{name}/{tag}", repository, file, {"model_cfg": architecture, "preprocess_cfg": preprocess}
