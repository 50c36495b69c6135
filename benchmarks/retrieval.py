"""All pairs and the exact top 10, against a process pool that calls POT, on a generated catalogue.

python benchmarks/retrieval.py [--generator FILE.py] [--sets 783] [--seed 0]

FILE.py stands in for generated.py. It has `generate(sets, seed=...)`: set ids with their unit vectors.
"""

import argparse
import json
import runpy
import sys
import tempfile
import time
from multiprocessing import get_context
from pathlib import Path

import generated
import harness
import numpy as np
import pyarrow.parquet as pq

QUERIES = 12
SETS: list[np.ndarray] = []
"""Filled before the pool forks, so that its workers share them."""


def pot_distance(a: np.ndarray, b: np.ndarray) -> float:
    import ot

    costs = (1 - a @ b.T).astype(np.float64)
    return ot.emd2(ot.unif(len(a)), ot.unif(len(b)), costs, numItermax=10**7, check_marginals=False)


def pot_distances(first: int, others: range) -> list[float]:
    return [pot_distance(SETS[first], SETS[other]) for other in others]


def pot_pool(work: Path):
    import ot  # noqa: F401  (Once, before the fork.)
    from threadpoolctl import threadpool_limits

    with np.load(work / "sets.npz") as stored:
        SETS.extend(stored[name] for name in stored.files)
    threadpool_limits(1)
    return get_context("fork").Pool()


def pot_pairs(work: Path) -> None:
    with pot_pool(work) as pool:
        count = len(SETS) - QUERIES
        rows = pool.starmap(
            pot_distances, [(row, range(row + 1, count)) for row in range(count)], chunksize=1
        )
    np.save(work / "pot.npy", np.concatenate(rows))


def top_ten(work: Path) -> None:
    from uiscope import Index
    from uiscope.queries.apps import similar_apps
    from uiscope.queries.query_screens import QueryScreens

    names, times, same = np.load(work / "sets.npz").files, [], []
    with pot_pool(work) as pool:
        snapshot, count = Index.open(work / "index").snapshot, len(SETS) - QUERIES
        for query in [count, *range(count, len(SETS))]:  # The first warms both sides up.
            start = time.perf_counter()
            spans = [(query, range(first, min(first + 8, count))) for first in range(0, count, 8)]
            expected = np.argsort(np.concatenate(pool.starmap(pot_distances, spans, chunksize=1)))[:10]
            middle = time.perf_counter()
            vectors = SETS[query]
            unseen = QueryScreens(
                "unseen",
                "ios",
                list(map(str, range(len(vectors)))),
                vectors,
                vectors,
                lambda _, rows: [None] * len(rows),
            )
            answer = similar_apps(snapshot, unseen, 10, all_sets=True)
            times.append((middle - start, time.perf_counter() - middle))
            same.append([result.set for result in answer.results] == [names[place] for place in expected])
    print(json.dumps({"times": times[1:], "same": all(same)}))


def exported(index: Path, names: list[str]) -> np.ndarray:
    """(sets, sets), NaN where `export` gives no row."""
    harness.uiscope("export", index, "pairs", index.with_suffix(".parquet"))
    stored, place = (
        pq.read_table(index.with_suffix(".parquet")).to_pydict(),
        {n: at for at, n in enumerate(names)},
    )
    matrix = np.full((len(names), len(names)), np.nan)
    matrix[[place[name] for name in stored["a"]], [place[name] for name in stored["b"]]] = stored["distance"]
    return matrix


def main(generator: str, count: int, seed: int, work: Path) -> None:
    sets = dict(runpy.run_path(generator)["generate"](count + QUERIES, seed=seed))
    names = list(sets)[:count]
    np.savez(work / "sets.npz", **sets)
    generated.write_parquet(((name, sets[name]) for name in names), work / "vectors.parquet")
    imported = harness.uiscope("import", work / "vectors.parquet", work / "index")
    print(f"{count} sets, {imported.answer['screens']:,} screens, imported in {imported.seconds:.1f} s")

    ours, pot = harness.uiscope("pairs", work / "index"), harness.python(__file__, "pot_pairs", work)
    matrix = exported(work / "index", names)
    matrix = np.fmax(matrix, matrix.T)
    error = np.abs(matrix[np.triu_indices(count, 1)] - np.load(work / "pot.npy")).max()
    print(f"{ours.answer['computed']:,} pairs: uiscope {ours.seconds:.1f} s, POT {pot.seconds:.1f} s")
    print(f"  {pot.seconds / ours.seconds:.1f}x; largest difference {error:.1e}; peak {ours.peak_gb:.1f} GB")

    nearest = harness.uiscope("pairs", work / "index", "--nearest", 10)
    kept, expected = ~np.isnan(exported(work / "index", names)), matrix <= np.sort(matrix)[:, 9:10]
    print(f"Each set's 10 nearest: {nearest.seconds:.1f} s, {nearest.answer['computed']:,} pairs solved")
    print(f"  {pot.seconds / nearest.seconds:.1f}x; the same: {np.array_equal(kept, expected)}")

    top = harness.python(__file__, "top_ten", work).answer
    scan, search = np.transpose(top["times"]) * 1000
    print(f"Top 10 for {QUERIES} unseen sets: uiscope {search.mean():.1f} ms, POT {scan.mean():.0f} ms")
    print(f"  {scan.sum() / search.sum():.1f}x (least {min(scan / search):.1f}x); the same: {top['same']}")


if __name__ == "__main__":
    if side := {"pot_pairs": pot_pairs, "top_ten": top_ten}.get("".join(sys.argv[1:2])):
        side(Path(sys.argv[2]))
    else:
        parser = argparse.ArgumentParser(description=__doc__)
        parser.add_argument("--generator", default=generated.__file__)
        parser.add_argument("--sets", type=int, default=783)
        parser.add_argument("--seed", type=int, default=0)
        arguments = parser.parse_args()
        with tempfile.TemporaryDirectory() as scratch:
            main(arguments.generator, arguments.sets, arguments.seed, Path(scratch))
