"""What does this stored screen look like, and where will people look on it?"""

from dataclasses import dataclass
from typing import Annotated

from uiscope.errors import NotFound, unknown
from uiscope.index.screens import StoredScreen
from uiscope.index.snapshot import Snapshot
from uiscope.parameters import about
from uiscope.queries.browsing import SetName
from uiscope.queries.question import question
from uiscope.saliency.summary import Summary, unpack

_Name = Annotated[str, about("the screen, as `list screens` names it", "SCREEN")]
_Small = Annotated[bool, about("360 pixels on the short side")]


@dataclass(frozen=True)
class ScreenDetail:
    """The answer of `show screen`: the original's size, and its attention. What is not stored is None."""

    snapshot: int
    set: str
    screen: str
    width: int | None
    height: int | None
    attention: Summary | None


@question("show screen", "Show one screen's size and attention.", route="/screen")
def show_screen(snapshot: Snapshot, set: SetName, screen: _Name) -> ScreenDetail:
    """The stored figures of one `screen` of `set`."""
    from pydantic import TypeAdapter

    stored = _stored(snapshot, set, screen)
    (picture,), (attention,) = snapshot.thumbnails([stored]), snapshot.attention([stored])
    return ScreenDetail(
        snapshot=snapshot.number,
        set=str(snapshot.resolve(set).id),
        screen=screen,
        width=picture.width if picture else None,
        height=picture.height if picture else None,
        attention=TypeAdapter(Summary).validate_json(attention.summary) if attention else None,
    )


@question("show thumbnail", "Get a screen's picture.", route="/thumbnail")
def show_thumbnail(snapshot: Snapshot, set: SetName, screen: _Name, small: _Small = False) -> bytes:
    """The JPEG that the index keeps."""
    from uiscope.imaging.decode import decode
    from uiscope.imaging.thumbnail import preview

    (picture,) = snapshot.thumbnails([_stored(snapshot, set, screen)])
    if picture is None:
        raise NotFound(f'"{screen}" is an imported vector, so it has no picture.')
    return preview(decode(picture.jpeg)) if small else picture.jpeg


@question("show overlay", "Get a screen's picture under its attention map.", route="/overlay")
def show_overlay(snapshot: Snapshot, set: SetName, screen: _Name, small: _Small = False) -> bytes:
    """A JPEG, drawn from the stored map."""
    from uiscope.imaging.decode import decode
    from uiscope.imaging.thumbnail import preview, thumbnail
    from uiscope.saliency.overlay import heat_overlay

    jpeg, (attention,) = (
        show_thumbnail(snapshot, set, screen),
        snapshot.attention([_stored(snapshot, set, screen)]),
    )
    if attention is None:
        raise NotFound(f'"{screen}" was indexed without a saliency model, so it has no overlay.')
    overlay = heat_overlay(decode(jpeg), unpack(attention.map))
    return preview(overlay) if small else thumbnail(overlay)


def _stored(snapshot: Snapshot, set_name: str, screen: str) -> StoredScreen:
    entry = snapshot.resolve(set_name)
    if screen not in (names := snapshot.screen_names(entry)):
        raise NotFound(unknown("screen", screen, names, str(entry.id)))
    return snapshot.screens(entry)[names.index(screen)]
