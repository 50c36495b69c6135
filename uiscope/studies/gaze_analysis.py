"""What draws the eye in a study: every analysis of Leiva et al. (2020), section 4."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from uiscope.gaze.boxes import read_boxes
from uiscope.gaze.colour import Brightness, TopColours, analyse_appearance
from uiscope.gaze.content import CONTENT, Content, analyse_content
from uiscope.gaze.dataset import Dataset, Stimulus
from uiscope.gaze.elements import Elements, analyse_elements
from uiscope.gaze.fixations import Fixations
from uiscope.gaze.location import LocationBias, analyse_location
from uiscope.gaze.statistics import Effect, is_significant


@dataclass(frozen=True)
class Finding:
    """The `verdict` on one bias: "yes", "no" (none was shown), "reverse" or "not tested"."""

    bias: str
    verdict: str
    evidence: str


@dataclass(frozen=True)
class Analysis:
    """Every analysis of a study. `missing` says what each lacked; `left_out` images have no fixations."""

    dataset: str
    images: int
    left_out: int
    fixations: int
    participants: int
    findings: list[Finding]
    missing: dict[str, str]
    location: LocationBias
    brightness: Brightness | None
    colours: TopColours | None
    elements: Elements | None
    content: Content | None


def analysed_stimuli(dataset: Dataset) -> list[Stimulus]:
    """The stimuli of `dataset` that have fixations; or if gaze came only as maps, all."""
    return [stimulus for stimulus in dataset.stimuli if len(stimulus.fixations)] or list(dataset.stimuli)


def analyse(dataset: Dataset, box_file: Path | None = None) -> Analysis:
    """Test `dataset` for every bias. Those of elements need `box_file`, a table or COCO file of boxes."""
    stimuli = analysed_stimuli(dataset)
    fixations = Fixations.joined([stimulus.fixations for stimulus in stimuli])
    boxes = read_boxes(box_file, stimuli) if box_file else None
    brightness, colours = analyse_appearance(stimuli) if len(fixations) else (None, None)
    elements = content = None
    missing: dict[str, str] = {}
    of_boxes = ("elements", "size", *CONTENT)
    if not len(fixations):
        needs_fixations = ("quadrant tests", "brightness", "colours", *of_boxes)
        missing = dict.fromkeys(needs_fixations, "Needs fixations, and this data set has only density maps.")
    elif boxes is None:
        missing = dict.fromkeys(of_boxes, "Needs the elements' boxes: give a CSV or COCO file with --boxes.")
    else:
        boxed = [stimulus for stimulus in stimuli if stimulus.name in boxes.by_image]
        elements, content = analyse_elements(boxed, boxes), analyse_content(boxed, boxes)
        for kind, types in CONTENT.items():
            if getattr(content, kind) is None:
                missing[kind] = f"Needs boxes of the type {' or '.join(types)}."
        if np.isnan(fixations.duration_ms).all():
            missing["durations"] = "Needs the fixations' durations, which this data set lacks."

    location = analyse_location(stimuli)
    tested = _of_location(location, dataset.degrees_assumed) + _of_content(brightness, elements, content)
    findings = {finding.bias: finding for finding in tested}
    return Analysis(
        dataset=dataset.title,
        images=len(stimuli),
        left_out=len(dataset.stimuli) - len(stimuli),
        fixations=len(fixations),
        participants=len(set(fixations.participant) - {""}),
        findings=[
            findings.get(bias) or Finding(bias, "not tested", missing[bias])
            for bias in ("top left", "centre", "horizontal", "brightness", *CONTENT, "size")
        ],
        missing=missing,
        location=location,
        brightness=brightness,
        colours=colours,
        elements=elements,
        content=content,
    )


def _of_location(location: LocationBias, degrees_assumed: bool) -> list[Finding]:
    across, down = location.across, location.down
    spread = f"{across.fraction:.1%} of the width and {down.fraction:.1%} of the height"
    in_degrees = "" if degrees_assumed else f", or {across.degrees:.1f} by {down.degrees:.1f} degrees"
    return [
        _top_left(location),
        _finding("centre", location.centre, "The central quarter of the screen gets {:.1%} of gaze."),
        _finding("horizontal", location.horizontal, f"Gaze spreads (SD) over {spread}{in_degrees}."),
    ]


def _of_content(
    brightness: Brightness | None, elements: Elements | None, content: Content | None
) -> list[Finding]:
    findings = []
    if brightness:
        evidence = "Fixated pixels differ from the rest by {:+.3f} in luma."
        findings.append(_finding("brightness", brightness.difference, evidence))
    for kind in CONTENT:
        if bias := getattr(content, kind, None):
            evidence = f"{bias.fixations:.1%} of fixations fall on it, and it covers {bias.area:.1%}"
            findings.append(_finding(kind, bias.over_area, f"{evidence} of the area."))
    if elements:
        findings.append(_size(elements))
    return findings


def _finding(bias: str, effect: Effect | None, evidence: str) -> Finding:
    """`evidence` may have a field for the effect's mean."""
    if effect is None or effect.p is None:
        return Finding(bias, "not tested", "Needs two or more images.")
    return Finding(bias, {1: "yes", 0: "no", -1: "reverse"}[effect.direction], evidence.format(effect.mean))


def _top_left(location: LocationBias) -> Finding:
    quadrants = {quadrant.name: quadrant for quadrant in location.quadrants}
    top_left = quadrants["top left"]
    evidence = f"The top left quadrant gets {top_left.share:.1%} of gaze."
    finding = _finding("top left", top_left.by_image, evidence)
    if finding.verdict == "not tested" or location.favoured == "top left":
        return finding
    if location.favoured:
        rival = f"The {location.favoured} leads, with {quadrants[location.favoured].share:.1%}."
    else:
        rival = "No quadrant beats all three others."
    return Finding("top left", "no", f"{finding.evidence} {rival}")


def _size(elements: Elements) -> Finding:
    counts, lifts = elements.size_by_type.area_fixations, elements.area_and_lift
    if counts is None or lifts is None:
        need = "Needs three or more element types that differ in area and fixations."
        return Finding("size", "not tested", need)
    verdict = "no" if not is_significant(lifts.p) else "yes" if lifts.r > 0 else "reverse"
    evidence = f"Over {counts.n} element types, area correlates with fixations at r = {counts.r:.2f}, "
    evidence += f"and with fixations per area at r = {lifts.r:.2f}."
    return Finding("size", verdict, evidence)
