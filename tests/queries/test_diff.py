import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont, ImageOps

from uiscope import Index, index_catalogue
from uiscope.cli.main import main
from uiscope.consistency.uniformity import uniformity
from uiscope.imaging.decode import decode_file
from uiscope.queries.diff import diff
from uiscope.queries.query_screens import load_query
from uiscope.queries.release import release as release_of
from uiscope.reports.release import render_release

BEFORE = "coinfold/ios/1.10"


def with_text(file, text, at=(0.5, 0.6)):
    picture = Image.fromarray(decode_file(file))
    corner = at[0] * picture.width, at[1] * picture.height
    draw, font = ImageDraw.Draw(picture), ImageFont.load_default(picture.width / 34)
    draw.rectangle(draw.textbbox(corner, "8" * len(text), font), "white")
    draw.text(corner, text, "#555", font)
    return picture


def pairs(screens):
    return {screen.a: screen.b for screen in screens}


@pytest.fixture(scope="module")
def index(drawn_index):
    return Index.open(drawn_index)


@pytest.fixture(scope="module")
def release(drawn_catalogue, tmp_path_factory):
    """The next version of `BEFORE`, with one of each kind of difference."""
    old, new = drawn_catalogue / BEFORE, tmp_path_factory.mktemp("release")
    with_text(old / "home.png", "$9.99").save(new / "<b>start.png")
    with_text(old / "card.png", "10:27", at=(0.1, 0.008)).save(new / "card.png")
    Image.open(old / "settings.png").convert("RGB").save(new / "settings.jpg", quality=70)
    ImageOps.scale(Image.open(old / "spending.png"), 0.75).save(new / "budget.webp")
    shutil.copy(old / "sign-in.png", new / "login.png")
    shutil.copy(drawn_catalogue / "trailhop/android/1.3/map.png", new / "map.png")
    (new / "broken.png").write_text("no picture")
    return new


def test_a_folder_against_an_indexed_set(drawn_index, release, tmp_path, cli):
    answer = cli("diff", drawn_index, "coinfold", release, "--html", tmp_path / "diff.html")
    assert (answer["a"], answer["added"], answer["removed"]) == (BEFORE, ["map.png"], ["transfer.png"])
    assert [tuple(screen.values()) for screen in answer["unchanged"]] == [
        ("card.png", "card.png", True),
        ("settings.png", "settings.jpg", False),
        ("sign-in.png", "login.png", False),
        ("spending.png", "budget.webp", False),
    ]
    (changed,) = answer["changed"]
    (box,), (width, height) = changed["regions"], Image.open(release / "card.png").size
    assert (changed["a"], changed["b"], changed["attention"]) == ("home.png", "<b>start.png", None)
    assert (box["x"] / width, box["y"] / height) == pytest.approx((0.5, 0.6), abs=0.02)
    assert box["width"] < 0.15 * width
    assert "not indexed" in answer["notes"][0]
    assert [file["uri"] for file in answer["rejected"]] == ["broken.png"]
    assert [(file["name"], file["side"]) for file in answer["not_compared"]] == [("broken.png", "b")]
    page = (tmp_path / "diff.html").read_text()
    assert "&lt;b&gt;start" in page
    assert "<b>start" not in page
    assert [page.count(it) for it in ('class="region"', "Close-up", "data:image/jpeg")] == [2, 2, 8]


def test_the_status_bar_can_count(drawn_index, release, capsys):
    assert main(["diff", str(drawn_index), BEFORE, str(release), "--with-status-bar"]) == 0
    assert "2 changed, 1 added, 1 removed, 3 unchanged" in capsys.readouterr().out


def test_consistency_is_each_sides_uniformity(index):
    answer = index.diff("coinfold/ios/1.9", BEFORE)
    before, after = (uniformity(load_query(index.snapshot, name).vectors) for name in (answer.a, answer.b))
    assert (answer.added, answer.removed, answer.changed, answer.notes) == (["card.png"], [], [], [])
    assert answer.consistency.change == pytest.approx(after - before)
    assert index.diff(BEFORE, "coinfold/ios/1.9").consistency.size_free_change == pytest.approx(
        -answer.consistency.size_free_change
    )


def test_attention_is_compared_between_maps_of_one_model(index, tmp_path):
    answer = index.diff(BEFORE, "tallybank", html=tmp_path / "diff.html")
    assert len(answer.changed) >= 4
    assert all(it.a == it.b and 0 < it.attention.moved < 1 for it in answer.changed)
    assert (tmp_path / "diff.html").read_text().count("of attention moved") == len(answer.changed)

    a, b = (load_query(index.snapshot, name) for name in (BEFORE, "tallybank"))
    for saliency, reason in ((None, "without a saliency model"), ("other", "different saliency models")):
        answer = diff(index.snapshot, a, replace(b, entry=replace(b.entry, products={"attention": saliency})))
        assert reason in answer.notes[0]
        assert not any(it.attention for it in answer.changed)


def test_screens_one_digit_apart_find_their_own_re_encoding(index, drawn_catalogue, tmp_path):
    for side in "ab":
        (tmp_path / side).mkdir()
    for digit in range(4):
        picture = with_text(drawn_catalogue / BEFORE / "home.png", f"$1{digit}.00")
        picture.save(tmp_path / f"a/{digit}.png")
        picture.save(tmp_path / f"b/{3 - digit}.png", "JPEG", quality=80)
    answer = index.diff(tmp_path / "a", tmp_path / "b")
    assert pairs(answer.unchanged) == {f"{digit}.png": f"{3 - digit}.png" for digit in range(4)}


def folders(top, **sides):
    """Each side maps names to a picture, a file or bytes."""
    for side, files in sides.items():
        (top / side).mkdir(parents=True)
        for name, content in files.items():
            if isinstance(content, Image.Image):
                content.save(top / side / name)
            else:
                (top / side / name).write_bytes(
                    content if isinstance(content, bytes) else content.read_bytes()
                )
    return [top / side for side in sides]


@pytest.mark.parametrize(
    ("names", "pair", "changed"),
    [
        (["1_sync_off.png", "2_sync_on.png"], [], 2),
        (["1_sync_off.png", "2_sync_on.png"], ["--pair", "content"], 0),
        (["1.png", "2.png"], [], 0),
        (["1.png", "2.png"], ["--pair", "name"], 2),
    ],
)
def test_screens_that_swapped_contents(drawn_index, drawn_catalogue, tmp_path, cli, names, pair, changed):
    states = [with_text(drawn_catalogue / BEFORE / "settings.png", text) for text in ("Off", "On")]
    a, b = (dict(zip(names, order, strict=True)) for order in (states, states[::-1]))
    answer = cli("diff", drawn_index, *folders(tmp_path, a=a, b=b), *pair)
    assert (len(answer["changed"]), len(answer["unchanged"])) == (changed, 2 - changed)


def test_a_redesigned_screen_keeps_its_descriptive_name(index, drawn_catalogue, tmp_path):
    old, new = drawn_catalogue / BEFORE / "sign-in.png", drawn_catalogue / "trailhop/android/1.3/map.png"
    answer = index.diff(*folders(tmp_path, a={"01-home.png": old}, b={"007_Home.png": new}))
    assert (pairs(answer.changed), answer.added, answer.removed) == ({"01-home.png": "007_Home.png"}, [], [])


def test_real_versions_pair_namesakes_and_nothing_unrelated(real_data, tmp_path):
    tusky, wallet = real_data / "catalogue/tusky/android", real_data / "catalogue/nl-wallet/android"
    index_catalogue(tusky / "2024-12-07", tmp_path / "index", saliency="none")
    index = Index.open(tmp_path / "index")
    answer = index.diff(tusky / "2024-12-07", tusky / "2025-05-08")
    assert (answer.added, answer.removed, len(answer.changed)) == ([], [], 6)

    kept = {file.name: file for file in sorted((wallet / "2025-12-19").iterdir())[30:110:16]}
    a = kept | {"1.webp": wallet / "2025-12-19/026-dark.webp"}  # "Are your details incorrect?"
    b = kept | {"1.webp": wallet / "2026-07-14/047-overview-dark.webp"}  # "Help and information"
    answer = index.diff(*folders(tmp_path, a=a, b=b))
    assert (answer.removed, answer.added) == (["1.webp"], ["1.webp"])


LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n"


def test_unreadable_files_are_not_compared_in_folders_sets_and_reports(drawn_catalogue, tmp_path, capsys):
    old = {file.name: file for file in (drawn_catalogue / BEFORE).iterdir()}
    bad = {"card.png": LFS_POINTER, "2-home.png": old["home.png"].read_bytes()[:900]}
    new = (
        {name: old[name] for name in old.keys() - {"home.png", "transfer.png"}}
        | bad
        | {"notes.txt": b"Hello"}
    )
    a, b = folders(tmp_path / "catalogue/app/ios", **{"1.0": old, "2.0": new})
    index_catalogue(tmp_path / "catalogue", tmp_path / "index", recipe="fast", saliency="none")
    index = Index.open(tmp_path / "index")
    for sides in (a, b), ("app/ios/1.0", "app/ios/2.0"):
        answer, backwards = index.diff(*sides), index.diff(*sides[::-1])
        assert (answer.removed, answer.added, backwards.added) == (["transfer.png"], [], ["transfer.png"])
        assert {(it.name, it.side) for it in answer.not_compared} == {(name, "b") for name in bad}
        assert {(it.name, it.side) for it in backwards.not_compared} == {(name, "a") for name in bad}

    assert main(["diff", str(tmp_path / "index"), "app/ios/1.0", "app/ios/2.0"]) == 0
    subjects = [load_query(index.snapshot, f"app/ios/{version}") for version in ("1.0", "2.0")]
    report = render_release(index.snapshot, *subjects, release_of(index.snapshot, *subjects))
    for text in capsys.readouterr().out, report.decode():
        assert all(words in text for words in ("not compared", "Git LFS", "damaged PNG"))


def test_a_numbered_file_that_cannot_be_read_may_be_any_screen(index, drawn_catalogue, tmp_path):
    home, card = (drawn_catalogue / BEFORE / name for name in ("home.png", "card.png"))
    answer = index.diff(*folders(tmp_path, a={"1.png": home, "2.png": card}, b={"1.png": b"", "2.png": home}))
    assert (answer.removed, pairs(answer.unchanged)) == ([], {"1.png": "2.png"})
    assert [(it.name, it.side) for it in answer.not_compared] == [("2.png", "a"), ("1.png", "b")]


def test_one_level_of_one_pixel_is_a_change_in_sets_and_folders(drawn_catalogue, tmp_path):
    before = Image.fromarray(decode_file(drawn_catalogue / BEFORE / "home.png"))
    after, (red, green, blue) = before.copy(), before.getpixel((300, 700))
    after.putpixel((300, 700), (red, green, blue ^ 1))
    a, b = folders(
        tmp_path / "catalogue/app/ios", **{"1.0": {"home.png": before}, "2.0": {"home.png": after}}
    )
    index_catalogue(tmp_path / "catalogue", tmp_path / "index", recipe="fast", saliency="none")
    for sides in (a, b), ("app/ios/1.0", b), ("app/ios/1.0", "app/ios/2.0"):
        (changed,) = Index.open(tmp_path / "index").diff(*sides).changed
        (box,) = changed.regions
        assert box.y <= 700 < box.y + box.height < 760


def test_single_real_screens_pair_only_if_related(index, real_data):
    light, dark, other = (
        next((real_data / "originals").glob(f"{number}-*")) for number in ("01", "02", "04")
    )
    assert len(index.diff(light, dark).changed) == 1
    answer = index.diff(light, other)
    assert (answer.removed, answer.added) == ([str(light)], [str(other)])
    assert answer.consistency.size_free_change is None


@pytest.mark.parametrize("common", [0, 1, 3])
def test_imported_vectors_pair_however_narrow_their_cone(import_sets, tmp_path, common):
    rows = np.random.default_rng(0).normal(size=(8, 64))
    before, after = rows[:5], np.stack([rows[1] + 0.3 * rows[7], rows[0], rows[5], rows[2], rows[2]])
    index = Index.open(import_sets({"app/ios/1": before + common, "app/ios/2": after + common}))
    answer = index.diff("app/ios/1", "app", html=tmp_path / "diff.html")
    assert pairs(answer.unchanged) == {"000.png": "001.png", "002.png": "003.png"}
    assert pairs(answer.changed) == {"001.png": "000.png"}
    assert (answer.added, answer.removed) == (["002.png", "004.png"], ["003.png", "004.png"])
    assert "no pixels" in (tmp_path / "diff.html").read_text()
