"""Products: what is made once for each distinct screen, and stored in an index.

Each module here defines one subclass of `Product`, and needs registering nowhere. Many commands import them
all, so a module imports its models and image libraries inside its methods.
"""

import pkgutil
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cache, cached_property
from importlib import import_module
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar, cast

import pyarrow as pa

from uiscope.encoding.recipe import Recipe
from uiscope.runtime.cache import digest_of

if TYPE_CHECKING:
    from uiscope.imaging.decode import Picture

Row = TypeVar("Row")
Settings = Mapping[str, Any]
"""A product's own choices, such as its model, as the JSON that the manifest keeps."""
OFF = "none"
"""The value of a product's option that turns it off."""


@dataclass(frozen=True)
class Product(Generic[Row]):
    """One kind of result, a `Row` for each screen, as an index with this `recipe` and `settings` makes it.

    A subclass gives `name`, `version`, `schema`, `row_type` and `prepare`. One that has a model also sets
    `uses_model`, and gives `load` and `run`. Instances travel between processes, so they hold no model.
    """

    recipe: Recipe
    settings: Settings = field(default_factory=dict, hash=False)

    name: ClassVar[str]
    version: ClassVar[int]
    """Raise it when the same file would give another row, and `index` makes the stored ones again."""
    row_type: ClassVar[type]
    """A dataclass with a field for each column of `schema`."""
    folder: ClassVar[str]
    """Where an index keeps it, with a subfolder for each digest. By default, its name."""
    uses_model: ClassVar[bool] = False
    """Whether `run` belongs in the model stage, on a GPU if there is one. Else it follows `prepare`."""
    option: ClassVar[str | None] = None
    """The option of `index` that chooses it. Such a product is added, or replaced, only when asked for."""
    rows_per_group: ClassVar[int] = 64
    """How many rows a reader fetches to get one."""
    rows_per_part: ClassVar[int] = 1024
    """How many rows compaction puts in a file."""

    def __init_subclass__(cls) -> None:
        cls.folder = getattr(cls, "folder", cls.name)

    @property
    def schema(self) -> pa.Schema:
        """The columns of a screen's row. Several things on one screen go in a list column."""
        raise NotImplementedError

    def prepare(self, picture: "Picture", platform: str, device: str | None) -> Any:
        """Reduce `picture.pixels` to the little that `run` needs, where the file was decoded.

        `platform` is the screen's, and `device` is where the model will run: "cpu", "cuda" or None for here.
        """
        raise NotImplementedError

    def load(self, device: str | None, threads: int | None) -> Any:
        """The model, to run on `device` with `threads` cores. A process loads it once, when first needed."""

    def run(self, batch: Sequence[Any], model: Any) -> Sequence[Row]:
        """A row for each result of `prepare` in `batch`, by the `model` from `load`."""
        return batch

    @classmethod
    def choose(cls, asked: str | None, stored: Settings | None) -> Settings:
        """Settings for the value of `option` that was `asked` for, or else from the index's `stored` ones."""
        return {}

    @cached_property
    def digest(self) -> str:
        """16 hex digits, which are equal for two products exactly when they make the same rows."""
        return digest_of([self.name, self.version, self.settings])[:16]

    @property
    def weights(self) -> str | None:
        """The name or path of the weights, which every worker must reach."""
        return None

    def key(self, sha256: str, platform: str) -> str:
        """What a row is stored under: its file's `sha256`, and after that `platform` if the row needs it."""
        return sha256

    def to_columns(self, row: Row) -> dict[str, Any]:
        """The values to store for `row`, by column."""
        return asdict(cast(Any, row))

    @classmethod
    def from_columns(cls, columns: Mapping[str, Any]) -> Row:
        """The row whose stored values are `columns`, which an earlier version may have written."""
        return cast(Row, cls.row_type(**columns))


@cache
def known_products() -> dict[str, type[Product[Any]]]:
    """Every product in this package, by name."""
    modules = [import_module(found.name) for found in pkgutil.iter_modules(__path__, f"{__name__}.")]
    members = (member for module in modules for member in vars(module).values())
    return {it.name: it for it in members if Product in getattr(it, "__mro__", ())[1:]}
