"""What the replicas behind the ingress share."""

import os

import ray

from uiscope.pipelines.execution.ray_hooks import listen_on_node_address


def start_backend() -> None:
    """Listen on the node's address alone, and yield the CPU to the ingress, whose refusals must be quick."""
    listen_on_node_address()
    os.nice(10)


def node_cores() -> int:
    """As Ray counts them, which respects a container's limit."""
    own = ray.get_runtime_context().get_node_id()
    return max(1, *(int(node["Resources"].get("CPU", 0)) for node in ray.nodes() if node["NodeID"] == own))
