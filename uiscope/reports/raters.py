"""The folder that raters get: a page of pictures and a table to fill in. Nothing in it names an index."""

from collections.abc import Sequence
from pathlib import Path

from uiscope.imaging.decode import decode
from uiscope.imaging.thumbnail import preview
from uiscope.reports.page import data_uri, page_file, render_page
from uiscope.studies.ratings import CRITERIA, SCALE
from uiscope.studies.ratings_sheet import QueryPictures
from uiscope.tables import write_csv


def write_raters_folder(folder: Path, blocks: Sequence[QueryPictures]) -> None:
    """Write `pairs.html` and `ratings.csv` into `folder`. `blocks` has each query's screens."""
    page = render_page("raters.html", blocks=blocks, criteria=CRITERIA, scale=SCALE, picture=_picture)
    page_file(folder / "pairs.html").write(page)
    rows = ([pair] + [""] * len(CRITERIA) for block in blocks for pair in block.results)
    write_csv(folder / "ratings.csv", ["pair", *CRITERIA], rows)


def _picture(jpeg: bytes) -> str:
    return data_uri(preview(decode(jpeg)))
