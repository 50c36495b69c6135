import subprocess
import sys
from dataclasses import replace

import numpy as np
import open_clip
import pytest
import torch
from hypothesis import example, given, settings
from hypothesis import strategies as st

from uiscope.encoding.prompts import text_encoder
from uiscope.encoding.tokens import TextTokenizer
from uiscope.encoding.towers import load_model
from uiscope.encoding.vectors import unit
from uiscope.encoding.weights import checkpoint_of, resolve
from uiscope.errors import InputError


def with_text_config(recipe, **changes):
    checkpoint = checkpoint_of(recipe)
    return replace(checkpoint, config={"model_cfg": {"text_cfg": checkpoint.text_config | changes}})


@pytest.mark.parametrize("clean", ["lower", "canonicalize", "whitespace", "whitespace_underscore"])
def test_tokens_are_those_of_open_clip(fast, clean):
    ours = TextTokenizer(with_text_config(fast, tokenizer_kwargs={"clean": clean}))
    theirs = open_clip.SimpleTokenizer(clean=clean)

    @settings(derandomize=True, deadline=None, max_examples=60)
    @given(st.text("aAbeIs_ '\u2019&;.,$1²\t\nüßİÃ©天☔"))
    @example("Wetter für Köln's 123 $4.5!! sign_in &amp;amp; it'LL")
    @example("word " * 100)
    def check(text):
        assert ours(text).tolist() == theirs(text)[0].tolist()

    check()


def test_a_tokenizer_of_another_kind_is_refused(fast):
    with pytest.raises(InputError, match="kind of tokenizer"):
        TextTokenizer(with_text_config(fast, tokenizer_type="tiktoken"))


@pytest.mark.parametrize("name", ["default", "fast"])
def test_text_of_any_length_or_script_embeds_by_its_meaning_and_as_in_float32(name):
    recipe = resolve(name)
    texts = [
        "a weather forecast",
        "Rain and sun tomorrow!",
        "a bank account",
        "word " * 100_000,
        "",
        "天気 ☔ {}",
    ]
    embeddings = text_encoder(recipe).embed(texts)
    assert embeddings[0] @ embeddings[1] > embeddings[2] @ embeddings[1]
    with torch.inference_mode():
        tokens = torch.tensor(np.stack(list(map(TextTokenizer(checkpoint_of(recipe)), texts))))
        expected = unit(load_model(recipe).encode_text(tokens.long()).numpy())
    np.testing.assert_allclose((embeddings * expected).sum(axis=1), 1, atol=2e-3)


def test_a_tower_that_this_machine_has_run_needs_no_torch(fast):
    text_encoder(fast)
    script = """
import sys
from uiscope.encoding.texts import TextEncoder
from uiscope.encoding.weights import resolve
TextEncoder(resolve("fast")).embed(["a map"])
print("torch" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"
