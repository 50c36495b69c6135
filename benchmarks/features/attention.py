"""Rows for predicted attention and eye-tracking studies."""

from collections.abc import Iterator
from pathlib import Path

from service_clients import Ask

from features import floors, peers
from features.inputs import Inputs
from features.row import Peer, Row, clear
from uiscope.gaze.dataset import load
from uiscope.gaze.importing.importer import Options, import_study
from uiscope.imaging.decode import decode_file
from uiscope.queries.saliency import predict_attention
from uiscope.reports.saliency import draw_attention
from uiscope.saliency import models, overlay
from uiscope.studies.gaze_analysis import analyse


def saliency_rows(inputs: Inputs) -> Iterator[Row]:
    out, spec = inputs.scratch / "maps", models.resolve("default")
    predictor = models.load(spec)

    def draw(file: Path) -> None:
        prediction = predict_attention(pixels := decode_file(file), spec, predictor)
        (out / "map.png").write_bytes(overlay.png(overlay.grey_map(prediction.density, *pixels.shape[:2])))
        (out / "overlay.png").write_bytes(overlay.png(draw_attention(pixels, prediction)))

    def row(files: list[Path], label: str) -> Row:
        return Row(
            "saliency",
            label,
            Peer("OpenCV reads one, writes two", floors.read_one_write_two, files, inputs.scratch),
            lambda: ["saliency", *files, "--out", out],
            lambda: list(map(draw, files)),
            lambda: (inputs.small.path, Ask("/v1/saliency", ("image", *files), maps="true")),
        )

    yield row(inputs.ten_pngs[:1], "a phone PNG")
    yield row(inputs.ten_pngs[:8], "8 phone PNGs")


def gaze_rows(inputs: Inputs) -> Iterator[Row]:
    study, dataset, out = inputs.study, inputs.gaze, inputs.scratch / "gaze"
    label = f"{'real' if inputs.data else 'made up'}, {len(load(dataset).stimuli)} images"
    yield Row(
        "gaze import",
        label,
        Peer("parse and copy", floors.copy_study, study, out),
        lambda: ["gaze", "import", study, out],
        lambda: import_study([study], out, Options()),
        before=lambda: clear(out),
        slow=True,
    )
    yield Row(
        "gaze analyze",
        label,
        Peer("pandas, SciPy, two tests", peers.gaze_analyze, study),
        lambda: ["gaze", "analyze", dataset],
        lambda: analyse(load(dataset)),
        numbers=lambda answer: sorted(quadrant["share"] for quadrant in answer["location"]["quadrants"]),
        tolerance=1e-4,
    )
    yield Row(
        "gaze evaluate",
        label,
        Peer("pysaliency pool, same model", peers.gaze_evaluate, dataset),
        lambda: ["gaze", "evaluate", dataset, "--model", "default"],
        numbers=lambda answer: [answer["table"][0][metric]["mean"] for metric in ("nss", "cc")],
        tolerance=1e-3,
        slow=True,
    )


FEATURES = {"saliency": saliency_rows, "gaze": gaze_rows}
