"""Commands that make and read out an index."""

from argparse import ArgumentParser, ArgumentTypeError
from typing import TYPE_CHECKING

from uiscope.cli.command import (
    Arguments,
    Commands,
    add_command,
    add_index,
    add_ray_address,
    local_path,
    positive,
    say,
    say_some,
)

if TYPE_CHECKING:
    from uiscope.index.exporting import Export
    from uiscope.index.importing import ImportRun
    from uiscope.pipelines.options import Fetched
    from uiscope.pipelines.pairs import PairsRun
    from uiscope.pipelines.reindexing import ReindexRun
    from uiscope.pipelines.runs import IndexRun, Plan, Request
    from uiscope.pipelines.workers import Workers
    from uiscope.queries.info import Info


def register(commands: Commands) -> None:
    summary = "Index a catalogue of screenshots, or catch up with it."
    _add_index_options(add_command(commands, "index", summary, _index, show_index))

    summary = "Catch up on a schedule: also update stored pairs, and write release reports."
    reindex = add_command(commands, "reindex", summary, _reindex, _show_reindex)
    _add_index_options(reindex)
    reindex.add_argument(
        "--settle-minutes",
        metavar="M",
        type=_minutes,
        default=10,
        help="a version with a younger file waits for the next run (default: 10)",
    )
    reindex.add_argument("--dry-run", action="store_true", help="show the plan, and write nothing")

    add_index(add_command(commands, "info", "Show what an index holds.", _info, _show_info))

    pairs = add_command(commands, "pairs", "Store the distances between sets.", _pairs, _show_pairs)
    add_index(pairs)
    keep = pairs.add_argument_group(
        "which to keep (default: as before, and at first all)"
    ).add_mutually_exclusive_group()
    keep.add_argument(
        "--nearest",
        dest="keep",
        type=positive,
        metavar="K",
        help="for each set, those as near as its K nearest other apps",
    )
    keep.add_argument("--all", dest="keep", action="store_const", const="all", help="every two sets")
    add_ray_address(pairs)

    export = add_command(commands, "export", "Write a table of an index to a file.", _export, _show_export)
    add_index(export)
    export.add_argument("table", choices=["screens", "sets", "pairs"])
    export.add_argument("out", metavar="OUT", help="a .parquet or .csv file, on disk or S3")

    importing = add_command(commands, "import", "Index your own vectors.", _import, _show_import)
    importing.add_argument(
        "vectors", metavar="VECTORS.parquet", help="app, platform, version, screen, embedding"
    )
    add_index(importing)

    fetch = add_command(
        commands, "fetch", "Download weights ahead, for workers with no internet.", _fetch, _show_fetch
    )
    add_model_options(fetch)
    fetch.add_argument(
        "--to", type=local_path, metavar="DIR", help="also copy the encoder to a folder for --model"
    )


def add_model_options(parser: ArgumentParser) -> None:
    parser.add_argument("--recipe", metavar="R", help="default, fast or paper")
    parser.add_argument("--model", metavar="NAME/TAG", help="an open_clip model, or a folder of weights")
    parser.add_argument("--augment", metavar="A", help="none, crop, square, mockup or mockup-square")
    parser.add_argument("--saliency", metavar="M", help="default, itti, gbvs, bms, a checkpoint, or none")


def add_workers(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--gpus", metavar="N", type=_count, help="wait for N GPUs and use those (default: all that are free)")
    add("--cpus", metavar="N", type=_count, default=0, help="wait until N cores are free")
    add("--wait-minutes", metavar="M", type=_minutes, default=15, help="then give up (default: 15)")


def workers_of(arguments: Arguments) -> "Workers":
    from uiscope.pipelines.workers import Workers

    return Workers(arguments.gpus, arguments.cpus, arguments.wait_minutes)


def _add_index_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "source", metavar="SOURCE", help="a folder or s3:// prefix of app/platform/version/ folders"
    )
    add_index(parser)
    add_model_options(parser)
    parser.add_argument(
        "--layout", help="the folder levels, such as platform/app/version (default: detected)"
    )
    parser.add_argument(
        "--prune", action="store_true", help="drop sets that left SOURCE, and accept shrunken ones"
    )
    add_ray_address(parser)
    add_workers(parser)


def _count(text: str) -> int:
    if not text.isdecimal():
        raise ArgumentTypeError(f'"{text}" is not a whole number from 0 up')
    return int(text)


def _minutes(text: str) -> float:
    if not text.replace(".", "", 1).isdecimal():
        raise ArgumentTypeError(f'"{text}" is not a number of minutes from 0 up')
    return float(text)


def _request(arguments: Arguments, *own: str) -> "Request":
    from uiscope.pipelines.runs import Request

    names = "source", "index", "recipe", "model", "augment", "saliency", "layout", "prune", "ray_address"
    return Request(
        **{name: getattr(arguments, name) for name in (*names, *own)}, workers=workers_of(arguments)
    )


def _index(arguments: Arguments) -> "IndexRun":
    from uiscope.pipelines.indexing import run_index

    return run_index(_request(arguments))


def show_index(run: "IndexRun") -> None:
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


def _show_left_out(run: "IndexRun | Plan") -> None:
    say_some("Waiting to settle", run.waiting)
    say_some("No longer in the source, and kept until --prune", run.absent)
    say_some("Left out until lifted", run.excluded)


def _reindex(arguments: Arguments) -> "ReindexRun | Plan":
    from uiscope.pipelines.indexing import plan
    from uiscope.pipelines.reindexing import reindex

    request = _request(arguments, "settle_minutes")
    return plan(request) if arguments.dry_run else reindex(request)


def _show_reindex(run: "ReindexRun | Plan") -> None:
    from uiscope.pipelines.runs import Plan

    if isinstance(run, Plan):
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


def _info(arguments: Arguments) -> "Info":
    from uiscope.api import Index

    return Index.open(arguments.index).info()


def _show_info(info: "Info") -> None:
    recipe = info.recipe
    made_with = (
        f"{recipe['model']}, {recipe['augment']}" if recipe["model"] else f"{recipe['dim']} dimensions"
    )
    say(f"snapshot  {info.snapshot}, {info.created}")
    say(f"holds     {info.apps:,} apps, {info.sets:,} sets, {info.screens:,} screens")
    say(f"recipe    {recipe['name']} ({made_with}{', projected' if recipe['projection'] else ''})")
    say(f"saliency  {info.saliency or 'none'}")
    say(f"metadata  {', '.join(info.columns) or 'none'}")
    say(f"sources   {', '.join(info.sources)}")
    say_some("Excluded until lifted", info.excluded)


def _pairs(arguments: Arguments) -> "PairsRun":
    from uiscope.api import Index

    return Index.open(arguments.index).pairs(arguments.keep, ray_address=arguments.ray_address)


def _show_pairs(run: "PairsRun") -> None:
    kept = (
        f"{run.pairs:,} pairs, for each set's {run.nearest} nearest apps"
        if run.nearest
        else f"all {run.pairs:,} pairs"
    )
    say(f"Snapshot {run.snapshot} stores {kept}; {run.computed:,} were computed now.")


def _export(arguments: Arguments) -> "Export":
    from uiscope.api import Index

    return Index.open(arguments.index).export(arguments.table, arguments.out)


def _show_export(export: "Export") -> None:
    say(f"Wrote {export.rows:,} rows of snapshot {export.snapshot} to {export.file}")


def _import(arguments: Arguments) -> "ImportRun":
    from uiscope.index.importing import import_vectors

    return import_vectors(arguments.vectors, arguments.index)


def _show_import(run: "ImportRun") -> None:
    say(f"Imported {run.imported:,} vectors.")
    for column, reason in run.left_out.items():
        say(f'The column "{column}" is left out: {reason}.')
    say(f"Snapshot {run.snapshot}: {run.sets:,} sets, {run.screens:,} screens.")


def _fetch(arguments: Arguments) -> "Fetched":
    from uiscope.pipelines.options import fetch_weights

    return fetch_weights(
        arguments.recipe, arguments.model, arguments.augment, arguments.saliency, arguments.to
    )


def _show_fetch(fetched: "Fetched") -> None:
    say(f"{fetched.model} is in {fetched.weights}")
    if fetched.saliency:
        say(f"The saliency model {fetched.saliency} is ready.")
