"""Tobii Studio's exports: a row per fixation or per sample, timed in ms and mapped onto the stimulus."""

from pathlib import Path

import numpy as np

from uiscope.gaze.fixations import Fixations
from uiscope.gaze.importing.display import Viewport
from uiscope.gaze.importing.sheet import TableView
from uiscope.gaze.importing.source import Log, Units, Viewing, groups, since_onset
from uiscope.tables import read_table

# Each column as version 3 names it, and as earlier versions do.
_X = r"fixationpointx_?\(mcspx\)|mappedfixationpointx"
_Y = r"fixationpointy_?\(mcspx\)|mappedfixationpointy"
_TIME = "recordingtimestamp|timestamp"
_DURATION = "gazeeventduration|fixationduration"
_STIMULUS = "medianame|stimuliname"
_PARTICIPANT = "participantname|user"
_MEDIA_SIZE = "mediawidth", "mediaheight"
_COLUMNS = "|".join([_X, _Y, _TIME, _DURATION, _STIMULUS, _PARTICIPANT, *_MEDIA_SIZE, "recordingname"])


def read(path: Path) -> Log:
    """The fixations in the export `path`. Points count from the stimulus's corner, not the monitor's."""
    sheet = TableView.of(read_table(path, ["fixationindex"], _COLUMNS))
    default = sheet.stated("subject", "participant") or path.stem
    participants = sheet.participants(sheet.find(_PARTICIPANT), default)
    recordings, stimuli = sheet.text(sheet.find("recordingname")), sheet.text(sheet.find(_STIMULUS))
    time = sheet.numbers(sheet.need("RecordingTimestamp", _TIME))
    per_row = Fixations.at(
        sheet.numbers(sheet.need("FixationPointX (MCSpx)", _X)),
        sheet.numbers(sheet.need("FixationPointY (MCSpx)", _Y)),
        participants,
        since_onset(time, stimuli, participants, recordings),
        sheet.numbers(sheet.find(_DURATION)),
    )
    indices = np.nan_to_num(sheet.numbers("fixationindex"), nan=-1).tolist()
    events = [rows for rows in groups(participants, recordings, stimuli, indices) if indices[rows[0]] >= 0]
    # Rows for clicks and key presses may carry a fixation's index without its point.
    firsts = np.array([rows[np.argmin(np.isnan(per_row.x[rows]))] for rows in events], np.intp)
    shown = sheet.take(firsts)
    widths, heights = (np.nan_to_num(shown.numbers(shown.find(side))) for side in _MEDIA_SIZE)
    viewings = []
    for rows in groups([stimuli[row] for row in firsts], list(widths), list(heights)):
        width, height = widths[rows[0]], heights[rows[0]]
        area = Viewport(0, 0, width, height) if min(width, height) > 0 else None
        own = firsts[rows]
        viewings.append(Viewing(stimuli[own[0]], per_row[own], Units.MEDIA_PIXELS, area=area))
    return Log("tobii-studio", viewings)
