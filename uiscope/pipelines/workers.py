"""Before work starts on a cluster: wait for its workers, and check that they see the local paths."""

import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from uiscope.errors import Failure, InputError
from uiscope.pipelines.execution.cluster import is_embedded, ray_session

_SECONDS_TO_NOTICE = 10  # How long Ray may take to count resources that are already there.


@dataclass(frozen=True)
class Workers:
    """The free GPUs and cores to wait for. With `gpus` None, a run takes whichever GPUs it finds."""

    gpus: int | None = None
    cpus: int = 0
    wait_minutes: float = 15


@contextmanager
def ready_cluster(
    address: str | None, workers: Workers, read: Iterable[str], written: Iterable[str]
) -> Iterator[None]:
    """A `ray_session` at `address` whose `workers` have come, and see local paths `read` and `written`."""
    with ray_session(address):
        _wait_for(workers)
        _check_shared(*([Path(uri) for uri in uris if Path(uri).is_absolute()] for uris in (read, written)))
        yield


def live_nodes() -> list[dict[str, Any]]:
    """Ray's description of each node that is up."""
    import ray

    return [node for node in ray.nodes() if node["Alive"]]


def node_name(host: str, node_id: str) -> str:
    """How run records and errors name the node `node_id` on `host`."""
    return f"{host}/{node_id[:8]}"


def _wait_for(workers: Workers) -> None:
    import ray
    from ray.util import placement_group, remove_placement_group

    nodes = live_nodes()
    has_cores = any(node["Resources"].get("CPU") for node in nodes)
    wanted = {"GPU": workers.gpus or 0, "CPU": workers.cpus or int(not has_cores)}

    def lacking() -> str:
        free = ray.available_resources()
        return " and ".join(
            f"{count} free {kind}{'s' * (count > 1)} (free now: {free.get(kind, 0):g})"
            for kind, count in wanted.items()
            if free.get(kind, 0) < count
        )

    if not (any(wanted.values()) and (short := lacking())):
        return
    if is_embedded():
        raise Failure(f"This machine does not have {short}. Ask for fewer, or name a cluster.")
    print(f"Waiting up to {workers.wait_minutes:g} minutes for {short}.", file=sys.stderr)
    # Unlike `request_resources`, a placement group is this job's alone, and goes when the job does.
    group = placement_group([{kind: 1} for kind, count in wanted.items() for _ in range(count)])
    try:
        if not group.wait(60 * workers.wait_minutes):
            raise Failure(f"Gave up waiting for {lacking() or short} after {workers.wait_minutes:g} minutes.")
    finally:
        remove_placement_group(group)
    deadline = time.monotonic() + _SECONDS_TO_NOTICE
    while lacking() and time.monotonic() < deadline:
        time.sleep(0.1)


def _check_shared(read: list[Path], written: list[Path]) -> None:
    import ray
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    here = ray.get_runtime_context().get_node_id()
    others = [node for node in live_nodes() if node["NodeID"] != here]
    if not (others and (read or written)):
        return
    with ExitStack() as stack:
        # The same folder may exist on another node and be another folder, so look for a file in it.
        witnesses = {file: path for path in read if (file := _any_file(path))}
        for path in written:
            folder = next(folder for folder in (path, *path.parents) if folder.is_dir())
            probe = stack.enter_context(tempfile.NamedTemporaryFile(dir=folder, prefix="."))
            witnesses[Path(probe.name)] = path
        look = ray.remote(num_cpus=0)(lambda: [path for file, path in witnesses.items() if not file.exists()])
        places = (NodeAffinitySchedulingStrategy(node["NodeID"], soft=True) for node in others)
        answers = [look.options(scheduling_strategy=place).remote() for place in places]
        for node, unseen in zip(others, ray.get(answers), strict=True):
            if unseen:
                raise InputError(
                    f"The node {node_name(node['NodeManagerHostname'], node['NodeID'])} cannot see "
                    f"{unseen[0]}. Use an s3:// prefix, or a folder that every node mounts."
                )


def _any_file(path: Path) -> Path | None:
    return path if path.is_file() else next((file for file in path.rglob("[!.]*") if file.is_file()), None)
