import shutil
from collections import Counter
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import psutil
import pytest
import torch
from safetensors.numpy import load_file

from uiscope.errors import InputError
from uiscope.gaze import dataset, truth
from uiscope.gaze.fingerprint import fingerprint
from uiscope.gaze.metrics import GroundTruth
from uiscope.pipelines.training import train_on_ray
from uiscope.saliency import models
from uiscope.saliency.card import SHIPPED_DEFAULT, ModelCard, Stage, read_card
from uiscope.saliency.training.loss import saliency_loss
from uiscope.saliency.training.plan import TrainingPlan
from uiscope.saliency.training.run import train
from uiscope.saliency.training.split import split

NEW = ModelCard("sam", 512)


@pytest.fixture
def phones(disc_study):
    """A study of 100 different pictures: 50 from one vendor, 35 from another and 15 from a third."""
    template, rng = dataset.load(disc_study).stimuli[0], np.random.default_rng(0)
    stimuli = [
        replace(
            template,
            name=str(row),
            sha256=str(row),
            fingerprint=fingerprint(rng.integers(0, 256, (12, 12, 3), np.uint8)),
            columns={"vendor": vendor},
        )
        for row, vendor in enumerate(rng.permutation(["a"] * 50 + ["b"] * 35 + ["c"] * 15))
    ]
    return dataset.Dataset("phones", tuple(stimuli))


def test_the_split_is_80_20_within_each_value_of_a_column(phones):
    splits = [split(phones, NEW, None, "Vendor", seed) for seed in (0, 0, 1)]
    for each in splits:
        assert Counter(stimulus.columns["vendor"] for stimulus in each.held_out) == {"a": 10, "b": 7, "c": 3}
        assert set(each.train) == set(phones.stimuli) - set(each.held_out)
    assert splits[0] == splits[1] != splits[2]


def test_a_studys_own_split_stands_unless_another_is_asked_for(phones):
    labelled = [
        replace(s, columns={"split": "Train" if int(s.name) < 60 else "Test"}) for s in phones.stimuli
    ]
    study = replace(phones, stimuli=tuple(labelled))
    assert split(study, NEW, None, None, 0).train == labelled[:60]
    assert split(study, NEW, 0, None, 0).train == labelled


def test_a_picture_fitted_earlier_is_not_held_out(phones):
    first, *others = split(phones, NEW, None, None, 0).held_out
    card = replace(NEW, stages=(Stage("earlier", "all", 1, {"another file": first.fingerprint}),))
    assert split(phones, card, None, None, 0).held_out == others


def test_the_loss_is_the_papers_sum_of_the_metrics(disc_study):
    stimulus = dataset.load(disc_study).stimuli[0]
    density = truth.density(stimulus)
    logits = torch.tensor(density / density.max()) * 3 + torch.rand(density.shape)
    counts = np.zeros_like(density)
    np.add.at(counts, (stimulus.fixations.rows, stimulus.fixations.columns), 1)
    scores = GroundTruth(density, stimulus.fixations).score(logits.exp().numpy())

    losses = saliency_loss(
        logits.expand(2, -1, -1),
        torch.tensor(density).expand(2, -1, -1),
        torch.tensor(np.stack([counts, 0 * counts])),
    )
    without_nss = -2 * scores.cc + 10 * scores.kl
    assert losses.tolist() == pytest.approx([without_nss - scores.nss, without_nss], abs=1e-3)


def test_fine_tuning_default_learns_and_remembers_every_image(cli, disc_study, tmp_path):
    out = tmp_path / "new" / "ours.safetensors"
    result = cli(
        "gaze", "train", disc_study, "--out", out, "--balance", "vendor", "--batch", 1, "--epochs", 4
    )
    assert (len(result["trained_on"]), len(result["held_out"])) == (4, 1)
    assert result["epochs"][-1]["held_out_loss"] < result["epochs"][0]["held_out_loss"] - 1
    fitted = {s.sha256 for s in dataset.load(disc_study).stimuli if s.name in result["trained_on"]}
    assert set(models.resolve(str(out)).trained_on) == set(models.resolve("default").trained_on) | fitted
    assert list(out.parent.iterdir()) == [out]
    assert out.stat().st_size < 5e6


def test_an_interrupted_run_resumes_to_the_same_weights(disc_study, tmp_path):
    plan = TrainingPlan(disc_study, tmp_path / "whole.safetensors", epochs=3, batch=2, device="cpu")
    *_, whole = train(plan)
    plan = replace(plan, out=tmp_path / "resumed.safetensors")
    list(islice(train(plan), 2))
    with pytest.raises(InputError, match="not a finished checkpoint"):
        models.resolve(f"{plan.out}.resume")
    with pytest.raises(InputError, match="other options or data"):
        next(train(replace(plan, batch=3)))

    *_, resumed = train(plan)
    assert (resumed.resumed_after, resumed.epochs) == (2, whole.epochs)
    assert resumed.checkpoint.read_bytes() == whole.checkpoint.read_bytes()


@pytest.mark.parametrize("name", ["sam", "resnet-sal"])
def test_a_paper_network_trains_and_then_predicts(name, disc_study, tmp_path):
    plan = TrainingPlan(
        disc_study, tmp_path / "net.safetensors", name, width=16, where=("vendor=b",), holdout=0
    )
    *_, outcome = train(replace(plan, epochs=12, batch=1, rate=2e-3))
    assert not any(key.startswith("encoder") for key in load_file(outcome.checkpoint))

    spec, stimulus = models.resolve(str(outcome.checkpoint)), dataset.load(disc_study).stimuli[1]
    (density,) = models.load(spec, threads=1).predict([models.shrink(stimulus.pixels(), spec)])
    assert GroundTruth(truth.density(stimulus), stimulus.fixations).score(density).cc > 0.6


def test_each_fit_changes_its_part_and_no_more(disc_study, tmp_path):
    shipped, changed = load_file(SHIPPED_DEFAULT), {}
    for fit in "priors", "all":
        *_, outcome = train(TrainingPlan(disc_study, tmp_path / fit, fit=fit, epochs=1, where=("vendor=b",)))
        weights = load_file(outcome.checkpoint)
        changed[fit] = {k.split(".")[0] for k in weights if not np.array_equal(weights[k], shipped.get(k))}
    assert changed == {"priors": {"priors"}, "all": {"priors", "decoder", "encoder"}}


def test_on_ray_another_worker_resumes_when_one_dies(ray_cluster, disc_study, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    events = train_on_ray(TrainingPlan(disc_study, Path("ours.safetensors"), epochs=40, batch=1))
    next(events)
    (worker,) = [
        child
        for child in psutil.Process().children(recursive=True)
        if "ray::_train" in " ".join(child.cmdline())
    ]
    worker.kill()
    *epochs, outcome = events
    assert [epoch.epoch for epoch in epochs] == list(range(2, 41))
    assert outcome.resumed_after > 0
    assert read_card(tmp_path / "ours.safetensors").stages[-1].epochs == 40


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--model", "gbvs"], "nothing to train"),
        (["--model", "sam", "--fit", "priors"], "needs a trained decoder"),
        (["--model", SHIPPED_DEFAULT, "--fresh"], "needs a network's name"),
        (["--fit", "head"], "Choose from: all, decoder, priors"),
        (["--width", 128], "has width 64"),
        (["--model", "sam", "--width", 12], "multiple of 8"),
        (["--holdout", 20], "under 1"),
        (["--holdout", 0.99], "left to train on"),
        (["--rate", 0], "above 0"),
        (["--balance", "vender"], "Choose from: vendor"),
        (["--out", SHIPPED_DEFAULT], "exists"),
    ],
)
def test_a_bad_request_is_refused_before_any_work(cli, disc_study, tmp_path, options, message):
    assert message in cli(
        "gaze", "train", disc_study, "--out", tmp_path / "m.safetensors", *options, status=2
    )
    assert not list(tmp_path.iterdir())


def test_a_run_that_diverges_writes_no_checkpoint(cli, disc_study, tmp_path):
    out = tmp_path / "m.safetensors"
    assert "lower --rate" in cli(
        "gaze", "train", disc_study, "--out", out, "--rate", 1e6, "--batch", 1, status=1
    )
    assert not list(tmp_path.iterdir())


def test_training_overwrites_no_file_of_the_users(disc_study, tmp_path):
    plan = TrainingPlan(disc_study, tmp_path / "m", epochs=1, where=("vendor=b",), device="cpu")
    mine = [tmp_path / "m.draft", tmp_path / "m.resume.draft"]
    for file in mine:
        file.write_text("mine")
    events = train(plan)
    next(events)
    plan.out.write_text("mine")
    with pytest.raises(InputError, match="appeared during training"):
        next(events)
    mine.append(plan.out.rename(tmp_path / "moved"))

    *_, outcome = train(plan)
    assert outcome.resumed_after == 1
    assert {file.read_text() for file in mine} == {"mine"}
    assert set(tmp_path.iterdir()) == {*mine, plan.out}


def test_a_run_does_not_resume_on_other_gaze(disc_study, tmp_path):
    study = shutil.copytree(disc_study, tmp_path / "study")
    plan = TrainingPlan(study, tmp_path / "m", epochs=2, where=("vendor=b",), device="cpu")
    next(train(plan))
    moved = [
        replace(each, fixations=replace(each.fixations, y=each.fixations.y / 2))
        for each in dataset.load(study).stimuli
    ]
    dataset.save(study, moved, False, {})
    with pytest.raises(InputError, match="other options or data"):
        next(train(plan))
