"""The driver is killed by SIGKILL, at a request to S3 that a seed picks."""

import json
import random
import re
import signal
from dataclasses import dataclass

import numpy as np
import pytest

from uiscope import Index, index_catalogue
from uiscope.index.snapshot import Snapshot
from uiscope.pipelines.indexing.reindexing import reindex
from uiscope.pipelines.indexing.runs import IndexRequest as Reindex
from uiscope.storage.store import open_store

from .indexes import FLAGS, OPTIONS, copy, fill, read_rows
from .nodes import PATIENCE
from .proxy import Request

pytestmark = pytest.mark.cluster
ANY, COMMIT, RECORD = ".", "^PUT .*/manifests/", r"^PUT .*/runs/.*\.json"

# A run, the requests among which the seed picks one, and whether S3 carries that one out (None: by the seed).
# Runs that need workers are costly, so the stages that need none are covered by a run that has no others.
POINTS = [
    ("new_version", r"^GET .*\.png", None),
    ("new_version", "^PUT .*/thumbnails/", None),
    ("new_version", "^PUT .*/embeddings/", None),
    ("new_version", "^PUT .*/attention/", None),
    ("new_version", COMMIT, True),
    ("new_version", "^PUT .*/distances/", True),
    ("dropped_screen", "^PUT .*/screens/", True),
    ("dropped_screen", "^PUT .*/runs/due/", None),
    ("dropped_screen", COMMIT, False),
    ("dropped_screen", COMMIT, True),
    ("dropped_screen", r"^PUT .*/reports/.*\.json", True),
    ("dropped_screen", "^DELETE ", False),
    *[("dropped_screen", ANY, None)] * 8,
]


@dataclass
class Scenario:
    """`before` lags behind `source`. A clean run made `requests` to turn a copy of it into `after`."""

    source: str
    before: str
    after: str
    requests: list


def rehearse(source, before, proxy, new_prefix):
    after = copy(before, new_prefix())
    proxy.reset()
    assert len(reindex(Reindex(source, after)).reports) == 1
    return Scenario(source, before, after, list(proxy.seen))


@pytest.fixture(scope="module")
def first_load(connected, new_prefix):
    source, index = fill(new_prefix(), ["alpha/ios/1", "beta/android/1"]), new_prefix()
    index_catalogue(source, index, **OPTIONS)
    Index.open(index).pairs()
    return source, index


@pytest.fixture(scope="module")
def new_version(first_load, proxy, new_prefix):
    source, index = first_load
    return rehearse(fill(source, ["alpha/ios/2"]), index, proxy, new_prefix)


@pytest.fixture(scope="module")
def dropped_screen(connected, reference, proxy, new_prefix):
    source, index = fill(new_prefix(), ["alpha/ios/1", "alpha/ios/2"]), copy(reference.index, new_prefix())
    index_catalogue(source, index)
    open_store(source).delete("alpha/ios/2/0.png")
    return rehearse(source, index, proxy, new_prefix)


def run_until_killed(cluster, proxy, arguments, pattern, nth, carried_out):
    def kill(request):
        if carried_out:
            request.forward()
        proxy.rule = lambda request: None  # Workers outlive their driver by a moment.
        driver.kill()

    proxy.at(pattern, kill, nth)
    if pattern == ANY:  # A warm cache can make a run shorter than its rehearsal. It then dies at its end.
        at_nth = proxy.rule
        proxy.rule = lambda request: kill(request) if request.matches(RECORD) else at_nth(request)
    driver = cluster.uiscope(*arguments)
    _, errors = driver.communicate(timeout=PATIENCE)
    proxy.rule = Request.relay
    assert driver.returncode == -signal.SIGKILL, errors


def hashes(index):
    return {key: row.sha256 for key, row in read_rows(Snapshot.open(index)).items()}


def reports(index):
    store = open_store(index)
    found = {file.key: store.read(file.key) for file in store.list("reports")}
    return {
        key: json.loads(data)["diff"]["removed"] if key.endswith(".json") else None
        for key, data in found.items()
    }


@pytest.mark.parametrize("seed", range(20))
def test_one_rerun_completes_a_killed_run(seed, request, cluster, proxy, reference, new_prefix):
    name, pattern, carried_out = POINTS[seed]
    scenario, chance = request.getfixturevalue(name), random.Random(seed)
    nth = chance.randint(1, sum(bool(re.search(pattern, line)) for line in scenario.requests))
    carried_out = chance.random() < 0.5 if carried_out is None else carried_out
    index = copy(scenario.before, new_prefix())
    arguments = ["reindex", scenario.source, index, "--settle-minutes=0"]
    run_until_killed(cluster, proxy, arguments, pattern, nth, carried_out)

    seen = {key: row.sha256 for key, row in reference.assert_whole(Snapshot.open(index)).items()}
    assert seen in (hashes(scenario.before), hashes(scenario.after))

    assert reindex(Reindex(scenario.source, index)).exit_code == 0
    ours, clean = Snapshot.open(index), Snapshot.open(scenario.after)
    assert {key: row.sha256 for key, row in reference.assert_whole(ours).items()} == hashes(scenario.after)
    assert (ours.number, reports(index)) == (clean.number, reports(scenario.after))
    assert not list(open_store(index).list("runs/due"))
    if clean.manifest.distances:
        np.testing.assert_allclose(ours.stored_distances, clean.stored_distances, atol=1e-3)


def test_a_rerun_after_a_kill_at_80_percent_embeds_at_most_30(cluster, proxy, reference, new_prefix):
    index = new_prefix()
    arguments = ["index", reference.source, index, *FLAGS]
    run_until_killed(cluster, proxy, arguments, "^PUT .*/embeddings/", nth=4, carried_out=True)  # Of 5 parts.
    run = index_catalogue(reference.source, index, **OPTIONS)
    assert (run.snapshot, run.screens) == (1, 40)
    assert run.embedded <= 0.3 * run.screens
    reference.assert_same(index)
