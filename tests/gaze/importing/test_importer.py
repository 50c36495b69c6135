from pathlib import Path

import numpy as np
import pytest

from uiscope.errors import InputError
from uiscope.gaze import truth
from uiscope.gaze.importing.files import NameLookup


def points(stimulus):
    return np.column_stack([stimulus.fixations.x, stimulus.fixations.y]).tolist()


@pytest.fixture
def phone(put):
    put("images/home.png", (100, 200))


def test_every_fixation_is_kept_or_counted(phone, put, cli, tmp_path):
    put("images/unseen.png", (10, 10))
    put("images/broken.png", "not an image")
    rows = [
        "home.png,0,0,0",
        "home.png,99.9,199.9,2999",
        "home.png,100,5,0",
        "home.png,5,-0.1,0",
        "home.png,,,0",
    ]
    rows += ["home.png,5,5,3000", "calibration,5,5,0", "broken.png,5,5,0"]
    put("fixations.csv", "\n".join(["image,x,y,start_ms", *rows]))
    summary = cli("gaze", "import", tmp_path / "study", tmp_path / "out", "--seconds", 3)
    counts = [summary[key] for key in ("images", "fixations", "outside", "invalid", "late", "without_image")]
    assert counts == [1, 2, 2, 1, 1, 2]
    assert {each["name"] for each in summary["skipped"]} == {"calibration", "broken.png", "unseen.png"}


@pytest.mark.parametrize(
    ("placement", "expected", "pixels_per_degree"),
    [
        (None, [60, 80], 8),  # fitted: 500 x 1000, from x = 750
        ("fill", [52.5, 80], 4),
        ("actual", None, None),
        ("200x400", [75, 50], 20),
        ("200x400+1000+100", [25, 150], 20),
    ],
)
def test_monitor_coordinates_are_mapped_onto_the_image(
    phone, put, imported, placement, expected, pixels_per_degree
):
    put("fixations.csv", "image,x,y\nhome,1050,400\n")
    if expected is None:
        with pytest.raises(InputError, match="All fixations fall outside"):
            imported(screen=(2000, 1000), placement=placement)
        return
    (stimulus,) = imported(screen=(2000, 1000), placement=placement, pixels_per_degree=40)[1].stimuli
    assert points(stimulus) == [expected]
    assert stimulus.pixels_per_degree == pixels_per_degree


def test_the_size_of_a_degree_is_given_measured_or_said_to_be_assumed(phone, put, cli, tmp_path):
    put("fixations.csv", "image,x,y\nhome.png,50,50\nhome.png,960,540\n")

    def degree(*options):
        summary = cli("gaze", "import", tmp_path / "study", tmp_path / "out", "--replace", *options)
        return round(summary["pixels_per_degree"], 2), summary["degrees_assumed"]

    assert degree() == (round(50 * 200 / 1080, 2), True)
    assert degree("--pixels-per-degree", 12) == (12, False)
    # 24.5 inches at 16:9 are 54.24 cm wide, and a degree at 65 cm is 1.1345 cm.
    assert degree("--screen", "1920x1080", "--viewing", 24.5, 65) == (round(40.16 * 200 / 1080, 2), False)
    put("images.csv", "image;pixels_per_degree\nhome.png;7,5\n")
    assert degree() == (7.5, False)


def test_a_table_as_a_spreadsheet_saves_it_reads_the_same(phone, put, imported):
    put(
        "study.csv",
        "\ufeffMy study\r\n\r\nStimulus;Subject;X;Y;Duration [ms]\r\n"
        "C:\\lab\\HOME.JPG;p1;10,5;20,25;300\r\n;;;;\r\n",
    )
    (stimulus,) = imported()[1].stimuli
    assert points(stimulus) == [[10.5, 20.25]]
    assert (stimulus.fixations.participant[0], stimulus.fixations.duration_ms[0]) == ("p1", 300)


def test_names_are_forgiven_but_never_guessed():
    names = NameLookup(
        (name, name) for name in ["v1/home.png", "v2/home.png", "v1/Caf\u00e9.png", "a.png", "a.jpg"]
    )
    assert names.find("shots/V2/Home") == "v2/home.png"
    assert names.find("cafe\u0301.jpg") == "v1/Caf\u00e9.png"
    assert NameLookup([("a b.png", 1)]).find("a\N{NO-BREAK SPACE}b") == 1
    assert names.find("A.JPG") == "a.jpg"
    assert names.find("v2/caf\u00e9.png") is None
    with pytest.raises(InputError, match="could be"):
        names.find("home.png")


def test_an_image_that_the_table_of_images_misses_is_named(phone, put, imported):
    put("fixations.csv", "image,x,y\nhome.png,5,5\n")
    put("images.csv", "image,split\nhmoe.png,test\n")
    assert [each.name for each in imported()[0].skipped] == [
        "line 2 of images.csv",
        "the columns of home.png",
    ]


def test_screenshots_with_density_maps(put, imported):
    spot = np.zeros((20, 10), np.uint8)
    spot[:5, :5] = 255
    for name, density in (("1", spot), ("2", spot * 0)):
        put(f"ui_screenshots/{name}.jpg", (100, 200))
        put(f"density_maps/{name}.png", density)
    put("ui_screenshots/._1.jpg", "a Mac's twin of the file")
    summary, dataset = imported()
    density = truth.density(dataset.stimuli[0])
    assert density.shape == (200, 100)
    assert density[:55, :55].sum() == pytest.approx(1)
    assert [(each.name, each.reason) for each in summary.skipped] == [("2.jpg", "its map is blank")]


def test_a_supplied_map_is_the_truth_unless_declined_or_of_another_window(phone, put, imported):
    put("maps/home.png", (100, 200))
    put("fixations.csv", "image,x,y,start_ms\nhome.png,50,50,0\n")
    assert [imported(**options)[0].maps for options in ({}, {"ignore_maps": True}, {"seconds": 1})] == [
        1,
        0,
        0,
    ]


def test_a_heat_map_in_colour_is_refused(phone, put, imported):
    put("maps/home.png", np.full((20, 10, 3), (0, 0, 255), np.uint8))
    with pytest.raises(InputError, match="in colour"):
        imported()


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        ("image,x,y\nhome.png,5,five\n", [], 'line 2: y is "five"'),
        ("image,left,top\nhome.png,5,5\n", [], "columns x, y"),
        ("image,x,y\n", [], "no fixations"),
        ("image,x,y\nother.png,5,5\n", [], "other.png: no image of this name"),
        ("image,x,y\nhome.png,0.5,0.25\nhome.png,1.02,0.3\n", [], "fractions"),
        ("image,x,y\nhome.png,5,5\n", ["--seconds", 3], "needs start times"),
        ("image,x,y\nhome.png,5,5\n", ["--pixels-per-degree", 0], "above 0"),
        ("image,x,y\nhome.png,5,5\n", ["--screen", "wide"], "WIDTHxHEIGHT"),
        ("image,x,y\nhome.png,5,5\n", ["--placement", "actual"], "--screen"),
        ("image,x,y\nhome.png,5,5\n", ["--screen", "9x9", "--placement", "left"], "No placement"),
        ("image,x,y\nhome.png,5,5\n", ["--viewing", 24, 60], "--screen"),
    ],
)
def test_bad_input_is_explained_and_leaves_nothing(phone, put, cli, tmp_path, table, options, message):
    put("fixations.csv", table)
    assert message in cli("gaze", "import", tmp_path / "study", tmp_path / "out", *options, status=2)
    assert [path.name for path in tmp_path.iterdir()] == ["study"]


def test_nothing_of_the_users_is_overwritten(phone, put, cli, tmp_path):
    study, out = tmp_path / "study", tmp_path / "out"
    table = put("fixations.csv", "image,x,y\nhome.png,5,5\n")
    cli("gaze", "import", study, out)
    before = (out / "dataset.json").read_text()
    assert "--replace" in cli("gaze", "import", study, out, status=2)
    assert "is not a data set" in cli("gaze", "import", table, study, "--replace", status=2)
    assert "would delete the files" in cli(
        "gaze", "import", table, out, "--images", out / "images", "--replace", status=2
    )
    assert "outside" in cli("gaze", "import", study, out, "--screen", "900x90", "--replace", status=2)
    assert (out / "dataset.json").read_text() == before


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def earlier(phone, put, imported, tmp_path):
    """A data set with an image and a map, whose study has since changed to another image."""
    put("fixations.csv", "image,x,y\nhome.png,5,5\n")
    density = put("maps/home.png", (50, 100))
    imported()
    density.unlink()
    put("images/home.png", (120, 200))
    put("fixations.csv", "image,x,y\nhome.png,7,7\nhome.png,8,8\n")
    return tmp_path / "dataset"


@pytest.mark.parametrize(
    "name", [".git/HEAD", ".gitignore", "notes.txt", "images/mine.png", f"maps/{'0' * 64}.png", "images/a/b"]
)
def test_replacing_deletes_the_old_pictures_and_keeps_the_users_files(earlier, imported, name):
    (earlier / name).parent.mkdir(exist_ok=True)
    (earlier / name).write_text("mine")
    (stimulus,) = imported()[1].stimuli
    assert points(stimulus) == [[7, 7], [8, 8]]
    tables = {"dataset.json", "stimuli.parquet", "fixations.parquet"}
    assert contents(earlier).keys() == {name, f"images/{stimulus.sha256}.png", *tables}
    assert (earlier / name).read_text() == "mine"


@pytest.mark.parametrize("name", ["fixations.parquet", "stimuli.parquet", "dataset.json"])
def test_an_import_that_fails_at_its_last_step_changes_nothing(earlier, imported, monkeypatch, name):
    before, replace = contents(earlier), Path.replace

    def fail(file, target):
        if file.match(f"new/{name}"):
            raise OSError("No space left on device")
        return replace(file, target)

    monkeypatch.setattr(Path, "replace", fail)
    with pytest.raises(OSError, match="No space"):
        imported()
    assert contents(earlier) == before


@pytest.mark.parametrize("name", ["stimuli.parquet", "dataset.json"])
def test_a_damaged_data_set_can_be_imported_again(earlier, imported, name):
    (earlier / name).write_text("cut off")
    assert points(imported()[1].stimuli[0]) == [[7, 7], [8, 8]]


def test_another_programs_dataset_json_is_no_data_set(phone, put, imported, tmp_path):
    put("fixations.csv", "image,x,y\nhome.png,5,5\n")
    (tmp_path / "dataset").mkdir()
    (tmp_path / "dataset/dataset.json").write_text('{"format": 1, "labels": []}')
    with pytest.raises(InputError, match="is not a data set"):
        imported()
