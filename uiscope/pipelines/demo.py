"""From nothing, or from a folder of screenshots, to a page of similar apps."""

from dataclasses import dataclass
from pathlib import Path

from uiscope.demo.apps import draw_catalogue
from uiscope.errors import InputError
from uiscope.index.manifest import latest_number
from uiscope.index.snapshot import Snapshot
from uiscope.pipelines.indexing.runs import IndexRun
from uiscope.pipelines.indexing.sync import index_catalogue
from uiscope.reports.demo import render_demo
from uiscope.reports.page import page_file
from uiscope.storage.store import open_store

_MARKER = ".uiscope-demo"


@dataclass(frozen=True)
class Demo:
    """What `demo` made. `drawn` is whether it drew its own catalogue."""

    page: Path
    index: Path
    drawn: bool
    run: IndexRun

    @property
    def exit_code(self) -> int:
        return self.run.exit_code


def run_demo(
    out: Path, source: str | None = None, recipe: str | None = None, ray_address: str | None = None
) -> Demo:
    """Index `source`, or a drawn catalogue, under `out`, and write `out/index.html`.

    A new index uses the `fast` recipe and no saliency model, which makes for the smallest download.
    """
    out = out.expanduser().resolve()
    catalogue = open_store(source or out / "catalogue").uri
    if f"{out}/".startswith(f"{catalogue}/"):
        raise InputError(f"{out} is inside the catalogue. Name another folder with --out.")
    if out.is_dir() and any(out.iterdir()) and not (out / _MARKER).exists():
        raise InputError(f"{out} holds other files, which the demo could overwrite. Name another with --out.")
    out.mkdir(parents=True, exist_ok=True)
    (out / _MARKER).touch()
    if source is None:
        draw_catalogue(Path(catalogue))
    # Drawn apps never share an index with the user's own.
    index = out / ("index" if source is None else f"index-{Path(catalogue).name}")
    is_new = not latest_number(open_store(index))
    recipe, saliency = (recipe or "fast", "none") if is_new else (recipe, None)
    run = index_catalogue(catalogue, index, recipe=recipe, saliency=saliency, ray_address=ray_address)
    page_file(out / "index.html").write(render_demo(Snapshot.open(index), drawn=source is None))
    return Demo(out / "index.html", index, source is None, run)
