"""Which tracker wrote a file, told from its headers."""

from collections.abc import Callable
from pathlib import Path

from uiscope.errors import InputError
from uiscope.gaze.importing import begaze, gazepoint, plain, tobii
from uiscope.gaze.importing.files import visible_files
from uiscope.gaze.importing.source import Log, Skipped
from uiscope.tables import column_name, opening_text, read_table

_READERS: dict[str, Callable[[Path], Log]] = {
    "fpogx": gazepoint.read,
    "[begaze]": begaze.read_events,
    "table_header_for_fixations": begaze.read_events,
    "fixation_position_x_[px]": begaze.read_statistics,
    "point_of_regard_": begaze.read_samples,
    "eye_movement_type": tobii.read_pro_lab,
    "mappedfixationpointx": tobii.read_studio,
}


class NotALog(InputError):
    """The file is no table of fixations that we know."""


def read_log(path: Path) -> Log:
    try:
        head = column_name(opening_text(path))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    for marker, read in _READERS.items():
        if marker in head:
            return read(path)
    try:
        table = read_table(path, plain.REQUIRED)
    except InputError as error:
        raise NotALog(
            f"{error} Fixations come as a table with image, x and y, "
            "or as a Gazepoint, BeGaze or Tobii export."
        ) from error
    return plain.read_fixations(table)


def read_logs_in(folder: Path, ignored: Path | None = None) -> tuple[list[Log], list[Skipped]]:
    """Every log below `folder`, and the other tables with the reason why each was passed over."""
    logs, skipped = [], []
    for path in visible_files(folder, [".csv", ".tsv", ".txt"]):
        if path == ignored or gazepoint.repeats_another_export(path):
            continue
        try:
            logs.append(read_log(path))
        except NotALog as error:
            skipped.append(Skipped(path.name, str(error.__cause__)))
    return logs, skipped
