"""Screens as small pictures for pages: data URIs, which are empty for imported vectors."""

from collections.abc import Iterable
from functools import lru_cache

from uiscope.imaging.decode import decode
from uiscope.imaging.thumbnail import preview
from uiscope.index.products import Thumbnail
from uiscope.queries.subject import Subject
from uiscope.reports.page import data_uri


def picture(thumbnail: Thumbnail | None) -> str:
    return _preview_uri(thumbnail.jpeg) if thumbnail else ""


def pictures(subject: Subject, names: Iterable[str]) -> dict[str, str]:
    """By the screen's name."""
    distinct = list(dict.fromkeys(names))
    thumbnails = subject.thumbnails([subject.screens.index(name) for name in distinct])
    return dict(zip(distinct, map(picture, thumbnails), strict=True))


@lru_cache(maxsize=32)  # A query's screens come again beside each result.
def _preview_uri(jpeg: bytes) -> str:
    return data_uri(preview(decode(jpeg)))
