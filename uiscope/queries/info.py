"""What is in this index?"""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from uiscope.index.snapshot import Snapshot
from uiscope.products import known_products
from uiscope.products.attention import AttentionProduct
from uiscope.queries.question import question


@dataclass(frozen=True)
class ProductInfo:
    """A product in an index: the `digest` that new screens get, or None, and how many `sets` have that."""

    digest: str | None
    sets: int


@dataclass(frozen=True)
class Info:
    """The answer of `info`. `columns` are the metadata that filters can name."""

    snapshot: int
    created: str
    format: int
    recipe: dict[str, Any]
    saliency: str | None
    products: dict[str, ProductInfo]
    apps: int
    sets: int
    screens: int
    columns: list[str]
    sources: list[str]
    excluded: list[str]


@question("info", "Show what an index holds.", route="/info")
def info(snapshot: Snapshot) -> Info:
    """What `snapshot` holds, from its manifest alone."""
    manifest, sets = snapshot.manifest, snapshot.sets
    digests = dict.fromkeys(known_products()) | {name: it.digest for name, it in manifest.products.items()}
    counts = Counter(pair for entry in sets for pair in entry.products.items())
    attention = manifest.products.get(AttentionProduct.name)
    return Info(
        snapshot=snapshot.number,
        created=manifest.created,
        format=manifest.format,
        recipe=snapshot.recipe.to_json(),
        saliency=attention.settings["name"] if attention else None,
        products={name: ProductInfo(digest, counts[name, digest or ""]) for name, digest in digests.items()},
        apps=len({entry.id.app for entry in sets}),
        sets=len(sets),
        screens=manifest.screens,
        columns=sorted({column for entry in sets for column in entry.metadata}),
        sources=sorted({entry.source for entry in sets}),
        excluded=manifest.excluded,
    )
