"""What the rows run on. Each input is built when a row first asks for it, and kept."""

import json
import os
import random
import shutil
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import generated
import harness
import numpy as np
import pyarrow.parquet as pq
import service_index
from PIL import Image, ImageChops, ImageDraw

from features.row import clear
from uiscope import Index
from uiscope.demo.apps import draw_catalogue
from uiscope.encoding.prompts import CATEGORIES, PROMPTS, label_embeddings
from uiscope.tables import write_csv

OLDER, NEWER = "phone/ios/1", "phone/ios/2"
_PHONE = 1170, 2532
_SCREENS_PER_SET = 10


@dataclass(frozen=True)
class Indexed:
    """An index, and a folder of the same vectors as plain arrays, for peers."""

    name: str
    path: Path
    arrays: Path

    @cached_property
    def open(self) -> Index:
        return Index.open(self.path)

    @property
    def label(self) -> str:
        return f"{self.name}, {len(self.open.snapshot.sets):,} sets"

    def usual_sets(self, seed: int) -> list[str]:
        """Two sets, drawn from those between the median and the upper quartile in size."""
        by_size = sorted(self.open.snapshot.sets, key=lambda entry: entry.screens)
        middle = by_size[len(by_size) // 2 : 3 * len(by_size) // 4]
        return [str(entry.id) for entry in random.Random(seed).sample(middle, 2)]


@dataclass(frozen=True)
class Inputs:
    """`data` is the folder of real data, if there is one. `scratch` is for what rows write."""

    kept: Path
    scratch: Path
    data: Path | None
    seed: int

    @property
    def kind(self) -> str:
        return "real" if self.data else "drawn"

    @property
    def origin(self) -> str:
        pictures = (
            "real screenshots and gaze from UISCOPE_TEST_DATA"
            if self.data
            else "the demo's drawn apps at phone size, and made-up gaze, as UISCOPE_TEST_DATA is not set"
        )
        return f"{pictures}; generated vectors and queries from seed {self.seed}."

    @cached_property
    def catalogue(self) -> Path:
        return self.data / "catalogue" if self.data else self._built("catalogue", _draw_at_phone_size)

    @cached_property
    def small(self) -> Indexed:
        def build(index: Path) -> None:
            harness.uiscope("index", self.catalogue, index)
            harness.uiscope("pairs", index)

        return self._with_arrays(self.kind, self._built("small", build))

    @cached_property
    def large(self) -> Indexed:
        """As many generated sets as the paper has, beside two versions of an app of phone PNGs."""

        def build(index: Path) -> None:
            versions = self._built("versions", self._two_versions, seeded=True)
            harness.uiscope("index", versions, index)
            service_index.add_generated(index, generated.PAPER_SETS, self.seed)

        return self._with_arrays("generated", self._built("large", build, seeded=True))

    @cached_property
    def small_vectors(self) -> Path:
        """The small index's vectors, as a table to import."""

        def build(file: Path) -> None:
            self.small.open.export("screens", file)
            table = pq.read_table(
                file, columns=["app", "platform", "version", "screen", "category", "vector"]
            )
            pq.write_table(table.rename_columns({"vector": "embedding"}), file)

        return self._built("vectors.parquet", build)

    def generated_vectors(self, sets: int) -> Path:
        made = generated.generate(sets, seed=self.seed)
        return self._built(f"{sets}.parquet", lambda file: generated.write_parquet(made, file), seeded=True)

    def imported(self, name: str, vectors: Path) -> Indexed:
        """An index of that table alone, with no stored pairs."""
        index = vectors.with_suffix(".index")
        return self._with_arrays(name, _once(index, lambda index: harness.uiscope("import", vectors, index)))

    def phone_pngs(self, count: int) -> Path:
        """A catalogue of full-size PNGs. Repeats are shifted by a few pixels, so no two are the same."""

        def build(folder: Path) -> None:
            def save(number: int) -> None:
                image = Image.open(self._originals[number % len(self._originals)])
                file = folder / f"app{number // _SCREENS_PER_SET:03d}/ios/1/{number:03d}.png"
                file.parent.mkdir(parents=True, exist_ok=True)
                ImageChops.offset(image, 0, number // len(self._originals)).save(file)

            with ThreadPoolExecutor(os.cpu_count()) as pool:
                list(pool.map(save, range(count)))

        return self._built(f"{count}-pngs", build, seeded=True)

    @cached_property
    def ten_pngs(self) -> list[Path]:
        return sorted(self.phone_pngs(10).rglob("*.png"))

    def many_files(self, count: int) -> tuple[Path, Path]:
        """A catalogue of copies of one tiny picture, which costs little to index, and its index."""

        def copy(folder: Path) -> None:
            Image.new("RGB", (108, 234), "teal").save(picture := self.scratch / "tiny.png")
            for number in range(count):
                (parent := folder / f"app{number // 100}/ios/1").mkdir(parents=True, exist_ok=True)
                shutil.copyfile(picture, parent / f"{number}.png")

        files = self._built(f"{count}-files", copy)
        return files, self._built(
            f"{count}-files.index", lambda index: harness.uiscope("index", files, index)
        )

    @cached_property
    def study(self) -> Path:
        """A folder of `images/` and `fixations.csv`."""
        return self.data / "gaze/fiwi" if self.data else self._built("study", self._make_up_gaze, seeded=True)

    @cached_property
    def gaze(self) -> Path:
        return self._built(
            "gaze", lambda out: harness.uiscope("gaze", "import", self.study, out), seeded=True
        )

    @cached_property
    def _originals(self) -> list[Path]:
        """Opaque PNGs with no palette. open_clip resizes the others wrongly, so answers could not agree."""

        def is_phone(file: Path) -> bool:
            with Image.open(file) as image:
                upright = image.width >= 1080 and 1.7 < image.height / image.width < 2.3
                if not upright or image.format != "PNG" or image.mode not in ("RGB", "RGBA"):
                    return False
                return image.convert("RGBA").getchannel("A").getextrema() == (255, 255)

        folder = self.data / "originals" if self.data else self.catalogue
        files = list(filter(is_phone, sorted(folder.rglob("*.png"))))
        return random.Random(self.seed).sample(files, len(files))

    def _two_versions(self, folder: Path) -> None:
        """In the newer, every other screen has a new button."""
        for version in OLDER, NEWER:
            shutil.copytree(self.ten_pngs[0].parent, folder / version)
        for file in sorted((folder / NEWER).iterdir())[::2]:
            image = Image.open(file).convert("RGBA")
            ImageDraw.Draw(image).rounded_rectangle((200, 900, 880, 1040), 40, "indigo")
            image.save(file)

    def _make_up_gaze(self, folder: Path) -> None:
        (folder / "images").mkdir(parents=True)
        rng, rows = np.random.default_rng(self.seed), []
        for number, file in enumerate(self._originals):
            Image.open(file).reduce(3).save(folder / f"images/{number}.png")
            points = rng.beta(2, 3, (200, 2)) * _PHONE / 3
            rows += [(f"{number}.png", x, y) for x, y in points.tolist()]
        write_csv(folder / "fixations.csv", ["image", "x", "y"], rows)

    def _with_arrays(self, name: str, index: Path) -> Indexed:
        return Indexed(
            name, index, _once(index.with_suffix(".arrays"), lambda out: _write_arrays(index, out))
        )

    def _built(self, name: str, build: Callable[[Path], object], seeded: bool = False) -> Path:
        return _once(self.kept / self.kind / (f"seed-{self.seed}" if seeded else "") / name, build)


def _once(path: Path, build: Callable[[Path], object]) -> Path:
    done = path.with_name(f".{path.name}.done")
    if not done.exists():
        print(f"Building {path}", file=sys.stderr)
        path.parent.mkdir(parents=True, exist_ok=True)
        clear(path)
        build(path)
        done.touch()
    return path


def _draw_at_phone_size(folder: Path) -> None:
    draw_catalogue(folder)
    for file in folder.rglob("*.png"):
        Image.open(file).resize(_PHONE, Image.Resampling.LANCZOS).save(file)


def _write_arrays(index: Path, folder: Path) -> None:
    opened = Index.open(index)
    snapshot, recipe = opened.snapshot, opened.snapshot.recipe
    table = pq.read_table(opened.export("screens", folder / "screens.parquet").file)
    (folder / "screens.parquet").unlink()
    arrays = {
        f"{column}s": table[column].combine_chunks().flatten().to_numpy().reshape(len(table), -1)
        for column in ("embedding", "vector")
    }
    if recipe.projection:
        arrays |= {"mean": recipe.projection.mean, "projection": recipe.projection.matrix}
        arrays["labels"] = label_embeddings(recipe, CATEGORIES, PROMPTS["ui"])
    for name, array in arrays.items():
        np.save(folder / name, array.astype(np.float32))
    sets = {
        "ids": [str(entry.id) for entry in snapshot.sets],
        "categories": [entry.metadata.get("category", "") for entry in snapshot.sets],
        "offsets": snapshot.offsets.tolist(),
    }
    (folder / "sets.json").write_text(json.dumps(sets))
    (folder / "files.json").write_text(json.dumps(table["uri"].to_pylist()))
