"""SMI BeGaze exports: the event export, Event Statistics, and raw data."""

import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

import numpy as np
from numpy.typing import NDArray

from uiscope.gaze.fixations import Fixations
from uiscope.gaze.importing.files import MEDIA_SUFFIXES
from uiscope.gaze.importing.sheet import TableView
from uiscope.gaze.importing.source import Log, Units, groups, log_of, since_onset
from uiscope.tables import read_table

_Rows = list[int] | NDArray[np.intp]

_FIXATION = ("fixation", "visual intake")  # the second is the glasses' word
_EVENT_ROW = re.compile(r"\s*(Fixation\b|UserEvent)", re.IGNORECASE)
_MESSAGE = re.compile(r"Message: *(.*?)[\s,;]*$")
_SAMPLE_COLUMNS = r"(category|index|point_of_regard)_.*|stimulus|trial|participant"


def read_events(path: Path) -> Log:
    """Read the event export `path`: a preamble, then a row per eye and event, timed in microseconds."""
    required = ["event_type", "trial", "start", "duration", "location_x", "location_y"]
    events = TableView.of(read_table(path, required, keep=lambda cells: _EVENT_ROW.match(cells[0])))
    sheet = events.take(row for row, kind in enumerate(events.keywords("event_type")) if kind != "userevent")
    start = sheet.numbers("start")
    trials = sheet.text("trial")
    named = sheet.stated("stimulus")
    stimuli, elapsed = np.full(len(sheet), named, object), since_onset(start, [named] * len(sheet), trials)
    # Messages announce each stimulus, which is all that a file of several has to tell them apart.
    messages = _messages(events.where("event_type", "userevent"))
    shown = [each for each in messages if PurePosixPath(each[-1]).suffix.lower() in MEDIA_SUFFIXES]
    numbers = sheet.numbers("trial")
    for trial, time, name in shown:
        # Some versions restart the clock with each trial, so a later time may be in an earlier trial.
        later = (numbers >= trial) & (start >= time)
        stimuli[later], elapsed[later] = named if named and len(shown) == 1 else name, start[later] - time
    x, y, duration = map(sheet.numbers, ("location_x", "location_y", "duration"))
    per_eye = Fixations.at(x, y, sheet.stated("subject") or path.stem, elapsed / 1000, duration / 1000)
    return _join_eyes("begaze-events", list(stimuli), trials, per_eye)


def read_statistics(path: Path) -> Log:
    """Read the Event Statistics export `path`: a row per eye and event."""
    x, y = "fixation_position_x_[px]", "fixation_position_y_[px]"
    start, duration = "event_start_trial_time_[ms]", "event_duration_[ms]"
    sheet = TableView.of(read_table(path, [x, y, start, duration]))
    if sheet.find("category"):
        sheet = sheet.where("category", *_FIXATION)
    participants = sheet.participants(sheet.find("participant"), path.stem)
    xs, ys, starts, durations = map(sheet.numbers, (x, y, start, duration))
    per_eye = Fixations.at(xs, ys, participants, starts, durations)
    stimuli, trials = sheet.text(sheet.find("stimulus")), sheet.text(sheet.find("trial"))
    return _join_eyes("begaze-statistics", stimuli, trials, per_eye)


def read_samples(path: Path) -> Log:
    """Read the raw data export `path`: a row per sample. A fixation lies at the mean of its samples."""
    sheet = TableView.of(read_table(path, ["recordingtime_[ms]"], _SAMPLE_COLUMNS))
    category = sheet.need("Category Binocular, Right or Left", "category_binocular", "category_(right|left)")
    eye = category.removeprefix("category_")
    index = sheet.text(sheet.need(f"Index {eye.title()}", f"index_{eye}"))
    label, column = f"Point of Regard {eye.title()}", f"point_of_regard_{eye}"
    x, y = (sheet.numbers(sheet.need(f"{label} {a.upper()}", rf"{column}_{a}_\[px\]")) for a in "xy")
    stimuli, trials = sheet.text(sheet.find("stimulus")), sheet.text(sheet.find("trial"))
    participants = sheet.participants(sheet.find("participant"), path.stem)
    time = since_onset(sheet.numbers("recordingtime_[ms]"), stimuli, participants, trials)

    kinds = sheet.keywords(category)
    events = groups(participants, trials, stimuli, kinds, index)
    events = [rows for rows in events if kinds[rows[0]] in _FIXATION]
    x, y = _centres(x, y, events)
    starts, durations = [time[rows].min() for rows in events], [np.ptp(time[rows]) for rows in events]
    fixations = Fixations.at(x, y, [participants[rows[0]] for rows in events], starts, durations)
    return log_of("begaze-samples", [stimuli[rows[0]] for rows in events], fixations, Units.SCREEN_PIXELS)


def _messages(sheet: TableView) -> list[tuple[float, float, str]]:
    """Trial, time and text, in order. BeGaze quotes nothing, so a message may run over several cells."""
    rows = zip(*map(sheet.text, sheet.table.columns), strict=True)
    found = (_MESSAGE.search(sheet.table.delimiter.join(cells)) for cells in rows)
    timed = zip(sheet.numbers("trial"), sheet.numbers("start"), found, strict=True)
    return sorted((trial, time, text[1]) for trial, time, text in timed if text)


def _centres(x: NDArray[np.float64], y: NDArray[np.float64], events: Sequence[_Rows]) -> NDArray[np.float64]:
    """(2, events): each one's mean x and y, or NaN. BeGaze writes 0, 0 where it lost the eye."""
    points = np.column_stack([x, y])
    tracked = np.abs(points).sum(axis=1) > 0  # false for NaN too
    centres = np.full((len(events), 2), np.nan)
    for event, rows in enumerate(events):
        if tracked[rows].any():
            centres[event] = points[rows][tracked[rows]].mean(axis=0)
    return centres.T


def _join_eyes(format: str, stimuli: Sequence[str], trials: Sequence[str], per_eye: Fixations) -> Log:
    """Rows that overlap for over half of the shorter one are one fixation, at their mean."""
    start, duration = per_eye.start_ms, per_eye.duration_ms
    end = start + duration

    def overlap(a: int, b: int) -> bool:
        return min(end[a], end[b]) - start[b] > min(duration[a], duration[b]) / 2

    events: list[list[int]] = []
    for rows in groups(stimuli, trials, list(per_eye.participant)):
        first = None
        for row in rows[np.argsort(start[rows], kind="stable")]:
            if first is not None and overlap(first, row):
                events[-1].append(row)
            else:
                events.append([first := row])
    x, y = _centres(per_eye.x, per_eye.y, events)
    firsts = [rows[0] for rows in events]
    durations = [end[rows].max() - start[rows[0]] for rows in events]
    fixations = Fixations.at(x, y, per_eye.participant[firsts], start[firsts], durations)
    return log_of(format, [stimuli[rows[0]] for rows in events], fixations, Units.SCREEN_PIXELS)
