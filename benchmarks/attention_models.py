"""Train every learned saliency model, and score every model on every set that it was not fitted on.

python benchmarks/attention_models.py DATA WORK [--models sam resnet-sal ...] [--small] [--jobs N]

DATA holds `gaze/osie`, `gaze/fiwi` and `gaze/ueyes-sample`. WORK keeps the imported sets and the checkpoints,
so a second run only scores. SAM and ResNet-Sal need a GPU, or `--small`.
"""

import argparse
import json
import time
from collections import defaultdict
from concurrent.futures import Executor, ProcessPoolExecutor
from dataclasses import asdict, replace
from itertools import zip_longest
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from uiscope.gaze import baseline, dataset, truth
from uiscope.gaze.dataset import Stimulus
from uiscope.gaze.importing.importer import Options, import_study
from uiscope.gaze.metrics import METRICS, GroundTruth, Scores
from uiscope.saliency import models
from uiscope.saliency.framing import Density
from uiscope.saliency.training.plan import TrainingPlan

PIXELS_PER_DEGREE = {"osie": 19.2, "fiwi": 13.8, "ueyes-sample": None}
SETS = {
    "OSIE test": ("osie", "split=test"),
    "FiWI test": ("fiwi", "split=test"),
    "FiWI all": ("fiwi", "type=web"),
    "UEyes mobile": ("ueyes-sample", "type=mobile", "split=test"),
    "UEyes web": ("ueyes-sample", "type=web", "split=test"),
}
FOLDS = 5
NOT_MOBILE = ("type=web,desktop,poster",)
REPORTED = ("+osie", "+fiwi", "+ueyes")

Results = dict[str, dict[str, Scores]]
"""For each of `SETS`, the scores of each image by name."""


def import_sets(data: Path, work: Path) -> None:
    for name, pixels_per_degree in PIXELS_PER_DEGREE.items():
        if not (work / name).exists():
            import_study([data / "gaze" / name], work / name, Options(pixels_per_degree=pixels_per_degree))
    # Dealt out type by type, so that each fold gets two mobile screens and two web pages.
    study = dataset.load(work / "ueyes-sample")
    folded = [
        replace(stimulus, columns={**stimulus.columns, "fold": str(row % FOLDS)})
        for row, stimulus in enumerate(
            sorted(study.stimuli, key=lambda s: (s.columns["split"], s.columns["type"]))
        )
    ]
    dataset.save((work / "ueyes-sample").resolve(), folded, study.degrees_assumed, {})


def stages(name: str, work: Path, small: bool) -> list[list[TrainingPlan]]:
    """Each stage's runs. On UEyes the first fits every image, and each other leaves a fold out."""

    def plan(study: str, model: str | Path, label: str) -> TrainingPlan:
        out = work / f"{name}+{label}.safetensors"
        return TrainingPlan(
            work / study, out, str(model), fit="decoder" if small or name == "default" else "all"
        )

    photos = plan("osie", name, "osie")
    if name == "default":
        layout = replace(plan("ueyes-sample", photos.out, "layout"), fit="priors", epochs=40, batch=26)
        layout = replace(layout, rate=0.003, holdout=0, where=NOT_MOBILE)
        pages = replace(plan("ueyes-sample", layout.out, "pages"), epochs=20, rate=3e-4)
        pages = replace(pages, holdout=0, where=NOT_MOBILE)
        screens = replace(layout, model=str(pages.out), out=work / "default+ueyes.safetensors", where=())
        return [[replace(photos, fresh=True)], *cross_validated(layout, pages, screens)]
    pages = replace(plan("fiwi", photos.out, "fiwi"), epochs=8, batch=5)
    screens = replace(plan("ueyes-sample", pages.out, "ueyes"), holdout=0, epochs=6, batch=5)
    if small:
        photos = replace(photos, width=32, epochs=5, batch=5, rate=4e-4)
        pages, screens = replace(pages, epochs=5, rate=2e-4), replace(screens, rate=2e-4)
    return [[photos], [pages], *cross_validated(screens)]


def cross_validated(*chain: TrainingPlan) -> list[list[TrainingPlan]]:
    """Each plan of a chain, with its copies in the chains that leave out one fold each."""
    runs = [[plan] for plan in chain]
    for fold in range(FOLDS):
        others = "fold=" + ",".join(str(other) for other in range(FOLDS) if other != fold)
        model = chain[0].model
        for plan, copies in zip(chain, runs, strict=True):
            out = plan.out.with_suffix(f".{fold}.safetensors")
            copies.append(replace(plan, model=model, out=out, where=(*plan.where, others)))
            model = str(out)
    return runs


def train(plan: TrainingPlan) -> None:
    from uiscope.saliency.training import run

    if not plan.out.exists():
        started = time.perf_counter()
        *epochs, _ = run.train(plan)
        print(
            f"{plan.out.name}: {time.perf_counter() - started:.0f} s, {epochs[0]} to {epochs[-1]}", flush=True
        )


def members(work: Path, title: str) -> tuple[Stimulus, ...]:
    study, *conditions = SETS[title]
    return dataset.load(work / study).where(conditions).stimuli


def scored(stimuli: tuple[Stimulus, ...], maps: list[Density]) -> dict[str, Scores]:
    return {
        stimulus.name: GroundTruth(truth.density(stimulus), stimulus.fixations).score(prediction)
        for stimulus, prediction in zip(stimuli, maps, strict=True)
    }


def score(model: str, work: Path, titles: list[str]) -> Results:
    """The scores of a model, or of "position", on those images of each set that it was not fitted on."""
    results = {}
    if model == "position":
        for title in titles:
            stimuli = members(work, title)
            positions = [baseline.position_map(truth.density(stimulus)) for stimulus in stimuli]
            results[title] = scored(stimuli, list(baseline.leave_one_out(positions)))
        return results
    spec = models.resolve(model)
    predictor, fitted = models.load(spec, threads=1), set(spec.trained_on)
    for title in titles:
        unseen = tuple(stimulus for stimulus in members(work, title) if stimulus.sha256 not in fitted)
        results[title] = scored(unseen, predictor.predict([models.shrink(s.pixels(), spec) for s in unseen]))
    return results


def measure(pool: Executor, work: Path, names: list[str], small: bool) -> dict[str, Results]:
    rows = {name: [name] for name in ["position", *names] if name in ("position", *models.CLASSIC)}
    learned = [stages(name, work, small) for name in names if name not in models.CLASSIC]
    for stage in zip_longest(*learned, fillvalue=[]):
        list(pool.map(train, [plan for plans in stage for plan in plans]))
    for plans in (plans for model in learned for plans in model if plans[0].out.stem.endswith(REPORTED)):
        rows[plans[0].out.stem] = [str(plan.out) for plan in plans]
    folded = [title for title, (study, *_) in SETS.items() if study == "ueyes-sample"]
    running = [
        (row, pool.submit(score, model, work, folded if place else list(SETS)))
        for row, parts in rows.items()
        for place, model in enumerate(parts)
    ]
    table: dict[str, Results] = {row: defaultdict(dict) for row in rows}
    for row, future in running:
        for title, scores in future.result().items():
            table[row][title] |= scores
    return table


def print_markdown(table: dict[str, Results]) -> None:
    """A cell is left empty unless it covers its whole set."""
    print("| model |", " | ".join(SETS), "|\n|" + " --- |" * (len(SETS) + 1))
    for row, results in table.items():
        cells = [
            " ".join(f"{np.mean([getattr(s, metric) for s in scores.values()]):.2f}" for metric in METRICS)
            if len(scores) == len(table["position"][title])
            else ""
            for title, scores in results.items()
        ]
        print(f"| {row} |", " | ".join(cells), "|")
    print("Each cell:", ", ".join(METRICS.values()))


def print_times(work: Path, rows: list[str]) -> None:
    """Shrinking and predicting on one thread, with the network on a GPU if there is one."""
    screens = [stimulus.pixels() for stimulus in members(work, "UEyes mobile")] * 3
    for checkpoint in (work / f"{row}.safetensors" for row in rows if row.endswith("+ueyes")):
        spec = models.resolve(str(checkpoint))
        predictor, seconds = models.load(spec, threads=1), []
        for _ in range(3):
            started = time.perf_counter()
            predictor.predict([models.shrink(screen, spec) for screen in screens])
            seconds.append(time.perf_counter() - started)
        print(f"{spec.architecture}: {1000 * min(seconds) / len(screens):.1f} ms a screen")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--models", nargs="+", choices=models.NAMES, default=list(models.NAMES))
    parser.add_argument("--small", action="store_true", help="frozen ResNets and narrow decoders, for a CPU")
    parser.add_argument("--jobs", type=int, default=1, help="processes")
    arguments = parser.parse_args()
    import_sets(arguments.data, arguments.work)
    with ProcessPoolExecutor(arguments.jobs, get_context("spawn")) as pool:
        table = measure(pool, arguments.work, arguments.models, arguments.small)
    (arguments.work / "scores.json").write_text(json.dumps(table, default=asdict))
    print_markdown(table)
    print_times(arguments.work, list(table))


if __name__ == "__main__":
    main()
