"""Reading job files, and sending them to a stand-in for the Jobs API. The real one is in tests/cluster."""

import json
import os
import re
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest

from uiscope import Index
from uiscope.cli.job_file import JOBS, read_job_file
from uiscope.cli.parser import build_parser
from uiscope.pipelines.execution import submission

EXAMPLES = sorted((Path(__file__).parents[2] / "jobs").glob("*.yaml"))
REINDEX = "job: reindex\nsource: s3://bucket/screens\nindex: /shared/index\n"


@pytest.fixture
def job_file(tmp_path):
    def write(text, encoding="utf-8"):
        (tmp_path / "job.yaml").write_bytes(text.encode(encoding))
        return str(tmp_path / "job.yaml")

    return write


def test_the_examples_are_valid(cli):
    jobs = [cli("job", example, "--check")["job"] for example in EXAMPLES]
    assert jobs == ["index", "pairs", "reindex", "study consistency", "gaze train"]


@pytest.mark.parametrize("job", JOBS)
def test_every_job_names_a_key_that_it_lacks(job, job_file, cli):
    assert f"The job {job} needs this key." in cli("job", job_file(f"job: {job}"), status=2)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_means_what_the_command_line_does(job_file, encoding):
    text = (
        "job: study retrieval\r\nindexes: [/a, /é]\r\nout: s3://b/c\r\nwhere: version=1.10\r\nseed: 010\r\n"
    )
    words = ["study", "retrieval", "/a", "/é", "--out=s3://b/c", "--where=version=1.10", "--seed=10"]
    expected = vars(build_parser(words).parse_args(words))
    file = read_job_file(job_file(text, encoding))
    assert file.values | {"command": file.command, "json": False} == expected
    assert (file.read, file.written) == (["/a", "/é"], ["s3://b/c"])


@pytest.mark.parametrize(
    ("keys", "keep"), [("", None), ("nearest: 3", 3), ("all: true", "all"), ("nearest: 3\nall: false", 3)]
)
def test_keys_are_the_options_as_they_are_typed(job_file, keys, keep, monkeypatch):
    monkeypatch.setattr(Index, "open", lambda _: SimpleNamespace(pairs=lambda keep, ray_address: keep))
    job = read_job_file(job_file(f"job: pairs\nindex: /a\n{keys}"))
    assert job.command.call(job.values).value == keep


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (REINDEX + "setle_minutes: 5", "line 4, setle_minutes: No such key.*Closest: settle_minutes"),
        (REINDEX + "settle_minutes: soon", "line 4, settle_minutes: .* not a number from 0 up"),
        (REINDEX + "gpus: -1", "line 4, gpus: .* not a whole number"),
        (REINDEX + "prune: maybe", "line 4, prune: It takes true or false"),
        (REINDEX + "recipe: quick", "line 4, recipe: .*Choose from: default, fast, paper"),
        (REINDEX + "recipe: [fast, paper]", "line 4, recipe: It takes one value"),
        (REINDEX + "recipe:", "line 4, recipe: It needs a value"),
        (REINDEX + "layout: app/app", "line 4, layout: Bad layout"),
        (REINDEX + "index: /other", "line 4, index: This key is given twice"),
        ("job: pairs\nindex: /a\nnearest: 3\nall: true", "line 4, all: It contradicts"),
        ("job: pairs\nindex: here", "line 2, index: .* must be an absolute path"),
        ("job: gaze train\ndata: s3://b/c", "line 2, data: It must be a path that every node mounts"),
        ("job: gaze train\nseed: x", "line 2, seed: .* not a whole number"),
        ("job: serve", "line 1, job: Choose from: index, reindex"),
        ("index: /index", "job.yaml, job: Choose from"),
        ("", "must hold keys and values"),
        (REINDEX + "aws_secret_access_key: hunter2", "line 4, aws_secret_access_key: No such key"),
        ("job: pairs\nindex: s3://KEY:hunter2/x@bucket/index", "line 2, index: .* must not hold credentials"),
        ("job: pairs\nindex: a: hunter2", "line 2 is not valid YAML"),
    ],
)
def test_errors_name_the_key_and_no_secret(job_file, cli, text, message):
    error = cli("submit", job_file(text), status=2)
    assert re.search(message, error) and "hunter2" not in error, error


class JobsApi(BaseHTTPRequestHandler):
    """Runs the entry point at once, with `uiscope` as `cat`. Its first answer about the job is an error."""

    def do_POST(self):
        self.server.request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        script = 'uiscope() { echo "log"; cat > "$SENT"; }; ' + self.server.request["entrypoint"]
        environment = os.environ | {"SENT": self.server.sent}
        self.server.log = subprocess.check_output(["sh", "-c", script], env=environment, text=True)
        self.answer({"job_id": "job1", "submission_id": "job1"})

    def do_GET(self):
        if self.path == "/api/version":
            self.answer({"ray_version": "2.61.0"})
        elif self.path.endswith("/logs"):
            self.answer({"logs": self.server.log})
        else:
            status, ending = next(self.server.states)
            self.answer({"type": "SUBMISSION", "entrypoint": "", "driver_node_id": "head"} | ending, status)

    def answer(self, document, status=200):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(document).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def jobs_api(tmp_path, monkeypatch):
    from ray._raylet import AuthenticationTokenLoader

    monkeypatch.setenv("RAY_AUTH_TOKEN", "hunter2")
    AuthenticationTokenLoader.instance().reset_cache()
    with HTTPServer(("127.0.0.1", 0), JobsApi) as server:
        server.sent = tmp_path / "sent"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()
    AuthenticationTokenLoader.instance().reset_cache()


@pytest.mark.parametrize(
    ("status", "code", "expected"), [("FAILED", 3, 3), ("FAILED", -9, 137), ("STOPPED", None, 1)]
)
def test_submit_sends_only_the_settings_and_outlasts_a_hiccup(
    job_file, jobs_api, cli, monkeypatch, status, code, expected
):
    monkeypatch.setattr(submission, "_SECONDS_BETWEEN_LOOKS", 0)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "hunter2")
    monkeypatch.setenv("RAY_ADDRESS", "auto")
    index = "/it's $(echo) `id` \\n %s ü 😀"
    ending = {"status": status, "driver_exit_code": code}
    jobs_api.states = iter([(502, {}), (200, {"status": "RUNNING"}), (200, ending)])
    address = f"--address=http://127.0.0.1:{jobs_api.server_port}"
    answer = cli("submit", job_file(f"job: pairs\nindex: {index}"), address, status=expected)
    assert (answer["job"], answer["status"]) == ("job1", status)
    assert read_job_file(str(jobs_api.sent)).values["index"] == index
    assert "hunter2" not in json.dumps(jobs_api.request)
