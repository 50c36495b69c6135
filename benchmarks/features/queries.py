"""Rows for the questions that an index answers."""

import random
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from service_clients import Ask

from features import peers
from features.inputs import NEWER, OLDER, Indexed, Inputs
from features.row import Peer, Row, Target
from uiscope.encoding.prompts import PROMPTS

_TEXTS = (
    "a sign in form",
    "a music player",
    "dark settings page",
    "checkout with a card",
    "a map with a route",
)
_LABELS = ("onboarding", "settings", "feed", "search results")
# Where a model runs, uiscope's is in int8 and the peer's in float32.
_ROUNDED = 0.03


def apps_rows(inputs: Inputs) -> Iterator[Row]:
    def row(index: Indexed, note: str = "", served: bool = True, target: Target | None = None) -> Row:
        name = index.usual_sets(inputs.seed)[0]
        return Row(
            "apps",
            index.label + note,
            Peer("POT pool", peers.apps, index.arrays, name),
            lambda: ["apps", index.path, name],
            lambda: index.open.apps(name),
            (lambda: (index.path, Ask("/v1/apps/similar", set=name))) if served else None,
            _distances,
            target=target,
        )

    small, files = inputs.small, inputs.ten_pngs
    yield row(small, ", pairs stored", target=Target(1.5))
    yield row(inputs.imported(inputs.kind, inputs.small_vectors), served=False, target=Target(1.5))
    yield row(inputs.large)
    yield Row(
        "apps FOLDER",
        f"{small.label}, 10 phone PNGs",
        Peer("open_clip, POT pool", peers.apps, small.arrays, None, files),
        lambda: ["apps", small.path, files[0].parent],
        lambda: small.open.apps(files[0].parent),
        lambda: (small.path, Ask("/v1/apps/similar", ("screen", *files))),
        _distances,
        _ROUNDED,
    )


def compare_rows(inputs: Inputs) -> Iterator[Row]:
    def row(index: Indexed) -> Row:
        a, b = index.usual_sets(inputs.seed)
        return Row(
            "compare",
            f"{index.name}, {_size(index, a)} and {_size(index, b)} screens",
            Peer("POT, no matches", peers.compare, index.arrays, a, b),
            lambda: ["compare", index.path, a, b],
            lambda: index.open.compare(a, b),
            lambda: (index.path, Ask("/v1/compare", a=a, b=b)),
            lambda answer: [answer["distance"]],
        )

    return map(row, (inputs.small, inputs.large))


def screens_rows(inputs: Inputs) -> Iterator[Row]:
    text, file = random.Random(inputs.seed).choice(_TEXTS), inputs.ten_pngs[0]

    def rows(index: Indexed) -> Iterator[Row]:
        yield Row(
            "screens --text",
            f"{index.label}, new words",
            Peer("open_clip, NumPy", peers.screens_like_text, index.arrays, text),
            lambda: ["screens", index.path, "--no-fold", "--text", _unseen(text)],
            lambda: index.open.screens(_unseen(text), fold=False),
            lambda: (index.path, Ask("/v1/screens/similar", text=_unseen(text), fold="false")),
            _distances,
            0.005,
        )
        yield Row(
            "screens --image",
            f"{index.label}, a phone PNG",
            Peer("open_clip, NumPy", peers.screens_like_image, index.arrays, file),
            lambda: ["screens", index.path, "--no-fold", "--image", file],
            lambda: index.open.screens(image=file, fold=False),
            lambda: (index.path, Ask("/v1/screens/similar", ("image", file), fold="false")),
            _distances,
            _ROUNDED,
        )

    yield from rows(inputs.small)
    yield from rows(inputs.large)


def classify_rows(inputs: Inputs) -> Iterator[Row]:
    def row(index: Indexed, labels: tuple[str, ...] = ()) -> Row:
        name = index.usual_sets(inputs.seed)[0]
        sentences = [PROMPTS["ui"].phrases(label)[0] for label in labels]
        ask = {"set": name, "prompts": "ui"}
        return Row(
            "classify",
            f"{index.name}, {_size(index, name)} screens" + f", {len(labels)} new labels" * bool(labels),
            Peer("open_clip, NumPy" if labels else "NumPy", peers.classify, index.arrays, name, sentences),
            lambda: [
                "classify",
                index.path,
                name,
                "--prompts=ui",
                *(f"--label={_unseen(it)}" for it in labels),
            ],
            lambda: index.open.classify(name, list(map(_unseen, labels)) or None, prompts="ui"),
            lambda: (index.path, Ask("/v1/classify", label=list(map(_unseen, labels)), **ask)),
            lambda answer: [category["score"] for category in answer["categories"]],
            0.05 if labels else 1e-5,
        )

    return iter([row(inputs.small), row(inputs.large), row(inputs.small, _LABELS)])


def consistency_rows(inputs: Inputs) -> Iterator[Row]:
    def row(index: Indexed) -> Row:
        name = index.usual_sets(inputs.seed)[0]
        return Row(
            "consistency",
            f"{index.label}, {_size(index, name)} screens",
            Peer("NumPy, L_u alone", peers.consistency, index.arrays, name),
            lambda: ["consistency", index.path, name],
            lambda: index.open.consistency(name),
            lambda: (index.path, Ask("/v1/consistency", set=name)),
            lambda answer: [answer["uniformity"], *sorted(screen["delta"] for screen in answer["screens"])],
        )

    def draft_row(index: Indexed, name: str) -> Row:
        file = inputs.ten_pngs[0]
        return Row(
            "consistency --draft",
            f"{index.label}, a phone PNG",
            Peer("open_clip, NumPy", peers.consistency, index.arrays, name, file),
            lambda: ["consistency", index.path, name, "--draft", file],
            lambda: index.open.consistency(name, file),
            lambda: (index.path, Ask("/v1/consistency", ("draft", file), set=name)),
            lambda answer: [answer["drafts"][0]["delta"]],
            0.01,
        )

    yield from map(row, (inputs.small, inputs.large))
    yield draft_row(inputs.small, inputs.small.usual_sets(inputs.seed)[0])
    yield draft_row(inputs.large, NEWER)


def diff_rows(inputs: Inputs) -> Iterator[Row]:
    def row(index: Indexed, a: str, b: str, what: str) -> Row:
        return Row(
            "diff",
            f"{_size(index, a)} and {_size(index, b)} {what}",
            Peer("SciPy, scikit-image SSIM", peers.diff, index.arrays, a, b),
            lambda: ["diff", index.path, a, b],
            lambda: index.open.diff(a, b),
            lambda: (index.path, Ask("/v1/diff", a=a, b=b)),
        )

    updates = [(a.id, b.id) for a, b in pairwise(inputs.small.open.snapshot.sets) if a.id[:2] == b.id[:2]]
    yield row(inputs.small, *map(str, random.Random(inputs.seed).choice(updates)), f"{inputs.kind} screens")
    yield row(inputs.large, OLDER, NEWER, "phone PNGs")


def _unseen(text: str) -> str:
    """New to uiscope's cache, and the same to the model, whose tokenizer drops punctuation."""
    return text + "".join(random.choices("!?.,:", k=16))


def _size(index: Indexed, name: str) -> int:
    return index.open.snapshot.resolve(name).screens


def _distances(answer: Any) -> list[float]:
    return [result["distance"] for result in answer["results"]]


FEATURES = {
    "apps": apps_rows,
    "compare": compare_rows,
    "screens": screens_rows,
    "classify": classify_rows,
    "consistency": consistency_rows,
    "diff": diff_rows,
}
