"""The least that any Python program must do for a feature. Each sets up, and returns the work."""

import os


def nothing():
    return lambda: None


def list_files(folder):
    def work():
        for path in _files(folder):
            os.stat(path)  # noqa: PTH116  (pathlib is slow for a floor.)

    return work


def hash_files(folder):
    import hashlib
    from concurrent.futures import ThreadPoolExecutor
    from pathlib import Path

    def work():
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            list(pool.map(lambda path: hashlib.sha256(Path(path).read_bytes()), _files(folder)))

    return work


def read_manifests(index, most=None):
    import json
    from pathlib import Path

    def work():
        for path in sorted(Path(index, "manifests").iterdir())[:most]:
            json.loads(path.read_bytes())

    return work


def copy_parquet(file, out):
    import pyarrow.parquet as pq

    return lambda: pq.write_table(pq.read_table(file), out, use_dictionary=False, compression="none")


def copy_study(study, out):
    import shutil

    import pyarrow.csv

    def work():
        pyarrow.csv.read_csv(f"{study}/fixations.csv")
        shutil.copytree(f"{study}/images", out)

    return work


def read_one_write_two(files, out):
    """A grey and a colour PNG for each file, as a map and an overlay are, but with no model."""
    import cv2

    def work():
        for file in files:
            pixels = cv2.imread(file)
            cv2.imwrite(f"{out}/grey.png", pixels[..., 0])
            cv2.imwrite(f"{out}/colour.png", pixels)

    return work


def all_cosines(arrays):
    import numpy as np

    vectors = np.load(f"{arrays}/vectors.npy")

    def work():
        np.matmul(vectors, vectors.T)

    return work


def decode_for_torch(folder):
    import cv2
    import torch

    def work():
        for path in _files(folder):
            torch.from_numpy(cv2.imread(path))

    return work


def _files(folder):
    return [f"{parent}/{name}" for parent, _, names in os.walk(folder) for name in names]
