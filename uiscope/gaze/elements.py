"""Which kinds and sizes of element draw the eye (Leiva et al. 2020, section 4.3)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from uiscope.gaze.boxes import ELEMENT_TYPES, FACE, Boxes, ElementBox
from uiscope.gaze.dataset import Stimulus
from uiscope.gaze.statistics import Correlation, Estimate, correlation, estimate

_BACKGROUND = -1


@dataclass(frozen=True)
class ElementType:
    """The gaze on one type of element, and its size.

    `share` is of the fixations on elements, and `lift` its fixations over those that chance would give it.
    `area` is each element's fraction of its screen, and `aspect` its width over its height.
    """

    name: str
    elements: int
    fixations: int
    share: float
    lift: float | None
    fixations_each: Estimate | None
    duration_ms: Estimate | None
    area: Estimate | None
    aspect: Estimate | None


@dataclass(frozen=True)
class SizeCorrelations:
    """How elements' area and aspect ratio correlate with their fixations' count and duration."""

    area_fixations: Correlation | None
    area_duration: Correlation | None
    aspect_fixations: Correlation | None
    aspect_duration: Correlation | None


@dataclass(frozen=True)
class Elements:
    """Gaze by element, on the `images` with boxes. `on_elements` is the share of fixations on any element.

    Even random gaze falls more on larger elements, so `area_and_lift`, over types, tests for a size bias.
    """

    images: int
    on_elements: float
    types: list[ElementType]
    size_by_type: SizeCorrelations
    size_by_element: SizeCorrelations
    area_and_lift: Correlation | None
    boxes_outside: int
    boxes_on_other_images: int


@dataclass(frozen=True)
class _Element:
    """One element's size, and the fixations on it."""

    type: str
    area: float
    aspect: float
    expected: float  # fixations, were they spread evenly over the screen
    durations_ms: NDArray[np.float64]  # one for each fixation


def owners(stimulus: Stimulus, elements: Sequence[ElementBox]) -> NDArray[np.int32]:
    """(height, width): the index of the smallest of `elements` over each pixel of `stimulus`, or -1."""
    owner = np.full((stimulus.height, stimulus.width), _BACKGROUND, np.int32)
    for index, box in sorted(enumerate(elements), key=lambda each: (-each[1].area, each[1].type)):
        owner[box.pixels] = index
    return owner


def analyse_elements(stimuli: Sequence[Stimulus], boxes: Boxes) -> Elements:
    """Measure `stimuli` that have fixations and `boxes`. The smallest box over a fixation takes it."""
    elements = [element for each in stimuli for element in _measure(each, boxes.by_image[each.name])]
    on_elements = sum(len(element.durations_ms) for element in elements)
    names = [*ELEMENT_TYPES, *sorted({element.type for element in elements} - set(ELEMENT_TYPES))]
    types = [_of_type(name, [each for each in elements if each.type == name], on_elements) for name in names]
    by_type = [
        (it.area.mean, it.aspect.mean, it.fixations, it.duration_ms.mean if it.duration_ms else np.nan)
        for it in types
        if it.area and it.aspect
    ]
    by_element = [(each.area, each.aspect, len(each.durations_ms), _mean_duration(each)) for each in elements]
    lifts = [(each.area.mean, each.lift) for each in types if each.area and each.lift is not None]
    return Elements(
        images=len(stimuli),
        on_elements=on_elements / sum(len(stimulus.fixations) for stimulus in stimuli),
        types=sorted(types, key=lambda each: (-each.fixations, -each.elements)),
        size_by_type=_correlations(by_type),
        size_by_element=_correlations(by_element),
        area_and_lift=correlation(*np.reshape(lifts, (-1, 2)).T),
        boxes_outside=boxes.outside,
        boxes_on_other_images=boxes.on_other_images,
    )


def _measure(stimulus: Stimulus, boxes: Sequence[ElementBox]) -> list[_Element]:
    elements = [box for box in boxes if box.type != FACE]
    owner, fixations = owners(stimulus, elements), stimulus.fixations
    visible = np.bincount(owner.ravel() - _BACKGROUND, minlength=len(elements) + 1)[1:] / owner.size
    hit = owner[fixations.rows, fixations.columns]
    expected = visible * len(hit)
    return [
        _Element(box.type, box.area / owner.size, box.aspect, expected[at], fixations.duration_ms[hit == at])
        for at, box in enumerate(elements)
    ]


def _of_type(name: str, elements: Sequence[_Element], on_elements: int) -> ElementType:
    counts = [len(element.durations_ms) for element in elements]
    expected = float(sum(element.expected for element in elements))
    return ElementType(
        name=name,
        elements=len(elements),
        fixations=sum(counts),
        share=sum(counts) / on_elements if on_elements else 0.0,
        lift=sum(counts) / expected if expected else None,
        fixations_each=estimate(counts),
        duration_ms=estimate([duration for element in elements for duration in element.durations_ms]),
        area=estimate([element.area for element in elements]),
        aspect=estimate([element.aspect for element in elements]),
    )


def _mean_duration(element: _Element) -> float:
    known = element.durations_ms[~np.isnan(element.durations_ms)]
    return float(known.mean()) if len(known) else np.nan


def _correlations(rows: Sequence[tuple[float, float, int, float]]) -> SizeCorrelations:
    area, aspect, fixations, duration = np.array(rows, np.float64).reshape(-1, 4).T
    return SizeCorrelations(*(correlation(x, y) for x in (area, aspect) for y in (fixations, duration)))
