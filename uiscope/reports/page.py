"""Render a template of `templates/` into one HTML file that needs nothing else.

Templates extend `base.html`, import macros from `parts.html`, and embed pictures with the `data_uri` filter.
"""

import base64
import io
from functools import lru_cache
from typing import TYPE_CHECKING, TypeVar

from jinja2 import Environment, PackageLoader, StrictUndefined

from uiscope.storage.output import OutputFile, marked_with
from uiscope.storage.store import Location

if TYPE_CHECKING:
    from matplotlib.figure import Figure

COLOURS = ("#4f46e5", "#f59e0b", "#0d9488", "#e11d48", "#64748b", "#0ea5e9", "#a855f7")
IS_PAGE = marked_with(" · uiscope</title>".encode())
_Location = TypeVar("_Location", bound=Location)


def page_file(location: Location) -> OutputFile:
    """Raises if a page may not go there."""
    return OutputFile(location, IS_PAGE)


def write_page(location: _Location, template: str, /, **values: object) -> _Location:
    html = _environment().get_template(template).render(values)
    page_file(location).write(html.encode(errors="replace"))  # A file's name may not be UTF-8.
    return location


def data_uri(data: bytes, media_type: str = "image/jpeg") -> str:
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"


def new_figure(width: float = 7.5, height: float = 3.2) -> "Figure":
    """A figure, in inches, to draw on and then hand to `figure_uri`."""
    from cycler import cycler
    from matplotlib import rcParams
    from matplotlib.figure import Figure

    rcParams.update(
        {
            "axes.prop_cycle": cycler(color=COLOURS),
            "axes.spines.top": False,
            "axes.spines.right": False,
            "axes.edgecolor": "#94a3b8",
            "font.size": 9,
            "legend.frameon": False,
            "text.parse_math": False,  # A `$` in a user's label is no formula.
        }
    )
    return Figure(figsize=(width, height), layout="constrained")


def figure_uri(figure: "Figure") -> str:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=160)
    return data_uri(buffer.getvalue(), "image/png")


@lru_cache(maxsize=1)
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("uiscope.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["data_uri"] = data_uri
    return environment
