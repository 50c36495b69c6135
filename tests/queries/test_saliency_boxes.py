from pathlib import Path

import pytest

from uiscope.errors import InputError
from uiscope.queries.saliency_boxes import gather_boxes


def boxes(folder, header, *rows):
    (folder / "t.csv").write_text(f"{header},x,y,width,height\n" + "".join(f"{it},1,2,3,4\n" for it in rows))
    found = gather_boxes([], folder / "t.csv", [Path("home.png"), Path("pay.png")])
    return [(placed.file, placed.box.name) for placed in found]


@pytest.mark.parametrize("header", ["Screenshot,Element", "Image Name,AOI", "Bild,Teil"])
@pytest.mark.parametrize("suffix", ["", ".png"])
def test_each_box_is_on_its_own_file_whatever_the_headers(tmp_path, header, suffix):
    expected = [(f"home{suffix}", "Buy"), (f"pay{suffix}", "Tabs")]
    assert boxes(tmp_path, header, *map(",".join, expected)) == expected


def test_a_box_named_like_a_file_is_still_on_every_file(tmp_path):
    assert boxes(tmp_path, "Notes,Element", "check,Home") == [("", "Home")]


@pytest.mark.parametrize("rows", [["home", "other"], ["other.png"]])
def test_a_column_that_may_name_files_is_asked_about(tmp_path, rows):
    with pytest.raises(InputError, match=r'"bild" of .* may name files or boxes'):
        boxes(tmp_path, "Bild", *rows)
