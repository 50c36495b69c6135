"""From a recipe's name to its pinned weights, on this machine or in a folder to carry elsewhere."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

from uiscope.encoding import checkpoints
from uiscope.encoding.checkpoints import CONFIG_FILE, Checkpoint
from uiscope.encoding.projection import Projection
from uiscope.encoding.recipe import AUGMENTATIONS, RECIPES, Preprocessing, Recipe
from uiscope.errors import InputError, unknown
from uiscope.runtime.cache import cached_bytes

# What open_clip assumes for settings that a config leaves out.
_OPEN_CLIP_PREPROCESSING = {
    "mean": (0.48145466, 0.4578275, 0.40821073),
    "std": (0.26862954, 0.26130258, 0.27577711),
    "interpolation": "bicubic",
    "resize_mode": "shortest",
}
# OpenAI's ViT-B/32, B/16, L/14 and RN50, which need QuickGELU whatever the config in their folder says.
_OPENAI_WEIGHTS = {
    "e6d1bd7789aa45192b3bf90570a789b478bae1b74ebcce7eddd908e83a2b7c31",
    "4b8699299b1e8997753c64b052ba32031449d5d853f55a039148560ee02b820f",
    "9ce2e8a8ebfff3793d7d375ad6d3c35cb9aebf3de7ace0fc7308accab7cd207e",
    "da0baa37fb2211eee5729ab69ed587eb10d48f5b7076ceeed01552fc3d4cb4ee",
}


def resolve(recipe: str | None = None, model: str | None = None, augment: str | None = None) -> Recipe:
    """The preset named `recipe`, with `model` or `augment` in place of its own. Downloads weights once."""
    name = recipe or "default"
    if name not in RECIPES:
        raise unknown("recipe", name, RECIPES)
    preset = RECIPES[name]
    augment = augment or preset.augment
    if augment not in AUGMENTATIONS:
        raise unknown("augmentation", augment, AUGMENTATIONS)
    checkpoint = checkpoints.find(model or preset.model)
    architecture = checkpoint.config["model_cfg"]
    if "vision_cfg" not in architecture:
        raise InputError(f"{checkpoint.model} does not embed images.")
    resolved = Recipe(
        name=name,
        dim=architecture["embed_dim"],
        model=checkpoint.model,
        augment=augment,
        weights_sha256=checkpoint.sha256,
        quick_gelu=_uses_quick_gelu(checkpoint),
        # `none` and `mockup` promise the model's own preprocessing, whatever the screen's shape.
        preprocessing=_preprocessing(checkpoint, paged=preset.paged and augment not in ("none", "mockup")),
    )
    fitted = projection_file(resolved)
    projection = Projection.from_bytes(fitted.read_bytes()) if fitted.exists() else None
    return replace(resolved, projection=projection)


def projection_file(recipe: Recipe) -> Path:
    """The path of `recipe`'s shipped projection, named by the digest of the embeddings it was fitted on."""
    return Path(__file__).with_name("fitted") / f"projection-{recipe.embedding_digest}.safetensors"


def checkpoint_of(recipe: Recipe, verify: bool = False) -> Checkpoint:
    """The recipe's own weights on this machine, downloaded if need be. `verify` hashes them afresh."""
    model, _ = recipe.require_model()
    checkpoint = checkpoints.find(model, recipe.weights_sha256, verify)
    if checkpoint.sha256 != recipe.weights_sha256:
        raise InputError(
            f"The weights of {model} here have SHA-256 {checkpoint.sha256}, but the recipe was made with "
            f"{recipe.weights_sha256}. Restore those weights, or index the catalogue again into a new folder."
        )
    return checkpoint


def prefetch(recipe: Recipe, to: Path | None = None) -> Path:
    """Download all that `recipe` needs to embed screens and text, and return where the weights are.

    With `to`, also copy it into that folder, which then serves as `model` on any machine.
    """
    checkpoint = checkpoint_of(recipe, verify=True)
    architecture = checkpoint.config["model_cfg"] | {"quick_gelu": recipe.quick_gelu}
    tokenizer_files = checkpoint.tokenizer_files()
    if to is None:
        return checkpoint.weights
    copies = {to / f"open_clip_model{checkpoint.weights.suffix}": checkpoint.weights}
    copies |= {to / path.name: path for path in tokenizer_files}
    try:
        to.mkdir(parents=True, exist_ok=True)
        if any(to.iterdir()):
            raise InputError(f"{to} is not empty. Give a new folder for the weights.")
        for target, source in copies.items():
            shutil.copyfile(source, target)
        # Last, so that an interrupted copy is no weights folder.
        (to / CONFIG_FILE).write_text(json.dumps(checkpoint.config | {"model_cfg": architecture}, indent=2))
    except OSError as error:
        raise InputError(f"Could not write the weights to {to}: {error.strerror}.") from error
    return to


def _uses_quick_gelu(checkpoint: Checkpoint) -> bool:
    """Raises if unsure, because weights load under the wrong activation and give wrong vectors."""
    architecture = checkpoint.config["model_cfg"]
    if checkpoint.sha256 in _OPENAI_WEIGHTS:
        return True

    def inspect() -> bytes:
        from uiscope.encoding.towers import resembles_openai_weights

        return json.dumps(resembles_openai_weights(checkpoint)).encode()

    # timm's towers choose their own activation.
    is_unstated = "quick_gelu" not in architecture and not architecture["vision_cfg"].get("timm_model_name")
    is_unsure = is_unstated and checkpoint.is_folder
    if is_unsure and json.loads(cached_bytes("openai", checkpoint.sha256, inspect)):
        raise InputError(
            f"The weights in {checkpoint.model} may be OpenAI's. In {CONFIG_FILE}'s \"model_cfg\", add "
            '"quick_gelu": true if they are, or "quick_gelu": false if they were trained with plain GELU.'
        )
    return bool(architecture.get("quick_gelu"))


def _preprocessing(checkpoint: Checkpoint, paged: bool) -> Preprocessing:
    settings = _OPEN_CLIP_PREPROCESSING | checkpoint.config.get("preprocess_cfg", {})
    size = checkpoint.config["model_cfg"]["vision_cfg"].get("image_size", 224)
    height, width = (size, size) if isinstance(size, int) else size
    mean, std = (tuple(map(float, settings[key])) for key in ("mean", "std"))
    return Preprocessing(height, width, mean, std, settings["interpolation"], settings["resize_mode"], paged)
