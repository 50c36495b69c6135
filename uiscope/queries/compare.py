"""Which screens of two sets match?"""

from dataclasses import dataclass

from uiscope.catalogue.listing import Rejected
from uiscope.index.snapshot import Snapshot
from uiscope.queries.emphasis import Emphasis, Flow, Focus, Ignore, Only
from uiscope.queries.query_screens import OtherSet, QuerySet
from uiscope.queries.question import question


@dataclass(frozen=True)
class Match:
    """Two screens that the plan joins: it moves `mass` from `a` to `b`, at the cosine distance `cost`."""

    a: str
    b: str
    mass: float
    cost: float


@dataclass(frozen=True)
class Comparison:
    """The answer of `compare`: the whole plan, closest match first. Mass times cost sums to `distance`."""

    snapshot: int
    a: str
    b: str
    distance: float
    matches: list[Match]
    rejected: list[Rejected]


@question("compare", "Show which screens of two sets match.", route="/compare", has_view=True)
def compare(
    snapshot: Snapshot,
    a: QuerySet,
    b: OtherSet,
    focus: Focus = (),
    ignore: Ignore = (),
    only: Only = (),
    flow: Flow = False,
) -> Comparison:
    """The optimal transport plan from `a`, whose screens `focus`, `ignore` and `only` weigh, to `b`."""
    from uiscope.transport.plans import optimal_plan

    plan = optimal_plan(a.vectors, b.vectors, Emphasis(focus, ignore, only).weights(a), flow)
    matches = [
        Match(a.screens[row], b.screens[column], float(mass), float(cost))
        for row, column, mass, cost in zip(plan.rows, plan.columns, plan.mass, plan.cost, strict=True)
    ]
    matches.sort(key=lambda match: match.cost)
    return Comparison(snapshot.number, a.name, b.name, plan.distance, matches, a.rejected + b.rejected)
