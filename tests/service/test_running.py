"""A running service under change, load and faults."""

import os
import shutil
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families

from uiscope import index_catalogue
from uiscope.index.manifest import manifest_key

NEW = "coinfold/ios/1.10"


def metrics(service):
    families = text_string_to_metric_families(service.request("GET", "/metrics").text)
    return {(it.name, *it.labels.values()): it.value for family in families for it in family.samples}


def distances(results):
    return {result["set"]: result["distance"] for result in results}


def replica(service, name):
    children = psutil.Process(service.process.pid).children(recursive=True)
    (found,) = (child for child in children if f"uiscope:{name}" in "".join(child.cmdline()))
    return found


@contextmanager
def asking(service, path, **parameters):
    """Two clients ask over and over. Any status but 200 fails the test."""
    answers, done = [], threading.Event()

    def ask():
        while not done.wait(0.02):
            answers.append(service.get(path, **parameters))

    with ThreadPoolExecutor(2) as pool:
        clients = [pool.submit(ask) for _ in range(2)]
        try:
            yield answers
        finally:
            done.set()
    for client in clients:
        client.result()


def test_new_snapshots_are_picked_up_whole_and_fail_no_request(service, cli):
    first = service.get("/v1/apps/similar", set=NEW)
    with asking(service, "/v1/apps/similar", set=NEW) as answers:
        removed = cli("remove", service.index, first["results"][0]["set"])["snapshot"]
        try:
            service.wait_for(snapshot=removed)
        finally:
            cli("lift", service.index, first["results"][0]["set"])
            service.wait_for(snapshot=cli("rollback", service.index, first["snapshot"])["snapshot"])
    assert removed in {answer["snapshot"] for answer in answers}
    for answer in answers:
        expected = first["results"][1:] if answer["snapshot"] in (removed, removed + 1) else first["results"]
        assert distances(answer["results"]) == pytest.approx(distances(expected), abs=1e-5)


def test_the_last_snapshot_serves_while_storage_is_down(service):
    questions = [
        ("/v1/apps/similar", {"set": NEW}),
        ("/v1/screens/similar", {"text": "sign in"}),
        ("/v1/classify", {"set": NEW}),
        ("/v1/apps", {}),
    ]
    before = [service.get(path, **parameters) for path, parameters in questions]
    away = service.index.rename(service.index.with_name("away"))
    try:
        service.wait_for(status="degraded", storage="down")
        assert [service.get(path, **parameters) for path, parameters in questions] == before
        assert "storage" in service.get("/v1/thumbnail", 503, set=NEW, screen="card.png")["error"]
        assert metrics(service)["uiscope_storage_up",] == 0
    finally:
        away.rename(service.index)
        service.wait_for(status="ok", storage="ok")


def test_a_full_queue_refuses_at_once_and_the_rest_run_in_batches(service):
    expected, before = service.get("/v1/screens/similar", text="map"), metrics(service)
    encoder, full = replica(service, "Encoder"), threading.Event()

    def search(_):
        response = service.request("GET", "/v1/screens/similar?text=map")
        if response.status_code == 503:
            full.set()
        return response

    encoder.suspend()
    with ThreadPoolExecutor(60) as pool:
        try:
            pending = pool.map(search, range(60))
            assert full.wait(20)  # The encoder has answered nobody yet.
            assert metrics(service)["uiscope_queue_depth", "encoder"] >= 32
            assert service.get("/v1/apps")["total"] == 8
        finally:
            encoder.resume()
    for response in pending:
        if response.status_code == 503:
            assert response.headers["Retry-After"] == "1" and "queue is full" in response.json()["error"]
        else:
            assert [it["screen"] for it in response.json()["results"]] == [
                it["screen"] for it in expected["results"]
            ]
    after = metrics(service)
    total, count = (
        after[key] - before[key]
        for key in [(f"uiscope_batch_size_{it}", "encoder") for it in ("sum", "count")]
    )
    assert total / count > 2


def test_metrics(service):
    service.get("/v1/set", 404, set="none")
    service.get("/no/such/route", 404)
    found = metrics(service)
    assert (
        found["uiscope_request_seconds_count", "/v1/set"]
        >= found["uiscope_responses_total", "/v1/set", "404"]
        > 0
    )
    assert not any("/no/such/route" in key for key in found)
    assert 0 <= found["uiscope_snapshot_age_seconds",] < 3 * 3600


@pytest.mark.parametrize(
    ("name", "question"),
    [
        ("Retrieval", "/v1/apps/similar?set=coinfold"),
        pytest.param("Encoder", "/v1/screens/similar?text=map", marks=pytest.mark.cluster),
    ],
)
def test_a_killed_replica_comes_back(service, name, question):
    expected, deadline = service.get(question), time.monotonic() + 240
    victim = replica(service, name)
    victim.suspend()
    with ThreadPoolExecutor(1) as pool:
        in_hand = pool.submit(service.request, "GET", question)
        time.sleep(0.3)
        victim.kill()
    assert in_hand.result().status_code in (200, 503), in_hand.result().text
    while (response := service.request("GET", question)).status_code != 200:
        assert response.status_code == 503 and time.monotonic() < deadline, response.text
        time.sleep(0.2)
    assert response.json() == expected
    service.wait_for(status="ok")


@pytest.mark.cluster
def test_indexing_finishes_beside_a_busy_service(serving, drawn_index, drawn_catalogue, tmp_path):
    index = shutil.copytree(drawn_index, tmp_path / "index")
    shutil.copytree(drawn_catalogue / NEW, tmp_path / "more/newcomer/ios/1")
    with serving(index, tmp_path) as service, asking(service, "/v1/apps/similar", set=NEW) as answers:
        service.wait_for(snapshot=index_catalogue(tmp_path / "more", index).snapshot)
        assert service.get("/v1/apps/similar", set=NEW)["results"][0]["set"] == "newcomer/ios/1"
    assert answers


@pytest.mark.parametrize(
    "stop",
    [
        pytest.param(lambda pid: os.kill(pid, signal.SIGTERM), id="SIGTERM"),
        pytest.param(lambda pid: os.killpg(pid, signal.SIGINT), id="Ctrl-C", marks=pytest.mark.cluster),
    ],
)
def test_imported_vectors_serve_without_a_token_and_stopping_leaves_nothing(
    serving, import_sets, tmp_path, stop
):
    index = import_sets({"a/ios/1": np.eye(3), "b/ios/1": np.eye(3)[:2]})
    with serving(index, tmp_path) as service:
        assert service.get("/v1/apps/similar", set="a")["results"][0]["set"] == "b/ios/1"
        assert service.get("/v1/session") == {"required": False}
        assert "imported vectors" in service.get("/v1/screens/similar", 422, text="map")["error"]
        assert service.request("GET", "/v1/info", {"Host": "other.example"}).status_code == 403

        (index / manifest_key(2)).touch()
        service.wait_for(status="degraded")
        deadline = time.monotonic() + 10
        while "Still serving snapshot 1" not in service.log.read_text():
            assert time.monotonic() < deadline, "The replica's error did not reach the terminal."
            time.sleep(0.1)

        children = psutil.Process(service.process.pid).children(recursive=True)
        arguments = [argument for child in children for argument in child.cmdline()]
        (folder,) = {it.partition("=")[2] for it in arguments if it.startswith("--temp_dir=")}
        stop(service.process.pid)
        assert service.process.wait(60) == 0
    _, alive = psutil.wait_procs(children, timeout=5)
    assert not [child for child in alive if child.status() != psutil.STATUS_ZOMBIE]
    assert not Path(folder).exists()
    assert "Traceback" not in service.log.read_text()
