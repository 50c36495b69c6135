"""Cross-validates a recipe's projection on a catalogue, and rebuilds the files that uiscope ships.

uiscope index CATALOGUE INDEX --recipe default --saliency none
uiscope export INDEX screens screens.parquet
python benchmarks/recipes.py screens.parquet CATALOGUE/apps.csv --recipe default [--write]

Apps are dealt into five folds. Each set is scored with a projection fitted on the other four.
"""

import argparse
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import safetensors.numpy
from numpy.typing import NDArray
from projection_fit import fit_projection
from scipy.spatial.distance import squareform

from uiscope.cli.printing import print_table
from uiscope.encoding import prompts
from uiscope.encoding.projection import Projection
from uiscope.encoding.recipe import RECIPES, Recipe
from uiscope.encoding.vectors import Vectors, unit
from uiscope.encoding.weights import projection_file, resolve
from uiscope.studies import measures
from uiscope.tables import read_table
from uiscope.transport.pairs import pair_distances
from uiscope.transport.sets import PackedSets

FOLDS = 5
Fit = Callable[[Vectors, NDArray[np.float64]], Projection | None]


@dataclass(frozen=True)
class Catalogue:
    """Raw embeddings, with each set's app and category."""

    sets: PackedSets
    apps: list[str]
    categories: list[str | None]

    @property
    def weights(self) -> NDArray[np.float64]:
        """(screens,): each app weighs the same, and each set within its app."""
        sets_per_app = Counter(self.apps)
        return np.repeat(1 / self.sets.sizes / [sets_per_app[app] for app in self.apps], self.sets.sizes)


def read(screens: Path, metadata: Path) -> Catalogue:
    table = pq.read_table(screens, columns=["set", "embedding"]).sort_by("set")
    ids, sizes = np.unique(table["set"].to_pylist(), return_counts=True)
    sets = PackedSets(unit(np.stack(table["embedding"].to_numpy())), np.cumsum([0, *sizes]))
    categories = {row["app"]: row["category"] for row in read_table(metadata, ["app", "category"]).rows()}
    apps = [set_id.split("/")[0] for set_id in ids]
    return Catalogue(sets, apps, [categories.get(app) for app in apps])


def cross_validate(catalogue: Catalogue, recipe: Recipe, fit: Fit, seed: int) -> list[float]:
    """Same app, category, zero-shot and intruder AUC."""
    raw, apps, categories = catalogue.sets, catalogue.apps, catalogue.categories
    names, app_numbers = np.unique(apps, return_inverse=True)
    folds = np.random.default_rng(seed).permutation(len(names))[app_numbers] % FOLDS
    scores = np.full((4, len(raw)), np.nan)
    for fold in range(FOLDS):
        training = np.repeat(folds != fold, raw.sizes)
        fitted = replace(recipe, projection=fit(raw.vectors[training], catalogue.weights[training]))
        sets = PackedSets(fitted.project(raw.vectors), raw.offsets)
        distances = squareform(pair_distances(sets, *np.triu_indices(len(sets), k=1)))
        label_scores = prompts.label_scores(fitted, raw.vectors)
        every_set = [
            measures.same_app(distances, apps),
            measures.category(distances, apps, categories),
            measures.zero_shot(label_scores, raw.offsets, prompts.CATEGORIES, categories),
            measures.intruder(sets, apps),
        ]
        scores[:, folds == fold] = np.array(every_set)[:, folds == fold]
    return [measures.overall(row) for row in scores]


def centring(embeddings: Vectors, weights: NDArray[np.float64]) -> Projection:
    mean = np.average(embeddings, axis=0, weights=weights)
    return Projection(mean.astype(np.float16), np.eye(len(mean), dtype=np.float16))


def write_phrases() -> None:
    """Embeds again the default categories' phrases, for the models of `default` and `fast`."""
    phrases = [group for label in prompts.CATEGORIES for group in prompts.PROMPTS["default"].phrases(label)]
    embeddings = {
        prompts.phrase_key(recipe, sentences): prompts.embed_phrase(recipe, sentences).astype(np.float16)
        for recipe in (resolve("default"), resolve("fast"))
        for sentences in phrases
    }
    prompts.SHIPPED_PHRASES.write_bytes(safetensors.numpy.save(embeddings))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("screens", type=Path)
    parser.add_argument("metadata", type=Path)
    parser.add_argument("--recipe", choices=RECIPES, default="default", help="as the index was built")
    parser.add_argument("--model", help="as the index was built")
    parser.add_argument("--augment", help="as the index was built")
    parser.add_argument("--seed", type=int, default=0, help="deals the folds")
    parser.add_argument("--write", action="store_true", help="fit on all apps, and ship that projection")
    parser.add_argument(
        "--write-phrases", action="store_true", help="after a change to prompts or categories"
    )
    arguments = parser.parse_args()
    if arguments.write_phrases:
        write_phrases()
    recipe = resolve(arguments.recipe, arguments.model, arguments.augment)
    catalogue = read(arguments.screens, arguments.metadata)
    labels = prompts.label_embeddings(recipe, prompts.CATEGORIES)
    fits: dict[str, Fit] = {
        "none": lambda *_: None,
        "centred": centring,
        "whitened": lambda *training: fit_projection(*training, labels, category_weight=0),
        "categories at 0.5 (shipped)": lambda *training: fit_projection(*training, labels),
        "categories at 1": lambda *training: fit_projection(*training, labels, category_weight=1),
    }
    print_table(
        ["projection", "same app", "category", "zero-shot", "intruder"],
        [[name, *cross_validate(catalogue, recipe, fit, arguments.seed)] for name, fit in fits.items()],
    )
    if arguments.write:
        projection = fit_projection(catalogue.sets.vectors, catalogue.weights, labels)
        projection_file(recipe).write_bytes(projection.to_bytes())
        print(f"Wrote {projection_file(recipe)}")


if __name__ == "__main__":
    main()
