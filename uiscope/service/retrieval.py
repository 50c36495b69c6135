"""The replica that answers from the index. It loads no model."""

import asyncio
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from uiscope.queries.apps import similar_apps
from uiscope.queries.compare import compare
from uiscope.queries.query_screens import indexed_query
from uiscope.queries.question import declared_questions, find_question
from uiscope.queries.ranking import is_too_many
from uiscope.service.following import STORAGE_DOWN, Follower, LoadedSnapshot, SnapshotStatus
from uiscope.service.messages import Reply, answer, returning_errors
from uiscope.service.replicas import start_backend
from uiscope.storage.store import StorageFault

_THREADS = 64  # Far more than requests run at once, so that abandoned reads leave enough.
_PATIENCE_SECONDS = 2.0


class Retrieval:
    """The deployment that answers questions from the index."""

    def __init__(self, index: str) -> None:
        start_backend()
        for command in declared_questions():  # So that no request waits for an import.
            find_question(command)
        self._threads = ThreadPoolExecutor(_THREADS)
        self._follower = Follower(index, _warm_up)
        self._follower.start()

    async def ping(self) -> SnapshotStatus:
        return self._follower.status()

    @returning_errors
    async def ask(self, command: str, given: Mapping[str, Any]) -> Reply:
        reply = asyncio.wrap_future(self._threads.submit(answer, self._follower, command, given))
        # A read that began before the store was known to hang would hold this replica's slot for minutes.
        while not (await asyncio.wait([reply], timeout=_PATIENCE_SECONDS))[0]:
            if self._follower.storage_down():
                reply.cancel()
                raise StorageFault(STORAGE_DOWN)
        return reply.result()


def _warm_up(snapshot: LoadedSnapshot) -> None:
    """Read all that queries would read on first use, and load the compiled solver."""
    _ = snapshot.sketch, snapshot.centroids, snapshot.stored_distances, snapshot.neighbours
    if is_too_many(snapshot.manifest.screens, snapshot.recipe.dim):
        _ = snapshot.shortlist, snapshot.raw_shortlist
    if snapshot.sets:
        smallest = indexed_query(snapshot, min(snapshot.sets, key=lambda entry: entry.screens))
        similar_apps(snapshot, smallest, all_sets=True, flow=True)
        compare(snapshot, smallest, smallest)
