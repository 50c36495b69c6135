"""Changes to Serve's replicas, for which it has no option. A deployment's constructor makes them."""

import os
from typing import Any

import ray
from ray._common.network_utils import build_address
from ray._common.tls_utils import add_port_to_grpc_server
from ray.serve._private import replica
from ray.serve._private.http_util import ASGIReceiveProxy


def listen_on_node_address() -> None:
    """Serve would open the replica's gRPC port on every interface. An embedded node's address is loopback."""
    address = build_address(ray.util.get_node_ip_address(), 0)
    replica.add_port_to_grpc_server = lambda server, _: add_port_to_grpc_server(server, address)


def give_way_to_the_ingress() -> None:
    """Lower this thread's priority, which new ones inherit. A starved ingress would refuse requests late."""
    os.nice(10)


def fetch_no_empty_bodies() -> None:
    """Serve would call back to its proxy for the body of each GET, which costs more than most queries."""
    replica.ASGIReceiveProxy = _Receiver


class _Receiver(ASGIReceiveProxy):
    """The proxy still cancels a request whose client has gone."""

    def __init__(self, scope: dict[str, Any], *arguments: Any) -> None:
        super().__init__(scope, *arguments)
        self._is_get = scope.get("method") == "GET"

    async def fetch_until_disconnect(self) -> None:
        if self._is_get:
            self.queue.put_nowait({"type": "http.request", "body": b"", "more_body": False})
        else:
            await super().fetch_until_disconnect()
