import hashlib
import io
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from uiscope.errors import InputError
from uiscope.gaze.dataset import load
from uiscope.gaze.fingerprint import fingerprint, resembles_any
from uiscope.imaging.decode import decode


@pytest.fixture
def small(put, imported, tmp_path):
    for name in "abc":
        put(f"images/{name}.png", (40, 30))
    put("fixations.csv", "image,x,y\nc.png,5,6\na.png,1,2\nb.png,3,4\na.png,7,8\n")
    put("images.csv", "Image,Split,Vendor\na.png,Test,apple\nb.png,train,oppo\nc.png,test,vivo\n")
    imported()
    return tmp_path / "dataset"


def test_a_data_set_outlives_its_source_and_a_move(small, tmp_path):
    digest = hashlib.sha256((tmp_path / "study/images/a.png").read_bytes()).hexdigest()
    shutil.rmtree(tmp_path / "study")
    first = load(small.rename(tmp_path / "moved")).stimuli[0]
    assert (first.name, first.sha256, first.pixels().shape) == ("a.png", digest, (30, 40, 3))
    assert (first.fixations.x.tolist(), first.columns) == ([1, 7], {"split": "Test", "vendor": "apple"})


def test_where_selects_by_columns(small):
    selected = load(small).where(["SPLIT=test", "vendor = oppo, vivo"])
    assert [stimulus.name for stimulus in selected.stimuli] == ["c.png"]
    assert [stimulus.name for stimulus in load(small).where(["vendor != Oppo, vivo"]).stimuli] == ["a.png"]


@pytest.mark.parametrize(
    ("conditions", "message"),
    [
        (["split"], "column=value"),
        (["kind=web"], "Choose from: split, vendor"),
        (["split=tset"], "Choose from: test, train"),
        (["split!=tset"], "Choose from: test, train"),
        (["split=train", "vendor=apple"], "No image"),
    ],
)
def test_a_bad_condition_is_explained(small, conditions, message):
    with pytest.raises(InputError, match=message):
        load(small).where(conditions)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("dataset.json", '{"format": 99}', "format 99"),
        ("dataset.json", "[", "Import it again"),
        ("stimuli.parquet", "cut off", "Import it again"),
    ],
)
def test_a_damaged_or_newer_data_set_is_refused(small, name, text, message):
    (small / name).write_text(text)
    with pytest.raises(InputError, match=message):
        load(small)


def test_a_source_folder_is_not_taken_for_a_data_set(small, tmp_path):
    with pytest.raises(InputError, match="uiscope gaze import"):
        load(tmp_path / "study")


def test_fingerprints_know_resized_copies_from_other_screens(ueyes):
    stimuli = load(ueyes).stimuli
    copies = []
    for stimulus in stimuli:
        saved = io.BytesIO()
        size = round(stimulus.width * 2.3), round(stimulus.height * 2.3)
        Image.fromarray(stimulus.pixels()).resize(size, Image.Resampling.BICUBIC).save(
            saved, "JPEG", quality=80
        )
        copies.append(fingerprint(decode(saved.getvalue())))
    known = [stimulus.fingerprint for stimulus in stimuli[::2]]
    assert resembles_any(copies, known) == [position % 2 == 0 for position in range(len(stimuli))]
    assert not np.any(resembles_any(copies, []))


def test_importing_and_scoring_load_nothing_heavy():
    code = (
        "import sys, uiscope.gaze.importing.importer, uiscope.gaze.metrics, uiscope.gaze.baseline;"
        "print(*{'ray', 'torch', 'boto3', 'numba', 'matplotlib'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == []
