"""What a run does when a product's version, or the decoder's, has moved on. And products as tables."""

import csv
import hashlib

import numpy as np
import pyarrow.parquet as pq
import pytest

from uiscope import Index, InputError
from uiscope.index.rejects import DECODER_VERSION
from uiscope.pipelines.indexing import attempt, local
from uiscope.products.attention import AttentionProduct
from uiscope.products.embedding import EmbeddingProduct
from uiscope.products.thumbnail import ThumbnailProduct
from uiscope.queries.query_screens import load_query

from .small_index import BANK, MUSIC, copy_parts, copy_sets, entries, first_run


@pytest.fixture
def source(drawn_catalogue, tmp_path):
    return copy_sets(drawn_catalogue, tmp_path / "source", BANK, MUSIC)


@pytest.fixture
def index(drawn_index, tmp_path):
    return copy_parts(drawn_index, tmp_path / "index")


def test_older_thumbnails_are_remade_and_nothing_else_is(source, index, cli, monkeypatch):
    with monkeypatch.context() as older:
        older.setattr(ThumbnailProduct, "version", 1)
        first_run(source, index)
    before = entries(index)[BANK].products
    monkeypatch.setattr("uiscope.saliency.models._PREPROCESSING_VERSION", -1)  # An upgrade of that, too.
    for product in EmbeddingProduct, AttentionProduct:
        monkeypatch.setattr(product, "load", lambda *_: pytest.fail("a model was loaded"))
    plan = cli("reindex", source, index, "--dry-run")
    assert (plan["files"], plan["changed"], plan["waiting"]) == (12, [], [])
    run = cli("reindex", source, index)
    assert (run["snapshot"], run["embedded"], run["changed"], run["reports"]) == (2, 0, [], [])
    assert {name for name, _ in entries(index)[BANK].products.items() ^ before.items()} == {"thumbnail"}
    snapshot = Index.open(index).snapshot
    assert all(snapshot.attention(snapshot.screens(snapshot.resolve(BANK))))
    assert cli("reindex", source, index, "--dry-run")["files"] == 0


def test_what_an_older_decoder_rejected_is_tried_once_more(source, index, cli, monkeypatch):
    (source / BANK / "home.png").write_bytes((source / BANK / "home.png").read_bytes() + b"unseen")
    (source / BANK / "junk.png").write_bytes(hashlib.sha256().digest())
    with monkeypatch.context() as older:
        older.setattr(attempt, "DECODER_VERSION", DECODER_VERSION - 1)
        older.setattr(local.DecoderProcess, "decode", lambda *_: "not understood")
        assert len(first_run(source, index).rejected) == 2
    run = cli("reindex", source, index)
    assert (run["embedded"], len(run["rejected"]), run["reports"]) == (1, 1, [])
    assert cli("reindex", source, index, "--dry-run")["files"] == 0


def test_a_missing_product_names_the_command_that_adds_it(source, index, import_sets):
    first_run(source, index, saliency="none")
    with pytest.raises(InputError, match=f"run: uiscope index {source} {index} --saliency default$"):
        Index.open(index).snapshot.require("attention")
    with pytest.raises(InputError, match="imported vectors"):
        Index.open(import_sets({"a/ios/1": np.eye(2)})).snapshot.require("thumbnail")


def test_new_screens_get_the_rows_that_indexed_ones_have(drawn_catalogue, drawn_index):
    snapshot = Index.open(drawn_index).snapshot
    stored, new = (load_query(snapshot, it, needs=["attention"]) for it in (BANK, drawn_catalogue / BANK))
    for product in ThumbnailProduct, AttentionProduct:
        assert None not in new.read(product, [3, 0])
        assert new.read(product, [3, 0]) == stored.read(product, [3, 0])
    assert np.allclose(new.read(EmbeddingProduct, [2]), stored.read(EmbeddingProduct, [2]), atol=1e-2)
    assert load_query(snapshot, drawn_catalogue / BANK).read(AttentionProduct, [0]) == [None]


def test_a_product_is_exported_whole(drawn_index, tmp_path):
    opened = Index.open(drawn_index)
    assert opened.export("embedding", tmp_path / "embeddings.parquet").rows == 53
    embeddings = pq.read_table(tmp_path / "embeddings.parquet")["embedding"].to_pylist()
    assert np.array_equal(embeddings, opened.snapshot.raw_embeddings.vectors)
    opened.export("attention", tmp_path / "maps.csv")
    first = next(csv.DictReader((tmp_path / "maps.csv").read_text("utf-8-sig").splitlines()))
    (stored,) = opened.snapshot.attention(opened.snapshot.screens(opened.snapshot.sets[0])[:1])
    assert (bytes.fromhex(first["map"]), first["summary"]) == (stored.map, stored.summary)
