"""Made-up catalogues of unit vectors, for measuring speed and exactness, never quality.

python benchmarks/generated.py OUT.parquet [--sets 783] [--dim 768] [--seed 0]

783 sets are about 100,000 screens, the size of the retrieval paper's catalogue, and 8,000 are a million.
"""

import argparse
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

PAPER_SETS = 783
CATEGORIES = 19

Sets = Iterable[tuple[str, np.ndarray]]

_LAYOUTS = 80
_FEWEST, _MEAN, _MOST = 8, 128, 640
# The share of a vector's squared length that each part has. The shares of the app and its category are
# small, so the nearest sets are barely nearer than the rest, and a search cannot cheaply rule sets out.
_SHARES = {"common": 0.66, "category": 0.03, "app": 0.07, "layout": 0.11, "screen": 0.13}
_SETS_PER_ROW_GROUP = 32


def generate(sets: int = PAPER_SETS, dim: int = 768, seed: int = 0) -> Iterator[tuple[str, np.ndarray]]:
    """Each set's id and its (screens, dim) float32 unit vectors. A longer run begins with a shorter one."""
    rng = np.random.default_rng(seed)
    # As in real embeddings, variance falls off as 1/rank, along directions that are not the axes.
    variances = 1 / np.arange(2, dim + 2)
    basis = np.linalg.qr(rng.standard_normal((dim, dim)))[0]
    basis = (np.sqrt(variances / variances.sum())[:, None] * basis).astype(np.float32)

    def part(name: str, count: int) -> np.ndarray:
        return _SHARES[name] ** 0.5 * rng.standard_normal((count, dim), np.float32)

    common = _SHARES["common"] ** 0.5 * basis[-1] / np.linalg.norm(basis[-1])
    categories, layouts = part("category", CATEGORIES), part("layout", _LAYOUTS)
    for number in range(sets):
        count = min(_FEWEST + round(rng.gamma(2.2, (_MEAN - _FEWEST) / 2.2)), _MOST)
        own = categories[number % CATEGORIES] + part("app", 1) + part("screen", count)
        vectors = common + (own + rng.choice(layouts, count)) @ basis
        yield f"made{number:05d}/ios/1", vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def write_parquet(sets: Sets, file: Path) -> None:
    """A table for `uiscope import`. Only a few sets are in memory at a time."""
    sets = iter(sets)
    tables = map(_table, iter(lambda: list(islice(sets, _SETS_PER_ROW_GROUP)), []))
    first = next(tables)
    with pq.ParquetWriter(file, first.schema, use_dictionary=False, compression="none") as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table)


def _table(sets: list[tuple[str, np.ndarray]]) -> pa.Table:
    keys = [(*name.split("/"), f"{row:03d}") for name, vectors in sets for row in range(len(vectors))]
    columns = dict(zip(("app", "platform", "version", "screen"), zip(*keys, strict=True), strict=True))
    rows = np.concatenate([vectors for _, vectors in sets])
    return pa.table(columns | {"embedding": pa.FixedSizeListArray.from_arrays(rows.ravel(), rows.shape[1])})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--sets", type=int, default=PAPER_SETS)
    parser.add_argument("--dim", type=int, default=768)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    write_parquet(generate(arguments.sets, arguments.dim, arguments.seed), arguments.out)
