"""The studies from end to end, on real Ray."""

import csv
import json
import re
import shutil
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

from uiscope import Index
from uiscope.cli.main import main
from uiscope.encoding.prompts import PROMPTS, label_scores
from uiscope.fanout import in_process
from uiscope.index.snapshot import Snapshot
from uiscope.storage.store import open_store
from uiscope.studies.all_pairs import all_distances
from uiscope.studies.consistency import study_consistency
from uiscope.studies.distances import study_distances
from uiscope.studies.ratings_queries import draw_queries
from uiscope.studies.ratings_sheet import SheetSearch, make_sheet
from uiscope.studies.retrieval import study_retrieval

pytestmark = pytest.mark.usefixtures("ray_cluster")

MARKUP = "<script>$x_$</script>"


def files_of(folder):
    return set(open_store(folder).list())


def check_page(run):
    page = Path(run["report"]).read_text()
    assert "data:image/png" in page and "other data" in page
    assert not re.search(r'<script|(src|href)="(?!data:)', page)
    return page


@pytest.mark.parametrize(
    ("name", "study"),
    [
        ("distances", lambda samples: study_distances(*samples, seed=7)),
        ("consistency", lambda samples: study_consistency(*samples, seed=7)),
        ("retrieval", lambda samples: study_retrieval(samples, seed=7)),
    ],
)
def test_ray_gives_what_one_process_does(name, study, planted, import_sets, samples_of, cli, tmp_path):
    sets, metadata = planted(apps=18, category=0.2)
    index = import_sets(sets, metadata | {"app00/android/1": {"category": MARKUP}})
    before = files_of(index)
    run = cli("study", name, index, "--out", tmp_path / "out", "--seed", 7)
    expected = study(samples_of(index))
    assert run["findings"] == json.loads(json.dumps(asdict(expected.findings)))
    for table, rows in expected.tables.items():
        assert pq.read_table(tmp_path / "out" / f"{name}-{table}.parquet") == rows
    check_page(run)
    assert files_of(index) == before


def test_stored_distances_are_not_solved_again(planted, import_sets, samples_of):
    index = import_sets(*planted(apps=4))
    solved = all_distances(*samples_of(index, where=["platform=ios"]), in_process)
    Index.open(index).pairs()
    np.testing.assert_allclose(
        all_distances(*samples_of(index, where=["platform=ios"]), None), solved, atol=1e-6
    )


def test_sets_too_small_to_replace_screens_still_get_a_page(planted, import_sets, tmp_path, capsys):
    index = import_sets(planted(apps=2, screens=3)[0])
    for _ in range(2):  # The second run replaces the first.
        assert main(["study", "consistency", str(index), "--out", str(tmp_path)]) == 0
    assert "That leaves 0 of 4 sets" in capsys.readouterr().out
    assert "No set could take part" in (tmp_path / "consistency.html").read_text()


@pytest.mark.parametrize("s3_prefix", ["moto"], indirect=True)
def test_results_go_to_s3_once(s3_prefix, planted, import_sets, cli):
    command = "study", "retrieval", import_sets(*planted(apps=4)), "--out", s3_prefix
    run = cli(*command)
    assert sorted(f"{s3_prefix}/{file.key}" for file in files_of(s3_prefix)) == sorted(run["files"])
    assert b"Retrieval quality" in open_store(s3_prefix).read("retrieval.html")
    assert "already holds this study" in cli(*command, status=2)


def test_a_sheet_goes_out_blind_and_comes_back_scored(drawn_index, samples_of, cli, tmp_path):
    indexes, out = [drawn_index, shutil.copytree(drawn_index, tmp_path / "rival")], tmp_path / "out"
    command = "study", "ratings", "sheet", *indexes, "--sample", 11, "-k", 2, "--out", out
    check_page(cli(*command))
    samples, key = samples_of(*indexes), pq.read_table(out / "sheet-key.parquet")
    assert key == make_sheet(samples, draw_queries(11, samples[0], 0), SheetSearch(k=2)).tables["key"]

    header, *rows = csv.reader((out / "raters/ratings.csv").read_text().splitlines())
    assert [row[1:] for row in rows] == [["", "", ""]] * 22
    handed_out = "".join(file.read_text() for file in (out / "raters").iterdir())
    words = re.sub(r"data:image/jpeg[^\"]*", "", handed_out)
    assert handed_out.count("data:image/jpeg") == 11 + 22 and all(words.count(row[0]) > 1 for row in rows)
    assert not any(str(cell) in words for name in ("index", "set", "screen") for cell in key[name])
    assert "ratings need its key" in cli(*command, status=2)

    filled = tmp_path / "filled.csv"
    filled.write_text("\n".join([",".join(header), *(f"{row[0]},2,3,4" for row in rows)]))
    run = cli("study", "ratings", "score", out / "sheet-key.parquet", filled, "--out", out)
    assert [(row["mean"], row["ratings"]) for row in run["findings"]["table"]] == [(3, 22)] * 2
    assert "3.57 ± 1.08" in check_page(run)
    assert "is not the key" in cli("study", "ratings", "score", filled, filled, "--out", out, status=2)


def test_classification_builds_its_indexes_and_fills_table_1(drawn_catalogue, cli, tmp_path):
    catalogue, out = tmp_path / "catalogue", tmp_path / "out"
    apps = sorted(path.name for path in drawn_catalogue.iterdir() if path.is_dir())[:3]
    for count, app in enumerate(apps, 1):
        (catalogue / app / "ios/1").mkdir(parents=True)
        for file in sorted((drawn_catalogue / app).rglob("*.png"))[: 2 * count]:
            shutil.copy(file, catalogue / app / "ios/1")
    command = "study", "classification", catalogue, "--model", "ViT-B-32-quickgelu/openai", "--out"
    assert "category column" in cli(*command, out, status=2) and not out.exists()
    (catalogue / "apps.csv").write_text(f"app,category\n{apps[0]},Finance\n{apps[1]},Music\n")
    assert "only ever read" in cli(*command, catalogue / "out", status=2)

    run = cli(*command, out)
    findings = run["findings"]
    assert [each["augment"] for each in findings["data"]] == ["none", "mockup", "mockup-square"]
    assert (findings["labels"], findings["chance_top1"], len(findings["table"])) == (
        ["Finance", "Music"],
        0.5,
        9,
    )
    assert "Sets left out because they have no category: 1." in findings["notes"]
    top1 = {}
    for row in findings["table"]:
        snapshot = Snapshot.open(out / "indexes" / row["augment"])
        embeddings = snapshot.raw_embeddings.vectors[:6]
        guesses = label_scores(snapshot.recipe, embeddings, ["Finance", "Music"], PROMPTS[row["prompts"]])
        right = guesses.argmax(axis=1) == [0, 0, 1, 1, 1, 1]
        assert (row["top1"]["mean"], row["top5"]["mean"]) == pytest.approx((right.mean(), 1))
        assert row["top1_by_set"] == pytest.approx((right[:2].mean() + right[2:].mean()) / 2)
        top1[row["prompts"], row["augment"]] = right.mean()
    gain = findings["gains"][-1]
    assert (gain["before"], gain["after"], gain["given"]) == ("none", "mockup-square", "ui")
    assert gain["top1"]["mean"] == pytest.approx(top1["ui", "mockup-square"] - top1["ui", "none"])
    assert "40.5%" in check_page(run)
    elsewhere = shutil.copytree(catalogue, tmp_path / "elsewhere")
    assert "another catalogue" in cli(*command[:2], elsewhere, "--out", out, status=2)
