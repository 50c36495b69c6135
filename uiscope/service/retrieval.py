"""The replica that answers from the index. It loads no model."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from uiscope.queries.ranking import is_too_many
from uiscope.service.adjustments import give_way_to_the_ingress, listen_on_node_address
from uiscope.service.following import STORAGE_DOWN, Follower, Served, Standing
from uiscope.service.messages import Embedded, Reply, answer, returning_errors
from uiscope.service.questions import AppsQuestion, CompareQuestion, Question
from uiscope.storage.store import StorageFault

_THREADS = 64  # Far more than requests run at once, so that abandoned reads leave enough.
_PATIENCE_SECONDS = 2.0


class Retrieval:
    def __init__(self, index: str) -> None:
        listen_on_node_address()
        give_way_to_the_ingress()
        self._threads = ThreadPoolExecutor(_THREADS)
        self._follower = Follower(index, _warm_up)
        self._follower.start()

    async def ping(self) -> Standing:
        return self._follower.standing()

    @returning_errors
    async def ask(self, question: Question, *embedded: Embedded | None) -> Reply:
        reply = asyncio.wrap_future(self._threads.submit(answer, self._follower, question, embedded))
        # A read that began before the store was known to hang would hold this replica's slot for minutes.
        while not (await asyncio.wait([reply], timeout=_PATIENCE_SECONDS))[0]:
            if self._follower.storage_down():
                reply.cancel()
                raise StorageFault(STORAGE_DOWN)
        return reply.result()


def _warm_up(snapshot: Served) -> None:
    """Read all that queries would read on first use, and load the compiled solver."""
    _ = snapshot.sketch, snapshot.outlines, snapshot.stored_distances, snapshot.neighbours
    if is_too_many(snapshot.manifest.screens, snapshot.recipe.dim):
        _ = snapshot.shortlist, snapshot.raw_shortlist
    if snapshot.sets:
        name = str(min(snapshot.sets, key=lambda entry: entry.screens).id)
        AppsQuestion(set=name, all_sets=True, flow=True).answer(snapshot)
        CompareQuestion(a=name, b=name).answer(snapshot)
