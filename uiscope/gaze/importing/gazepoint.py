"""Gazepoint Analysis exports: `*_fixations.csv`, or `*_all_gaze.csv` with a row per sample."""

import re
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import numpy as np

from uiscope.gaze.fixations import Fixations
from uiscope.gaze.importing.sheet import Sheet
from uiscope.gaze.importing.source import Log, Units, log_of
from uiscope.tables import read_table


def read(path: Path) -> Log:
    """Fixation centres (FPOG), which are fractions of the monitor. The file's name is the participant's."""
    sheet = Sheet.of(read_table(path, ["fpogx", "fpogy", "fpogs", "fpogd", "fpogid", "fpogv"], "media_name"))
    media = sheet.find("media_name")
    valid = sheet.numbers("fpogv") == 1
    keys = list(zip(sheet.text(media), sheet.text("fpogid"), strict=True))
    events = [np.array(list(rows)) for _, rows in groupby(range(len(sheet)), keys.__getitem__)]
    # A fixation's centre and duration are running values, so its last valid sample has the final ones.
    final = sheet.take(rows[valid[rows]][-1] for rows in events if valid[rows].any())
    fixations = Fixations.at(
        final.numbers("fpogx"),
        final.numbers("fpogy"),
        re.sub(r"_(fixations|all_gaze).*", "", path.stem),
        final.numbers("fpogs") * 1000,
        final.numbers("fpogd") * 1000,
    )
    log = log_of("gazepoint", final.text(media), fixations, Units.SCREEN_FRACTIONS)
    return replace(log, invalid=len(events) - len(final))


def repeats_another_export(path: Path) -> bool:
    """Gazepoint writes each recording twice; the samples add nothing to the fixations beside them."""
    return "_all_gaze" in path.name and path.with_name(path.name.replace("_all_gaze", "_fixations")).is_file()
