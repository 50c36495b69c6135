"""Rows for the commands that make an index, copy it out and look after it."""

from collections.abc import Iterator
from pathlib import Path

import generated
import numpy as np
import pyarrow.parquet as pq
from service_clients import Ask

import uiscope
from features import floors, peers
from features.inputs import Indexed, Inputs
from features.row import Peer, Row, Target, clear, copy
from uiscope.encoding.recipe import RECIPES
from uiscope.index.maintenance.collect import collect_garbage
from uiscope.index.maintenance.history import list_snapshots, remove
from uiscope.index.maintenance.verify import verify
from uiscope.pipelines.studies import run_distances

_MANY_PNGS, _MANY_FILES = 100, 20_000
_SETS_IN_PAIRS = 200  # POT would take minutes over the paper's 783.


def help_rows(_: Inputs) -> Iterator[Row]:
    yield Row("--help", "none", Peer("Python starts", floors.nothing), lambda: ["--help"], target=Target(0.3))


def index_rows(inputs: Inputs) -> Iterator[Row]:
    out, recipe = inputs.scratch / "index", RECIPES["default"]

    def embeddings(_: object) -> np.ndarray:
        return np.ravel(_exported(out, "screens", inputs)["embedding"].to_pylist())

    def row(count: int, target: Target | None = None) -> Row:
        pngs, npz = inputs.phone_pngs(count), inputs.scratch / "loop.npz"
        return Row(
            "index",
            f"{count} phone PNGs",
            Peer("open_clip, no attention", peers.embed_folder, pngs, recipe.model, recipe.augment, npz),
            lambda: ["index", pngs, out],
            lambda: uiscope.index_catalogue(pngs, out),
            numbers=embeddings,
            tolerance=0.04,  # The peer ignores colour profiles.
            before=lambda: clear(out),
            slow=True,
            target=target,
        )

    # A machine's first run downloads and converts the models.
    uiscope.index_catalogue(inputs.phone_pngs(10), inputs.scratch / "first")
    yield row(10, Target(1.5, relative=True))
    yield row(_MANY_PNGS)


def unchanged_rows(inputs: Inputs) -> Iterator[Row]:
    def row(files: Path, index: Path) -> Row:
        return Row(
            "index",
            f"{uiscope.Index.open(index).info().screens:,} unchanged files",
            Peer("list and stat", floors.list_files, files),
            lambda: ["index", files, index],
            lambda: uiscope.index_catalogue(files, index),
        )

    yield row(inputs.catalogue, inputs.small.path)
    yield row(*inputs.many_files(_MANY_FILES))


def import_rows(inputs: Inputs) -> Iterator[Row]:
    out = inputs.scratch / "index"

    def row(name: str, file: Path, slow: bool) -> Row:
        return Row(
            "import",
            f"{name}, {pq.read_metadata(file).num_rows:,} screens",
            Peer("PyArrow copies it", floors.copy_parquet, file, inputs.scratch / "copy.parquet"),
            lambda: ["import", file, out],
            lambda: uiscope.import_vectors(file, out),
            before=lambda: clear(out),
            slow=slow,
        )

    yield row(inputs.kind, inputs.small_vectors, slow=False)
    yield row("generated", inputs.generated_vectors(generated.PAPER_SETS), slow=True)


def export_rows(inputs: Inputs) -> Iterator[Row]:
    out = inputs.scratch / "screens.parquet"

    def row(index: Indexed, slow: bool) -> Row:
        return Row(
            "export",
            index.label,
            Peer("PyArrow", peers.write_table, index.arrays, out),
            lambda: ["export", index.path, "screens", out],
            lambda: index.open.export("screens", out),
            before=lambda: out.unlink(missing_ok=True),
            slow=slow,
        )

    yield row(inputs.small, slow=False)
    yield row(inputs.large, slow=True)


def info_rows(inputs: Inputs) -> Iterator[Row]:
    def row(index: Indexed) -> Row:
        return Row(
            "info",
            index.label,
            Peer("parse the manifest", floors.read_manifests, index.path, 1),
            lambda: ["info", index.path],
            index.open.info,
            lambda: (index.path, Ask("/v1/info")),
        )

    return map(row, (inputs.small, inputs.large))


def pairs_rows(inputs: Inputs) -> Iterator[Row]:
    out = inputs.scratch / "index"

    def row(index: Indexed) -> Row:
        return Row(
            "pairs",
            index.label,
            Peer("POT pool", peers.pairs, index.arrays),
            lambda: ["pairs", out],
            lambda: uiscope.Index.open(out).pairs(),
            numbers=lambda _: _exported(out, "pairs", inputs)["distance"].to_numpy(),
            before=lambda: copy(index.path, out),
            slow=True,
        )

    yield row(inputs.imported(inputs.kind, inputs.small_vectors))
    yield row(inputs.imported("generated", inputs.generated_vectors(_SETS_IN_PAIRS)))


def study_rows(inputs: Inputs) -> Iterator[Row]:
    index, out = inputs.imported(inputs.kind, inputs.small_vectors), inputs.scratch / "study"
    yield Row(
        "study distances",
        index.label,
        Peer("POT pool, SciPy, no page", peers.study_distances, index.arrays),
        lambda: ["study", "distances", index.path, "--out", out],
        lambda: run_distances(index.path, out),
        numbers=lambda answer: [answer["findings"]["contrasts"][0]["auc"]],
        tolerance=1e-4,
        slow=True,
    )


def care_rows(inputs: Inputs) -> Iterator[Row]:
    def rows(index: Indexed) -> Iterator[Row]:
        own, name = inputs.scratch / "index", index.usual_sets(inputs.seed)[0]

        def row(command: str, floor: Peer, call, *more: object, **options: object) -> Row:
            arguments = own, *more
            return Row(
                command,
                index.label,
                floor,
                lambda: [command, *arguments],
                lambda: call(*arguments),
                **options,
            )

        manifests = Peer("parse the manifests", floors.read_manifests, own)
        copy(index.path, own)
        yield row("snapshots", manifests, list_snapshots)
        yield row("verify", Peer("hash the files", floors.hash_files, own), verify)
        yield row("gc", Peer("list and stat", floors.list_files, own), collect_garbage)
        yield row("remove", manifests, remove, name, before=lambda: copy(index.path, own), slow=True)

    yield from rows(inputs.small)
    yield from rows(inputs.large)


def _exported(index: Path, table: str, inputs: Inputs):
    return pq.read_table(uiscope.Index.open(index).export(table, inputs.scratch / "answer.parquet").file)


FEATURES = {
    "help": help_rows,
    "index": index_rows,
    "unchanged": unchanged_rows,
    "import": import_rows,
    "export": export_rows,
    "info": info_rows,
    "pairs": pairs_rows,
    "study": study_rows,
    "care": care_rows,
}
