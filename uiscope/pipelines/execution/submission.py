"""Send a job to a cluster through Ray's Jobs API, and follow it to its end."""

import json
import logging
import os
import shlex
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from uiscope.errors import Failure, InputError
from uiscope.pipelines.execution.environment import temporary_environment

_LOCAL_ADDRESS = "http://127.0.0.1:8265"
_SECONDS_BETWEEN_LOOKS = 1.0
_SECONDS_OF_PATIENCE = 300  # With a head that does not answer.


@dataclass(frozen=True)
class Submission:
    """A submitted job's outcome. `result` is its own JSON answer, if that was asked for and it gave one."""

    job: str
    status: str
    exit_code: int
    result: Any = None


def submit(
    settings: Mapping[str, object], address: str | None = None, wait: bool = True, as_json: bool = False
) -> Submission:
    """Run `uiscope job` with `settings` on the head at `address`. If we `wait`, its log goes to stderr.

    Only the settings travel: no file, and nothing from this process's environment.
    """
    entrypoint = f"printf %s {shlex.quote(json.dumps(settings, ensure_ascii=False))} | uiscope job -"
    with _jobs_api(_choose_address(address)) as client:
        job = client.submit_job(entrypoint=entrypoint + " --json" * as_json)
        if not wait:
            return Submission(job, "PENDING", 0)
        print(f"Submitted {job}. It runs on without you; `ray job stop {job}` ends it.", file=sys.stderr)
        info, log = _follow(client, job)
    code = info.driver_exit_code
    if code is None:  # Stopped, or its node was lost.
        print(info.message or "The job was stopped.", file=sys.stderr)
    exit_code = 1 if code is None else 128 - code if code < 0 else code
    return Submission(job, info.status.value, exit_code, _last_document(log) if as_json else None)


def _choose_address(address: str | None) -> str:
    cluster = os.environ.get("RAY_ADDRESS", "")
    address = address or os.environ.get("RAY_API_SERVER_ADDRESS")
    address = address or (cluster if cluster.startswith("http") else _LOCAL_ADDRESS)
    if "@" in address:
        raise InputError("The address holds a password. Give the cluster's token as RAY_AUTH_TOKEN instead.")
    if urlsplit(address).scheme not in ("http", "https"):
        raise InputError(f'"{address}" is no address of a Jobs API, such as {_LOCAL_ADDRESS}.')
    return address


@contextmanager
def _jobs_api(address: str) -> Iterator[Any]:
    mode = os.environ.get("RAY_AUTH_MODE", "token")
    # Ray lets the first variable override the client's argument.
    with temporary_environment({"RAY_API_SERVER_ADDRESS": address, "RAY_AUTH_MODE": mode}):
        from ray.exceptions import AuthenticationError
        from ray.job_submission import JobSubmissionClient

        logging.getLogger("ray").setLevel(logging.ERROR)
        try:
            yield JobSubmissionClient(address)
        except AuthenticationError as error:
            raise Failure(
                f"The Jobs API at {address} needs its token, in RAY_AUTH_TOKEN or the file at "
                "RAY_AUTH_TOKEN_PATH. There is none, or it is wrong."
            ) from error
        except (OSError, RuntimeError) as error:
            raise Failure(f"The Jobs API at {address} failed: {error}") from error


def _follow(client: Any, job: str) -> tuple[Any, str]:
    """Polling, unlike Ray's websocket, carries on where it was after a dropped connection."""
    log, heard_at = "", time.monotonic()
    while True:
        try:
            info, shown = client.get_job_info(job), len(log)
            log = client.get_job_logs(job) if info.driver_node_id else log
        except (OSError, RuntimeError):
            if time.monotonic() - heard_at > _SECONDS_OF_PATIENCE:
                raise
        else:
            heard_at = time.monotonic()
            print(log[shown:], end="", file=sys.stderr, flush=True)
            if info.status.is_terminal():
                return info, log
        time.sleep(_SECONDS_BETWEEN_LOOKS)


def _last_document(log: str) -> Any:
    start = log.rfind("\n{\n")
    return None if start < 0 else json.JSONDecoder().raw_decode(log, start + 1)[0]
