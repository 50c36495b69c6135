"""Store the distances of all pairs of sets, or of the nearest, solving only those that are missing."""

import time
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from uiscope.errors import InputError
from uiscope.index.commit import commit, retry_on_conflict
from uiscope.index.condemned import check_not_lost, read_condemned
from uiscope.index.distances import distances_folder, read_distances, write_distances
from uiscope.index.health import problem_of, problems_of
from uiscope.index.manifest import Manifest, NearestEntry
from uiscope.index.neighbours import Neighbours, write_neighbours
from uiscope.index.ownership import foreign_files
from uiscope.index.snapshot import Snapshot
from uiscope.pipelines.execution.tasks import mapper_for
from uiscope.pipelines.nearest import renew, stale_lists
from uiscope.progress import progress_bar
from uiscope.transport.blocks import Block, blocks_of, solve_block

_SECONDS_BETWEEN_PARTS = 20


@dataclass(frozen=True)
class PairsRun:
    """What `pairs` stored. Each set's list reaches `nearest` other apps; that is None for all pairs."""

    snapshot: int
    pairs: int
    computed: int
    nearest: int | None = None


def solve_pairs(
    snapshot: Snapshot, ray_address: str | None = None, keep: int | Literal["all"] | None = None
) -> PairsRun:
    """Store missing pairs, on `ray_address`. `keep` is "all", a number of nearest apps, or None as before."""
    if not (keep in (None, "all") or (isinstance(keep, int) and keep > 0)):
        raise InputError(f'Keep "all" pairs, or a number of nearest apps above 0, not {keep!r}.')

    def attempt(base: Manifest) -> PairsRun:
        apps = keep or (base.nearest.apps if base.nearest else "all")
        now = Snapshot(snapshot.store, base)
        return _store_all(now, ray_address) if apps == "all" else _store_nearest(now, apps, ray_address)

    return retry_on_conflict(snapshot.store, snapshot.manifest, attempt)


def _store_nearest(snapshot: Snapshot, apps: int, ray_address: str | None) -> PairsRun:
    store, own = snapshot.store, snapshot.manifest.nearest
    lists = snapshot.neighbours if own and own.apps == apps and not problem_of(store, own.file) else None
    if lists and not stale_lists(snapshot, lists, apps).any():
        return PairsRun(snapshot.number, len(lists.distances), 0, apps)
    with mapper_for(ray_address, holds_gil=False) as fan_out:
        lists, solved = renew(snapshot, lists or Neighbours.none(len(snapshot.sets)), apps, fan_out)
    file = write_neighbours(store, snapshot.sets, lists)

    def change(latest: Manifest) -> Manifest:
        check_not_lost(store, snapshot.manifest, latest, [file])
        return replace(latest, nearest=NearestEntry(apps, file), distances=())

    manifest = commit(store, snapshot.recipe, "pairs", change)
    return PairsRun(manifest.number, len(lists.distances), solved, apps)


def _store_all(snapshot: Snapshot, ray_address: str | None) -> PairsRun:
    store, own = snapshot.store, snapshot.manifest.distances
    unusable = {*own, *read_condemned(store, snapshot.manifest)}
    parts = sorted(file.key for file in store.list(distances_folder(snapshot.recipe)))  # Committed or not.
    spare = [file for file in parts if file.endswith(".parquet") and file not in unusable]
    unusable = {*foreign_files(store, spare), *problems_of(store, [*own, *spare])}
    sound = [file for file in (*own, *spare) if file not in unusable]
    matrix, files = read_distances(store, sound, [entry.digest for entry in snapshot.sets])
    unsolved = np.triu(np.isnan(matrix))
    computed = int(unsolved.sum())
    if computed:
        files += _solve(snapshot, list(blocks_of(unsolved, np.diff(snapshot.offsets))), computed, ray_address)

    def change(latest: Manifest) -> Manifest:
        check_not_lost(store, snapshot.manifest, latest, files)
        added_meanwhile = [file for file in latest.distances if file not in own]
        return replace(latest, distances=tuple(dict.fromkeys(files + added_meanwhile)), nearest=None)

    manifest = commit(store, snapshot.recipe, "pairs", change)
    return PairsRun(manifest.number, len(matrix) * (len(matrix) - 1) // 2, computed)


def _solve(snapshot: Snapshot, blocks: list[Block], total: int, ray_address: str | None) -> list[str]:
    """Writes parts as it goes, so that a crash loses little."""
    digests = [entry.digest for entry in snapshot.sets]
    files, unwritten, written_at = [], [], time.monotonic()
    with mapper_for(ray_address, holds_gil=False) as fan_out, progress_bar("Solving", total, "pairs") as bar:
        for block, distances in zip(blocks, fan_out(solve_block, snapshot.vectors, blocks), strict=True):
            unwritten.append((*block.pairs(), distances))
            bar.update(len(distances))
            if block is blocks[-1] or time.monotonic() - written_at > _SECONDS_BETWEEN_PARTS:
                left, right, solved = map(np.concatenate, zip(*unwritten, strict=True))
                files.append(write_distances(snapshot.store, snapshot.recipe, digests, left, right, solved))
                unwritten, written_at = [], time.monotonic()
    return files
