"""A small drawn catalogue, and what an index of it must hold."""

import hashlib
import io
import random
from dataclasses import dataclass

from PIL import Image, ImageDraw

from uiscope.index.maintenance.verify import verify
from uiscope.index.snapshot import Snapshot
from uiscope.storage.store import open_store

OPTIONS = {"recipe": "fast", "saliency": "bms"}
FLAGS = [f"--{name}={value}" for name, value in OPTIONS.items()]
SETS = ["alpha/ios/1", "alpha/ios/2", "beta/android/1", "gamma/ios/1", "delta/android/1"]


def draw(name):
    chance, image, data = random.Random(name), Image.new("RGB", (160, 320), "white"), io.BytesIO()
    for top in range(0, 320, 40):
        colour = tuple(chance.randrange(256) for _ in range(3))
        ImageDraw.Draw(image).rounded_rectangle((8, top + 4, chance.randrange(40, 152), top + 36), 8, colour)
    image.save(data, "PNG")
    return data.getvalue()


def fill(location, sets=SETS):
    """Each set is 8 screens, which is one chunk of the pipeline."""
    for key in (f"{name}/{number}.png" for name in sets for number in range(8)):
        open_store(location).replace(key, draw(key))
    return location


def copy(source, target):
    source, target = open_store(source), open_store(target)
    for file in source.list():
        target.replace(file.key, source.read(file.key))
    return target.uri


@dataclass
class Row:
    sha256: str
    embedding: object
    thumbnail: object
    attention: object


def read_rows(snapshot):
    """All that a snapshot holds, by `set/screen`."""
    rows = {}
    for entry in snapshot.sets:
        screens = snapshot.screens(entry)
        products = snapshot.embeddings(entry), snapshot.thumbnails(screens), snapshot.attention(screens)
        for screen, *own in zip(screens, *products, strict=True):
            rows[f"{entry.id}/{screen.name}"] = Row(screen.sha256, *own)
    return rows


class Reference:
    """An undisturbed run on embedded Ray, over every screen that the tests draw."""

    def __init__(self, source, index):
        self.source, self.index = source, index
        self._by_hash = {row.sha256: row for row in read_rows(Snapshot.open(index)).values()}

    def assert_whole(self, snapshot):
        rows = read_rows(snapshot)
        assert len(rows) == snapshot.manifest.screens
        for row in rows.values():
            clean = self._by_hash[row.sha256]
            assert row.embedding @ clean.embedding > 0.999
            assert (row.thumbnail, row.attention) == (clean.thumbnail, clean.attention)
        return rows

    def assert_same(self, index, *sources):
        """`index` has a row for each file of `sources` and no other, and each is as in the clean run."""
        stores = list(map(open_store, sources or [self.source]))
        files = {file.key: store.read(file.key) for store in stores for file in store.list()}
        rows = self.assert_whole(Snapshot.open(index))
        assert {key: row.sha256 for key, row in rows.items()} == {
            key: hashlib.sha256(data).hexdigest() for key, data in files.items()
        }
        assert verify(index).damaged == []
