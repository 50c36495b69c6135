"""Run the service on this machine, on a Ray of its own."""

import logging
import os
import signal
import socket
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from uiscope.errors import Failure, InputError
from uiscope.index.snapshot import Snapshot
from uiscope.pipelines.execution.cluster import ray_session
from uiscope.pipelines.execution.environment import temporary_environment
from uiscope.service.access import TOKEN_VARIABLE, is_loopback

# Serve reads these when it is imported.
_SERVE_SETTINGS = {
    # Each of these would listen on every interface.
    "RAY_SERVE_ENABLE_HA_PROXY": "0",
    "RAY_SERVE_ENABLE_DIRECT_INGRESS": "0",
    "RAY_SERVE_THROUGHPUT_OPTIMIZED": "0",
    # A call over gRPC takes half the time of one through Ray's object store, but stops at 4 MB by default.
    "RAY_SERVE_USE_GRPC_BY_DEFAULT": "1",
    "RAY_SERVE_REPLICA_GRPC_MAX_MESSAGE_LENGTH": str(2**30),
    # No handler blocks its event loop, so requests need not hop between threads.
    "RAY_SERVE_RUN_USER_CODE_IN_SEPARATE_THREAD": "0",
    "RAY_SERVE_RUN_ROUTER_IN_SEPARATE_LOOP": "0",
}
_REQUEST_SECONDS = 150


@dataclass(frozen=True)
class Service:
    """The answer of `serve`: where it listened, and on which index."""

    url: str
    index: str


def run_service(
    index: str, host: str, port: int, allowed_hosts: Sequence[str], report: Callable[[str], None]
) -> Service:
    """Serve `index` at `host` and `port` (0 for any) until a signal. `allowed_hosts` are a proxy's names.

    `report` gets the lines for people: the address, then any error that a replica logs.
    """
    has_token = bool(os.environ.get(TOKEN_VARIABLE, "").strip())
    if not has_token and (allowed_hosts or not is_loopback(host)):
        exposed = allowed_hosts[0] if allowed_hosts else host
        raise InputError(
            f'Other machines may reach "{exposed}". Set {TOKEN_VARIABLE} to a long secret first.'
        )
    uri, reservation = Snapshot.open(index).store.uri, _reserve(host, port)
    port = reservation.getsockname()[1]
    service = Service(f"http://{f'[{host}]' if ':' in host else host}:{port}", uri)
    hosts = [name.lower() for name in allowed_hosts] if is_loopback(host) else None

    report(f"Starting on {uri}. A machine's first start takes a minute longer, to prepare the models.")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        reservation,
        temporary_environment(_SERVE_SETTINGS),
        TemporaryDirectory() as logs,
        ray_session("local"),
    ):
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # Ray has put in its own.
        from ray import serve

        from uiscope.service.application import Settings, application

        logging.getLogger("ray.serve").addFilter(lambda record: record.levelno >= logging.ERROR)
        errors_only = {"log_level": "ERROR", "enable_access_log": False, "logs_dir": logs}
        try:
            options = {"host": host, "port": port, "request_timeout_s": _REQUEST_SECONDS}
            serve.start(http_options=options, logging_config=errors_only)
            serve.run(application(Settings(index=uri), hosts), name="uiscope", logging_config=errors_only)
        except RuntimeError as error:
            parts = [it for app in serve.status().applications.values() for it in app.deployments.values()]
            tracebacks = [part.message for part in parts if part.status == "DEPLOY_FAILED"] or [str(error)]
            raise Failure(f"The service did not start. {tracebacks[0].strip().splitlines()[-1]}") from error
        with suppress(KeyboardInterrupt):
            report(f"Serving {uri} at {service.url} (Ctrl-C stops it)")
            for line in _new_lines(Path(logs)):
                report(line)
        serve.delete("uiscope")  # Lets the requests in hand finish.
    return service


def _new_lines(folder: Path) -> Iterator[str]:
    """Each line of the logs in `folder` as it is written, without end."""
    offsets: dict[Path, int] = {}
    while True:
        time.sleep(1)
        for log in folder.glob("*.log"):
            with log.open(errors="replace") as file:
                file.seek(offsets.get(log, 0))
                yield from file.read().splitlines()
                offsets[log] = file.tell()


def _reserve(host: str, port: int) -> socket.socket:
    """Hold a free port for Serve, against Ray's own servers and any other `uiscope serve`.

    Serve binds with SO_REUSEPORT, so two of them would share a port and each get half the requests. The
    reservation never listens. It lets in only sockets with that option, and so no other command's `claim`.
    """
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        with socket.create_server((host, port), family=family) as claim:  # Only one process can get this.
            claim.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
            reservation = socket.socket(family)
            reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
            # SO_REUSEADDR gets past a stopped server's closed connections. Left on, it would let a claim in.
            reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            reservation.bind(claim.getsockname())
            reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 0)
    except (OSError, OverflowError) as error:
        raise InputError(f"Cannot listen on {host} port {port}: {error}") from error
    return reservation
