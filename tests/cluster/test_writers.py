"""Many writers at once, and catalogues that are large or real."""

import json
import threading
import time

import numpy as np
import psutil
import pytest

from uiscope import Index, index_catalogue
from uiscope.index.maintenance.collect import collect_garbage
from uiscope.index.parts import in_threads
from uiscope.index.snapshot import Snapshot
from uiscope.storage.store import open_store

from .indexes import OPTIONS, copy, draw, fill
from .nodes import PATIENCE, wait_until

pytestmark = pytest.mark.cluster
# The last is the new version. Some of its screens are byte for byte those of earlier ones.
SLICE = [
    "antennapod/android/2020-09-27",
    *(f"lespas/android/{day}" for day in ("2021-03-22", "2021-12-21", "2026-02-10")),
]


def test_four_writers_and_gc_lose_nothing(cluster, proxy, reference, new_prefix, cli):
    shared, index = fill(new_prefix(), ["alpha/ios/1"]), new_prefix()
    index_catalogue(shared, index, **OPTIONS)
    fill(shared, ["alpha/ios/2"])
    others = [fill(new_prefix(), [name]) for name in ("beta/android/1", "gamma/ios/1")]
    arrived, released = set(), threading.Event()

    def hold_until_all_have_embedded(request):
        if request.matches("^PUT .*/runs/due/") and not released.is_set():
            arrived.add(request.sender(map(psutil.Process, (writer.pid for writer in writers))))
            released.wait(PATIENCE)
        request.relay()

    proxy.rule = hold_until_all_have_embedded
    writers = [
        cluster.uiscope("reindex", source, index, "--settle-minutes=0", AWS_MAX_ATTEMPTS="30")
        for source in (shared, shared, *others)
    ]
    try:
        wait_until(lambda: len(arrived - {None}) == 4 or any(writer.poll() is not None for writer in writers))
        # The worst moment for the harshest gc: it deletes all that the four are about to commit.
        time.sleep(1)  # S3 dates files to the second.
        assert collect_garbage(index, keep_days=0, grace_hours=0).deleted >= 9
        released.set()
        deadline = time.monotonic() + PATIENCE
        while any(writer.poll() is None for writer in writers) and time.monotonic() < deadline:
            collect_garbage(index)
            reference.assert_whole(Snapshot.open(index))
            time.sleep(1)
    finally:
        released.set()
        for writer in writers:
            writer.kill()
    outputs = [writer.communicate() for writer in writers]
    assert [writer.returncode for writer in writers] == [0] * 4, outputs
    added = sorted(name for out, _ in outputs for name in json.loads(out)["added"])
    assert added == ["alpha/ios/2", "beta/android/1", "gamma/ios/1"]
    collect_garbage(index, keep_days=0, grace_hours=0)
    reference.assert_same(index, shared, *others)
    assert len(list(open_store(index).list("reports"))) == 6

    cli("remove", index, "alpha")
    fill(shared, ["alpha/ios/3"])
    run = cli("reindex", shared, index, "--settle-minutes=0")
    assert (run["excluded"], run["embedded"]) == (["alpha/ios/1", "alpha/ios/2", "alpha/ios/3"], 0)
    reference.assert_same(index, *others)


def test_a_listing_of_over_1000_keys_is_whole(proxy, reference, new_prefix):
    source, index = open_store(new_prefix()), copy(reference.index, new_prefix())
    keys = [f"many{number // 101}/ios/1/{number}.png" for number in range(1010)]
    screen = draw("alpha/ios/1/0.png")
    list(in_threads(lambda key: source.replace(key, screen), keys))
    run = index_catalogue(source.uri, index)
    assert any("continuation-token" in line for line in proxy.seen)
    snapshot = Snapshot.open(index)
    names = [
        f"{key}/{screen.name}"
        for key, screens in snapshot.screens_of(snapshot.sets).items()
        for screen in screens
    ]
    assert (sorted(name for name in names if name.startswith("many")), run.embedded) == (sorted(keys), 0)


def test_a_new_real_version_costs_only_its_own_screens_and_pairs(real_data, proxy, new_prefix, cli):
    catalogue, source, index = real_data / "catalogue", open_store(new_prefix()), new_prefix()
    *old, new = SLICE

    def upload(name):
        files = {file.name: file.read_bytes() for file in (catalogue / name).iterdir()}
        for file, data in files.items():
            source.replace(f"{name}/{file}", data)
        return list(files.values())

    seen = {data for name in old for data in upload(name)}
    index_catalogue(source.uri, index, recipe="fast", saliency="none")
    Index.open(index).pairs()
    screens = upload(new)
    unseen = set(screens) - seen
    assert 0 < len(unseen) < len(screens)

    proxy.reset()
    run = cli("reindex", source.uri, index, "--settle-minutes=0")
    assert (run["added"], run["embedded"], run["pairs_computed"]) == ([new], len(unseen), len(old))
    fetched = [line for line in proxy.seen if line.endswith(".webp")]
    assert len(fetched) == len(screens) and all(new in line for line in fetched)
    assert run["reports"] == [f"{index}/reports/{new}.html"]
    assert not np.isnan(Snapshot.open(index).stored_distances).any()
