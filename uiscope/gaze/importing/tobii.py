"""Tobii Pro Lab's data export."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from uiscope.errors import InputError
from uiscope.gaze.fixations import Fixations
from uiscope.gaze.importing.display import Viewport
from uiscope.gaze.importing.sheet import TableView
from uiscope.gaze.importing.source import Log, Units, Viewing, groups, since_onset
from uiscope.tables import read_table

# Headers end in a unit whose spelling changes between versions: "(MCSnorm)", "[MCS norm]", or nothing.
_ANY_UNIT = r"(_[\[(].*)?"
_PIXELS = r"(_[\[(](dacs_?)?px[\])])?"
_FRACTIONS = r"_[\[(]mcs_?norm[\])]"
_TICKS_PER_MS = {"ms": 1, "\N{GREEK SMALL LETTER MU}s": 1000, "us": 1000, "s": 0.001}
_SAMPLE_STEP_MS = (0.5, 100)  # 2 kHz to 10 Hz
_EVENT_STEP_MS = (10, 5000)  # in an export cut down to one row for each event
_PRO_LAB_COLUMNS = r"(presented|mapped|fixation_point|recording|participant)_.*|.*_event_duration.*|sensor"
_SNAPSHOT = re.compile(r"mapped_eye_movement_type_\[(.+)\]")


def read_pro_lab(path: Path) -> Log:
    """Read the export `path`: a row per sample and sensor, each repeating its fixation's position.

    Glasses recordings are read in the coordinates of the snapshots that they were mapped onto, if any.
    """
    sheet = TableView.of(read_table(path, ["eye_movement_type", "eye_movement_type_index"], _PRO_LAB_COLUMNS))
    media = sheet.find("presented_media_name", "presented_stimulus_name")
    snapshots = [match[1] for column in sheet.table.columns if (match := _SNAPSHOT.fullmatch(column))]
    samples = _Samples(sheet, media, path.stem)
    if snapshots and not media:
        return Log("tobii-pro-lab", [samples.on_snapshot(snapshot) for snapshot in snapshots])
    return Log("tobii-pro-lab", samples.on_screen())


class _Samples:
    """An export's rows, with the participant, recording, stimulus and time of each."""

    def __init__(self, sheet: TableView, media: str | None, default_participant: str) -> None:
        self._sheet = sheet
        self._stimuli = sheet.text(media)
        self._participants = sheet.participants(sheet.find("participant_name"), default_participant)
        self._recordings = sheet.text(sheet.find("recording_name"))
        self._duration = sheet.find(f"(gaze|eye_movement)_event_duration{_ANY_UNIT}")
        self._clock_ms = _recording_time_ms(sheet, self._participants, self._recordings)

    def on_screen(self) -> list[Viewing]:
        firsts, timed = self._fixations("eye_movement_type", "eye_movement_type_index", self._stimuli)
        sheet = self._sheet.take(firsts)
        has_place = sheet.find(f"presented_media_position_x{_ANY_UNIT}")
        pixels, fractions = (sheet.find(f"fixation_point_x{unit}") for unit in (_PIXELS, _FRACTIONS))
        in_fractions = not pixels or (fractions and not has_place)
        unit, units = (_FRACTIONS, Units.IMAGE_FRACTIONS) if in_fractions else (_PIXELS, Units.SCREEN_PIXELS)
        columns = (sheet.need(f"Fixation point {a.upper()}", f"fixation_point_{a}{unit}") for a in "xy")
        x, y = map(sheet.numbers, columns)
        duration = timed.duration_ms
        if self._duration:
            duration = sheet.numbers(self._duration) / (_stated_ticks_per_ms(sheet, self._duration) or 1)
        fixations = replace(timed, x=x, y=y, duration_ms=duration)

        def sizes(*names: str) -> list[tuple[float, ...] | None]:
            values = np.column_stack([sheet.numbers(sheet.find(name + _ANY_UNIT)) for name in names])
            return [tuple(row) if np.isfinite(row).all() and min(row[-2:]) > 0 else None for row in values]

        stimuli = [self._stimuli[row] for row in firsts]
        screens = sizes("recording_resolution_width", "recording_resolution_height")
        areas = sizes(*(f"presented_media_{n}" for n in ("position_x", "position_y", "width", "height")))
        viewings = []
        for rows in groups(stimuli, screens, areas):
            screen, edges = screens[rows[0]], areas[rows[0]]
            area = Viewport(*edges) if edges else None
            size = (int(screen[0]), int(screen[1])) if screen else None
            viewings.append(Viewing(stimuli[rows[0]], fixations[rows], units, size, area))
        return viewings

    def on_snapshot(self, snapshot: str) -> Viewing:
        def column(name: str) -> str:
            pattern = rf"mapped_{name}_\[{re.escape(snapshot)}\].*"
            return self._sheet.need(f"Mapped {name} [{snapshot}]", pattern)

        kind = column("eye_movement_type")
        in_view = [snapshot if mapped else "" for mapped in self._sheet.text(kind)]
        firsts, timed = self._fixations(kind, column("eye_movement_type_index"), in_view)
        sheet = self._sheet.take(firsts)
        x, y = sheet.numbers(column("fixation_x")), sheet.numbers(column("fixation_y"))
        return Viewing(snapshot, replace(timed, x=x, y=y), Units.IMAGE_PIXELS)

    def _fixations(self, kind: str, index: str, stimuli: list[str]) -> tuple[list[int], Fixations]:
        """The first row of each fixation, and the fixations with their times but no position yet."""
        kinds = self._sheet.keywords(kind)
        time = since_onset(self._clock_ms, stimuli, self._participants, self._recordings)
        keys = self._participants, self._recordings, stimuli, kinds, self._sheet.text(index)
        events = [rows for rows in groups(*keys) if kinds[rows[0]] == "fixation"]
        firsts = [int(rows[0]) for rows in events]
        nowhere = np.full(len(events), np.nan)
        spans = [np.ptp(self._clock_ms[rows]) for rows in events]
        participants = [self._participants[row] for row in firsts]
        return firsts, Fixations.at(nowhere, nowhere, participants, time[firsts], spans)


def _stated_ticks_per_ms(sheet: TableView, column: str) -> float | None:
    """From the unit at the end of a header, if it has one."""
    if not (unit := re.search(r"[\[(](.*)[\])]$", column)):
        return None
    if unit[1] not in _TICKS_PER_MS:
        raise InputError(f'{sheet.table.source} has its times in "{unit[1]}". Export them in ms.')
    return _TICKS_PER_MS[unit[1]]


def _recording_time_ms(sheet: TableView, *recording: list[str]) -> NDArray[np.float64]:
    """Exports count milliseconds or microseconds. The header says which, or else the sampling rate."""
    column = sheet.need("Recording timestamp", f"recording_timestamp{_ANY_UNIT}")
    time = sheet.numbers(column)
    if stated := _stated_ticks_per_ms(sheet, column):
        return time / stated

    def median_step(*keys: list[str]) -> float | None:
        # Rows of other recordings and sensors fall between a tracker's samples.
        clocks = groups(*recording, sheet.text(sheet.find("sensor")), *keys)
        steps = [step for rows in clocks for step in np.diff(np.unique(time[rows])).tolist() if step > 0]
        return float(np.median(steps)) if steps else None

    sample_step = median_step(sheet.keywords("eye_movement_type"), sheet.text("eye_movement_type_index"))
    if not (step := sample_step or median_step()):
        return time
    shortest, longest = _SAMPLE_STEP_MS if sample_step else _EVENT_STEP_MS
    for ticks in (1, 1000):
        if shortest <= step / ticks <= longest:
            return time / ticks
    raise InputError(
        f"Samples in {sheet.table.source} are {step:g} apart, which is no tracker's rate in milliseconds or "
        'microseconds. Put the unit in the header, as in "Recording timestamp [ms]".'
    )
