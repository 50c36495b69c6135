"""Which tracker wrote a file, told from its headers."""

from collections.abc import Callable, Iterable
from pathlib import Path

from uiscope.errors import InputError
from uiscope.gaze.importing import begaze, gazepoint, plain, tobii, tobii_studio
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
    "mappedfixationpointx": tobii_studio.read,
    "fixationpointx_(mcspx)": tobii_studio.read,
}


class NotALog(InputError):
    """The error for a file that is no known table of fixations."""


def read_log(path: Path) -> Log:
    """The fixations in `path`, read by the reader that its headers call for."""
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


def read_logs_in(folder: Path, ignored: Path | None = None) -> tuple[dict[Path, Log], list[Skipped]]:
    """Every log below `folder` but `ignored`, and the other tables with the reason why each was skipped."""
    logs, skipped = {}, []
    for path in visible_files(folder, [".csv", ".tsv", ".txt"]):
        if path == ignored or gazepoint.repeats_another_export(path):
            continue
        try:
            logs[path] = read_log(path)
        except NotALog as error:
            skipped.append(Skipped(path.name, str(error.__cause__)))
    return logs, skipped


def without_copies(logs: dict[Path, Log]) -> tuple[list[Log], list[Skipped]]:
    """The `logs` of distinct recordings, and the files that only repeat one with a shorter name."""
    originals: dict[tuple[object, ...], Path] = {}
    copies = {}
    for path in sorted(logs, key=lambda path: len(path.name)):
        gaze = tuple(_recorded(logs[path], path))
        if gaze and (original := originals.setdefault(gaze, path)) != path:
            copies[path] = Skipped(path.name, f"a copy of {original.name}")
    return [log for path, log in logs.items() if path not in copies], list(copies.values())


def _recorded(log: Log, path: Path) -> Iterable[object]:
    """What a copy shares with its original. That excludes a participant who is named after the file."""
    for viewing in log.viewings:
        points = viewing.fixations
        named = frozenset(() if log.format == "gazepoint" else points.participant) - {path.stem}
        yield viewing.stimulus, named, points.x.tobytes(), points.y.tobytes(), points.duration_ms.tobytes()
