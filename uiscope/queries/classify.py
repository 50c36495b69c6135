"""What kind of app is this, and what kind of screen is each?"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from uiscope.catalogue.listing import Rejected
from uiscope.encoding.prompts import CATEGORIES, PROMPTS, label_scores
from uiscope.index.snapshot import Snapshot
from uiscope.parameters import about
from uiscope.queries.labels import distinct_labels, read_labels
from uiscope.queries.query_screens import QuerySet
from uiscope.queries.question import question


@dataclass(frozen=True)
class Category:
    """A label, and its share of the scores."""

    category: str
    score: float


@dataclass(frozen=True)
class ScreenCategories:
    """One screen's best labels."""

    screen: str
    categories: list[Category]


@dataclass(frozen=True)
class Classification:
    """The answer of `classify`, best first. A screen's scores sum to 1, and the set's are their mean."""

    snapshot: int
    set: str
    prompts: str
    categories: list[Category]
    screens: list[ScreenCategories]
    rejected: list[Rejected]


@question("classify", "Tell the category of a set and its screens.", route="/classify", needs_text_model=True)
def classify(
    snapshot: Snapshot,
    set: QuerySet,
    label: Annotated[
        Sequence[str] | None, about("your own, not the App Store's", "TEXT", most=32, one_of="labels")
    ] = None,
    labels: Annotated[
        Path | None, about('your own, one a line or in a "label" column', "FILE", one_of="labels")
    ] = None,
    prompts: Annotated[str, about("default, ui or imagenet", "P", choices=tuple(PROMPTS))] = "default",
    k: Annotated[int, about("labels for each screen", "N", least=1)] = 3,
) -> Classification:
    """Zero-shot scores: of every label for the set, and of the best `k` for each screen.

    Without `label` or `labels`, they are the App Store's categories.
    """
    own = read_labels(labels) if labels else label
    names = CATEGORIES if own is None else distinct_labels(own)
    scores = label_scores(snapshot.recipe, set.embeddings, names, PROMPTS[prompts])

    def ranked(row: NDArray[np.float32], most: int | None = None) -> list[Category]:
        return [Category(names[at], float(row[at])) for at in np.argsort(-row, kind="stable")[:most]]

    screens = [ScreenCategories(name, ranked(row, k)) for name, row in zip(set.screens, scores, strict=True)]
    return Classification(
        snapshot.number, set.name, prompts, ranked(scores.mean(axis=0)), screens, set.rejected
    )
