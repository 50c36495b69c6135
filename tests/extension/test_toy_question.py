"""One new file is a whole question: a command, a job and a route."""

import json

import pytest

from ..service.conftest import _serving
from .test_toy_product import OPTIONS, TINTS, paint

BOTH, LEAST = {"snapshot": 1, "screens": ["b.png", "a.png"]}, {"snapshot": 1, "screens": ["a.png"]}


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return paint(tmp_path_factory.mktemp("source"), TINTS)


@pytest.fixture(scope="module")
def index(extended, source, tmp_path_factory):
    extended.cli("index", source, index := tmp_path_factory.mktemp("index"), *OPTIONS)
    return index


def test_the_command_line_asks_it_of_a_set_or_a_folder(extended, index, source):
    assert extended.cli("reddest", index, "warm") == BOTH
    assert extended.cli("reddest", index, source / "warm/ios/1", "--least-first", "-k", 1) == LEAST


def test_a_job_file_asks_it(extended, index, tmp_path):
    job = {"job": "reddest", "index": str(index), "set": "warm", "k": 1, "least_first": True}
    (tmp_path / "job.yaml").write_text(json.dumps(job))
    assert extended.cli("job", tmp_path / "job.yaml") == LEAST


def test_http_asks_it_of_a_set_or_of_uploads(extended, index, source, tmp_path):
    with _serving(index, tmp_path, package=extended.root) as service:
        assert service.get("/v1/reddest", set="warm") == BOTH
        uploads = {"screen": sorted((source / "warm/ios/1").iterdir())}
        assert service.post("/v1/reddest", uploads, least_first=True, k=1) == LEAST
        assert "k:" in service.get("/v1/reddest", 422, set="warm", k=0)["error"]
        described = service.get("/openapi.json")["paths"]["/v1/reddest"]["get"]
    assert [it["name"] for it in described["parameters"]] == ["set", "k", "least_first", "platform"]


def test_an_index_without_the_product_is_told_how_to_add_it(extended, cli, source, tmp_path):
    cli("index", source, tmp_path, *OPTIONS)
    assert f"run: uiscope index {source} {tmp_path}" in extended.cli("reddest", tmp_path, "warm", status=2)
