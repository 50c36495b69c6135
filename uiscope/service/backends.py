"""The ingress's view of the other deployments: calls to them, and how they are doing."""

import asyncio
import math
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal

from ray.exceptions import RayActorError
from ray.serve.exceptions import BackPressureError, DeploymentUnavailableError
from ray.serve.handle import DeploymentHandle

from uiscope.errors import UiscopeError
from uiscope.service.following import SnapshotStatus
from uiscope.service.limits import ANSWER_SECONDS, Busy
from uiscope.service.metrics import Metrics

_PING_SECONDS = 1.0
_LONGEST_SILENCE_SECONDS = 10.0


@dataclass(frozen=True)
class Health:
    """The answer of `/healthz`. While `degraded`, the last snapshot is served. `unavailable` is a 503."""

    status: Literal["ok", "degraded", "unavailable"]
    snapshot: int
    storage: Literal["ok", "down"]
    problems: list[str]


class Backend:
    """A handle on one deployment, which knows when that last answered."""

    def __init__(self, name: str, handle: DeploymentHandle, metrics: Metrics) -> None:
        self.name, self._handle = name, handle
        self._depth, self._batch_size = metrics.queue_depth.labels(name), metrics.batch_size
        self._heard = -math.inf
        self.is_behind = False

    @property
    def is_silent(self) -> bool:
        return time.monotonic() - self._heard > _LONGEST_SILENCE_SECONDS

    async def call(self, method: str, *arguments: object) -> Any:
        """The method's result. Overload and lost replicas raise `Busy`."""
        response = getattr(self._handle, method).remote(*arguments)
        try:
            with self._depth.track_inprogress():
                async with asyncio.timeout(ANSWER_SECONDS):
                    result = await response
        except BackPressureError:
            raise Busy(f"The {self.name} queue is full.") from None
        except (RayActorError, DeploymentUnavailableError):
            raise Busy(f"A {self.name} replica is restarting.") from None
        except TimeoutError:
            response.cancel()
            raise Busy(f"No {self.name} replica answered within {ANSWER_SECONDS} seconds.") from None
        self._heard = time.monotonic()
        if isinstance(result, UiscopeError):
            raise result
        for size in getattr(result, "batches", ()):
            self._batch_size.labels(self.name).observe(size)
        return result


class Backends:
    """The ingress's deployments. They are pinged in the background, so a health check waits in no queue."""

    def __init__(
        self, retrieval: DeploymentHandle, encoder: DeploymentHandle, saliency: DeploymentHandle
    ) -> None:
        self.metrics = Metrics()
        self.retrieval = Backend("retrieval", retrieval, self.metrics)
        self.encoder = Backend("encoder", encoder, self.metrics)
        self.saliency = Backend("saliency", saliency, self.metrics)
        self._all = (self.retrieval, self.encoder, self.saliency)
        self._watchers: list[asyncio.Task[None]] = []
        self.status: SnapshotStatus

    async def start(self) -> None:
        """Returns once every deployment has answered, which is when its models are loaded."""
        self._watchers = [asyncio.create_task(self._watch(backend)) for backend in self._all]
        while any(backend.is_silent for backend in self._all):
            await asyncio.sleep(0.1)
        self.metrics.snapshot.set_function(lambda: self.status.snapshot)
        self.metrics.snapshot_age.set_function(self.snapshot_age)
        self.metrics.storage_up.set_function(lambda: not self.status.storage_down)

    def snapshot_age(self) -> float:
        created = self.status.created
        return (datetime.now(UTC) - datetime.fromisoformat(created)).total_seconds() if created else math.nan

    def health(self) -> Health:
        """Anyone may read this, so it names no location."""
        status = self.status
        problems = [f"The {backend.name} deployment is silent." for backend in self._all if backend.is_silent]
        if status.storage_down:
            problems.append("Storage is down. The last snapshot is still served, without its pictures.")
        if any(backend.is_behind for backend in self._all):
            problems.append("The latest snapshot could not be loaded.")
        return Health(
            status="unavailable" if self.retrieval.is_silent else "degraded" if problems else "ok",
            snapshot=status.snapshot,
            storage="down" if status.storage_down else "ok",
            problems=problems,
        )

    async def _watch(self, backend: Backend) -> None:
        while True:
            with suppress(Exception):  # Whatever the cause, it shows as silence.
                if status := await backend.call("ping"):
                    backend.is_behind = status.behind
                    if backend is self.retrieval:
                        self.status = status
            await asyncio.sleep(_PING_SECONDS)
