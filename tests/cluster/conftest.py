"""One Ray cluster of a head and two workers, which reach SeaweedFS through a proxy."""

import os
import uuid
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import pytest

from uiscope.index.snapshot import Snapshot
from uiscope.pipelines.execution.cluster import ray_session

from ..conftest import S3_KEYS
from .indexes import FLAGS, Reference, fill
from .nodes import PATIENCE, Cluster, wait_until
from .proxy import Proxy, Request

RAY_SETTINGS = {
    # A node that refuses connections is given up within seconds, and one that is only slow is not.
    "RAY_health_check_period_ms": "300",
    "RAY_health_check_failure_threshold": "15",
    "RAY_agent_register_timeout_ms": str(1000 * PATIENCE),
    "RAY_raylet_start_wait_time_s": str(PATIENCE),
    "RAY_worker_register_timeout_seconds": str(PATIENCE),
    "RAY_DASHBOARD_STARTUP_TIMEOUT_S": str(PATIENCE),
    "RAY_DASHBOARD_SUBPROCESS_MODULE_WAIT_READY_TIMEOUT": str(PATIENCE),
}


@pytest.fixture(scope="session")
def proxy(seaweedfs):
    with Proxy(seaweedfs[0]) as server:
        yield server
        server.shutdown()


@pytest.fixture(scope="session")
def cluster(proxy):
    s3 = S3_KEYS | {"AWS_ENDPOINT_URL": proxy.url}
    running = Cluster(os.environ | s3 | RAY_SETTINGS | {"PYTHONPATH": str(Path(__file__).with_name("hooks"))})
    running.settings |= s3
    yield running
    assert running.stop() == []


@pytest.fixture(scope="session")
def new_prefix(seaweedfs):
    return lambda: f"s3://{seaweedfs[1]}/{uuid.uuid4().hex}"


@pytest.fixture(scope="session")
def reference(cluster, new_prefix):
    with patch.dict(os.environ, cluster.settings):
        source, index = fill(new_prefix()), new_prefix()
        embedded = cluster.uiscope("index", source, index, *FLAGS, "--ray-address=local")
        _, errors = embedded.communicate(timeout=PATIENCE)
        assert embedded.returncode == 0, errors
        return Reference(source, index)


@pytest.fixture(scope="module", autouse=True)
def connected(cluster):
    """Commands in this process run on the cluster, whose workers then stay warm from test to test."""
    from ray._raylet import AuthenticationTokenLoader

    with patch.dict(os.environ, cluster.settings):
        AuthenticationTokenLoader.instance().reset_cache()
        with ray_session():
            yield
    AuthenticationTokenLoader.instance().reset_cache()


@pytest.fixture(autouse=True)
def undisturbed(proxy):
    proxy.reset()
    yield
    proxy.reset()


@pytest.fixture
def watched_by_a_reader(proxy, reference):
    """Reads each snapshot in full the moment it exists, before its writer is told so."""
    seen = []

    def read(index):
        rule, proxy.rule = proxy.rule, Request.relay
        try:
            seen.append(len(reference.assert_whole(Snapshot.open(index))))
        except Exception as error:
            seen.append(error)
        finally:
            proxy.rule = rule

    proxy.on_commit = read
    yield
    assert seen and all(isinstance(rows, int) for rows in seen), seen


@pytest.fixture
def extra_node(cluster):
    """`with extra_node(*options) as node_id`: a node that joins for that long."""
    import ray

    @contextmanager
    def joined(*options, prefix=()):
        script, node_id = cluster.join(*options, prefix=prefix)

        def is_alive():
            return any(node["Alive"] and node["NodeID"] == node_id for node in ray.nodes())

        try:
            wait_until(is_alive)
            yield node_id
        finally:
            script.terminate()
            wait_until(lambda: not is_alive())

    return joined
