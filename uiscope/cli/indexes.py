"""Commands that make and read out an index."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from uiscope.cli.command import LAYOUT, MODEL, RAY_ADDRESS, WORKERS, Command
from uiscope.cli.printing import say, say_some
from uiscope.parameters import INDEX, Input, Parameter, argument, switch

if TYPE_CHECKING:
    from uiscope.index.exporting import Export
    from uiscope.index.importing import ImportRun
    from uiscope.pipelines.indexing.options import FetchedWeights
    from uiscope.pipelines.indexing.reindexing import ReindexRun
    from uiscope.pipelines.indexing.runs import IndexPlan, IndexRequest, IndexRun
    from uiscope.pipelines.pairs import PairsRun


def _request(cpus: int, wait_minutes: float, gpus: int | None = None, **options: Any) -> "IndexRequest":
    from uiscope.pipelines.indexing.runs import IndexRequest
    from uiscope.pipelines.workers import Workers

    return IndexRequest(**options, workers=Workers(gpus, cpus, wait_minutes))


def _index(**options: Any) -> "IndexRun":
    from uiscope.pipelines.indexing.sync import run_index

    return run_index(_request(**options))


def show_index(run: "IndexRun") -> None:
    """Print what a `run` of indexing did."""
    say(f"Snapshot {run.snapshot}: {run.sets:,} sets, {run.screens:,} screens.")
    say(f"Embedded {run.embedded:,} and reused {run.reused:,}, reading folders as {run.layout}.")
    say_some("Rejected", [f"{file.uri}: {file.reason}" for file in run.rejected])
    say_some("Could not be read", [file.reason for file in run.failed])
    say_some("Kept as they were", [f"{held.set}: {held.reason}" for held in run.held])
    _show_left_out(run)
    say_some("Pruned", run.pruned)
    say_some("Repaired", run.repaired)
    say_some("Still damaged", [f"{held.set}: {held.reason}" for held in run.damaged])
    say_some("Rows of apps.csv that match no set", run.unmatched_metadata)
    say_some("Warnings", run.warnings)


def _show_left_out(run: "IndexRun | IndexPlan") -> None:
    say_some("Waiting to settle", run.waiting)
    say_some("No longer in the source, and kept until --prune", run.absent)
    say_some("Left out until lifted", run.excluded)


def _reindex(dry_run: bool, **options: Any) -> "ReindexRun | IndexPlan":
    from uiscope.pipelines.indexing.reindexing import reindex
    from uiscope.pipelines.indexing.sync import plan_index

    return (plan_index if dry_run else reindex)(_request(**options))


def _show_reindex(run: "ReindexRun | IndexPlan") -> None:
    from uiscope.pipelines.indexing.runs import IndexPlan

    if isinstance(run, IndexPlan):
        say(f"A run would fetch {run.files:,} files ({run.bytes / 1e6:,.1f} MB).")
        say_some("New", run.new)
        say_some("Changed", run.changed)
        say_some("To prune", run.pruned)
        say_some("Damaged", run.damaged)
        _show_left_out(run)
        say_some("Warnings", run.warnings)
        return
    show_index(run)
    say_some("Added", run.added)
    say_some("Changed", run.changed)
    if run.pairs_computed:
        say(f"Solved {run.pairs_computed:,} new pairs.")
    say_some("Release reports", run.reports)
    if run.record:
        say(f"Record: {run.record}")


def _pairs(index: str, all: bool, nearest: int | None = None, ray_address: str | None = None) -> "PairsRun":
    from uiscope.api import Index

    return Index.open(index).pairs("all" if all else nearest, ray_address=ray_address)


def _show_pairs(run: "PairsRun") -> None:
    kept = (
        f"{run.pairs:,} pairs, for each set's {run.nearest} nearest apps"
        if run.nearest
        else f"all {run.pairs:,} pairs"
    )
    say(f"Snapshot {run.snapshot} stores {kept}; {run.computed:,} were computed now.")


def _export(index: str, table: str, out: str) -> "Export":
    from uiscope.api import Index

    return Index.open(index).export(table, out)


def _show_export(export: "Export") -> None:
    say(f"Wrote {export.rows:,} rows of snapshot {export.snapshot} to {export.file}")


def _show_import(run: "ImportRun") -> None:
    say(f"Imported {run.imported:,} vectors.")
    for column, reason in run.left_out.items():
        say(f'The column "{column}" is left out: {reason}.')
    say(f"Snapshot {run.snapshot}: {run.sets:,} sets, {run.screens:,} screens.")


def _show_fetch(fetched: "FetchedWeights") -> None:
    say(f"{fetched.model} is in {fetched.weights}")
    if fetched.saliency:
        say(f"The saliency model {fetched.saliency} is ready.")


def _fetch(**options: Any) -> "FetchedWeights":
    from uiscope.pipelines.indexing.options import fetch_weights

    return fetch_weights(*map(options.get, ("recipe", "model", "augment", "saliency", "to")))


_MODELS = (
    Parameter("recipe", "default, fast or paper", "R"),
    MODEL,
    Parameter("augment", "none, crop, square, mockup or mockup-square", "A"),
    Parameter("saliency", "default, itti, gbvs, bms, a checkpoint, or none", "M"),
)
_INDEXING = (
    argument(
        "source", "a folder or s3:// prefix of app/platform/version/ folders", "SOURCE", input=Input.LOCATION
    ),
    INDEX,
    *_MODELS,
    LAYOUT,
    switch("prune", "drop sets that left SOURCE, and accept shrunken ones"),
    RAY_ADDRESS,
    *WORKERS,
)
COMMANDS = [
    Command("index", "Index a catalogue of screenshots, or catch up with it.", _INDEXING, _index, show_index),
    Command(
        "reindex",
        "Catch up on a schedule: also update stored pairs, and write release reports.",
        [
            *_INDEXING,
            Parameter("settle_minutes", "a version with a younger file waits", "M", float, 10, least=0),
            switch("dry_run", "show the plan, and write nothing"),
        ],
        _reindex,
        _show_reindex,
    ),
    Command(
        "pairs",
        "Store the distances between sets: the same kind as before, and at first all.",
        [
            INDEX,
            Parameter("nearest", "keep each set's K nearest other apps", "K", int, least=1, one_of="keep"),
            switch("all", "keep every two sets", one_of="keep"),
            RAY_ADDRESS,
        ],
        _pairs,
        _show_pairs,
    ),
    Command(
        "export",
        "Write a table of an index to a file.",
        [
            INDEX,
            argument("table", "screens, sets, pairs, or a product that `info` lists", "TABLE"),
            argument("out", "a .parquet or .csv file, on disk or S3", "OUT"),
        ],
        _export,
        _show_export,
    ),
    Command(
        "import",
        "Index your own vectors.",
        [argument("file", "app, platform, version, screen, embedding", "VECTORS.parquet"), INDEX],
        "uiscope.index.importing:import_vectors",
        _show_import,
    ),
    Command(
        "fetch",
        "Download weights ahead, for workers with no internet.",
        [*_MODELS, Parameter("to", "also copy the encoder to a folder for --model", "DIR", Path)],
        _fetch,
        _show_fetch,
    ),
]
