"""Release reports as files: where each lies, whose it is, and what it was made from."""

import html
import json
import re
from contextlib import suppress
from typing import Any, NamedTuple

from uiscope.ids import SetId
from uiscope.storage.store import Missing, Store

REPORT_NAME = re.compile(r"reports/[^/]+/[^/]+/[^/]+\.(html|json)")
_PAGE_MARK = re.compile(rb"\n<!-- uiscope release report: (.*) -->\n")
_UNMARKED_PAGE = re.compile(rb"<!doctype html>\n.{0,400}<title>Release (.*?) \xc2\xb7 uiscope</title>", re.S)
_DATA_FIELDS = {"snapshot", "set", "previous", "screens", "uniformity", "diff", "misfits", "weakest"}


class ReportOrigin(NamedTuple):
    """What a report was made from: two sets, and their rejected files. Old reports have no digests."""

    set: str
    digest: str | None = None
    previous: str | None = None
    previous_digest: str | None = None
    rejects_digest: str | None = None


def report_stem(set_id: SetId | str) -> str:
    """The key of a set's report, without its suffix. A `..` in `set_id` does not lead out of the folder."""
    return "reports/" + re.sub(r"(^|/)\.", r"\1%2e", str(set_id))


def report_files(origin: ReportOrigin, data: dict[str, Any], page: bytes) -> dict[str, bytes]:
    """A report's `data` and `page` by key. Each records its `origin`, since a crash can part them."""
    stem, mark = report_stem(origin.set), json.dumps(origin._asdict()).replace(">", r"\u003e")
    return {
        f"{stem}.json": json.dumps(data | origin._asdict(), indent=2).encode(),
        f"{stem}.html": page + f"\n<!-- uiscope release report: {mark} -->\n".encode(),
    }


def read_origin(store: Store, key: str) -> ReportOrigin | None:
    """What the report at `key` was made from. None for any other file, such as a renamed copy."""
    stem, _, suffix = key.rpartition(".")
    content = store.read(key)
    try:
        origin = _page_origin(content) if suffix == "html" else _data_origin(content)
        return origin if origin and report_stem(origin.set) == stem else None
    except (ValueError, TypeError):
        return None


def put_report_file(store: Store, key: str, content: bytes) -> bool:
    """Write `content` at `key`. False, with nothing written, if somebody else's file is there."""
    if not store.create(key, content):
        with suppress(Missing):
            if read_origin(store, key) is None:
                return False
        store.replace(key, content)
    return True


def _page_origin(page: bytes) -> ReportOrigin | None:
    if mark := _PAGE_MARK.search(page):
        return ReportOrigin(**json.loads(mark[1]))
    title = _UNMARKED_PAGE.match(page)
    return ReportOrigin(html.unescape(title[1].decode())) if title else None


def _data_origin(content: bytes) -> ReportOrigin | None:
    data = json.loads(content)
    is_report = isinstance(data, dict) and data.keys() >= _DATA_FIELDS
    return ReportOrigin(data["set"], *map(data.get, ReportOrigin._fields[1:])) if is_report else None
