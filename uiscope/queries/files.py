"""Screenshots that a user names one by one, such as drafts."""

from collections.abc import Sequence
from pathlib import Path

from uiscope.catalogue.listing import visible_files
from uiscope.errors import InputError
from uiscope.index.snapshot import Snapshot
from uiscope.queries.query_screens import QueryScreens, query_of_files
from uiscope.storage.store import Location, open_store
from uiscope.transport.sets import check_size


def load_files(
    snapshot: Snapshot, paths: Sequence[Location], platform: str | None, needs: Sequence[str]
) -> QueryScreens | None:
    """The files and folders at `paths` as screens of `platform`, with the products it `needs`; or None.

    A bad file is an error, so that no gate passes a draft unseen.
    """
    files = [file for path in paths for file in _files(path)]
    if not files:
        return None
    check_size(len(files))
    return query_of_files(snapshot, files, platform, needs)


def _files(path: Location) -> list[Location]:
    folder = Path(path).expanduser()
    if not path or not folder.is_dir():
        return [path]
    keys = sorted(file.key for file in visible_files(open_store(folder)))
    if not keys:
        raise InputError(f"There are no screenshots in {path}.")
    return [Path(path) / key for key in keys]
