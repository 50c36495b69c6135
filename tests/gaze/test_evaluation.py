from dataclasses import replace

import numpy as np
import pytest
from safetensors.numpy import save_file
from scipy import stats

from uiscope.errors import InputError
from uiscope.gaze import baseline, truth
from uiscope.gaze.dataset import load
from uiscope.gaze.metrics import GroundTruth
from uiscope.reports.gaze_evaluation import report_evaluation
from uiscope.saliency.card import ModelCard, Stage
from uiscope.saliency.models import resolve
from uiscope.studies.gaze_evaluation import BASELINE, evaluate, plan_evaluation


def checkpoint(path, images):
    """A card that says what was trained on, which is all that planning reads."""
    path.parent.mkdir(exist_ok=True)
    card = ModelCard("sam", 8, (Stage("study", "decoder", 1, images),))
    save_file({"unused": np.zeros(1)}, path, metadata=card.to_header())
    return resolve(str(path))


@pytest.fixture(scope="module")
def mobile(ueyes):
    return load(ueyes).where(["type=mobile"])


@pytest.fixture(scope="module")
def classic(mobile):
    return evaluate(plan_evaluation(mobile, [resolve("itti"), resolve("bms")]))


def test_means_leave_out_only_what_is_undefined(classic):
    for row in classic.table:
        scores = [by_model[row.model] for by_model in classic.scores.values()]
        assert (row.nss.n, row.cc.n) == (10, 11)
        assert row.nss.mean == pytest.approx(np.mean([each.nss for each in scores if each.nss is not None]))
        assert row.cc.low < row.cc.mean < row.cc.high
        assert classic.scores[row.best[0]][row.model].cc == max(each.cc for each in scores)
        assert classic.scores[row.worst[0]][row.model].cc == min(each.cc for each in scores)
    assert "1 of 11 images have a map but no fixations, so no AUC or NSS." in classic.notes


def test_position_alone_beats_the_classic_models_and_never_sees_its_own_screen(classic, mobile):
    itti, bms, position = classic.table
    assert position.model == BASELINE
    assert position.nss.mean > max(itti.nss.mean, bms.nss.mean) > 0
    first, *others = mobile.stimuli
    mean_of_others = np.mean([baseline.position_map(truth.density(each)) for each in others], axis=0)
    expected = GroundTruth(truth.density(first), first.fixations).score(mean_of_others)
    assert classic.scores[first.name][BASELINE].cc == pytest.approx(expected.cc, abs=1e-5)


def test_pairs_are_paired_t_tests_with_holms_correction(classic):
    def sim(model):
        return [by_model[model].sim for by_model in classic.scores.values()]

    tests = classic.tests["sim"]
    clearest = min(tests.pairs, key=lambda pair: pair.p)
    assert clearest.p == pytest.approx(3 * stats.ttest_rel(sim(clearest.a), sim(clearest.b)).pvalue)
    assert (tests.proportions.df, tests.friedman.df) == (2, 2)
    assert classic.tests["kl"].proportions is None


def test_training_images_and_their_copies_are_left_out_for_every_model(mobile, tmp_path):
    same_file, resized, *unseen = mobile.stimuli
    first = checkpoint(tmp_path / "a/sam.safetensors", {same_file.sha256: resized.fingerprint[::-1]})
    second = checkpoint(tmp_path / "b/sam.safetensors", {"0" * 64: resized.fingerprint})
    plan = plan_evaluation(mobile, [first, second, resolve("itti"), resolve("itti")])
    assert plan.held_out == unseen
    assert plan.trained_on == {first.checkpoint: [same_file.name], second.checkpoint: [resized.name]}
    assert list(plan.models) == [first.checkpoint, second.checkpoint, "itti"]
    with pytest.raises(InputError, match="All 1 images were used in training"):
        plan_evaluation(replace(mobile, stimuli=(resized,)), [second])


def test_a_model_that_saw_every_image_is_not_scored(mobile, tmp_path):
    two = replace(mobile, stimuli=mobile.stimuli[:2])
    seen_all = checkpoint(
        tmp_path / "mine.safetensors", {each.sha256: each.fingerprint for each in two.stimuli}
    )
    evaluation = evaluate(plan_evaluation(two, [seen_all, resolve("bms")]))
    assert ([row.model for row in evaluation.table], evaluation.images) == (["bms", BASELINE], 2)
    assert "mine was trained on 2 of the 2 images, so it is not scored." in evaluation.notes


def test_one_blank_screen_scores_chance_and_the_page_says_so(put, imported, tmp_path):
    put("images/<i>.png", (90, 160))
    put("fixations.csv", "image,x,y\n<i>.png,20,30\n")
    report = report_evaluation(plan_evaluation(imported()[1], [resolve("bms")]), tmp_path / "page.html")
    (row,) = report.table
    assert (row.auc.mean, row.nss.mean, row.auc.low, row.constant_maps) == (0.5, 0, None, 1)
    page = report.page.read_text()
    for text in (
        "constant map for 1 of 1",
        "no position-only baseline",
        "assumed the size of a degree",
        "&lt;i&gt;",
    ):
        assert text in page


def test_maps_alone_give_the_three_metrics_of_distributions(ueyes, tmp_path):
    plan = plan_evaluation(load(ueyes).where(["type=desktop"]), [resolve("bms")])
    report = report_evaluation(plan, tmp_path / "page.html")
    assert list(report.tests) == ["sim", "cc", "kl"]
    assert report.table[0].nss is None


def test_the_command_gives_the_same_on_ray(cli, ueyes, classic, tmp_path):
    page = tmp_path / "table.html"
    report = cli("gaze", "evaluate", ueyes, "--where", "type=mobile", "--model", "itti", "bms", "--out", page)
    assert [row["cc"]["mean"] for row in report["table"]] == pytest.approx(
        [row.cc.mean for row in classic.table]
    )
    assert page.read_text().count("data:image/jpeg") == 2 * 6 * 2  # models, cases, people and prediction


def test_a_model_without_weights_is_refused(cli, ueyes):
    assert "gaze train" in cli("gaze", "evaluate", ueyes, "--model", "sam", status=2)
