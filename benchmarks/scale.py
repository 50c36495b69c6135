"""Time, memory and recall at a hundred thousand screens and at a million.

python benchmarks/scale.py REAL_INDEX [--sets 800 8000] [--seed 0] [--work DIR] [--leave-gb 8]

`import` reads generated vectors. Questions go to a copy of REAL_INDEX with as many generated sets added, so
that words and pictures can be asked too. The larger size needs about 25 GB of disk. With --leave-gb, the
rest of the machine's memory is taken first, which without swap leaves that much for processes and page cache.
"""

import argparse
import asyncio
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from statistics import median

import generated
import harness
import numpy as np
import psutil
from service_clients import Ask, connect
from service_index import add_generated

from uiscope import Index
from uiscope.encoding.categories import CATEGORIES
from uiscope.encoding.prompts import Prompts, label_embeddings
from uiscope.runtime.cache import cache_root
from uiscope.transport.centroids import guess_distances

QUERIES = 40
KINDS = ["login", "settings", "checkout", "map", "chat", "profile", "search", "calendar", "player", "welcome"]
TEXTS = [f"a screen of a {name} app" for name in CATEGORIES] + [f"a {kind} screen" for kind in KINDS]
Row = tuple[str, str]


def whole(what: str, *command: object) -> Row:
    timed = harness.uiscope(*command)
    return what, f"{timed.seconds:.2f} s" + (f", {timed.peak_gb:.1f} GB" if timed.seconds > 3 else "")


def importing(sets: int, seed: int, work: Path) -> Iterator[Row]:
    generated.write_parquet(generated.generate(sets, seed=seed), work / "vectors.parquet")
    yield whole("`import`", "import", work / "vectors.parquet", work / "imported")
    (work / "vectors.parquet").unlink()
    shutil.rmtree(work / "imported")


def commands(index: Path, names: Sequence[str]) -> Iterator[Row]:
    yield whole("`consistency`, first on this machine", "consistency", index, names[0])
    yield whole("`consistency`", "consistency", index, names[0])
    yield whole("`apps`, first on this machine", "apps", index, names[0])
    yield whole("`apps`", "apps", index, names[1])
    yield whole("`apps --exact`", "apps", index, names[1], "--exact")
    screen = ["screens", index, "--screen", names[1], "000"]
    yield whole("`screens`, first on this machine", *screen)
    yield whole("`screens`", *screen)
    yield whole("`screens --exact`", *screen, "--exact")


def against_exact(what: str, ask: Callable[..., object], queries: Sequence[object]) -> Row:
    """Median times, and recall@10. A tie with the tenth counts as found."""
    times, found = {False: [], True: []}, []
    for query in [queries[0], *queries]:
        distances = {}
        for exact in times:
            start = time.perf_counter()
            distances[exact] = [row.distance for row in ask(query, exact).results]
            times[exact].append(1000 * (time.perf_counter() - start))
        found.append(np.mean(np.array(distances[False]) <= distances[True][-1] + 1e-6))
    quick, full = (median(times[exact][1:]) for exact in times)
    return what, f"{quick:.0f} ms; exact {full:.0f} ms; recall {np.mean(found[1:]):.3f}"


def python(location: Path, names: Sequence[str]) -> Iterator[Row]:
    index = Index.open(location)
    real = [entry for entry in index.snapshot.sets if entry.source != "generated"][::5]
    real_screens = [(str(entry.id), index.snapshot.screens(entry)[0].name) for entry in real]

    def like(screen: tuple[str, str], exact: bool) -> object:
        return index.screens(screen=[screen], fold=False, exact=exact)

    yield against_exact("Python `apps`", lambda name, exact: index.apps(name, exact=exact), names)
    yield against_exact("Python `screens`, generated", like, [(name, "000") for name in names])
    yield against_exact("Python `screens`, real", like, real_screens)
    yield against_exact(
        "Python `screens`, text", lambda text, exact: index.screens(text, fold=False, exact=exact), TEXTS
    )


def service(index: Path, names: Sequence[str], work: Path) -> Iterator[Row]:
    routes = {
        "apps": [Ask("/v1/apps/similar", set=name) for name in names],
        "screens, by screen": [Ask("/v1/screens/similar", screen=f"{name}/000") for name in names],
        "screens, by text": [Ask("/v1/screens/similar", text=text) for text in TEXTS],
        "consistency": [Ask("/v1/consistency", set=name) for name in names],
    }

    async def milliseconds(url: str, asks: Sequence[Ask]) -> float:
        async with connect(url) as client:
            seen = await client.each(asks)
        if failed := [one for one in seen if one.status != 200]:
            raise SystemExit(f"{failed[0].ask.target}: {failed[0].body}")
        return median(one.ms for one in seen)

    with harness.serving(index, work / "serve.log") as (url, process):
        for route, asks in routes.items():
            yield f"HTTP {route}", f"{asyncio.run(milliseconds(url, asks)):.0f} ms"
        yield "The service's memory after those", memory(process)


def memory(process: psutil.Process) -> str:
    maps = [part for one in [process, *process.children(recursive=True)] for part in one.memory_maps()]
    cached = sum(part.pss for part in maps if part.path.startswith(os.environ["UISCOPE_CACHE"] + "/entries"))
    return f"{sum(part.pss for part in maps) / 1e9:.1f} GB, {cached / 1e9:.1f} of it mapped arrays"


def real_recall(location: Path) -> None:
    """The real index is too small for a shortlist of the usual length, so these are far shorter."""
    snapshot = Index.open(location).snapshot
    texts = label_embeddings(snapshot.recipe, TEXTS, Prompts(("{}",)))
    rows, raw = snapshot.vectors.vectors, snapshot.raw_embeddings.vectors
    for what, space, shortlist, queries in (
        ("screens", rows, snapshot.shortlist, rows[::7]),
        ("texts", raw, snapshot.raw_shortlist, texts),
    ):
        for count in 40, 128:
            found = [
                np.isin(
                    np.argsort(space @ -query)[:10], shortlist.nearest(query, count, np.ones(len(rows), bool))
                )
                for query in queries
            ]
            print(f"Real {what}: recall@10 {np.mean(found):.3f} in {count} of {len(rows):,} screens")

    index, found = Index(snapshot), []
    for own, entry in enumerate(snapshot.sets):
        others = snapshot.lineage.newest(np.flatnonzero(snapshot.lineage.apps != snapshot.lineage.apps[own]))
        guesses = guess_distances(snapshot.vectors[own].mean(axis=0), snapshot.centroids[others])
        listed = {str(snapshot.sets[at].id) for at in others[np.argsort(guesses)[:30]]}
        found += [row.set in listed for row in index.apps(str(entry.id), exact=True).results]
    print(f"Real apps: recall@10 {np.mean(found):.3f} in a shortlist of 30 of {len(others)} sets")


def column(real: Path, sets: int, seed: int, work: Path) -> Iterator[Row]:
    yield from importing(sets, seed, work)
    index = shutil.copytree(real, work / "index")
    names = add_generated(index, sets, seed)[:: sets // QUERIES]
    yield "Screens", f"{Index.open(index).info().screens:,}"
    yield from commands(index, names)
    yield from python(index, names)
    yield from service(index, names, work)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("real", type=Path, metavar="REAL_INDEX")
    parser.add_argument("--sets", type=int, nargs="+", default=[800, 8000])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--work", type=Path)
    parser.add_argument("--leave-gb", type=float)
    arguments = parser.parse_args()
    spare = psutil.virtual_memory().available - 1e9 * (arguments.leave_gb or np.inf)
    _taken = np.ones(int(max(0, spare)), np.uint8)
    real_recall(arguments.real)
    usual = cache_root() / "entries"
    for sets in arguments.sets:
        print(f"\n{sets:,} generated sets")
        with tempfile.TemporaryDirectory(dir=arguments.work) as work:
            # No array is cached yet, and converted models are.
            cache = Path(work, "cache")
            (cache / "entries").mkdir(parents=True)
            for kind in ("checkpoints", "downloads", "hashes", "networks", "tokenizers"):
                if (usual / kind).exists():
                    (cache / "entries" / kind).symlink_to(usual / kind)
            os.environ["UISCOPE_CACHE"] = str(cache)
            for what, figure in column(arguments.real, sets, arguments.seed, Path(work)):
                print(f"| {what} | {figure} |", flush=True)


if __name__ == "__main__":
    harness.free_blas()
    main()
