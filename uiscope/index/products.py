"""What is made from a screen's bytes: an embedding, a thumbnail and an attention map.

Each kind has parts of its own, and rows are keyed by content. So the same bytes are processed once, a new
saliency model touches no embedding, and parts that a crashed run finished serve the next.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from uiscope.encoding.recipe import Recipe
from uiscope.index.mapped import release
from uiscope.index.parts import Ref, as_numpy, in_threads, matrix_column, open_part, read_groups, write_part
from uiscope.storage.store import Store

Kind = Literal["embedding", "thumbnail", "attention"]
KINDS: tuple[Kind, ...] = ("embedding", "thumbnail", "attention")
Product = tuple[Kind, str]
"""A kind and a content key."""

EMBEDDING_COLUMNS = ["embedding_file", "embedding_row"]
"""What `gather_embeddings` needs of a screens table."""

# A reader fetches whole row groups.
ROWS_PER_GROUP: dict[Kind, int] = {"embedding": 256, "thumbnail": 4, "attention": 64}


@dataclass(frozen=True)
class Thumbnail:
    """A JPEG of a whole screen, and the size in pixels of the original."""

    jpeg: bytes
    width: int
    height: int


@dataclass(frozen=True)
class Attention:
    """A packed attention map, and its summary as JSON."""

    map: bytes
    summary: str


@dataclass(frozen=True)
class Shelves:
    """Where the products of one recipe and one saliency model (by digest) lie in an index."""

    store: Store
    recipe: Recipe
    saliency: str | None = None

    @property
    def folders(self) -> dict[Kind, str]:
        folders: dict[Kind, str] = {
            "embedding": f"embeddings/{self.recipe.embedding_digest}",
            "thumbnail": "thumbnails",
        }
        if self.saliency:
            folders["attention"] = f"attention/{self.saliency[:16]}"
        return folders

    def product(self, kind: Kind, sha256: str, platform: str) -> Product:
        """Bytes and platform together decide the device frame, where a recipe draws one."""
        framed = kind == "embedding" and self.recipe.uses_frames
        return kind, f"{sha256}/{platform}" if framed else sha256

    def products_of(self, sha256: str, platform: str) -> list[Product]:
        """All that a screen needs."""
        return [self.product(kind, sha256, platform) for kind in self.folders]

    def put_embeddings(self, keys: Sequence[str], embeddings: NDArray[np.float32]) -> dict[Product, Ref]:
        table = pa.table({"key": pa.array(keys, pa.string()), "embedding": matrix_column(embeddings)})
        return self._put("embedding", table)

    def put_thumbnails(self, thumbnails: dict[str, Thumbnail]) -> dict[Product, Ref]:
        rows = [{"key": key, **vars(thumbnail)} for key, thumbnail in thumbnails.items()]
        return self._put("thumbnail", pa.Table.from_pylist(rows))

    def put_attention(self, maps: dict[str, Attention]) -> dict[Product, Ref]:
        rows = [{"key": key, **vars(attention)} for key, attention in maps.items()]
        return self._put("attention", pa.Table.from_pylist(rows))

    def _put(self, kind: Kind, table: pa.Table) -> dict[Product, Ref]:
        if not len(table):
            return {}
        file = write_part(self.store, self.folders[kind], row_groups(table, ROWS_PER_GROUP[kind]))
        return {(kind, key): Ref(file, row) for row, key in enumerate(table["key"].to_pylist())}


def row_groups(table: pa.Table, size: int) -> list[pa.Table]:
    return [table.slice(start, size) for start in range(0, len(table), size)]


def gather_embeddings(
    store: Store, screens: pa.Table, out: NDArray[np.float32], into: NDArray[np.int64] | None = None
) -> None:
    """Fill `out`, or its rows `into`, with the embeddings that the rows of a screens table point to."""
    files = screens["embedding_file"].combine_chunks().dictionary_encode()
    codes, rows = as_numpy(files.indices), as_numpy(screens["embedding_row"])
    by_file = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])

    def read(task: tuple[str, NDArray[np.intp]]) -> None:
        key, positions = task
        with open_part(store, key) as part:
            table, places = read_groups(part, rows[positions], ["embedding"])
        column = table["embedding"].combine_chunks()
        embeddings = as_numpy(column.values).reshape(len(column), -1)[places]
        out[positions if into is None else into[positions]] = embeddings
        release(out)

    list(in_threads(read, zip(files.dictionary.to_pylist(), by_file, strict=False)))
