import shutil

import numpy as np
import pytest

from uiscope import Index


def test_the_demo_pairs_each_drawn_app_with_its_category(drawn_index, tmp_path, cli):
    shutil.copytree(drawn_index, tmp_path / "index", ignore=shutil.ignore_patterns("manifests"))
    assert "could overwrite" in cli("demo", "--out", tmp_path, status=2)
    (tmp_path / ".uiscope-demo").touch()
    demo = cli("demo", "--out", tmp_path)
    page, index = (tmp_path / "index.html").read_text(), Index.open(demo["index"])
    assert "made up" in page
    assert (page.count("<h2>"), page.count('class="plan"'), page.count("data:image/jpeg")) == (8, 8, 64)
    for entry in index.snapshot.sets:
        assert index.apps(str(entry.id), 1).results[0].metadata["category"] == entry.metadata["category"]


def test_the_demo_never_writes_into_a_catalogue(tmp_path, cli):
    assert "--out" in cli("demo", tmp_path, "--out", tmp_path / "demo", status=2)


@pytest.mark.parametrize("command", [["apps", "a"], ["compare", "a", "<i>b"]])
def test_names_stay_text(import_sets, tmp_path, cli, command):
    index = import_sets({"a/ios/1": np.eye(3), "<i>b/ios/1": np.eye(3)}, {"<i>b/ios/1": {"name": "<i>B"}})
    cli(command[0], index, *command[1:], "--html", tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert "&lt;i&gt;b" in page
    assert "<i>" not in page


def test_a_report_of_large_sets_is_bounded_and_says_so(import_sets, tmp_path):
    a, b = np.random.default_rng(0).normal(size=(2, 1200, 8))
    Index.open(import_sets({"a/ios/1": a, "b/ios/1": b})).compare("a", "b", html=tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert (page.count('class="pair"'), page.count("<rect x=")) == (60, 1000)
    assert "The first 60 of" in page and "Only the 1000 heaviest" in page


def test_a_page_that_may_not_be_written_is_refused_before_the_question(import_sets, tmp_path, cli):
    (mine := tmp_path / "mine.html").write_text("mine")
    index = import_sets({"a/ios/1": np.eye(3)})
    assert "no earlier output" in cli("apps", index, "unknown", "--html", mine, status=2)
