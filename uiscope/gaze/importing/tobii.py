"""Tobii exports: Pro Lab's data export, and Studio's fixation data."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from uiscope.errors import InputError
from uiscope.gaze.fixations import Fixations
from uiscope.gaze.importing.display import Area
from uiscope.gaze.importing.sheet import Sheet
from uiscope.gaze.importing.source import Log, Units, Viewing, first_in_group, groups, log_of
from uiscope.tables import read_table

# Headers end in a unit whose spelling changes between versions: "(MCSnorm)", "[MCS norm]", or nothing.
_ANY_UNIT = r"(_[\[(].*)?"
_PIXELS = r"(_[\[(](dacs_?)?px[\])])?"
_FRACTIONS = r"_[\[(]mcs_?norm[\])]"
_TICKS_PER_MS = {"ms": 1, "\N{GREEK SMALL LETTER MU}s": 1000, "us": 1000, "s": 0.001}
_SAMPLE_STEP_MS = (0.5, 100)  # 2 kHz to 10 Hz
_PRO_LAB_COLUMNS = r"(presented|mapped|fixation_point|recording|participant)_.*|.*_event_duration.*"
_SNAPSHOT = re.compile(r"mapped_eye_movement_type_\[(.+)\]")


def read_pro_lab(path: Path) -> Log:
    """A row per sample and sensor, each repeating its fixation's position.

    Glasses recordings are read in the coordinates of the snapshots that they were mapped onto, if any.
    """
    sheet = Sheet.of(read_table(path, ["eye_movement_type", "eye_movement_type_index"], _PRO_LAB_COLUMNS))
    media = sheet.find("presented_media_name", "presented_stimulus_name")
    snapshots = [match[1] for column in sheet.table.columns if (match := _SNAPSHOT.fullmatch(column))]
    samples = _Samples(sheet, media, path.stem)
    if snapshots and not media:
        return Log("tobii-pro-lab", [samples.on_snapshot(snapshot) for snapshot in snapshots])
    return Log("tobii-pro-lab", samples.on_screen())


class _Samples:
    def __init__(self, sheet: Sheet, media: str | None, default_participant: str) -> None:
        self._sheet = sheet
        self._stimuli = sheet.text(media)
        self._participants = sheet.people(sheet.find("participant_name"), default_participant)
        self._recordings = sheet.text(sheet.find("recording_name"))
        self._duration = sheet.find(f"(gaze|eye_movement)_event_duration{_ANY_UNIT}")
        time = _recording_time_ms(sheet)
        self._time_ms = time - first_in_group(time, self._participants, self._recordings, self._stimuli)

    def on_screen(self) -> list[Viewing]:
        firsts, timed = self._fixations("eye_movement_type", "eye_movement_type_index")
        sheet = self._sheet.take(firsts)
        in_fractions = not sheet.find(f"fixation_point_x{_PIXELS}") or (
            sheet.find(f"fixation_point_x{_FRACTIONS}")
            and not sheet.find(f"presented_media_position_x{_ANY_UNIT}")
        )
        unit, units = (_FRACTIONS, Units.IMAGE_FRACTIONS) if in_fractions else (_PIXELS, Units.SCREEN_PIXELS)
        x, y = (
            sheet.numbers(sheet.need(f"Fixation point {axis.upper()}", f"fixation_point_{axis}{unit}"))
            for axis in "xy"
        )
        duration = sheet.numbers(self._duration) if self._duration else timed.duration_ms
        fixations = replace(timed, x=x, y=y, duration_ms=duration)

        def sizes(*names: str) -> list[tuple[float, ...] | None]:
            values = np.column_stack([sheet.numbers(sheet.find(name + _ANY_UNIT)) for name in names])
            return [tuple(row) if np.isfinite(row).all() and min(row[-2:]) > 0 else None for row in values]

        stimuli = [self._stimuli[row] for row in firsts]
        screens = sizes("recording_resolution_width", "recording_resolution_height")
        areas = sizes(
            *(f"presented_media_{name}" for name in ("position_x", "position_y", "width", "height"))
        )
        viewings = []
        for rows in groups(stimuli, screens, areas):
            screen, area = screens[rows[0]], areas[rows[0]]
            size = (int(screen[0]), int(screen[1])) if screen else None
            viewings.append(
                Viewing(stimuli[rows[0]], fixations[rows], units, size, Area(*area) if area else None)
            )
        return viewings

    def on_snapshot(self, snapshot: str) -> Viewing:
        def column(name: str) -> str:
            return self._sheet.need(
                f"Mapped {name} [{snapshot}]", rf"mapped_{name}_\[{re.escape(snapshot)}\].*"
            )

        firsts, timed = self._fixations(column("eye_movement_type"), column("eye_movement_type_index"))
        sheet = self._sheet.take(firsts)
        x, y = sheet.numbers(column("fixation_x")), sheet.numbers(column("fixation_y"))
        return Viewing(snapshot, replace(timed, x=x, y=y), Units.IMAGE_PIXELS)

    def _fixations(self, kind_column: str, index_column: str) -> tuple[list[int], Fixations]:
        """The first row of each fixation, and the fixations with their times but no position yet."""
        kinds = self._sheet.text(kind_column)
        keys = self._participants, self._recordings, self._stimuli, kinds, self._sheet.text(index_column)
        events = [rows for rows in groups(*keys) if kinds[rows[0]].casefold() == "fixation"]
        firsts = [int(rows[0]) for rows in events]
        nowhere = np.full(len(events), np.nan)
        spans = [np.ptp(self._time_ms[rows]) for rows in events]
        return firsts, Fixations.at(
            nowhere, nowhere, [self._participants[row] for row in firsts], self._time_ms[firsts], spans
        )


def _recording_time_ms(sheet: Sheet) -> NDArray[np.float64]:
    """Exports count milliseconds or microseconds. The header says which, or else the sampling rate."""
    column = sheet.need("Recording timestamp", f"recording_timestamp{_ANY_UNIT}")
    time = sheet.numbers(column)
    if unit := column.removeprefix("recording_timestamp").strip("_[]()"):
        if unit not in _TICKS_PER_MS:
            raise InputError(f'{sheet.table.source} has its timestamps in "{unit}". Export them in ms.')
        return time / _TICKS_PER_MS[unit]
    steps = np.diff(np.unique(time[np.isfinite(time)]))
    step = float(np.median(steps)) if len(steps) else 1
    for ticks in (1, 1000):
        if _SAMPLE_STEP_MS[0] <= step / ticks <= _SAMPLE_STEP_MS[1]:
            return time / ticks
    raise InputError(
        f"Samples in {sheet.table.source} are {step:g} apart, which is no tracker's rate in milliseconds or "
        'microseconds. Put the unit in the header, as in "Recording timestamp [ms]".'
    )


def read_studio(path: Path) -> Log:
    """A preamble, then a row per fixation, timed in milliseconds and already mapped onto the stimulus."""
    sheet = Sheet.of(
        read_table(
            path,
            [
                "fixationindex",
                "timestamp",
                "fixationduration",
                "mappedfixationpointx",
                "mappedfixationpointy",
            ],
        )
    )
    participants = sheet.people(sheet.find("user"), sheet.stated("subject", "participant") or path.stem)
    stimuli, indices = sheet.text(sheet.find("stimuliname")), sheet.text("fixationindex")
    time = sheet.numbers("timestamp")
    per_row = Fixations.at(
        sheet.numbers("mappedfixationpointx"),
        sheet.numbers("mappedfixationpointy"),
        participants,
        time - first_in_group(time, participants, stimuli),
        sheet.numbers("fixationduration"),
    )
    firsts = np.array(
        [rows[0] for rows in groups(participants, stimuli, indices) if indices[rows[0]]], np.intp
    )
    return log_of("tobii-studio", [stimuli[row] for row in firsts], per_row[firsts], Units.PIXELS)
