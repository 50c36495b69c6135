"""The deployment files and their manual name commands, versions and files that exist."""

import re
import shlex
import tomllib

import pytest

from uiscope.cli.main import build_parser

COMMAND = re.compile(r"(?:^|; do )(uiscope [a-z][^|#\n]*)", re.MULTILINE)


@pytest.fixture(scope="module")
def texts(root):
    files = [file for folder in ("cluster", "infra") for file in (root / folder).rglob("*.yaml")]
    files += [root / "infra/Dockerfile", root / "docs/operations.md"]
    return {file.name: file.read_text() for file in files}


def test_every_command_line_parses(texts, pods, manifests, compose):
    lines = COMMAND.findall(texts["Dockerfile"])  # tests/docs parses the manual's.
    lines += [manifests["RayJob", None]["spec"]["entrypoint"]]
    lines += [compose["services"][name]["command"] for name in ("index", "service")]
    commands = [shlex.split(line) for line in lines]
    commands += [pod["spec"]["containers"][0]["command"] for name, pod in pods.items() if "cron" in name]
    assert {"fetch", "job", "submit", "gc", "serve"} <= {command[1] for command in commands}
    for program, *arguments in commands:
        assert program == "uiscope"
        build_parser(arguments).parse_args(arguments)


@pytest.mark.parametrize("job", ["index", "reindex"])
def test_job_files_are_valid(root, cli, job):
    assert cli("job", root / f"cluster/kuberay/jobs/{job}.yaml", "--check") == {"job": job}


def test_versions_are_the_pinned_ones(root, texts):
    everything = "\n".join(texts.values())
    ray = re.search(r"^ray==(.+)", (root / "constraints.txt").read_text(), re.MULTILINE)[1]
    assert set(re.findall(r'rayVersion: "(.+)"', everything)) == {ray}

    project = tomllib.loads((root / "pyproject.toml").read_text())["project"]
    assert set(re.findall(r"(?:uiscope:|newTag: )(\d+\.[\d.]+)", everything)) == {project["version"]}
    assert f"FROM python:{project['requires-python'].removeprefix('>=')}." in texts["Dockerfile"]


def test_every_file_named_exists(root, texts):
    named = set(re.findall(r"\b(?:cluster|infra|jobs|serve|tests)/[\w/.-]*\w", texts["operations.md"]))
    assert len(named) > 10
    assert [name for name in named if not (root / name).exists()] == []
