"""Which screens are the reddest? A whole question, which works once this file is in `uiscope/queries/`."""

from dataclasses import dataclass
from typing import Annotated

from uiscope.products.toy_product import TintProduct

from uiscope.index.snapshot import Snapshot
from uiscope.parameters import about
from uiscope.queries.query_screens import QuerySet
from uiscope.queries.question import Count, question


@dataclass(frozen=True)
class Reddest:
    snapshot: int
    screens: list[str]


@question("reddest", "List a set's reddest screens.", route="/reddest", needs=["tint"])
def reddest(
    snapshot: Snapshot,
    set: QuerySet,
    k: Count = 2,
    least_first: Annotated[bool, about("start from the other end")] = False,
) -> Reddest:
    reds = [tint.red if tint else 0 for tint in set.read(TintProduct, range(len(set.screens)))]
    ranked = sorted(zip(reds, set.screens, strict=True), reverse=not least_first)
    return Reddest(snapshot.number, [name for _, name in ranked[:k]])
