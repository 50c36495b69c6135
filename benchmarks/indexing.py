"""`uiscope index` against an open_clip DataLoader loop with the same model: speed, agreement and memory.

python benchmarks/indexing.py CATALOGUE [--recipe R] [--keep DIR]
"""

import argparse
import tempfile
from pathlib import Path

import harness
import numpy as np
import pyarrow.parquet as pq

from uiscope.cli.printing import print_table
from uiscope.encoding.images import ImageEncoder
from uiscope.encoding.recipe import Recipe
from uiscope.encoding.weights import resolve
from uiscope.imaging.decode import decode_file
from uiscope.saliency import models

LOOP = Path(__file__).with_name("open_clip_loop.py")


def cosines(files: list[str], embeddings: np.ndarray, reference: Path) -> np.ndarray:
    expected = np.load(reference)
    row = {file: position for position, file in enumerate(expected["files"])}
    matched = expected["embeddings"][[row[file] for file in files]]
    return (embeddings * matched).sum(axis=1) / np.linalg.norm(embeddings, axis=1)


def warm_up(recipe_name: str, catalogue: Path) -> Recipe:
    """Download and convert the models, which happens once per machine."""
    recipe, attention = resolve(recipe_name), models.resolve("default")
    ImageEncoder(recipe)
    screen = decode_file(next(catalogue.glob("*/*/*/*")))
    models.load(attention).predict([models.shrink(screen, attention)])
    return recipe


def main(catalogue: Path, recipe: str, work: Path) -> None:
    resolved = warm_up(recipe, catalogue)
    model, view = resolved.model, resolved.augment
    runs = {
        f"open_clip {kind}": harness.python(LOOP, catalogue, model, view, kind, work / f"{kind}.npz")
        for kind in ("fp32", "bf16")
    }
    for saliency in "none", "default":
        options = "--recipe", recipe, "--saliency", saliency
        runs[f"uiscope, saliency {saliency}"] = harness.uiscope("index", catalogue, work / saliency, *options)
    options = "--recipe", recipe, "--saliency", "none", "--ray-address", "local"
    runs["uiscope on Ray, saliency none"] = harness.uiscope("index", catalogue, work / "ray", *options)
    runs["uiscope, second run"] = harness.uiscope("index", catalogue, work / "default")

    fp32, bf16, plain, attentive, _, again = runs.values()
    screens = plain.answer["screens"]
    print(f"\n{model}: {plain.answer['sets']} sets, {screens} screens, {plain.answer['embedded']} distinct")
    print_table(
        ["", "seconds", "screens/s", "x fp32", "x bf16", "peak GB"],
        [
            [
                name,
                *(
                    f"{figure:.2f}"
                    for figure in (
                        run.seconds,
                        screens / run.seconds,
                        fp32.seconds / run.seconds,
                        bf16.seconds / run.seconds,
                        run.peak_gb,
                    )
                ),
            ]
            for name, run in runs.items()
        ],
    )
    print(f"Default saliency adds {attentive.seconds / plain.seconds - 1:.0%}.")
    print(f"The second run embeds {again.answer['embedded']}.")

    harness.uiscope("export", work / "none", "screens", work / "screens.parquet")
    ours, half = pq.read_table(work / "screens.parquet").to_pydict(), np.load(work / "bf16.npz")
    for name, files, embeddings in (
        ("uiscope", ours["uri"], ours["embedding"]),
        ("bf16 loop", half["files"], half["embeddings"]),
    ):
        agreement = cosines(files, np.array(embeddings), work / "fp32.npz")
        print(f"Cosine of {name} to fp32: mean {agreement.mean():.4f}, least {agreement.min():.4f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("catalogue", type=Path)
    parser.add_argument("--recipe", default="default")
    parser.add_argument(
        "--keep", type=Path, metavar="DIR", help="an empty folder in which to leave the indexes"
    )
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        main(arguments.catalogue, arguments.recipe, arguments.keep or Path(scratch))
