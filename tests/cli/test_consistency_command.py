import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from uiscope import Index, index_catalogue
from uiscope.cli.main import main

SET = "coinfold/ios/1.9"


@pytest.fixture
def drafts(drawn_catalogue, tmp_path):
    """A revision of one of the set's screens, that screen in other colours, and another app's."""
    folder = tmp_path / "drafts"
    folder.mkdir()
    good = np.array(Image.open(drawn_catalogue / SET / "spending.png"))
    good[360:780] = good[360:780, ::-1]  # Another week's chart.
    Image.fromarray(good).save(folder / "good.png")
    Image.fromarray(good[..., ::-1]).save(folder / "recoloured.png")
    shutil.copy(drawn_catalogue / "hushwave/android/8.7/home.png", folder / "<b>foreign.png")
    (folder / ".DS_Store").write_bytes(b"clutter")
    return folder


def test_a_gate_passes_the_good_draft_and_names_what_is_wrong_with_others(drawn_index, drafts, cli):
    assert cli("consistency", drawn_index, SET, "--draft", drafts / "good.png", "--gate")["gate"] == "passed"
    foreign, good, recoloured = cli("consistency", drawn_index, SET, "--draft", drafts, "--gate", status=3)[
        "drafts"
    ]
    assert (good["screen"], good["fits"], good["rank"]) == (str(drafts / "good.png"), True, 1)
    assert "likeness" in foreign["reasons"]
    assert foreign["delta"] < good["delta"]
    assert "palette" in recoloured["reasons"]
    colours = [list(bytes.fromhex(recoloured["off_brand"][name][1:])) for name in ("uses", "instead_of")]
    assert colours == [pytest.approx([0xEB, 0x63, 0x25], abs=4), pytest.approx([0x25, 0x63, 0xEB], abs=4)]


def test_a_folder_is_a_reference_like_the_set_indexed_from_it(drawn_index, drawn_catalogue, drafts, cli):
    indexed, folder = (
        cli("consistency", drawn_index, q, "--draft", drafts) for q in (SET, drawn_catalogue / SET)
    )
    assert folder["uniformity"] == pytest.approx(indexed["uniformity"], abs=0.01)
    assert [draft["fits"] for draft in folder["drafts"]] == [False, True, False]
    assert folder["calibration"]["other_apps"] == indexed["calibration"]["other_apps"]


def test_people_read_the_best_draft_first_and_see_the_screens(drawn_index, drafts, tmp_path, capsys):
    page = tmp_path / "page.html"
    options = ["--draft", drafts, "--replace", "home", "--html", page]
    assert main(["consistency", str(drawn_index), SET, *map(str, options)]) == 0
    printed, html = capsys.readouterr().out, page.read_text()
    assert "in place of home.png" in printed
    assert "Off-brand palette" in printed
    for text in printed, html:
        assert text.index("good.png") < text.index("recoloured.png")
        assert "Not checked: layout, orientation" in text
    assert html.count("data:image/jpeg") == 3 * 4 + len(Index.open(drawn_index).consistency(SET).screens)
    assert "&lt;b&gt;foreign" in html
    assert "<b>foreign" not in html


def test_a_neon_button_is_not_listed_above_the_brands_own(drawn_index, drawn_catalogue, tmp_path, capsys):
    own = np.array(Image.open(drawn_catalogue / SET / "home.png"))
    for name, colour in {"neon": (57, 255, 20), "brand": (0x25, 0x63, 0xEB)}.items():
        own[-420:-300, 60:-60] = colour
        Image.fromarray(own).save(tmp_path / f"{name}.png")
    drafts = [f"--draft={tmp_path / name}.png" for name in ("neon", "brand")]
    assert main(["consistency", str(drawn_index), SET, *drafts]) == 0
    printed = capsys.readouterr().out
    assert printed.index("brand.png") < printed.index("neon.png")


def test_real_off_brand_buttons_are_refused_together_as_they_are_alone(real_data, tmp_path):
    name = "nl-wallet/android/2025-12-19"
    shutil.copytree(real_data / "catalogue" / name, tmp_path / "catalogue" / name)
    index_catalogue(tmp_path / "catalogue", tmp_path / "index", recipe="fast", saliency="none")
    index, folder = Index.open(tmp_path / "index"), real_data / "faults/drafts"
    buttons = [file for hue in ("green", "orange", "nearblue") for file in folder.glob(f"button-{hue}_*")]
    together = index.consistency(name, buttons, gate=True)
    assert together.gate == "refused"
    assert [it.fits for it in together.drafts] == [
        index.consistency(name, it).drafts[0].fits for it in buttons
    ]


def test_imported_vectors_get_a_page_without_pictures(import_sets, tmp_path, cli):
    index = import_sets({"<i>a/ios/1": np.eye(3), "<i>b/ios/1": np.eye(3)})
    cli("consistency", index, "<i>a", "--html", tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert "002.png" in page
    assert "<img" not in page
    assert "<i>" not in page


def test_no_draft_is_passed_unseen(drawn_index, drafts, tmp_path, cli):
    def error(draft):
        return cli("consistency", drawn_index, SET, "--draft", draft, "--gate", status=2)

    (drafts / "cut.png").write_bytes((drafts / "good.png").read_bytes()[:500])
    (tmp_path / "empty").mkdir()
    assert "cut.png" in error(drafts)
    assert "Cannot read" in error(tmp_path / "missing.png")
    assert "Cannot read" in error("")
    assert "no screenshots" in error(tmp_path / "empty")


def test_without_drafts_no_model_is_loaded(drawn_index):
    code = "import sys; from uiscope.cli.main import main; main(sys.argv[1:]); print(*sys.modules)"
    command = [sys.executable, "-c", code, "consistency", drawn_index, SET]
    printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    assert "among 2 Finance apps" in printed
    assert not {"torch", "openvino", "ray", "cv2", "pandas", "numba"} & set(printed.split())
