"""Connect to a Ray cluster, or run a private one for the length of a command."""

import logging
import os
import secrets
import signal
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil

from uiscope.errors import Failure, UiscopeError
from uiscope.pipelines.execution import ray_hooks
from uiscope.pipelines.execution.environment import temporary_environment

_EMBEDDED_LABEL = "uiscope-embedded"
_NODE_VARIABLE = "UISCOPE_RAY_NODE"  # Set while Ray starts, so that its processes inherit it.
_QUIET = {
    "RAY_BACKEND_LOG_LEVEL": "fatal",
    "RAY_DISABLE_FAILURE_SIGNAL_HANDLER": "1",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_DATA_DISABLE_PROGRESS_BARS": "1",
}


@contextmanager
def ray_session(address: str | None = None) -> Iterator[None]:
    """Ray is usable inside: the caller's own connection, else `address` or `$RAY_ADDRESS`, else embedded.

    uiscope's errors in tasks and actors come out as themselves.
    """
    address = address or os.environ.get("RAY_ADDRESS") or "local"
    with ExitStack() as stack:
        debugger = {"PYTHONBREAKPOINT": os.environ.get("PYTHONBREAKPOINT") or "pdb.set_trace"}
        stack.enter_context(temporary_environment(_QUIET | debugger))
        with _muted_stderr():  # Ray's C++ core announces its log level there.
            import ray

            if not ray.is_initialized():
                stack.enter_context(_unwinding_on_sigterm())
                with ray_hooks.without_sigterm_handler():
                    stack.enter_context(_embedded() if address == "local" else _connected(address))
                os.environ.update(debugger)  # Ray has put in its own, and would leave it there.
        try:
            yield
        except ray.exceptions.RayError as error:
            raise _own_cause(error) from error


def is_ray_named(address: str | None) -> bool:
    """Whether the user has said which Ray to use, by `address` or otherwise, or has a connection open."""
    is_connected = "ray" in sys.modules and sys.modules["ray"].is_initialized()
    return bool(address or os.environ.get("RAY_ADDRESS") or is_connected)


def is_embedded() -> bool:
    """Whether the running Ray is a private one, whose logs go when it does."""
    import ray

    return _EMBEDDED_LABEL in ray.nodes()[0]["Labels"]


@contextmanager
def _unwinding_on_sigterm() -> Iterator[None]:
    """Turn SIGTERM into `SystemExit`, so that Ray is shut down in order."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    own = signal.getsignal(signal.SIGTERM)
    if own is signal.SIG_DFL:
        signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, own)


@contextmanager
def _muted_stderr() -> Iterator[None]:
    with os.fdopen(os.dup(2), "wb") as stderr, Path(os.devnull).open("wb") as nowhere:
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(stderr.fileno(), 2)


def _own_cause(error: BaseException) -> UiscopeError:
    cause: BaseException | None = error
    while cause is not None:
        # Ray's wrapper also inherits from the type that it wraps, so look inside it first.
        inner = getattr(cause, "cause", None) or cause.__cause__
        if isinstance(cause, UiscopeError) and not hasattr(cause, "cause"):
            return cause
        cause = inner
    return Failure(f"Work on Ray failed: {error}")


@contextmanager
def _connected(address: str) -> Iterator[None]:
    import ray

    try:
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (ConnectionError, ValueError) as error:
        raise Failure(f"Cannot join the Ray cluster at {address}: {error}") from error
    try:
        yield
    finally:
        ray.shutdown()


@contextmanager
def _embedded() -> Iterator[None]:
    environment = {
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # On any system, this keeps every port on loopback.
        "RAY_AUTH_MODE": "token",  # Other users of this machine can reach loopback too.
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
    }
    with (
        temporary_environment(environment),
        # Short, because Ray puts sockets in it.
        tempfile.TemporaryDirectory(prefix="ray", dir="/tmp", ignore_cleanup_errors=True) as folder,
        ray_hooks.private_node(),
    ):
        try:
            with temporary_environment({_NODE_VARIABLE: folder}):
                ray_hooks.start_node(folder, {_EMBEDDED_LABEL: "true"})
            yield
        finally:
            _shut_down(folder)


def _shut_down(folder: str) -> None:
    """Workers outlive `ray.shutdown` for a while, and it does nothing after an interrupted start."""
    import ray

    started = []
    for child in psutil.process_iter():  # Not only children: Ctrl-C may have ended the parents of some.
        with suppress(psutil.Error):
            # A user's `tail -f` may name the folder too, and another thread's child may have the variable.
            if folder in " ".join(child.cmdline()) and child.environ().get(_NODE_VARIABLE) == folder:
                started += [child, *child.children(recursive=True)]
    try:
        ray.shutdown()
    finally:
        for process in started:
            with suppress(psutil.Error):
                process.kill()
        psutil.wait_procs(started, timeout=0.2)
