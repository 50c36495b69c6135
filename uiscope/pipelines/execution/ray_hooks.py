"""Every private name of Ray that uiscope relies on. Ray has no public option for any of these."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any


@contextmanager
def without_sigterm_handler() -> Iterator[None]:
    """Keep `ray.init` from installing its handler, which kills its processes under a live driver."""
    from ray._private import utils

    with _replaced(utils, "set_sigterm_handler", _do_nothing):
        yield


@contextmanager
def private_node() -> Iterator[None]:
    """Make a Ray that starts inside use loopback and `$RAY_AUTH_TOKEN`, and leave out what it does not need.

    Its API server would ask cloud metadata addresses, even with the dashboard off.
    """
    from ray._private import ray_constants
    from ray._private.node import Node
    from ray._raylet import AuthenticationTokenLoader

    with ExitStack() as stack:
        stack.enter_context(_replaced(ray_constants, "ENABLE_RAY_CLUSTER", False))
        for method in ("start_api_server", "start_monitor", "start_log_monitor"):
            stack.enter_context(_replaced(Node, method, _do_nothing))
        forget_token = AuthenticationTokenLoader.instance().reset_cache
        forget_token()
        stack.callback(forget_token)
        yield


def start_node(folder: str, labels: Mapping[str, str]) -> None:
    """Start Ray on this machine, with its logs and sockets in `folder` and `labels` on its node."""
    import ray

    ray.init(
        "local",
        include_dashboard=False,
        logging_level=logging.ERROR,
        log_to_driver=False,
        labels=dict(labels),
        _temp_dir=folder,
    )


def listen_on_node_address() -> None:
    """Serve would open a replica's gRPC port on every interface. An embedded node's address is loopback."""
    from ray._common.network_utils import build_address
    from ray.serve._private import replica
    from ray.util import get_node_ip_address

    add_port, address = replica.add_port_to_grpc_server, build_address(get_node_ip_address(), 0)
    replica.add_port_to_grpc_server = lambda server, _: add_port(server, address)


async def cluster_store(operation: str, *arguments: object, **options: object) -> Any:
    """Run `operation`, such as put or exists, on the key-value store that the cluster's head keeps."""
    from ray.experimental.internal_kv import internal_kv_get_gcs_client

    method = getattr(internal_kv_get_gcs_client(), f"async_internal_kv_{operation}")
    return await method(*arguments, **options)


@contextmanager
def _replaced(owner: object, name: str, value: object) -> Iterator[None]:
    original = getattr(owner, name)  # Fails before anything starts if Ray has renamed it.
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, original)


def _do_nothing(*_arguments: object, **_options: object) -> None:
    pass
