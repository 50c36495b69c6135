"""Write the attention on screenshot files into a folder: a map and an overlay each, and one page."""

import io
import os
import threading
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from string import ascii_uppercase

from PIL import PngImagePlugin

from uiscope.errors import InputError
from uiscope.fanout import on_threads, usable_cores
from uiscope.imaging.decode import Pixels, decode, decode_file
from uiscope.imaging.thumbnail import thumbnail
from uiscope.queries.saliency import (
    Attention,
    AttentionChange,
    Prediction,
    compare_designs,
    predict_attention,
)
from uiscope.queries.saliency_boxes import PlacedBox
from uiscope.reports.page import page_file, render_page
from uiscope.saliency import overlay
from uiscope.saliency.models import ModelSpec, load
from uiscope.saliency.summary import difference
from uiscope.storage.output import OutputFile, marked_with, output_in
from uiscope.storage.store import Location

_LONGEST_STEM = 200  # bytes, which leaves room for a suffix in a file name's 255
_MOST_FILES_AT_ONCE = 4  # Each holds several copies of its pixels.
_PNG_HEADER_BYTES = 33
_SIGNATURE = b"Software\0uiscope"
_IS_MAP = marked_with(_SIGNATURE)


@dataclass(frozen=True)
class FileAttention(Attention):
    """The attention on one file, with the locations of its map and its overlay."""

    file: Path
    map: str
    overlay: str


@dataclass(frozen=True)
class Rejection:
    """A file that could not be used."""

    file: Path
    reason: str


@dataclass(frozen=True)
class SaliencyReport:
    """What `saliency` wrote. `comparison` is from the first file to the second, if exactly two were given."""

    model: str
    results: list[FileAttention]
    rejected: list[Rejection]
    comparison: AttentionChange | None
    page: str

    @property
    def exit_code(self) -> int:
        return InputError.exit_code if self.rejected else 0


@dataclass(frozen=True)
class _Drawn:
    """One file's pictures: `map` and `overlay` as full-size PNGs, `plain` and `heat` as small JPEGs."""

    prediction: Prediction
    map: bytes
    overlay: bytes
    plain: bytes
    heat: bytes


@dataclass(frozen=True)
class _Design:
    """What the page shows of one file. The pictures are JPEGs."""

    title: str
    attention: Attention
    plain: bytes
    heat: bytes


def write_saliency(
    files: Sequence[Path], out: Location, spec: ModelSpec, boxes: Sequence[PlacedBox] = ()
) -> SaliencyReport:
    """Predict `files` with the model `spec`, measure `boxes`, and write to `out`. Bad files are reported."""
    if missing := [file for file in files if not file.exists()]:
        raise InputError(f"No such file: {missing[0]}.")
    if Path(out).is_file():
        raise InputError(f"{out} is a file. Give a folder for the maps.")
    titles, names = _titles(files), _OutputNames(out, protected=files)
    pictures = [
        [OutputFile(name, _IS_MAP) for name in names.claim(stem, ".map.png", ".overlay.png")]
        for stem in (Path(title.replace("/", "-")).stem for title in titles)
    ]
    page = page_file(*names.claim("attention", ".html"))
    predictor, predicting = load(spec), threading.Lock()

    def draw(file: Path) -> _Drawn | Rejection:
        try:
            pixels, own = decode_file(file), [placed.box for placed in boxes if placed.is_on(file)]
            with predicting:  # The first prediction compiles the model.
                prediction = predict_attention(pixels, spec, predictor, own)
        except InputError as error:
            return Rejection(file, str(error) if str(file) in str(error) else f"{file}: {error}")
        grey = overlay.grey_map(prediction.density, *pixels.shape[:2])
        heat = draw_attention(pixels, prediction)
        return _Drawn(prediction, overlay.png(grey), overlay.png(heat), thumbnail(pixels), thumbnail(heat))

    results, rejected, designs, pair = [], [], [], []
    drawings = on_threads(draw, files, min(usable_cores(), _MOST_FILES_AT_ONCE))
    for file, title, (grey, heat), drawn in zip(files, titles, pictures, drawings, strict=True):
        if isinstance(drawn, Rejection):
            rejected.append(drawn)
            continue
        grey.write(_signed(drawn.map))
        heat.write(_signed(drawn.overlay))
        attention = drawn.prediction.attention
        results.append(FileAttention(**vars(attention), file=file, map=grey.name, overlay=heat.name))
        designs.append(_Design(title, attention, drawn.plain, drawn.heat))
        if len(files) == 2:
            pair.append(drawn.prediction)
    if not results:
        raise InputError("\n".join(rejection.reason for rejection in rejected))
    comparison = compare_designs(*pair) if len(pair) == 2 else None
    page.write(_render(spec, designs, pair, comparison))
    return SaliencyReport(spec.name, results, rejected, comparison, page.name)


def draw_attention(pixels: Pixels, prediction: Prediction) -> Pixels:
    """(h, w, 3) `pixels` under the heat map of `prediction`, with numbered hot spots and lettered boxes."""
    canvas = overlay.heat_overlay(pixels, prediction.density)
    for position, box in enumerate(prediction.attention.boxes):
        overlay.mark_box(canvas, box_letter(position), box.x, box.y, box.width, box.height)
    overlay.mark_spots(canvas, prediction.attention.hot_spots)
    return canvas


def box_letter(position: int) -> str:
    """The label of the box at `position`, from 0: A to Z, then AA, AB and so on."""
    rounds, letter = divmod(position, len(ascii_uppercase))
    return (box_letter(rounds - 1) if rounds else "") + ascii_uppercase[letter]


def _render(
    spec: ModelSpec,
    designs: Sequence[_Design],
    pair: Sequence[Prediction],
    comparison: AttentionChange | None,
) -> bytes:
    change_picture = None
    if comparison:
        change = difference(pair[0].density, pair[1].density)
        change_picture = thumbnail(overlay.change_overlay(decode(designs[1].plain), change))
    return render_page(
        "saliency.html",
        model=spec,
        designs=designs,
        comparison=comparison,
        change_picture=change_picture,
        box_letter=box_letter,
        heat_ramp=overlay.HEAT,
        change_ramp=overlay.CHANGE,
    )


def _signed(png: bytes) -> bytes:
    """With a text chunk after the header, by which a later run knows that it may replace the file."""
    signed = io.BytesIO(png[:_PNG_HEADER_BYTES])
    signed.seek(0, os.SEEK_END)
    PngImagePlugin.putchunk(signed, b"tEXt", _SIGNATURE)
    return signed.getvalue() + png[_PNG_HEADER_BYTES:]


def _titles(files: Sequence[Path]) -> list[str]:
    """Each file's name, after its folder's if another file has the same."""
    uses = Counter(file.name.casefold() for file in files)
    titles = [
        file.name if uses[file.name.casefold()] == 1 else f"{file.absolute().parent.name}/{file.name}"
        for file in files
    ]
    return [os.fsencode(title).decode(errors="replace") for title in titles]


class _OutputNames:
    """A source of free paths in a folder: none twice, even where case is ignored, and no input's."""

    def __init__(self, folder: Location, protected: Iterable[Path]) -> None:
        self._folder = folder
        self._protected = {self._identity(path) for path in protected}
        self._taken: set[str] = set()

    def claim(self, stem: str, *suffixes: str) -> list[str]:
        stem = stem.encode()[:_LONGEST_STEM].decode(errors="ignore")
        stems = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
        choices = ([Path(self._folder, stem + suffix) for suffix in suffixes] for stem in stems)
        paths = next(paths for paths in choices if all(map(self._is_free, paths)))
        self._taken.update(map(self._folded, paths))
        return [output_in(self._folder, path.name) for path in paths]

    def _is_free(self, path: Path) -> bool:
        is_input = path.exists() and self._identity(path) in self._protected
        return not is_input and self._folded(path) not in self._taken

    @staticmethod
    def _folded(path: Path) -> str:
        return unicodedata.normalize("NFC", path.name).casefold()

    @staticmethod
    def _identity(path: Path) -> tuple[int, int]:
        """The same for every link to one file."""
        status = path.stat()
        return status.st_dev, status.st_ino
