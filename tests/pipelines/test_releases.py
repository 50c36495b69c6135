"""Release reports follow the index. It starts with the drawn screens' parts, so no model has to load.

`unmarked-reports/` was written for `tests/index/format-1` by the first release. Never rewrite it.
"""

import json
import re
import shutil
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from uiscope.ids import SetId
from uiscope.index.maintenance.history import remove
from uiscope.index.report_files import report_stem
from uiscope.pipelines import releases
from uiscope.storage.store import open_store

ERASE = "--keep-days=0", "--grace-hours=0"
FIRST, MIDDLE, LAST = "app/android/1", "app/android/2", "app/android/3"
LOOKS = {FIRST: "hushwave/android/8.7", MIDDLE: "tallybank/android/4.2", LAST: "hushwave/android/8.7"}


class Schedule:
    """A catalogue that had `FIRST` at its first load. Only `MIDDLE` has screens named `secret-...`."""

    def __init__(self, drawn_catalogue, source, index, cli):
        self.drawn, self.source, self.index, self.cli = drawn_catalogue, source, index, cli
        self.store = open_store(index)

    def run(self, *flags, add=(), command="reindex"):
        for name in add:
            (self.source / name).mkdir(parents=True)
            for file in sorted((self.drawn / LOOKS[name]).iterdir())[:3]:
                shutil.copy(file, self.source / name / f"{'secret-' * (name == MIDDLE)}{file.name}")
        settle = ["--settle-minutes=0"] if command == "reindex" else []
        return self.cli(command, self.source, self.index, *settle, *flags)

    def previous(self):
        """By each report's set."""
        keys = [file.key for file in self.store.list("reports")]
        reports = [json.loads(self.store.read(key)) for key in keys if key.endswith(".json")]
        assert len(keys) == 2 * len(reports)
        return {report["set"]: report["previous"] for report in reports}

    def pictures(self, name):
        return set(re.findall(rb"base64,([^\"]+)", self.store.read(f"reports/{name}.html")))

    def text(self):
        """Of the whole index, with its tables decompressed."""

        def read(key):
            if not key.endswith(".parquet"):
                return self.store.read(key)
            with self.store.open(key) as file:
                return repr(pq.read_table(file).to_pydict()).encode()

        return b"".join(read(file.key) for file in self.store.list())


@pytest.fixture
def schedule(request, drawn_catalogue, drawn_index, tmp_path, cli):
    index = request.getfixturevalue("location") if "location" in request.fixturenames else tmp_path / "index"
    schedule, drawn = Schedule(drawn_catalogue, tmp_path / "source", index, cli), open_store(drawn_index)
    for file in drawn.list():
        if not file.key.startswith("manifests/"):
            schedule.store.create(file.key, drawn.read(file.key))
    schedule.run("--recipe=fast", "--saliency=bms", add=[FIRST])
    return schedule


@pytest.mark.parametrize("location", ["disk", "seaweedfs"], indirect=True)
def test_an_erased_version_leaves_no_picture_and_no_name(location, schedule, cli):
    schedule.run(add=[MIDDLE, LAST])
    (schedule.source / MIDDLE / "secret-plan.png").write_text("no picture")
    assert schedule.run()["rejected"]
    shown = schedule.pictures(LAST)

    cli("remove", location, MIDDLE)
    cli("gc", location, *ERASE)
    assert schedule.previous() == {LAST: FIRST}
    erased, text = shown - schedule.pictures(LAST), schedule.text()
    assert len(erased) >= 3
    assert not any(picture in text for picture in erased)
    assert b"secret-" not in text
    records = [schedule.store.read(it.key).decode() for it in schedule.store.list("runs", deep=False)]
    assert not any(MIDDLE in record for record in records) and any(LAST in record for record in records)


@pytest.mark.parametrize("command", ["index", "reindex"])
def test_a_pruned_version_can_be_erased(schedule, cli, command):
    schedule.run(add=[MIDDLE, LAST])
    shutil.rmtree(schedule.source / MIDDLE)
    schedule.run("--prune", command=command)
    assert schedule.previous() == {LAST: FIRST}
    cli("gc", schedule.index, *ERASE)
    assert not re.search(f"secret-|{MIDDLE}".encode(), schedule.text())


def test_reports_go_and_come_back_with_a_rollback(schedule, cli):
    schedule.run(add=[LAST])
    schedule.run(add=[MIDDLE])
    inserted = {MIDDLE: FIRST, LAST: MIDDLE}
    assert schedule.previous() == inserted
    for snapshot, reports in (2, {LAST: FIRST}), (1, {}), (3, inserted):
        cli("rollback", schedule.index, snapshot)
        assert schedule.previous() == reports


def test_a_report_follows_a_correction_of_the_version_before(schedule, cli, monkeypatch):
    schedule.run(add=[LAST])
    dropped = min((schedule.source / FIRST).iterdir())
    dropped.unlink()
    assert schedule.run()["reports"] == [f"{schedule.index}/reports/{name}.html" for name in (FIRST, LAST)]
    assert json.loads(schedule.store.read(f"reports/{LAST}.json"))["diff"]["added"] == [dropped.name]
    assert schedule.run()["reports"] == []
    monkeypatch.setattr(releases, "read_origin", lambda *_: pytest.fail("an unchanged report was read again"))
    schedule.run()


def test_a_report_written_during_a_removal_does_not_keep_the_pictures(schedule, monkeypatch):
    render = releases._render

    def render_then_remove(snapshot, origin):
        files = render(snapshot, origin)
        remove(schedule.index, MIDDLE)
        return files

    monkeypatch.setattr(releases, "_render", render_then_remove)
    schedule.run(add=[MIDDLE, LAST])
    assert schedule.previous() == {LAST: FIRST}


def test_reindex_leaves_others_files_alone(schedule, cli, monkeypatch):
    schedule.run(add=[MIDDLE])
    files = {f"reports/{MIDDLE}-copy.html": schedule.store.read(f"reports/{MIDDLE}.html")}
    in_the_way = f"reports/{LAST}.html"
    others = in_the_way, "runs/due/tax.txt", f"runs/due/{'0' * 32}", "thumbnails/mine.parquet"
    files |= dict.fromkeys(others, b"own")
    for key, data in files.items():
        schedule.store.create(key, data)
    monkeypatch.setattr(releases, "KEEP_DAYS", 0)
    run = schedule.run(add=[LAST])
    assert run["reports"] == [] and in_the_way in run["warnings"][-1]
    cli("remove", schedule.index, MIDDLE)
    cli("gc", schedule.index, *ERASE)
    assert {key: schedule.store.read(key) for key in files} == files
    schedule.store.delete(in_the_way)
    assert schedule.run()["reports"] == [f"{schedule.index}/{in_the_way}"]


def test_reports_of_the_first_release_are_rewritten_or_erased(tmp_path, cli):
    here = Path(__file__).parent
    index = shutil.copytree(here.parent / "index/format-1", tmp_path / "index")
    reports = shutil.copytree(here / "unmarked-reports", index / "reports")
    cli("gc", index, *ERASE)
    data, page = sorted((file for file in reports.rglob("*") if file.is_file()), reverse=True)
    assert (data, page) == (reports / "coinfold/ios/1.10.json", reports / "coinfold/ios/1.10.html")
    assert json.loads(data.read_text())["previous_digest"] in page.read_text()


def test_a_report_stays_in_its_folder():
    assert ".." not in Path(report_stem(SetId.of(" ..", " ..", "1"))).parts


def cut(index, *folders):
    for part in (part for folder in folders for part in (index / folder).rglob("*.parquet")):
        part.write_bytes(part.read_bytes()[:-100])


def test_damage_does_not_keep_a_removed_version_in_a_report(schedule, cli):
    schedule.run(add=[MIDDLE, LAST])
    cut(schedule.index, "thumbnails")
    cli("remove", schedule.index, MIDDLE)
    assert schedule.previous() == {}
    assert schedule.run(command="index")["repaired"]
    assert schedule.previous() == {LAST: FIRST}


def test_parts_that_were_cut_short_are_erased_after_a_repair(schedule, cli):
    cut(schedule.index, "thumbnails", "screens")
    damaged = {*schedule.index.glob("thumbnails/*/*"), *schedule.index.glob("screens/*")}
    schedule.run(command="index")
    cli("gc", schedule.index, *ERASE)
    assert damaged and not any(part.exists() for part in damaged)


def test_a_report_follows_files_that_cannot_be_read(schedule):
    def diff():
        return json.loads(schedule.store.read(f"reports/{LAST}.json"))["diff"]

    shutil.copytree(schedule.source / FIRST, schedule.source / LAST)
    (screen := min((schedule.source / LAST).iterdir())).unlink()
    schedule.run()
    assert diff()["removed"] == [screen.name]
    screen.write_text("version https://git-lfs.github.com/spec/v1\n")
    schedule.run()
    assert (diff()["removed"], diff()["not_compared"][0]["name"]) == ([], screen.name)
    screen.unlink()
    schedule.run(command="index")
    assert (diff()["removed"], diff()["not_compared"]) == ([screen.name], [])


def test_an_erased_app_leaves_the_sentences_of_run_records(schedule, cli):
    shutil.copytree(schedule.source / FIRST, secret := schedule.source / "secret app/ios/2.0")
    (schedule.source / "apps.csv").write_text("app,name\napp,App\nsecret app,Other\n")
    schedule.run()
    min(secret.iterdir()).unlink()
    assert "secret app" in schedule.run()["warnings"][0]
    shutil.rmtree(schedule.source / "secret app")
    assert schedule.run("--prune")["unmatched_metadata"]
    cli("gc", schedule.index, *ERASE)
    assert b"secret app" not in schedule.text()


def test_an_export_that_became_the_catalogues_table_is_not_replaced(schedule, cli):
    cli("export", schedule.index, "sets", table := schedule.source / "apps.csv")
    assert "no earlier output" in cli("export", schedule.index, "screens", table, status=2)


def test_others_files_among_the_manifests_hide_none(schedule, cli):
    (schedule.index / "manifests" / "0 (conflicted copy).json").write_text("{}")
    assert schedule.run(add=[LAST])["snapshot"] == cli("gc", schedule.index)["snapshot"] - 1 == 2
