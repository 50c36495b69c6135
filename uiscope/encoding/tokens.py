"""Words to token ids, as open_clip's tokenizers give them. Those take seconds to import, for torch."""

import html
import json
import string
from pathlib import Path

import ftfy
import numpy as np
from numpy.typing import NDArray
from tokenizers import Padding, Regex, Tokenizer, Truncation, models, pre_tokenizers, processors

from uiscope.encoding.checkpoints import TOKENIZER_FILES, Checkpoint
from uiscope.errors import InputError
from uiscope.runtime.cache import cached

# Far more than any model's context holds. Cleaning and tokenising take time by the character.
_MOST_CHARACTERS = 4000
_NO_PUNCTUATION = dict.fromkeys(map(ord, string.punctuation)) | {ord("_"): " "}
_CLEANINGS = {
    "whitespace": lambda text: text,
    "whitespace_underscore": lambda text: text.replace("_", " "),
    "lower": str.lower,
    "canonicalize": lambda text: text.translate(_NO_PUNCTUATION).lower(),
}


def context_length(checkpoint: Checkpoint) -> int:
    """The number of tokens that `checkpoint`'s text tower takes."""
    return checkpoint.text_config.get("context_length", 77)


class TextTokenizer:
    """A checkpoint's tokenizer."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        options, files = checkpoint.text_config.get("tokenizer_kwargs", {}), checkpoint.tokenizer_files()
        cleaning = options.get("clean", "whitespace" if files else "lower")
        if cleaning not in _CLEANINGS or checkpoint.text_config.get("tokenizer_type") == "tiktoken":
            raise InputError(f"{checkpoint.model} has a kind of tokenizer that uiscope cannot run.")
        tokenizer = _load(files[0].parent) if files else cached("tokenizers", "clip", _write_clip, _load)
        self._clean, self._tokenizer = _CLEANINGS[cleaning], tokenizer.compile()
        self._special = json.loads(files[1].read_bytes()) if files else {}
        self._length, self._pad = context_length(checkpoint), self._special_id("pad_token") if files else 0
        self._stripped = self._special_id("sep_token") if options.get("strip_sep_token") else self._pad

    def __call__(self, text: str) -> NDArray[np.int32]:
        """The (context_length,) ids of `text`, cut or padded to that length."""
        repaired = html.unescape(html.unescape(ftfy.fix_text(text[:_MOST_CHARACTERS])))
        encoding = self._tokenizer.encode(
            " ".join(self._clean(repaired).split()),
            padding=Padding(length=self._length, pad_id=self._pad),
            truncation=Truncation(self._length),
        )
        ids = np.array(encoding.ids, np.int32)
        ids[ids == self._stripped] = self._pad
        return ids

    def _special_id(self, role: str) -> int:
        token = self._special[role]
        return self._tokenizer.token_to_id(token if isinstance(token, str) else token["content"]) or 0


def _load(folder: Path) -> Tokenizer:
    return Tokenizer.from_file(str(folder / TOKENIZER_FILES[0]))


def _write_clip(folder: Path) -> None:
    """The tokenizer that is part of open_clip, in the form that other models ship theirs."""
    from open_clip import SimpleTokenizer

    clip = SimpleTokenizer()
    merges = list(clip.bpe_ranks)
    tokenizer = Tokenizer(models.BPE(clip.encoder, merges, end_of_word_suffix="</w>", byte_level=True))
    tokenizer.pre_tokenizer = pre_tokenizers.Split(Regex(f"(?i){clip.pat.pattern}"), "removed", invert=True)
    tokenizer.post_processor = processors.TemplateProcessing(
        [{"ids": [clip.sot_token_id]}, {"seq": "A"}, {"ids": [clip.eot_token_id]}]
    )
    tokenizer.save(str(folder / TOKENIZER_FILES[0]))
