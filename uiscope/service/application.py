"""The Ray Serve application: four deployments, which a config can scale apart."""

import os
from collections.abc import Collection
from typing import Any

import ray
from pydantic import BaseModel, ConfigDict, Field
from ray import serve
from ray.serve.config import BackpressureConfig
from ray.serve.handle import DeploymentHandle

from uiscope.errors import InputError
from uiscope.pipelines.execution.ray_hooks import listen_on_node_address
from uiscope.service.access import TOKEN_VARIABLE, Access
from uiscope.service.attention import Saliency
from uiscope.service.backends import Backends
from uiscope.service.batching import BATCH
from uiscope.service.encoder import Encoder
from uiscope.service.limits import RETRY_SECONDS
from uiscope.service.retrieval import Retrieval
from uiscope.service.web import build_web

# Replicas idle most of the time, and indexing sizes itself by the CPUs that are left unreserved.
_CPU_SHARE = 0.05
_GPU_SHARE = 0.1
_RETRIEVAL_THREADS = 4
_QUEUED = 32
_IN_THE_INGRESS = 256


class Settings(BaseModel):
    """The service's settings, which a Serve config gives as `args`.

    `threads` is for each model on a CPU, and defaults to its node's cores. `gpu_share` is the part of a GPU
    that each model replica reserves, and defaults to a tenth if the cluster has one.
    """

    model_config = ConfigDict(extra="forbid")

    index: str
    threads: int | None = Field(default=None, ge=1)
    gpu_share: float | None = Field(default=None, ge=0, le=1)


@serve.ingress()
class Ingress:
    """The deployment that takes requests. `hosts` is None unless it is known to listen on loopback alone."""

    def __init__(
        self,
        retrieval: DeploymentHandle,
        encoder: DeploymentHandle,
        saliency: DeploymentHandle,
        hosts: frozenset[str] | None,
    ) -> None:
        listen_on_node_address()
        # Read here, so that it is in no argument that Ray stores or shows.
        self._access = Access(os.environ.get(TOKEN_VARIABLE, "").strip(), hosts)
        if hosts is None and not self._access.token:
            raise InputError(f"Other machines may reach this service, so set {TOKEN_VARIABLE} on every node.")
        self._backends = Backends(retrieval, encoder, saliency)

    async def __serve_build_asgi_app__(self) -> Any:
        await self._backends.start()
        return build_web(self._backends, self._access)


def build(args: Settings) -> serve.Application:
    """For a Serve config's `args`. That decides where to listen, unseen from here, so a token is a must."""
    return application(args, hosts=None)


def application(settings: Settings, hosts: Collection[str] | None) -> serve.Application:
    """The deployments, bound to `settings`. `hosts` is as in `Ingress`."""
    gpus = settings.gpu_share
    if gpus is None:
        gpus = _GPU_SHARE if ray.cluster_resources().get("GPU") else 0
    return _deployment("Ingress", Ingress, _IN_THE_INGRESS).bind(
        _deployment("Retrieval", Retrieval, _RETRIEVAL_THREADS).bind(settings.index),
        _deployment("Encoder", Encoder, BATCH, gpus).bind(settings.index, settings.threads),
        _deployment("Saliency", Saliency, BATCH, gpus).bind(settings.threads),
        None if hosts is None else frozenset(hosts),
    )


def _deployment(name: str, kind: type, at_once: int, gpus: float = 0) -> serve.Deployment:
    return serve.deployment(
        kind,
        name=name,
        max_ongoing_requests=at_once,
        max_queued_requests=_QUEUED,
        backpressure_config=BackpressureConfig(retry_after_s=RETRY_SECONDS),
        max_constructor_retry_count=2,
        health_check_period_s=2,
        graceful_shutdown_wait_loop_s=0.2,
        ray_actor_options={"num_cpus": _CPU_SHARE, "num_gpus": gpus},
    )
