"""What a competent user would write in place of each feature. Each sets up, and returns the work.

`arrays` is a folder from `Inputs`, with an index's vectors as that user would keep them.
"""

import atexit
import json
import os
from itertools import pairwise
from pathlib import Path

import numpy as np

_TOP = 10


class _Arrays:
    def __init__(self, folder):
        self.folder, self.sets = Path(folder), json.loads(Path(folder, "sets.json").read_bytes())
        self.ids, self.vectors, self.embeddings = (
            self.sets["ids"],
            self.load("vectors"),
            self.load("embeddings"),
        )

    def load(self, name):
        return np.asarray(np.load(self.folder / f"{name}.npy", mmap_mode="r"))

    def rows(self, name):
        place = self.ids.index(name)
        return slice(*self.sets["offsets"][place : place + 2])

    def each_set(self):
        return [self.vectors[start:stop] for start, stop in pairwise(self.sets["offsets"])]


def embed_folder(folder, model, view, out):
    import open_clip_loop

    def work():
        open_clip_loop.main(folder, model, view, "fp32", out)
        return np.load(out)["embeddings"].ravel()

    return work


def write_table(arrays, out):
    import pyarrow as pa
    import pyarrow.parquet as pq

    index = _Arrays(arrays)

    def work():
        table = {"set": np.repeat(index.ids, np.diff(index.sets["offsets"]))}
        for name, rows in ("embedding", index.embeddings), ("vector", index.vectors):
            table[name] = pa.FixedSizeListArray.from_arrays(rows.ravel(), rows.shape[1])
        pq.write_table(pa.table(table), out, use_dictionary=["set"])

    return work


def apps(arrays, name=None, files=()):
    """The nearest other apps, of the set called `name` or of image files."""
    index, pot = _Arrays(arrays), _pot()
    pot.SETS.extend(index.each_set())
    pool, embed = _pool(), files and _image_vectors(index)
    apps = [each.partition("/")[0] for each in index.ids]
    newest = {each.rpartition("/")[0]: place for place, each in enumerate(index.ids)}.values()
    others = [place for place in newest if not name or apps[place] != name.partition("/")[0]]

    def work():
        query = embed(files) if files else index.vectors[index.rows(name)]
        tasks = [(query, others[start : start + 16]) for start in range(0, len(others), 16)]
        nearest = {}
        for place, distance in zip(others, np.concatenate(pool.starmap(_from_query, tasks, 1)), strict=True):
            nearest[apps[place]] = min(distance, nearest.get(apps[place], np.inf))
        return sorted(nearest.values())[:_TOP]

    return work


def compare(arrays, a, b):
    index, pot = _Arrays(arrays), _pot()
    return lambda: [pot.pot_distance(index.vectors[index.rows(a)], index.vectors[index.rows(b)])]


def pairs(arrays):
    pot = _pot()
    pot.SETS.extend(_Arrays(arrays).each_set())
    tasks, pool = [(row, range(row + 1, len(pot.SETS))) for row in range(len(pot.SETS))], _pool()
    return lambda: np.concatenate(pool.starmap(pot.pot_distances, tasks, 1))


def study_distances(arrays):
    """Three of the study's five contrasts, without its page. Gives the AUC of the first."""
    from scipy.stats import mannwhitneyu

    index, solve = _Arrays(arrays), pairs(arrays)
    apps, platforms, _ = zip(*(each.split("/") for each in index.ids), strict=True)

    def work():
        distances, rng, aucs = solve(), np.random.default_rng(), []
        left, right = np.triu_indices(len(apps), 1)
        square = np.zeros((len(apps), len(apps)))
        square[left, right] = square[right, left] = distances
        for labels in map(np.array, (apps, index.sets["categories"], platforms)):
            same = labels[left] == labels[right]
            aucs.append(
                mannwhitneyu(distances[~same], distances[same]).statistic / same.sum() / (~same).sum()
            )
            alike = np.array([left[same], right[same]])
            for _ in range(9999):
                square[*rng.permutation(len(apps))[alike]].mean()
        return aucs[:1]

    return work


def screens_like_text(arrays, text):
    index, embed = _Arrays(arrays), _text_embeddings()
    return lambda: _least(1 - index.embeddings @ embed([text])[0])


def screens_like_image(arrays, file):
    index = _Arrays(arrays)
    embed = _image_vectors(index)
    return lambda: _least(1 - index.vectors @ embed([file])[0])


def classify(arrays, name, sentences=None):
    """By the labels that were embedded beforehand, or by new ones, each with its list of `sentences`."""
    index, embed = _Arrays(arrays), sentences and _text_embeddings()

    def work():
        labels = (
            _unit([embed(each).mean(axis=0) for each in sentences]) if sentences else index.load("labels")
        )
        logits = 100 * index.embeddings[index.rows(name)] @ labels.T
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return np.sort((odds / odds.sum(axis=1, keepdims=True)).mean(axis=0))[::-1]

    return work


def consistency(arrays, name, draft=None):
    """L_u and each screen's part in it, or a draft's. There is no verdict, which needs the other apps."""
    index = _Arrays(arrays)
    embed = draft and _image_vectors(index)

    def work():
        own = index.vectors[index.rows(name)]
        vectors = np.concatenate([own, embed([draft])]) if draft else own
        potentials = np.exp(4 * (vectors @ vectors.T - 1).astype(float))
        without = (potentials.sum() - 2 * potentials.sum(axis=1) + 1) / (len(vectors) - 1) ** 2
        deltas = np.log(potentials.mean() / without)
        return deltas[-1:] if draft else [np.log(potentials.mean()), *np.sort(deltas)]

    return work


def diff(arrays, a, b):
    """Pairs the screens by their vectors, and finds each pair's changed regions at uiscope's 540 pixels."""
    from PIL import Image
    from scipy import ndimage
    from scipy.optimize import linear_sum_assignment
    from skimage.metrics import structural_similarity

    index = _Arrays(arrays)
    files = np.array(json.loads((index.folder / "files.json").read_bytes()))

    def work():
        old, new = index.rows(a), index.rows(b)
        rows, columns = linear_sum_assignment(index.vectors[old] @ index.vectors[new].T, maximize=True)
        for pair in zip(files[old][rows], files[new][columns], strict=True):
            images = [Image.open(file).convert("L") for file in pair]
            size = 540, 540 * images[1].height // images[1].width
            first, second = (np.asarray(image.resize(size, Image.Resampling.BOX)) for image in images)
            if not np.array_equal(first, second):
                ndimage.find_objects(
                    ndimage.label(structural_similarity(first, second, full=True)[1] < 0.9)[0]
                )

    return work


def gaze_analyze(study):
    """The quadrant and brightness tests alone, without colours or intervals. Gives the quadrants' shares."""
    import pandas as pd
    from PIL import Image
    from scipy import stats

    def work():
        counts, fixated, anywhere, rng = np.zeros(4), [], [], np.random.default_rng()
        for name, gaze in pd.read_csv(f"{study}/fixations.csv").groupby("image"):
            luma = np.asarray(Image.open(f"{study}/images/{name}").convert("L"))
            x, y, (height, width) = gaze.x.to_numpy(), gaze.y.to_numpy(), luma.shape
            inside = (x >= 0) & (x < width) & (y >= 0) & (y < height)
            x, y = x[inside], y[inside]
            counts += np.bincount(2 * (y >= height / 2) + (x >= width / 2), minlength=4)
            fixated += (luma[y.astype(int), x.astype(int)] / 255).tolist()
            anywhere += (rng.choice(luma.ravel(), len(x)) / 255).tolist()
        stats.chisquare(counts), stats.bartlett(fixated, anywhere)
        return np.sort(counts / counts.sum())

    return work


def gaze_evaluate(dataset):
    """pysaliency scores uiscope's own model, with no baseline or tests. Gives the mean NSS and CC."""
    import gaze_metrics  # noqa: F401  (Once, before the fork.)

    from uiscope.gaze.dataset import load

    stimuli, pool = load(Path(dataset)).stimuli, _pool()
    tasks = [stimuli[start :: os.cpu_count()] for start in range(os.cpu_count())]
    return lambda: np.concatenate(pool.map(_score, tasks)).mean(axis=0)[[1, 3]]


def _score(stimuli):
    from gaze_metrics import with_pysaliency

    from uiscope.gaze.truth import resize
    from uiscope.saliency import models

    model = models.load(spec := models.resolve("default"), threads=1)
    maps = (model.predict([models.shrink(each.pixels(), spec)])[0] for each in stimuli)
    with np.errstate(divide="ignore"):
        pairs = zip(stimuli, maps, strict=True)
        return [with_pysaliency(each, resize(found, (each.height, each.width))) for each, found in pairs]


def _pot():
    os.environ["POT_BACKEND_DISABLE_PYTORCH"] = "1"  # Or POT would import torch, for seconds.
    import ot  # noqa: F401
    import retrieval

    return retrieval


def _from_query(query, others):
    pot = _pot()
    return [pot.pot_distance(query, pot.SETS[other]) for other in others]


def _pool():
    from multiprocessing import get_context

    from threadpoolctl import threadpool_limits

    pool = get_context("fork").Pool(initializer=threadpool_limits, initargs=[1])
    atexit.register(pool.terminate)
    return pool


def _open_clip():
    import open_clip

    from uiscope.encoding.recipe import RECIPES

    model, _, transform = open_clip.create_model_and_transforms(*RECIPES["default"].model.split("/"))
    return model.eval().requires_grad_(False), transform


def _image_vectors(index):
    import torch
    from PIL import Image

    (model, transform), mean, matrix = _open_clip(), index.load("mean"), index.load("projection")

    def embed(files):
        embeddings = model.encode_image(torch.stack([transform(Image.open(file)) for file in files]))
        return _unit((_unit(embeddings.numpy()) - mean) @ matrix)

    return embed


def _text_embeddings():
    import torch

    from uiscope.encoding.tokens import TextTokenizer  # open_clip's own would import transformers.
    from uiscope.encoding.weights import checkpoint_of, resolve

    (model, _), tokens = _open_clip(), TextTokenizer(checkpoint_of(resolve()))
    return lambda texts: _unit(model.encode_text(torch.tensor(np.stack(list(map(tokens, texts))))).numpy())


def _unit(rows):
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def _least(distances):
    return np.sort(np.partition(distances, _TOP)[:_TOP])
