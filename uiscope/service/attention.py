"""The replica that predicts attention on uploads."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field
from pydantic_core import to_json

from uiscope.catalogue.listing import Rejected
from uiscope.encoding.samples import sample_screens
from uiscope.errors import InputError
from uiscope.imaging.decode import Pixels, decode
from uiscope.imaging.thumbnail import thumbnail
from uiscope.queries.saliency import (
    Attention,
    AttentionChange,
    Prediction,
    compare_designs,
    predict_attention,
)
from uiscope.queries.saliency_boxes import gather_boxes
from uiscope.reports.saliency import draw_attention
from uiscope.saliency import models
from uiscope.saliency.framing import Density
from uiscope.saliency.overlay import grey_map, png
from uiscope.service import limits
from uiscope.service.batching import Batcher, Model
from uiscope.service.messages import File, Reply, returning_errors
from uiscope.service.replicas import node_cores, start_backend

_BOX_CHARACTERS = 200


class SaliencyQuestion(BaseModel, extra="forbid"):
    """The parameters of `/v1/saliency`, which returns its pictures where the command writes files."""

    # The command line also takes a checkpoint's path here, which a request must not.
    model: Literal["default", "itti", "gbvs", "bms"] = "default"
    box: list[Annotated[str, Field(max_length=_BOX_CHARACTERS)]] = Field(
        default=[], max_length=limits.BOXES, description="`NAME=X,Y,WIDTH,HEIGHT[@FILE]`, in pixels"
    )
    pictures: bool = Field(default=True, description="Include each `picture` and `overlay`")
    maps: bool = Field(default=False, description="Include each grey `map`, at full size")


@dataclass(frozen=True)
class UploadAttention(Attention):
    """The attention on one upload. Its pictures are `data:` URLs, or None if they were not asked for."""

    file: str
    picture: str | None
    overlay: str | None
    map: str | None


@dataclass(frozen=True)
class SaliencyAnswer:
    """The answer of `/v1/saliency`. `comparison` is from the first file to the second, if there are two.

    No figure depends on `snapshot`, which is the one being served.
    """

    snapshot: int | None
    model: str
    results: list[UploadAttention]
    rejected: list[Rejected]
    comparison: AttentionChange | None


@dataclass(frozen=True)
class _Batched:
    """A `Predictor` that joins other requests' batches."""

    model: Model

    def predict(self, images: Sequence[Pixels]) -> list[Density]:
        return self.model(images)


class Saliency:
    """The deployment that predicts attention on uploads."""

    def __init__(self, threads: int | None) -> None:
        start_backend()
        self._batcher, threads = Batcher(), threads or node_cores()
        self._specs = {name: models.resolve(name) for name in ("default", *models.CLASSIC)}
        self._models = {
            name: models.load(spec, threads=threads).predict for name, spec in self._specs.items()
        }
        (upright,) = sample_screens(1)
        # The network is compiled for each shape of screen on first use.
        for pixels in (upright, upright.swapaxes(0, 1).copy(), upright[: upright.shape[1]]):
            for name, spec in self._specs.items():
                self._models[name]([models.shrink(pixels, spec)])

    async def ping(self) -> None:
        """Answered only once the models are loaded."""

    @returning_errors
    async def predict(self, question: SaliencyQuestion, files: Sequence[File], snapshot: int | None) -> Reply:
        def work(model: Model) -> bytes:
            return to_json(_answer(question, files, self._specs[question.model], _Batched(model), snapshot))

        body, batches = await self._batcher.call(work, self._models[question.model])
        return Reply(body, snapshot, batches)


def _answer(
    question: SaliencyQuestion,
    files: Sequence[File],
    spec: models.ModelSpec,
    predictor: models.Predictor,
    snapshot: int | None,
) -> SaliencyAnswer:
    # The paths only match boxes to names. Nothing opens them.
    boxes = gather_boxes(question.box, None, [Path(name) for name, _ in files])
    results, predictions, rejected = [], [], []
    for name, data in files:
        try:
            pixels = decode(data)
            own = [placed.box for placed in boxes if placed.is_on(Path(name))]
            predictions.append(predict_attention(pixels, spec, predictor, own))
        except InputError as error:
            rejected.append(Rejected(name, str(error)))
        else:
            results.append(_result(question, name, pixels, predictions[-1]))
    if not results:
        raise InputError("\n".join(f"{file.uri}: {file.reason}" for file in rejected))
    comparison = compare_designs(*predictions) if len(files) == len(predictions) == 2 else None
    return SaliencyAnswer(snapshot, spec.name, results, rejected, comparison)


def _result(question: SaliencyQuestion, name: str, pixels: Pixels, prediction: Prediction) -> UploadAttention:
    picture = overlay = grey = None
    if question.pictures:
        picture = _data_url("jpeg", thumbnail(pixels))
        overlay = _data_url("jpeg", thumbnail(draw_attention(pixels, prediction)))
    if question.maps:
        grey = _data_url("png", png(grey_map(prediction.density, *pixels.shape[:2])))
    return UploadAttention(
        **vars(prediction.attention), file=name, picture=picture, overlay=overlay, map=grey
    )


def _data_url(kind: str, data: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"
