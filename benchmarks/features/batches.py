"""Rows for the batch commands that have no like-for-like peer. Their peers do only a part of the work."""

from collections.abc import Iterator

from features import floors, peers
from features.inputs import Inputs
from features.row import Peer, Row, clear, copy
from uiscope.demo.apps import draw_catalogue
from uiscope.encoding.recipe import RECIPES
from uiscope.gaze.dataset import load
from uiscope.index.maintenance.history import lift, remove, rollback
from uiscope.pipelines import studies


def demo_rows(inputs: Inputs) -> Iterator[Row]:
    drawn, out, recipe = inputs.scratch / "drawn", inputs.scratch / "demo", RECIPES["fast"]
    draw_catalogue(drawn)
    loop = peers.embed_folder, drawn, recipe.model, recipe.augment, inputs.scratch / "loop.npz"
    options = {"before": lambda: clear(out), "slow": True}
    yield Row(
        "demo",
        "53 drawn screens",
        Peer("open_clip, no page", *loop),
        lambda: ["demo", "--out", out],
        **options,
    )
    yield Row(
        "study classification",
        "53 drawn screens",
        Peer("open_clip, one view of three", *loop),
        lambda: ["study", "classification", drawn, "--recipe", "fast", "--out", out],
        lambda: studies.run_classification(drawn, out, recipe="fast"),
        **options,
    )


def history_rows(inputs: Inputs) -> Iterator[Row]:
    index, own = inputs.small, inputs.scratch / "index"
    name = index.usual_sets(inputs.seed)[0]

    def with_one_removed() -> None:
        copy(index.path, own)
        remove(own, name)

    for command, call, argument in ("rollback", rollback, 1), ("lift", lift, name):
        yield Row(
            command,
            index.label,
            Peer("parse the manifests", floors.read_manifests, own),
            lambda command=command, argument=argument: [command, own, argument],
            lambda call=call, argument=argument: call(own, argument),
            before=with_one_removed,
            slow=True,
        )
    copy(index.path, own)
    yield Row(
        "reindex",
        f"{index.open.info().screens:,} unchanged files",
        Peer("list and stat", floors.list_files, inputs.catalogue),
        lambda: ["reindex", inputs.catalogue, own],
    )


def study_rows(inputs: Inputs) -> Iterator[Row]:
    index, out = inputs.small, inputs.scratch / "study"
    for command, call in {
        "consistency": lambda: studies.run_consistency(index.path, out),
        "retrieval": lambda: studies.run_retrieval([index.path], out),
        "ratings sheet": lambda: studies.run_ratings_sheet([index.path], out),
    }.items():
        yield Row(
            f"study {command}",
            index.label,
            Peer("every cosine", floors.all_cosines, index.arrays),
            lambda command=command: ["study", *command.split(), index.path, "--out", out],
            call,
            before=lambda: clear(out),
            slow=True,
        )


def training_rows(inputs: Inputs) -> Iterator[Row]:
    out = inputs.scratch / "trained.safetensors"
    yield Row(
        "gaze train",
        f"{len(load(inputs.gaze).stimuli)} images, 2 epochs",
        Peer("import torch, decode", floors.decode_for_torch, inputs.study / "images"),
        lambda: ["gaze", "train", inputs.gaze, "--epochs", 2, "--out", out],
        before=lambda: out.unlink(missing_ok=True),
        slow=True,
    )


FEATURES = {"train": training_rows, "studies": study_rows, "history": history_rows, "demo": demo_rows}
