"""Render the templates of `templates/`."""

import base64
from functools import lru_cache

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from uiscope.reports.words import FILTERS
from uiscope.storage.output import OutputFile, marked_with
from uiscope.storage.store import Location

IS_PAGE = marked_with(" · uiscope</title>".encode())


def page_file(location: Location) -> OutputFile:
    """The file to write a page to. Raises if `location` holds anything but an earlier page."""
    return OutputFile(location, IS_PAGE)


def render_page(template: str, /, **values: object) -> bytes:
    """The HTML of `template` with these `values`, in which users' text is escaped."""
    html = _environment().get_template(template).render(values)
    return html.encode(errors="replace")  # A file's name may not be UTF-8.


def data_uri(data: bytes, media_type: str = "image/jpeg") -> str:
    """`data` of `media_type` as an address that a page can embed."""
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"


@lru_cache(maxsize=1)
def _environment() -> Environment:
    environment = Environment(
        loader=ChoiceLoader([PackageLoader("uiscope.reports", folder) for folder in ("templates", "styles")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= FILTERS | {"data_uri": data_uri}
    return environment
