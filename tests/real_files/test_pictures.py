"""One picture, saved in every way, gives one answer through every command."""

import io
import shutil

import cv2
import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageCms

from uiscope import Index, index_catalogue
from uiscope.imaging.decode import decode_file

CLEAN = "clean.png"
LOSSLESS = ["rgba.png", "16-bit.png", "rotated.png", "lossless.webp", "png.jpg", "UPPER.PNG", "no-suffix"]
# Display P3 in 8 bits rounds colours, and a palette merges them.
LOSSY = ["p3.png", "palette.png", "rotated.jpeg", "photo.HEIC", "lossy.avif", "lossy.webp"]
FORMS = LOSSLESS + LOSSY


def tolerance(name, lossy):
    """Even equal pixels give vectors that vary a little with their batch."""
    return lossy if name in LOSSY else lossy / 50


@pytest.fixture(scope="module")
def catalogue(real_data, tmp_path_factory):
    """A set for each form of a real screen, and the set `others` of more screens."""
    top = tmp_path_factory.mktemp("forms")
    pixels = cv2.resize(
        decode_file(real_data / "originals/53-talk-android-settings_light.png"),
        (540, 960),
        interpolation=cv2.INTER_AREA,
    )
    picture, turned, exif = Image.fromarray(pixels), Image.fromarray(np.rot90(pixels)), Image.Exif()
    exif[0x0112] = 6
    p3 = Image.open(real_data / "originals/03-inure-17.png").info["icc_profile"]
    wide = ImageCms.profileToProfile(picture, ImageCms.createProfile("sRGB"), io.BytesIO(p3))
    alpha = np.where((pixels == 255).all(axis=2), 0, 255).astype(np.uint8)
    assert not alpha.all()
    cut_out = Image.fromarray(np.dstack([pixels * (alpha[..., None] // 255), alpha]))
    savers = {
        **dict.fromkeys([CLEAN, "png.jpg", "UPPER.PNG", "no-suffix"], lambda to: picture.save(to, "PNG")),
        "rgba.png": cut_out.save,
        "16-bit.png": lambda to: cv2.imwrite(to, pixels[..., ::-1].astype(np.uint16) * 257),
        "rotated.png": lambda to: turned.save(to, exif=exif),
        "lossless.webp": lambda to: picture.save(to, lossless=True, method=0),
        "p3.png": lambda to: wide.save(to, icc_profile=p3),
        "palette.png": picture.quantize(256, Image.Quantize.FASTOCTREE).save,
        "rotated.jpeg": lambda to: turned.save(to, exif=exif, quality=90),
        "photo.HEIC": lambda to: pillow_heif.from_pillow(picture).save(to, quality=80),
        "lossy.avif": lambda to: picture.save(to, quality=90, speed=10),
        "lossy.webp": lambda to: picture.save(to, quality=90),
    }
    for name, save in savers.items():
        (top / name.lower()).mkdir()
        save(path_of(top, name))
    shutil.copytree(max((real_data / "catalogue/tusky/android").iterdir()), top / "others")
    return top


def path_of(catalogue, name):
    return catalogue / name.lower() / name


@pytest.fixture(scope="module")
def index(catalogue, tmp_path_factory):
    folder = tmp_path_factory.mktemp("forms-index")
    run = index_catalogue(catalogue, folder, recipe="fast", saliency="none", layout="app")
    assert (run.sets, run.rejected) == (len(FORMS) + 2, [])
    return folder


def test_every_form_is_indexed_and_searched_for_as_the_clean_file(catalogue, index, cli):
    def distances(name):
        found = cli("screens", index, "--image", path_of(catalogue, name), "--no-fold", "-k", len(FORMS) + 1)
        return {result["screen"]: result["distance"] for result in found["results"]}

    stored = distances(CLEAN)
    assert stored.keys() == {CLEAN, *FORMS}
    for name in FORMS:
        assert max(stored[name], distances(name)[CLEAN]) < tolerance(name, 0.03), name


def test_every_form_gets_the_same_verdict(catalogue, index, cli):
    drafts = [part for name in (CLEAN, *FORMS) for part in ("--draft", path_of(catalogue, name))]
    judged = {
        draft["screen"].rpartition("/")[2]: draft
        for draft in cli("consistency", index, "others", *drafts)["drafts"]
    }
    assert judged[CLEAN]["fits"] is not None
    for name in FORMS:
        assert judged[name]["fits"] == judged[CLEAN]["fits"], name
        assert judged[name]["delta"] == pytest.approx(judged[CLEAN]["delta"], abs=tolerance(name, 0.003)), (
            name
        )


def test_every_form_draws_the_same_attention(catalogue, cli, tmp_path):
    report = cli("saliency", *(path_of(catalogue, name) for name in (CLEAN, *FORMS)), "--out", tmp_path)
    clean, *maps = (np.asarray(Image.open(file["map"]), float).ravel() for file in report["results"])
    for name, found in zip(FORMS, maps, strict=True):
        assert np.abs(found / found.sum() - clean / clean.sum()).sum() / 2 < tolerance(name, 0.03), name


@pytest.mark.parametrize("name", FORMS)
def test_no_form_is_a_change(catalogue, index, cli, name):
    for newer in (name.lower(), path_of(catalogue, name).parent):
        answer = cli("diff", index, CLEAN, newer)
        assert answer["unchanged"] == [{"a": CLEAN, "b": name, "status_bar": False}]


@pytest.mark.cluster
def test_all_the_originals_index(real_data, tmp_path, cli):
    run = cli("index", real_data / "originals", tmp_path, "--recipe", "fast", "--saliency", "bms")
    assert (run["layout"], run["screens"], run["embedded"]) == ("flat", 62, 62)
    assert [file["uri"].rpartition("/")[2] for file in run["rejected"]] == ["sources.csv"]
    assert len(Index.open(tmp_path).diff("originals", real_data / "originals").unchanged) == 62
