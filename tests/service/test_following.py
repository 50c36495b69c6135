import asyncio
import shutil
import threading
import time

import numpy as np
import pytest

from uiscope import Index
from uiscope.index.manifest import manifest_key
from uiscope.queries.question import Question
from uiscope.service import following, retrieval
from uiscope.service.following import Follower, SnapshotStatus
from uiscope.service.limits import Busy
from uiscope.service.messages import Embedded, answer
from uiscope.storage.store import StorageFault

TWO = {"a/ios/1": np.eye(4)[:2], "b/ios/1": np.eye(4)[1:]}
THIRD = {"c/ios/1": np.eye(4)[:2]}


def state(follower):
    status: SnapshotStatus = follower.status()
    return status.snapshot, status.storage_down, status.behind


def test_a_snapshot_is_served_only_once_it_is_prepared(import_sets):
    serving_meanwhile, follower = [], None
    follower = Follower(import_sets(TWO), lambda _: serving_meanwhile.append(follower and state(follower)[0]))
    held = follower.snapshot
    import_sets(THIRD)
    follower.check()
    follower.check()
    assert serving_meanwhile == [None, 1]
    assert Index(follower.snapshot).apps("a").results[0].set == "c/ios/1"
    assert Index(held).apps("a").results[0].set == "b/ios/1"


def test_a_damaged_snapshot_is_passed_over(import_sets):
    index = import_sets(TWO)
    follower = Follower(index, lambda _: None)
    import_sets(THIRD)
    manifest = index / manifest_key(2)
    whole = manifest.read_bytes()
    manifest.write_bytes(whole[:50])
    follower.check()
    assert state(follower) == (1, False, True)
    manifest.write_bytes(whole)
    follower.check()
    assert state(follower) == (2, False, False)


def test_an_index_that_was_built_again_is_picked_up(import_sets):
    index = import_sets(TWO)
    follower = Follower(index, lambda _: None)
    shutil.rmtree(index)
    follower.check()
    assert state(follower) == (1, True, False)
    assert Index(follower.snapshot).apps("a").results[0].set == "b/ios/1"
    import_sets(THIRD)
    follower.check()
    assert state(follower) == (1, False, False)
    assert [str(entry.id) for entry in follower.snapshot.sets] == list(THIRD)


def test_a_store_that_hangs_is_down_and_is_not_asked(import_sets, monkeypatch):
    follower, release = Follower(import_sets(TWO), lambda _: None), threading.Event()
    monkeypatch.setattr(following, "latest_number", lambda _: release.wait() and 1)
    monkeypatch.setattr(following, "_SLOWEST_POLL_SECONDS", 0.05)
    (checking := threading.Thread(target=follower.check, daemon=True)).start()
    time.sleep(0.5)
    assert follower.storage_down()
    with pytest.raises(StorageFault, match="storage is down"):
        follower.snapshot.screens(follower.snapshot.sets[0])
    release.set()
    checking.join()
    assert len(follower.snapshot.screens(follower.snapshot.sets[0])) == 2


def test_an_index_swapped_in_at_the_same_number_is_picked_up(import_sets):
    index = import_sets(TWO)
    follower = Follower(index, lambda _: None)
    shutil.rmtree(index)
    import_sets(THIRD)
    follower.check()
    assert [str(entry.id) for entry in follower.snapshot.sets] == list(THIRD)


def test_a_read_that_hangs_gives_up_its_slot(import_sets, monkeypatch):
    monkeypatch.setattr(retrieval, "start_backend", lambda: None)
    monkeypatch.setattr(retrieval, "_PATIENCE_SECONDS", 0.05)
    monkeypatch.setattr(Follower, "start", lambda _: None)
    replica, release = retrieval.Retrieval(import_sets(TWO)), threading.Event()
    monkeypatch.setattr(Follower, "storage_down", lambda _: True)
    monkeypatch.setattr(Question, "ask", lambda *_: release.wait(10))
    assert isinstance(asyncio.run(replica.ask("apps", {"set": "a"})), StorageFault)
    release.set()


def test_uploads_from_another_recipe_never_meet_the_index(import_sets):
    follower = Follower(import_sets(TWO), lambda _: None)
    with pytest.raises(Busy, match="another recipe"):
        answer(follower, "apps", {"set": Embedded(None, "other", [])})
