"""Gazepoint Analysis exports: `*_fixations.csv`, or `*_all_gaze.csv` with a row per sample; and API logs."""

import re
from dataclasses import replace
from itertools import groupby, pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from uiscope.gaze.fixations import Fixations
from uiscope.gaze.importing.sheet import TableView
from uiscope.gaze.importing.source import Log, Units, log_of, since_onset
from uiscope.tables import read_table

_ANALYSIS_TIME = r"time_?\(.*"  # Gazepoint Analysis puts the recording's date in this header
_LATEST_FIRST_FIXATION_S = 10


def read(path: Path) -> Log:
    """The fixation centres (FPOG) in `path`, as fractions of the monitor. Its name is the participant's."""
    required = ["fpogx", "fpogy", "fpogs", "fpogd", "fpogid", "fpogv"]
    sheet = TableView.of(read_table(path, required, f"media_name|{_ANALYSIS_TIME}"))
    media = sheet.find("media_name")
    valid = sheet.numbers("fpogv") == 1
    keys = list(zip(sheet.text(media), sheet.text("fpogid"), strict=True))
    events = [np.array(list(rows)) for _, rows in groupby(range(len(sheet)), keys.__getitem__)]
    # A fixation's centre and duration are running values, so its last valid sample has the final ones.
    final = sheet.take(rows[valid[rows]][-1] for rows in events if valid[rows].any())
    x, y, seconds = map(final.numbers, ("fpogx", "fpogy", "fpogd"))
    participant = re.sub(r"_(fixations|all_gaze).*", "", path.stem)
    fixations = Fixations.at(x, y, participant, _seconds_since_onset(final, media) * 1000, seconds * 1000)
    log = log_of("gazepoint", final.text(media), fixations, Units.SCREEN_FRACTIONS)
    return replace(log, invalid=len(events) - len(final))


def _seconds_since_onset(sheet: TableView, media: str | None) -> NDArray[np.float64]:
    """The tracker's FPOGS runs from its start or calibration, and Analysis restarts it with each stimulus.

    A running clock does not record onsets, so each showing is timed from its first fixation.
    """
    start, stimuli = sheet.numbers("fpogs"), sheet.text(media)
    showings = [start[list(rows)] for _, rows in groupby(range(len(sheet)), stimuli.__getitem__)]
    if len(showings) > 1:
        restarts = any(after[0] < max(before[-1], 1) for before, after in pairwise(showings))
    else:
        restarts = bool(sheet.find(_ANALYSIS_TIME) or (media and (start < _LATEST_FIRST_FIXATION_S).any()))
    return start if restarts else since_onset(start, stimuli)


def repeats_another_export(path: Path) -> bool:
    """Whether `path` holds the samples of a recording whose fixations lie beside it."""
    return "_all_gaze" in path.name and path.with_name(path.name.replace("_all_gaze", "_fixations")).is_file()
