"""`uiscope serve` on a paper-sized index: each route's speed, then overload, a lost replica and a re-index.

python benchmarks/service.py [--sets 783] [--recipe default] [--seconds 1.5]

Generated sets are stored under a real recipe, beside the demo's drawn apps, so that words, uploads and
pictures work. Everything runs on loopback, and the clients share the machine with the service.
"""

import argparse
import asyncio
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from multiprocessing import get_context
from pathlib import Path
from statistics import median

import generated
import harness
import numpy as np
import psutil
import retrieval
import service_index
from harness import verdict
from service_clients import Ask, Client, Seen, connect
from threadpoolctl import threadpool_limits

from uiscope.demo.apps import draw_catalogue
from uiscope.index.manifest import latest_number
from uiscope.index.snapshot import Snapshot, newest

QUERIES = 8
HEALTH = Ask("/healthz")
WORDS = ("sign in", "a music player", "dark settings page", "checkout with a card", "a map with a route")
DRAWN, OLDER = "coinfold/ios/1.10", "coinfold/ios/1.9"
PATIENCE_SECONDS = 90


def routes(names: list[str], pictures: list[Path]) -> dict[str, list[Ask]]:
    def each_set(path: str, **more: object) -> list[Ask]:
        return [Ask(path, set=name, **more) for name in names]

    def each_picture(path: str, field: str, **more: object) -> list[Ask]:
        return [Ask(path, (field, picture), **more) for picture in pictures]

    def each_screen(path: str, **more: object) -> list[Ask]:
        return [Ask(path, set=DRAWN, screen=picture.name, **more) for picture in pictures]

    return {
        "healthz": [HEALTH],
        "apps/similar": each_set("/v1/apps/similar"),
        "apps/similar, flow": each_set("/v1/apps/similar", flow="true", only="00[0-4]"),
        "apps/similar, upload": each_picture("/v1/apps/similar", "screen", flow="true"),
        "compare": [Ask("/v1/compare", a=a, b=names[0]) for a in names[1:]],
        "screens/similar, text": [Ask("/v1/screens/similar", text=text) for text in WORDS],
        "screens/similar, image": each_picture("/v1/screens/similar", "image"),
        "classify": each_set("/v1/classify"),
        "consistency": each_set("/v1/consistency"),
        "consistency, draft": each_picture("/v1/consistency", "draft", set=DRAWN),
        "diff": [Ask("/v1/diff", a=OLDER, b=DRAWN)],
        "saliency": each_picture("/v1/saliency", "image"),
        "info": [Ask("/v1/info")],
        "apps": [Ask("/v1/apps")],
        "sets": [Ask("/v1/sets", offset=20)],
        "facets": [Ask("/v1/facets")],
        "set": each_set("/v1/set"),
        "screens": each_set("/v1/screens"),
        "screen": each_screen("/v1/screen"),
        "thumbnail": each_screen("/v1/thumbnail"),
        "overlay": each_screen("/v1/overlay"),
    }


async def time_route(client: Client, name: str, asks: list[Ask], seconds: float) -> float:
    """Prints a row, and returns the answers a second with 16 clients."""
    await client.each(asks)
    cells = []
    for clients in (1, 16):
        start = time.perf_counter()
        seen = await client.closed_loop(asks, clients, asyncio.sleep(seconds * (0.6 if clients == 1 else 1)))
        rate, times = len(seen) / (time.perf_counter() - start), [one.ms for one in seen]
        if failed := [one for one in seen if one.status != 200]:
            raise SystemExit(f"{name}: {failed[0]}")
        cells.append(f"{np.median(times):8.1f}{np.percentile(times, 99):8.1f}{rate:7.0f}{len(seen):6}")
    print(f"{name:26}{cells[0]}   {cells[1]}", flush=True)
    return rate


def milliseconds(run: Callable[[], object]) -> float:
    """The median of a few runs in a row. Then its threads get time to stop spinning."""
    times = []
    for _ in range(4):
        start = time.perf_counter()
        run()
        times.append(1000 * (time.perf_counter() - start))
    time.sleep(0.15)
    return median(times[1:])


async def typical(client: Client, asks: list[Ask], count: int) -> float:
    return median(one.ms for one in await client.each([asks[turn % len(asks)] for turn in range(count)]))


async def against_pot(client: Client, pool, snapshot: Snapshot, names: list[str]) -> None:
    """POT solves each candidate, on a pool with a process for each core."""
    ours, theirs, same = [], [], True
    for name in [names[0], *names]:  # The first warms both sides up.
        query = snapshot.position[snapshot.resolve(name).id]
        others = [snapshot.position[entry.id] for entry in newest(snapshot.sets) if str(entry.id) != name]
        start = time.perf_counter()
        parts = [(query, others[first : first + 8]) for first in range(0, len(others), 8)]
        distances = np.concatenate(pool.starmap(retrieval.pot_distances, parts, chunksize=1))
        theirs.append(1000 * (time.perf_counter() - start))
        (seen,) = await client.each([Ask("/v1/apps/similar", set=name)])
        ours.append(seen.ms)
        expected = [str(snapshot.sets[others[place]].id) for place in np.argsort(distances)[:10]]
        same &= [result["set"] for result in seen.answer["results"]] == expected
    http, pot = np.mean(ours[1:]), np.mean(theirs[1:])
    figure = f"{pot / http:.1f}x, {http:.0f} ms against {pot:.0f} ms; the same ten: {same}"
    verdict("similar apps against a POT scan", figure, "10x or more", same and pot >= 10 * http)


async def against_the_model(
    client: Client, snapshot: Snapshot, asks: dict[str, list[Ask]], picture: Path
) -> None:
    from uiscope.encoding.images import ImageEncoder
    from uiscope.encoding.preprocess import shrink
    from uiscope.encoding.texts import TextEncoder
    from uiscope.imaging.decode import decode_file

    recipe = snapshot.recipe
    images, texts, shrunk = (
        ImageEncoder(recipe),
        TextEncoder(recipe),
        shrink(decode_file(picture), recipe, ""),
    )
    for kind, forward, rows in (
        ("text", lambda: texts.embed(WORDS[:1]), snapshot.raw_embeddings.vectors),
        ("image", lambda: images.embed([shrunk]), snapshot.vectors.vectors),
    ):
        rounds = [
            (
                milliseconds(forward),
                milliseconds(lambda rows=rows: rows @ rows[0]),
                await typical(client, asks[f"screens/similar, {kind}"], 6),
                await typical(client, [HEALTH], 20),
            )
            for _ in range(3)
        ]
        model, scan, search, health = np.median(rounds, axis=0)
        ratio = (search - health) / (model + scan)
        figure = f"{ratio:.2f}x, ({search:.1f} - {health:.1f}) ms over ({model:.1f} + {scan:.1f}) ms"
        verdict(f"{kind} search against a forward pass and a scan", figure, "1.5x or less", ratio <= 1.5)


async def with_stored_pairs(client: Client, asks: list[Ask]) -> None:
    rounds = [(await typical(client, asks, 50), await typical(client, [HEALTH], 50)) for _ in range(6)]
    similar, health = np.median(rounds, axis=0)
    figure = f"{similar / health:.2f}x, {similar:.2f} ms against {health:.2f} ms"
    verdict("with stored pairs, against the health check", figure, "3x or less", similar <= 3 * health)


def megabytes(service: psutil.Process) -> float:
    """Private resident memory. Mapped files and the object store are shared, and have fixed sizes."""
    total = 0
    for process in [service, *service.children(recursive=True)]:
        with suppress(psutil.Error):
            memory = process.memory_info()
            total += memory.rss - memory.shared
    return total / 1e6


async def overload(
    client: Client, service: psutil.Process, name: str, asks: list[Ask], capacity: float, seconds: float
) -> None:
    expected = {ask: seen.body for ask, seen in zip(asks, await client.each(asks), strict=True)}
    seen, memory = [], []
    for _ in range(3):  # The first round fills the queues and the allocators.
        seen += await client.open_loop(asks, 5 * capacity, seconds)
        memory.append(megabytes(service))
    right = [one for one in seen if one.status == 200 and one.body == expected[one.ask]]
    refused = [one.ms for one in seen if one.status == 503 and one.retry_after]
    wrong = len(seen) - len(right) - len(refused)
    p50, p99 = np.percentile(refused or [np.nan], [50, 99])
    figure = f"{len(right)} right, {wrong} other, {len(refused)} 503s in {p50:.0f} ms (p99 {p99:.0f} ms)"
    verdict(f"{name} at {5 * capacity:.0f}/s", figure, "no other; 503s in 1 s", not wrong and p99 < 1000)
    figure = ", ".join(f"{size:.0f}" for size in memory) + " MB"
    verdict("memory after each third of that", figure, "flat, within 3%", memory[2] < 1.03 * memory[0])


async def kill_a_replica(client: Client, service: psutil.Process, ask: Ask) -> None:
    (before,) = await client.each([ask])
    (replica,) = (it for it in service.children(recursive=True) if ":Retrieval" in "".join(it.cmdline()))
    replica.kill()
    start, seen = time.perf_counter(), []
    while not (seen and seen[-1].status == 200) and time.perf_counter() - start < PATIENCE_SECONDS:
        await asyncio.sleep(0.2)
        seen += await client.each([ask])
    figure = f"after {time.perf_counter() - start:.1f} s; statuses {statuses(seen)}"
    met = seen[-1].body == before.body and all(one.status == 503 for one in seen[:-1])
    verdict("a killed retrieval replica answers again", figure, "it comes back", met)


async def until_served(client: Client, snapshot: Snapshot, number: int) -> float:
    """Seconds from the commit of snapshot `number` to the first answer from it."""
    deadline = time.perf_counter() + PATIENCE_SECONDS
    while latest_number(snapshot.store) < number and time.perf_counter() < deadline:
        await asyncio.sleep(0.05)
    start = time.perf_counter()
    while time.perf_counter() - start < PATIENCE_SECONDS:
        if (await client.each([Ask("/v1/set", set=DRAWN)]))[0].answer.get("snapshot") == number:
            return time.perf_counter() - start
        await asyncio.sleep(0.1)
    return float("inf")


async def reindex(client: Client, snapshot: Snapshot, catalogue: Path, asks: list[Ask]) -> None:
    from PIL import Image, ImageOps

    new = shutil.copytree(catalogue / DRAWN, catalogue / "coinfold/ios/2.0")
    for picture in new.iterdir():
        ImageOps.mirror(Image.open(picture)).save(picture)
    command = [sys.executable, "-m", "uiscope", "index", str(catalogue), snapshot.store.uri]
    waiting = asyncio.create_task(until_served(client, snapshot, latest_number(snapshot.store) + 1))
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as indexing:
        seen = await client.closed_loop(asks, 2, waiting)
    met = not indexing.returncode and all(one.status == 200 for one in seen)
    verdict("a re-index under 2 busy clients", f"statuses {statuses(seen)}", "no failed request", met)
    verdict(
        "its snapshot is served after", f"{waiting.result():.1f} s", "10 s or less", waiting.result() <= 10
    )


def statuses(seen: list[Seen]) -> dict[int, int]:
    return dict(Counter(one.status for one in seen))


async def measure(
    url: str, service: psutil.Process, pool, work: Path, names: list[str], seconds: float
) -> None:
    snapshot, pictures = Snapshot.open(work / "index"), sorted((work / "catalogue" / DRAWN).iterdir())
    asks = routes(names, pictures)
    async with connect(url) as client:
        print(f"{'':26}{'1 client':>29}   {'16 clients':>29}")
        print(f"{'route':26}" + "   ".join([f"{'p50 ms':>8}{'p99 ms':>8}{'req/s':>7}{'n':>6}"] * 2))
        capacity = {name: await time_route(client, name, asks[name], seconds) for name in asks}
        await against_pot(client, pool, snapshot, names)
        await against_the_model(client, snapshot, asks, pictures[0])
        for name in ("apps/similar", "screens/similar, image"):
            await overload(client, service, name, asks[name], capacity[name], 2 * seconds)
        await kill_a_replica(client, service, asks["apps/similar"][0])
        mixed = [asks[name][0] for name in ("apps/similar", "screens/similar, text", "thumbnail", "apps")]
        await reindex(client, snapshot, work / "catalogue", mixed)
        await until_served(client, snapshot, service_index.store_pairs_of(work / "index", names))
        await time_route(client, "apps/similar, stored pairs", asks["apps/similar"], seconds)
        await with_stored_pairs(client, asks["apps/similar"])


def main(arguments: argparse.Namespace, work: Path) -> None:
    start = time.perf_counter()
    draw_catalogue(work / "catalogue")
    harness.uiscope("index", work / "catalogue", work / "index", "--recipe", arguments.recipe)
    names = service_index.add_generated(work / "index", arguments.sets)[:QUERIES]
    snapshot = Snapshot.open(work / "index")
    print(f"{len(snapshot.sets)} sets, {snapshot.offsets[-1]:,} screens, recipe {arguments.recipe}.")
    print("All but the 53 drawn screens are generated vectors.", flush=True)
    retrieval.SETS.extend(np.split(snapshot.vectors.vectors, snapshot.offsets[1:-1]))
    pool = get_context("fork").Pool(initializer=threadpool_limits, initargs=[1])
    with pool, harness.serving(work / "index", work / "serve.log") as (url, service):
        print(f"The service started in {time.time() - service.create_time():.0f} s.")
        asyncio.run(measure(url, service, pool, work, names, arguments.seconds))
    print(f"Done in {time.perf_counter() - start:.0f} s.")


if __name__ == "__main__":
    harness.free_blas()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", type=int, default=generated.PAPER_SETS, help="generated ones")
    parser.add_argument("--recipe", default="default")
    parser.add_argument("--seconds", type=float, default=1.5, help="for each route with 16 clients")
    with tempfile.TemporaryDirectory() as scratch:
        main(parser.parse_args(), Path(scratch))
