"""Keep the latest snapshot of an index loaded, and the last good one when storage fails."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Any, cast

from uiscope.errors import UiscopeError
from uiscope.index.manifest import Manifest, SetEntry, latest_number, read_manifest, require_latest
from uiscope.index.screens import read_names
from uiscope.index.snapshot import Snapshot
from uiscope.storage.store import StorageFault, Store, open_store
from uiscope.transport.sets import Vectors

STORAGE_DOWN = "The index's storage is down, and this answer needs it."
_POLL_SECONDS = 1.0
_SLOWEST_POLL_SECONDS = 5.0
_POLLS_PER_REREAD = 5
_POLLS_PER_RETRY = 30  # Of a snapshot that failed to load, which may read all its vectors each time.

_log = logging.getLogger("ray.serve")


class LoadedSnapshot(Snapshot):
    """A snapshot whose names and vectors are at hand, so that only pictures need its store."""

    @cached_property
    def _names(self) -> list[str]:
        """One for each row of `vectors`."""
        return read_names(self.store, self.sets)

    def load(self) -> None:
        _ = self._names, self.raw_embeddings, self.vectors

    def names_of(self, rows: Sequence[int]) -> list[str]:
        return [self._names[row] for row in rows]

    def screen_names(self, entry: SetEntry) -> list[str]:
        return self._names[self.rows(entry)]

    def embeddings(self, entry: SetEntry) -> Vectors:
        return self.raw_embeddings.vectors[self.rows(entry)]

    def set_vectors(self, entry: SetEntry) -> Vectors:
        return self.vectors.vectors[self.rows(entry)]


@dataclass(frozen=True)
class SnapshotStatus:
    """Which snapshot a replica serves. `behind` says that there is a newer one, which failed to load."""

    snapshot: int
    created: str
    storage_down: bool
    behind: bool


class Follower:
    """Keeps `snapshot` at the latest, switching once `prepare` has finished. A request reads it once."""

    def __init__(self, index: str, prepare: Callable[[LoadedSnapshot], None]) -> None:
        self._store, self._prepare = open_store(index), prepare
        self._asking_since: float | None = None
        self._unreachable = self._behind = False
        self.snapshot = self._load(require_latest(self._store))
        self._seen = self.snapshot.number

    def start(self) -> None:
        threading.Thread(target=self._follow, name="follower", daemon=True).start()

    def storage_down(self) -> bool:
        """A store that hangs counts too."""
        since = self._asking_since
        return self._unreachable or (since is not None and time.monotonic() - since > _SLOWEST_POLL_SECONDS)

    def status(self) -> SnapshotStatus:
        snapshot = self.snapshot
        return SnapshotStatus(snapshot.number, snapshot.manifest.created, self.storage_down(), self._behind)

    def check(self, reread: bool = True) -> None:
        """Look for another snapshot. An index built again may repeat a number, which `reread` finds out."""
        seen, number = self._seen, self._latest_number()
        self._seen, self._unreachable = number, not number
        if not number or (number == seen and not reread):
            return
        try:
            manifest = read_manifest(self._store, number)
            if manifest.commit_id != self.snapshot.manifest.commit_id:
                self.snapshot = self._load(manifest)
            self._behind = False
        except Exception as error:
            if not self._behind:
                log = _log.error if isinstance(error, UiscopeError) else _log.exception
                log("Snapshot %d: %s Still serving snapshot %d.", number, error, self.snapshot.number)
            self._behind = True

    def _follow(self) -> None:
        for poll in count(1):
            time.sleep(_POLL_SECONDS)
            self.check(reread=poll % (_POLLS_PER_RETRY if self._behind else _POLLS_PER_REREAD) == 0)

    def _latest_number(self) -> int:
        """0 if the store fails or has no index."""
        self._asking_since = time.monotonic()
        try:
            return latest_number(self._store)
        except Exception as error:
            if not self._unreachable:
                _log.error("%s Still serving snapshot %d.", error, self.snapshot.number)
            return 0
        finally:
            self._asking_since = None

    def _load(self, manifest: Manifest) -> LoadedSnapshot:
        snapshot = LoadedSnapshot(cast(Store, _FailingFast(self._store, self.storage_down)), manifest)
        snapshot.load()
        self._prepare(snapshot)
        return snapshot


@dataclass(frozen=True)
class _FailingFast:
    """A store that is not asked while it is down: its retries would hold every thread for minutes."""

    store: Store
    is_down: Callable[[], bool]

    @property
    def uri(self) -> str:
        return self.store.uri

    def __getattr__(self, name: str) -> Any:
        if self.is_down():
            raise StorageFault(STORAGE_DOWN)
        return getattr(self.store, name)
