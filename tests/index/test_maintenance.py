import hashlib
import io
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from uiscope import Failure, Index, InputError
from uiscope.index import importing
from uiscope.index.commit import check_create_only, commit
from uiscope.index.condemned import write_condemned
from uiscope.index.maintenance.collect import collect_garbage
from uiscope.index.manifest import TOMBSTONE, manifest_key, require_latest
from uiscope.storage.store import open_store

NOW = ["--keep-days", "0", "--grace-hours", "0"]


def vectors(seed):
    rows = np.random.default_rng(seed).normal(size=(3, 8))
    return (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype(np.float32)


def content(index, snapshot=None):
    opened = Index.open(index, snapshot).snapshot
    return {str(entry.id): opened.embeddings(entry).round(5).tolist() for entry in opened.sets}


def all_bytes(index):
    store = open_store(index)
    return b"".join(store.read(file.key) for file in store.list())


def test_rollback_restores_and_keeps_out_only_what_it_undid(import_sets, cli):
    index = import_sets({"a/ios/1": vectors(0)})
    import_sets({"a/ios/1": vectors(1), "b/ios/1": vectors(2)})
    undone = cli("rollback", index, 1)
    assert undone == {
        "snapshot": 3,
        "removed": ["b/ios/1"],
        "restored": ["a/ios/1"],
        "excluded": ["a/ios/1", "b/ios/1"],
    }
    assert content(index) == content(index, 1)
    with pytest.raises(InputError, match="lift"):
        import_sets({"b/ios/1": vectors(2)})
    import_sets({"b/ios/1": vectors(3)})
    assert cli("rollback", index, 2)["restored"] == ["a/ios/1", "b/ios/1"]
    import_sets({"a/ios/1": vectors(1), "b/ios/1": vectors(2)})
    assert content(index) == content(index, 2)
    assert [row["command"] for row in cli("snapshots", index)["snapshots"]][:3] == [
        "rollback",
        "import",
        "rollback",
    ]
    assert "keeps 1 to 5" in cli("rollback", index, 9, status=2)


def test_a_rollback_undoes_a_removal_only_once_it_is_lifted(import_sets, cli):
    index = import_sets({"a/ios/1": vectors(0), "b/ios/1": vectors(1)})
    cli("remove", index, "a")
    assert (cli("rollback", index, 1)["excluded"], list(content(index))) == (["a"], ["b/ios/1"])
    cli("lift", index, "a")
    assert cli("rollback", index, 1)["restored"] == ["a/ios/1"]


def condemn(store, keys):
    listed = write_condemned(store, dict.fromkeys(keys, 0.0))
    commit(store, require_latest(store).recipe, "gc", lambda latest: replace(latest, condemned=listed))


def add_others_files(index):
    """A user's files, in the index's own folders and with names as like its own as may be."""
    table = io.BytesIO()
    pq.write_table(pa.table({"key": ["mine"]}), table)
    hashed = f"{hashlib.sha256(table.getvalue()).hexdigest()}.parquet"
    store = open_store(index)
    recipe = require_latest(store).recipe
    folders = "screens", "thumbnails", f"embeddings/{recipe.embedding_digest}", f"distances/{recipe.digest}"
    files = {f"{folder}/{name}": table.getvalue() for folder in folders for name in (hashed, "mine.parquet")}
    names = (
        "screens/app/home.png",
        "screens/.notes.tmp",
        f"nearest/{'0' * 64}.parquet",
        "reports/a/ios/1.html",
    )
    names += (
        "reports/a/ios/1.json",
        "reports/a.txt",
        "runs/20200101T000000.000Z-01234567.json",
        "runs/due/tax",
    )
    files |= dict.fromkeys(names, b'{"added": ["a/ios/1"], "set": "a/ios/1"}')
    for key, data in files.items():
        store.create(key, data)
    return files


@pytest.mark.parametrize("location", ["disk", "seaweedfs"], indirect=True)
@pytest.mark.parametrize("condemned", [False, True], ids=["new", "on an old list"])
def test_gc_leaves_others_files_alone(import_sets, location, cli, condemned):
    store = open_store(import_sets({"a/ios/1": vectors(0), "b/ios/1": vectors(1)}, index=location))
    files = add_others_files(location)
    if condemned:
        condemn(store, files)
    cli("remove", location, "a")
    assert cli("gc", location)["waiting"] == 0
    assert cli("gc", location, *NOW)["deleted"]
    cli("gc", location, *NOW)
    assert {key: store.read(key) for key in files} == files


def test_pairs_reads_no_others_files(import_sets, cli):
    index = import_sets({"a/ios/1": vectors(0), "b/ios/1": vectors(1)})
    add_others_files(index)
    assert cli("pairs", index)["computed"] == 1


def test_gc_deletes_its_own_temporary_files(import_sets, cli):
    index = import_sets({"a/ios/1": vectors(0)})
    folders = "screens", "manifests", "runs", "reports/a/ios"
    for folder in folders:
        open_store(index).create(f"{folder}/.0123456789abcdef.tmp", b"half")
    assert cli("gc", index)["waiting"] == 0
    cli("gc", index, *NOW)
    assert list(index.rglob("*.tmp")) == []


@pytest.mark.parametrize("folder", ["embeddings", "screens"])
def test_gc_erases_a_damaged_part_of_its_own(import_sets, cli, folder):
    index = import_sets({"a/ios/1": vectors(0)})
    (part,) = (index / folder).rglob("*.parquet")
    import_sets({"a/ios/1": vectors(1)})
    part.write_bytes(part.read_bytes()[:-20])
    assert cli("gc", index)["waiting"] == 0
    assert cli("gc", index, "--keep-days", "0")["waiting"]
    cli("gc", index, *NOW)
    assert not part.exists()


def test_gc_spares_a_condemned_part_that_a_restored_snapshot_uses(import_sets, cli):
    index = import_sets({"a/ios/1": vectors(0)})
    (embeddings,) = open_store(index).list("embeddings")
    import_sets({"a/ios/1": vectors(1)})
    condemn(open_store(index), [embeddings.key])  # As gc does while the first snapshot's table is missing.
    cli("rollback", index, 1)
    cli("gc", index, "--grace-hours", "0")
    assert content(index) == {"a/ios/1": vectors(0).round(5).tolist()}


def test_gc_takes_an_erased_set_out_of_the_lists_of_nearest_sets(import_sets, cli):
    index = import_sets({f"{app}/ios/1": vectors(seed) for seed, app in enumerate(["a", "b", "c", "secret"])})
    cli("pairs", index, "--nearest", 2)
    cli("remove", index, "secret")
    before = Index.open(index).snapshot.neighbours
    cli("gc", index, *NOW)
    (part,) = index.glob("nearest/*")
    assert pq.read_table(part)["set"].to_pylist() == ["a/ios/1", "b/ios/1", "c/ios/1"]
    np.testing.assert_equal(vars(Index.open(index).snapshot.neighbours), vars(before))


@pytest.mark.parametrize(
    ("location", "damage"),
    [("seaweedfs", b""), *(("disk", it) for it in (b"", b'{"format":2,"rec', b"\0\xff", b"null", TOMBSTONE))],
    indirect=["location"],
)
def test_rollback_gets_past_a_damaged_latest_manifest(import_sets, location, cli, damage):
    for day in range(3):
        import_sets({f"a{day}/ios/1": vectors(day)}, index=location)
    open_store(location).replace(manifest_key(3), damage)
    for command, *rest in ["info"], ["gc"], ["verify"], ["remove", "a0"]:
        assert f"uiscope rollback {location}" in cli(command, location, *rest, status=1)
    history = cli("snapshots", location)
    assert ([row["snapshot"] for row in history["snapshots"]], history["damaged"]) == ([2, 1], [3])
    cli("rollback", location, 3, status=1)

    assert cli("rollback", location, 2)["snapshot"] == 4
    assert content(location) == content(location, 2)
    assert cli("snapshots", location)["damaged"] == [3]
    assert cli("verify", location)["damaged"] == []
    assert [row["file"] for row in cli("verify", location, "--all", status=1)["damaged"]] == [manifest_key(3)]
    assert cli("gc", location)["oldest"] == 1
    cli("gc", location, *NOW)
    assert cli("verify", location, "--all")["damaged"] == []
    assert list(content(location)) == ["a0/ios/1", "a1/ios/1"]


def test_what_a_damaged_gc_commit_expired_stays_expired(import_sets, cli):
    for day in range(3):
        index = import_sets({"a/ios/1": vectors(day)})
    (index / manifest_key(cli("gc", index, *NOW)["snapshot"])).write_bytes(b"")
    assert "no snapshot 1" in cli("rollback", index, 1, status=2)
    cli("rollback", index, 3)
    assert content(index) == {"a/ios/1": vectors(2).round(5).tolist()}
    assert cli("snapshots", index)["damaged"] == [4]


@pytest.mark.parametrize("location", ["disk", "seaweedfs"], indirect=True)
def test_a_removed_app_loses_its_bytes_to_gc(import_sets, location, cli):
    sets = {"secret/ios/1": vectors(0), "secret/android/1": vectors(1), "secretary/ios/1": vectors(2)}
    import_sets(sets, {"secret/ios/1": {"name": "Codename"}}, location)
    traces = [b"Codename", Index.open(location).snapshot.vectors[0][0].tobytes()]
    assert cli("remove", location, "Secret")["removed"] == ["secret/android/1", "secret/ios/1"]
    left = content(location)

    assert cli("gc", location)["deleted"] == 0
    assert len(content(location, 1)) == 3
    assert cli("gc", location, "--keep-days", "0")["waiting"] > 0
    assert all(trace in all_bytes(location) for trace in traces)
    assert "no snapshot 1" in cli("rollback", location, 1, status=2)
    assert cli("gc", location, *NOW)["waiting"] == 0
    assert not any(trace in all_bytes(location) for trace in traces)
    assert open_store(location).read(manifest_key(1)) == TOMBSTONE
    assert content(location) == left
    assert cli("verify", location, "--all")["damaged"] == []

    assert cli("lift", location, "secret")["excluded"] == []
    import_sets(sets, index=location)
    assert len(content(location)) == 3


def test_after_a_year_of_commits_and_a_gc_opening_reads_as_much_as_when_fresh(
    import_sets, tmp_path, monkeypatch
):
    sets = {f"app{day % 40}/ios/{day % 3}": vectors(day) for day in range(365)}
    monkeypatch.setattr("os.fsync", lambda _: None)
    for day in range(365):
        index = import_sets({f"app{day % 40}/ios/{day % 3}": vectors(day)})
    collect_garbage(index)

    def requests(index):
        calls, store = [], type(open_store(index))
        with monkeypatch.context() as patch:
            for name in "list", "first", "read", "open":
                method = getattr(store, name)
                patch.setattr(store, name, lambda *a, method=method: calls.append(method) or method(*a))
            return Index.open(index).snapshot.vectors.vectors.tolist(), len(calls)

    assert requests(index) == requests(import_sets(sets, index=tmp_path / "fresh"))


@pytest.mark.usefixtures("ray_cluster")
def test_gc_keeps_stored_pairs(import_sets, cli):
    for day in range(3):
        index = import_sets({f"a{day}/ios/1": vectors(day), "b/ios/1": vectors(9 + day)})
        cli("pairs", index)
    before = Index.open(index).snapshot.stored_distances
    cli("gc", index, *NOW)
    assert len(list(index.glob("distances/*/*"))) == 1
    assert np.array_equal(Index.open(index).snapshot.stored_distances, before)


def test_a_writer_never_commits_parts_that_gc_took(import_sets, monkeypatch):
    index = import_sets({"a/ios/1": vectors(0)})
    monkeypatch.setattr(importing, "commit", lambda *a: (collect_garbage(index, 0, 0), commit(*a))[1])
    with pytest.raises(Failure, match="again"):
        import_sets({"b/ios/1": vectors(1)})
    assert list(content(index)) == ["a/ios/1"]


def test_gc_beside_a_writer_and_a_reader_loses_nothing(import_sets):
    index = import_sets({"a0/ios/1": vectors(0)})
    with ThreadPoolExecutor(2) as pool:
        collecting = pool.submit(lambda: [collect_garbage(index) for _ in range(6)])
        reading = pool.submit(lambda: [len(content(index)) for _ in range(20)])
        for day in range(1, 12):
            import_sets({f"a{day}/ios/1": vectors(day)})
    assert collecting.result()
    assert reading.result() == sorted(reading.result())
    assert content(index) == {f"a{day}/ios/1": vectors(day).round(5).tolist() for day in range(12)}


def test_verify_names_damaged_and_missing_parts(import_sets, cli):
    import_sets({"a/ios/1": vectors(0)})
    index = import_sets({"b/ios/1": vectors(1)})
    first, second = sorted(index.glob("embeddings/*/*"))
    first.write_bytes(first.read_bytes()[:-1])
    second.unlink()
    assert [row["problem"] for row in cli("verify", index, status=1)["damaged"]] == [
        "its checksum differs",
        "missing",
    ]


def test_a_store_that_ignores_create_only_writes_is_refused(s3_prefix, monkeypatch):
    from uiscope.storage import s3

    store, client = open_store(s3_prefix), s3._client()
    check_create_only(store)
    put = client.put_object
    monkeypatch.setattr(client, "put_object", lambda IfNoneMatch, **request: put(**request))
    with pytest.raises(Failure, match="ignores create-only"):
        check_create_only(store)
