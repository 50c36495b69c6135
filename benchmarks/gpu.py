"""uiscope's CUDA paths against an autocast DataLoader loop, and its cost matrices against those of the CPU.

python benchmarks/gpu.py DATA

DATA has the folders `catalogue` and `originals`. Screens go through the code that `uiscope index` runs for up
to 5,000 files, with the models already loaded. Weights are random, so this needs no open_clip, Ray or hub.
"""

import argparse
import tempfile
import time
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from timeit import repeat
from unittest.mock import patch

import cv2
import numpy as np
import torch
from generated import generate
from gpu_peer import BATCH, Screens, loop
from gpu_weights import RECIPE, random_backbones, random_encoder, random_tower
from PIL import Image
from threadpoolctl import threadpool_limits

from uiscope.catalogue.listing import open_catalogue, visible_files
from uiscope.fanout import on_threads, usable_cores
from uiscope.ids import SetId
from uiscope.index.lookup import ProductLookup
from uiscope.pipelines.indexing import local
from uiscope.pipelines.indexing.decoding import DecodeRequest, decode_here
from uiscope.pipelines.indexing.stages import FetchQueue, FileToFetch, IndexJob
from uiscope.pipelines.workers import Workers
from uiscope.products.attention import AttentionProduct
from uiscope.products.embedding import EmbeddingProduct
from uiscope.products.thumbnail import ThumbnailProduct
from uiscope.saliency import models as saliency
from uiscope.saliency.networks.weights import load_network
from uiscope.storage.store import open_store
from uiscope.transport.blocks import Block, blocks_of
from uiscope.transport.pairs import pair_distances
from uiscope.transport.sets import PackedSets

SALIENCY = saliency.resolve("default")
KINDS = ["embedding", "thumbnail", "attention"]
# The products to make, and the augmentation.
TASKS = {
    "embedding": (["embedding"], "square"),
    "embedding in a mock-up": (["embedding"], "mockup-square"),
    "attention": (["attention"], "square"),
    "both, and a thumbnail": (KINDS, "square"),
}
# Whole rounds of batches for 4, 8 or 16 workers, so that none of the peer's stands idle at the end.
SCREENS = {"WebP": 4096, "PNG": 2048, "JPEG": 4096}


def screenshots(data: Path, kind: str) -> list[Path]:
    """The catalogue's reduced WebPs, or the untouched files of upright phones in this format."""
    if kind == "WebP":
        return sorted((data / "catalogue").rglob("*.webp"))

    def fits(file: Path) -> bool:
        with Image.open(file) as image:
            return image.format == kind and image.width >= 1080 and 1.7 < image.height / image.width < 2.3

    return [file for file in sorted((data / "originals").iterdir()) if file.suffix != ".csv" and fits(file)]


def write_copies(files: list[Path], count: int, folder: Path) -> list[Path]:
    """Each ends in other bytes, since uiscope processes the same bytes only once."""
    folder.mkdir(parents=True)
    copies = [folder / f"{n:05}{file.suffix}" for n, file in enumerate(islice(cycle(files), count))]
    for copy, file in zip(copies, cycle(files), strict=False):
        copy.write_bytes(file.read_bytes() + copy.name.encode())
    return copies


def products(kinds: list[str], augment: str = RECIPE.augment) -> dict:
    recipe = replace(RECIPE, augment=augment)
    made = EmbeddingProduct(recipe), ThumbnailProduct(recipe), AttentionProduct(recipe, vars(SALIENCY))
    return {product.name: product for product in made if product.name in kinds}


def time_preparing(data: Path) -> None:
    """The work that stays on the CPU, however fast the GPU is."""

    def prepared(kinds: list[str], file: Path) -> object:
        return decode_here(DecodeRequest(file.read_bytes(), list(products(kinds).values()), "ios", "cuda"))

    steps = {
        "Pillow's decoding alone": lambda file: Image.open(file).load(),
        "loop, embedding": Screens(["embedding"], framed=False).__getitem__,
        "uiscope, embedding": partial(prepared, ["embedding"]),
        "loop, both": Screens(KINDS, framed=False).__getitem__,
        "uiscope, both and a thumbnail": partial(prepared, KINDS),
    }
    print(f"{'CPU ms a screen':30}", *(f"{kind:>6}" for kind in SCREENS))
    samples = [files[:: len(files) // 25 or 1] for files in map(partial(screenshots, data), SCREENS)]
    for name, step in steps.items():
        times = [
            np.mean(
                [
                    min(repeat(partial(step, file), timer=time.process_time, repeat=3, number=1))
                    for file in files
                ]
            )
            for files in samples
        ]
        print(f"{name:30}", *(f"{1000 * seconds:6.1f}" for seconds in times))


def ours(kinds: list[str], augment: str, files: list[Path]) -> float:
    """Seconds to add these products to an index that has the others."""
    with tempfile.TemporaryDirectory() as index:
        job = IndexJob(open_catalogue(files[0].parent), open_store(index), products(kinds, augment))
        listed, known = visible_files(job.source)[: len(files)], ProductLookup()
        wanted = [FileToFetch(file, SetId.of("app", "android"), tuple(kinds)) for file in listed]
        start = time.perf_counter()
        outcomes = list(local.process(job, FetchQueue(len(wanted), iter(wanted)), known, Workers()))
        seconds = time.perf_counter() - start
    assert sum(len(outcome.made) for outcome in outcomes) == len(files) * len(kinds)
    return seconds


@contextmanager
def preloaded():
    """A context in which the pipeline finds its models loaded."""
    encoder, predictor = random_encoder("cuda"), saliency.load(SALIENCY, "cuda")
    with (
        patch.object(EmbeddingProduct, "load", return_value=encoder.embed),
        patch.object(AttentionProduct, "load", return_value=predictor),
    ):
        yield


def time_screens(data: Path, scratch: Path) -> None:
    inputs = {kind: write_copies(screenshots(data, kind), n, scratch / kind) for kind, n in SCREENS.items()}
    tower, network = random_tower().cuda(), load_network(SALIENCY.weights).cuda()
    print(f"{'screens a second':30} {'loop':>6} {'uiscope':>8}")
    for task, (kinds, augment) in TASKS.items():
        peer = partial(loop, tower, network, Screens(kinds, augment != "square"), workers=usable_cores())
        peer(inputs["WebP"][:BATCH])  # The first batch loads kernels.
        ours(kinds, augment, inputs["WebP"][:BATCH])
        for kind, files in inputs.items():
            start = time.perf_counter()
            peer(files)
            theirs, own = len(files) / (time.perf_counter() - start), len(files) / ours(kinds, augment, files)
            print(f"{task:24} {kind:5} {theirs:6.0f} {own:8.0f} {own / theirs:6.2f}x")


def solve_block(sets: PackedSets, device: str | None, block: Block) -> np.ndarray:
    return pair_distances(sets, *block.pairs(), torch_device=device)


def time_pairs() -> None:
    sets = PackedSets.of([vectors for _, vectors in generate()])
    blocks = list(blocks_of(np.triu(np.ones((len(sets),) * 2, bool), 1), sets.sizes))
    rates, distances = {}, {}
    for device in None, "cuda":
        solve = partial(solve_block, sets, device)
        list(on_threads(solve, blocks[: usable_cores()]))
        start = time.perf_counter()
        distances[device] = np.concatenate(list(on_threads(solve, blocks)))
        rates[device] = len(distances[device]) / (time.perf_counter() - start)
    gap = abs(distances["cuda"] - distances[None]).max()
    print(
        f"pairs a second: {rates[None]:.0f} with costs from the CPU, {rates['cuda']:.0f} from the GPU, "
        f"{rates['cuda'] / rates[None]:.2f}x; they differ by at most {gap:.1e}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        time_preparing(data)
    if not torch.cuda.is_available():
        raise SystemExit("The rest needs a CUDA device.")
    print(
        f"{torch.cuda.get_device_name()}, {usable_cores()} cores, torch {torch.__version__}, random weights"
    )
    with tempfile.TemporaryDirectory() as scratch, random_backbones(), preloaded():
        time_screens(data, Path(scratch))
    with threadpool_limits(1):
        time_pairs()


if __name__ == "__main__":
    main()
