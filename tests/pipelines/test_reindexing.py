"""Scheduled runs. The index starts with the drawn screens' parts, so no model has to load."""

import json
import shutil
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from uiscope import Failure, Index, index_catalogue
from uiscope.index.maintenance.collect import collect_garbage
from uiscope.pipelines.indexing import attempt, executors, local, reindexing
from uiscope.pipelines.workers import Workers

pytestmark = pytest.mark.usefixtures("ray_cluster")
NOW = "--settle-minutes=0"
OLD, NEW = "coinfold/ios/1.9", "coinfold/ios/1.10"


@pytest.fixture(scope="module")
def first_load(drawn_catalogue, drawn_index, tmp_path_factory):
    root = tmp_path_factory.mktemp("schedule")
    shutil.copytree(drawn_catalogue, root / "source", ignore=shutil.ignore_patterns("1.10"))
    shutil.copytree(drawn_index, root / "index", ignore=shutil.ignore_patterns("manifests"))
    run = reindexing.reindex(
        attempt.IndexRequest(root / "source", root / "index", recipe="fast", saliency="bms")
    )
    return root, run


@pytest.fixture
def places(first_load, tmp_path):
    """Loaded anew: a copy of the index would find the files' stamps changed."""
    root = shutil.copytree(
        first_load[0], tmp_path / "own", ignore=shutil.ignore_patterns("manifests", "runs")
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(attempt, "execute", executors.execute)
        patch.setattr(local, "suits", lambda *_: True)
        reindexing.reindex(
            attempt.IndexRequest(root / "source", root / "index", recipe="fast", saliency="bms")
        )
    return root / "source", root / "index"


@pytest.fixture
def no_ray(monkeypatch):
    monkeypatch.setattr(attempt, "execute", lambda *_: pytest.fail("workers were woken"))


def files_of(folder):
    return {file: file.stat().st_mtime_ns for file in folder.rglob("*")}


def test_a_first_load_has_a_record_and_no_reports(first_load):
    _, run = first_load
    assert (run.snapshot, len(run.added), run.reports, run.pairs_computed) == (1, 8, [], None)
    assert run.record


def test_a_new_version_gets_its_pairs_a_report_and_a_record(places, drawn_catalogue, cli):
    source, index = places
    Index.open(index).pairs()
    shutil.copytree(drawn_catalogue / NEW, source / NEW)
    shutil.copy(drawn_catalogue / "hushwave/android/8.7/home.png", source / NEW / "<b>promo.png")
    shutil.copytree(source / "tallybank", source / "newcomer")
    (source / NEW / "notes.txt").write_text("to do")
    run = cli("reindex", source, index, NOW, "--gpus=0", "--cpus=1")
    assert (run["added"], run["snapshot"]) == ([NEW, "newcomer/android/4.2"], 4)
    assert run["pairs_computed"] == 9 + 1  # The copy shares all its distances but one with its twin.
    assert json.loads(Path(run["record"]).read_text()) == run
    assert [Path(file["uri"]).name for file in run["rejected"]] == ["notes.txt"]
    assert run["seconds"].keys() == {"list", "wait", "embed", "commit", "pairs", "reports", "total"}

    page, first_page = map(Path, run["reports"])
    report = json.loads(page.with_suffix(".json").read_text())
    assert (page, report["previous"]) == (index / f"reports/{NEW}.html", OLD)
    assert report["diff"] == cli("diff", index, OLD, NEW)
    assert [draft["screen"] for draft in report["misfits"]] == ["<b>promo.png"]
    assert "&lt;b&gt;promo.png" in page.read_text() and "<b>promo" not in page.read_text()
    assert json.loads(first_page.with_suffix(".json").read_text())["previous"] is None
    assert "The first version" in first_page.read_text()


@pytest.mark.usefixtures("no_ray")
def test_with_nothing_new_it_commits_nothing_and_wakes_no_worker(places, cli):
    run = cli("reindex", *places, "--gpus=4")
    assert (run["snapshot"], run["waiting"], run["reports"]) == (1, [], [])
    assert len(list(places[1].glob("runs/*.json"))) == 2


@pytest.mark.usefixtures("no_ray")
def test_a_young_version_waits_and_is_not_pruned(places, cli):
    source, index = places
    (source / OLD / "home.png").touch()
    run = cli("reindex", source, index, "--prune")
    assert (run["snapshot"], run["waiting"], run["pruned"]) == (1, [OLD], [])
    run = cli("reindex", source / OLD, source.with_name("new-index"), "--recipe=fast")
    assert (run["snapshot"], len(run["waiting"]), run["record"]) == (0, 1, None)


@pytest.mark.usefixtures("no_ray")
@pytest.mark.parametrize(("minutes_ago", "waits"), [(9, True), (11, False), (-1, True), (-10_000, False)])
def test_a_dry_run_shows_the_plan_and_writes_nothing(
    places, drawn_catalogue, cli, monkeypatch, minutes_ago, waits
):
    source, index = places
    shutil.copytree(drawn_catalogue / NEW, source / NEW)
    shutil.rmtree(source / "tallybank")
    monkeypatch.setattr(
        "uiscope.pipelines.indexing.plan.time", SimpleNamespace(time=lambda: time.time() + 60 * minutes_ago)
    )
    before = files_of(index)
    plan = cli("reindex", source, index, "--dry-run")
    assert (plan["new"], plan["files"], plan["waiting"]) == (([], 0, [NEW]) if waits else ([NEW], 6, []))
    assert (plan["absent"], files_of(index)) == (["tallybank/android/4.2"], before)


@pytest.mark.usefixtures("no_ray")
def test_a_report_outlives_a_failure_after_the_commit(places, cli, monkeypatch):
    source, index = places
    (source / OLD / "home.png").unlink()

    def fail(store):
        raise Failure("The store went away.")

    with monkeypatch.context() as patch:
        patch.setattr(reindexing, "refresh_reports", fail)
        cli("reindex", source, index, NOW, status=1)
    record = json.loads(max(index.glob("runs/*.json")).read_text())
    assert (record["snapshot"], record["changed"], record["error"]) == (2, [OLD], "The store went away.")
    assert cli("reindex", source, index, NOW)["reports"] == [f"{index}/reports/{OLD}.html"]
    assert cli("reindex", source, index, NOW)["reports"] == []


@pytest.mark.usefixtures("no_ray")
def test_a_pass_starts_over_when_gc_deletes_its_snapshot(places, monkeypatch):
    source, index = places
    (source / OLD / "home.png").unlink()
    plan_updates = attempt.plan_updates

    def after_a_gc(*arguments):
        monkeypatch.setattr(attempt, "plan_updates", plan_updates)
        assert collect_garbage(index, keep_days=0, grace_hours=0).deleted
        return plan_updates(*arguments)

    monkeypatch.setattr(attempt, "plan_updates", after_a_gc)
    assert index_catalogue(source, index).changed == [OLD]


def test_parts_written_to_another_disk_are_not_committed(places, monkeypatch):
    from uiscope.index.parts import Ref
    from uiscope.pipelines.indexing import dataflow
    from uiscope.pipelines.indexing.stages import ChunkResult

    source, index = places
    (source / OLD / "home.png").touch()
    elsewhere = ChunkResult(made={("thumbnail", "key"): Ref("thumbnails/elsewhere.parquet", 0)})
    monkeypatch.setattr(dataflow, "process", lambda *_: (outcome for outcome in [elsewhere]))
    with pytest.raises(Failure, match="Do all nodes mount"):
        index_catalogue(source, index)


def test_embedded_ray_does_not_wait_for_gpus_that_cannot_come(places):
    source, index = places
    (source / OLD / "home.png").touch()
    with pytest.raises(Failure, match="This machine does not have 64 free GPUs"):
        index_catalogue(source, index, workers=Workers(gpus=64))


def test_a_job_file_runs_a_command(drawn_index, tmp_path, cli):
    job = tmp_path / "job.yaml"
    job.write_text(f"job: pairs\nindex: {shutil.copytree(drawn_index, tmp_path / 'index')}\ncpus: 1\n")
    assert cli("job", job) == {"snapshot": 2, "pairs": 36, "computed": 36, "nearest": None}
