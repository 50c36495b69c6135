"""Agreement of Itti, GBVS and BMS with their authors' programs, and their time on one core.

python benchmarks/classic_saliency.py DATA

DATA holds `gaze/classic-golden/` (images and reference maps) and `originals/` (full-size screenshots).
"""

import argparse
import time
from pathlib import Path
from types import ModuleType

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from uiscope.cli.printing import print_table
from uiscope.imaging.decode import Pixels, decode_file
from uiscope.saliency.classic import bms, gbvs, itti
from uiscope.saliency.classic.scale import screenful

MODELS = {"itti": itti, "gbvs": gbvs, "bms": bms}
REPEATS = 3


def correlations(name: str, golden: Path) -> list[float]:
    """Pearson's correlation with each reference map, at the image's size."""
    scores = []
    for image in sorted((golden / "images").glob("*.png")):
        reference = decode_file(golden / name / image.name)[..., 0]
        saliency = MODELS[name].predict(decode_file(image))
        enlarged = cv2.resize(saliency, reference.shape[::-1], interpolation=cv2.INTER_CUBIC)
        scores.append(np.corrcoef(enlarged.ravel(), reference.ravel())[0, 1])
    return scores


def milliseconds(model: ModuleType, pixels: Pixels) -> float:
    """Median CPU time from decoded full-size pixels to a map."""
    times = []
    for _ in range(REPEATS):
        start = time.process_time()
        model.predict(pixels)
        times.append(1000 * (time.process_time() - start))
    return float(np.median(times))


def main(data: Path) -> None:
    screens: list[list[float]] = []
    scrolling: list[list[float]] = []
    for file in sorted((data / "originals").iterdir()):
        if file.suffix in (".png", ".jpg", ".webp"):
            pixels = decode_file(file)
            group = screens if screenful(pixels.shape) == max(pixels.shape[:2]) else scrolling
            group.append([milliseconds(model, pixels) for model in MODELS.values()])
    rows = []
    for name, short, long in zip(MODELS, np.transpose(screens), np.transpose(scrolling), strict=True):
        scores = correlations(name, data / "gaze/classic-golden")
        rows.append(
            (name, np.mean(scores), min(scores), *map(round, (np.median(short), max(short), max(long))))
        )
    print(f"{len(screens)} screens and {len(scrolling)} scrolling captures")
    print_table(("model", "mean CC", "lowest CC", "median ms", "slowest ms", "slowest scrolling ms"), rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        main(parser.parse_args().data)
