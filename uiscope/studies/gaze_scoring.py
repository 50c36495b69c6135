"""The work that an evaluation fans out. Tasks carry their images' bytes, so workers need no data set."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from threading import get_ident

from uiscope.fanout import usable_cores
from uiscope.gaze import baseline, truth
from uiscope.gaze.dataset import Stimulus
from uiscope.gaze.metrics import GroundTruth, Scores
from uiscope.gaze.truth import Map
from uiscope.imaging.decode import decode
from uiscope.saliency import models
from uiscope.saliency.models import ModelSpec

_IMAGES_PER_TASK = 4


@dataclass(frozen=True)
class Case:
    """A stimulus and what a task needs of its files. `position_only` is the baseline's map for it."""

    stimulus: Stimulus
    map_bytes: bytes | None
    image_bytes: bytes
    position_only: Map | None

    def density(self) -> Map:
        return truth.density_from(self.stimulus, self.map_bytes)


def batches(
    stimuli: Sequence[Stimulus], baselines: Mapping[str, Map], with_images: bool = True
) -> Iterator[list[Case]]:
    """Tasks of `stimuli`, with `baselines` by name and maybe `with_images`. Files are read lazily."""

    def case(stimulus: Stimulus) -> Case:
        density = stimulus.map_file.read_bytes() if stimulus.map_file else None
        image = stimulus.image_file.read_bytes() if with_images else b""
        return Case(stimulus, density, image, baselines.get(stimulus.name))

    for start in range(0, len(stimuli), _IMAGES_PER_TASK):
        yield [case(stimulus) for stimulus in stimuli[start : start + _IMAGES_PER_TASK]]


def position_maps(_: None, cases: Sequence[Case]) -> list[Map]:
    """The part that each of `cases` has in the position-only baseline."""
    return [baseline.position_map(case.density()) for case in cases]


def predict(specs: Sequence[ModelSpec], cases: Sequence[Case]) -> list[list[Map]]:
    """For each of `cases`, the compact map of each model in `specs`. An image is decoded only once."""
    images = [decode(case.image_bytes) for case in cases]
    by_model = [_loaded(m, get_ident()).predict([models.shrink(each, m) for each in images]) for m in specs]
    return [[maps[position] for maps in by_model] for position in range(len(cases))]


def score(specs: Sequence[ModelSpec], cases: Sequence[Case]) -> list[list[Scores]]:
    """For each of `cases`, the scores of each model in `specs`, then the baseline's if it has a map."""
    scores = []
    for case, predictions in zip(cases, predict(specs, cases), strict=True):
        ground_truth = GroundTruth(case.density(), case.stimulus.fixations)
        maps = predictions if case.position_only is None else [*predictions, case.position_only]
        scores.append([ground_truth.score(prediction) for prediction in maps])
    return scores


@lru_cache(maxsize=16 * usable_cores())
def _loaded(spec: ModelSpec, _thread: int) -> models.Predictor:
    """One for each thread, since a predictor serves its callers in turn."""
    return models.load(spec, threads=1)
