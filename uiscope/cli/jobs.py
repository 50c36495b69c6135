"""Commands that run a job file, here or on a cluster."""

from contextlib import nullcontext
from dataclasses import dataclass
from typing import TYPE_CHECKING

from uiscope.cli.command import JSON, RAY_ADDRESS, WORKERS, Command, Result
from uiscope.cli.printing import say
from uiscope.parameters import Parameter, argument, switch

if TYPE_CHECKING:
    from uiscope.pipelines.execution.submission import Submission

_FILE = argument("file", "a YAML file: `job: reindex` and that command's arguments; - is stdin", "FILE")


@dataclass(frozen=True)
class ValidJob:
    """The answer of `job --check`."""

    job: str


def _job(file: str, check: bool, ray_address: str | None = None) -> ValidJob | Result:
    from uiscope.cli.job_file import RAY_JOBS, read_job_file
    from uiscope.pipelines.workers import Workers, ready_cluster

    job = read_job_file(file)
    if check:
        return ValidJob(job.command.name)
    workers = Workers(**{it.name: job.values.get(it.name, it.default) for it in WORKERS})
    ready = ready_cluster(ray_address, workers, job.read, job.written)
    with ready if job.command.name in RAY_JOBS else nullcontext():
        return job.command.call(job.values | {"ray_address": ray_address})


def _submit(file: str, no_wait: bool, json: bool, address: str | None = None) -> "Submission":
    from uiscope.cli.job_file import read_job_file
    from uiscope.pipelines.execution.submission import submit

    return submit(read_job_file(file).settings, address, wait=not no_wait, as_json=json)


COMMANDS = [
    Command(
        "job",
        "Run a job file from this machine.",
        [_FILE, switch("check", "only validate the file"), RAY_ADDRESS],
        _job,
        lambda valid: say(f"The file is a valid {valid.job} job."),
    ),
    Command(
        "submit",
        "Send a job file to a Ray cluster, follow its log, and exit as it does.",
        [
            _FILE,
            Parameter("address", "the Jobs API (default: $RAY_API_SERVER_ADDRESS, else local)", "URL"),
            switch("no_wait", "return once the cluster has the job"),
            JSON,
        ],
        _submit,
        lambda submission: say(f"{submission.job}: {submission.status.lower()}"),
    ),
]
