import pytest

from uiscope.catalogue.layout import Layout
from uiscope.catalogue.listing import list_again, list_catalogue
from uiscope.catalogue.metadata import parse_metadata
from uiscope.errors import InputError
from uiscope.ids import SetId
from uiscope.storage.store import open_store


@pytest.fixture
def listed(tmp_path):
    def run(keys, layout=None, **options):
        store = open_store(tmp_path / "Shots")
        for key in keys:
            store.create(key, b"x")
        return list_catalogue(store, layout and Layout.parse(layout), **options)

    return run


def screens(listing):
    return [f"{key}:{name}" for key, listed in listing.sets.items() for name in listed.files()]


@pytest.mark.parametrize(
    ("key", "layout", "screen"),
    [
        ("Bank/iOS/1.10/a.PNG", None, "bank/ios/1.10:a.PNG"),
        ("bank/ios/1/checkout/a.png", None, "bank/ios/1:checkout/a.png"),
        ("bank/Android/a.png", None, "bank/android/0:a.png"),
        ("bank/2.1/a.png", None, "bank/unknown/2.1:a.png"),
        ("bank/a.png", None, "bank/unknown/0:a.png"),
        ("ios/2.1/a.png", None, "shots/ios/2.1:a.png"),
        ("a.png", None, "shots/unknown/0:a.png"),
        ("fastlane/screenshots/en-US/1.png", None, "shots/ios/0:en-US/1.png"),
        ("bank/2.0/ios/fastlane/screenshots/de/1.png", None, "bank/ios/2.0:de/1.png"),
        (
            "bank/fastlane/metadata/android/de/images/phoneScreenshots/1.png",
            None,
            "bank/android/0:de/images/phoneScreenshots/1.png",
        ),
        ("ios/x/bank/a.png", "platform/*/app", "bank/ios/0:a.png"),
    ],
)
def test_folders_spell_ids(listed, key, layout, screen):
    assert screens(listed([key], layout)) == [screen]


def test_an_unusual_order_asks_for_a_layout(listed):
    with pytest.raises(InputError, match="--layout"):
        listed(["ios/bank/1/a.png"])


def test_clutter_is_passed_over_and_strays_are_rejected(listed, tmp_path):
    clutter = [
        "a/ios/1/.DS_Store",
        "__MACOSX/a/ios/1/._x.png",
        "a/ios/1/Thumbs.db",
        "README.md",
        "index/x/y/z.png",
    ]
    listing = listed(
        ["a/ios/1/e\u0301.png", "a/ios/1/é.png", "a/ios/1/no-suffix", "logo.png", "apps.csv", *clutter],
        skip_uri=str(tmp_path / "Shots/index"),
    )
    assert screens(listing) == ["a/ios/1:é.png", "a/ios/1:no-suffix"]
    assert [file.reason for file in listing.rejected] == [
        "a/ios/1/e\u0301.png is already the screen é.png of a/ios/1",
        "not in a folder of the layout app/platform/version",
    ]
    assert listing.metadata_key == "apps.csv"


def test_a_source_inside_fastlanes_folders_keeps_the_locale_in_names(tmp_path):
    store = open_store(tmp_path / "bank/fastlane/screenshots/de")
    for key in "1.png", "2.png":
        store.create(key, b"x")
    assert screens(list_catalogue(store)) == ["bank/ios/0:de/1.png", "bank/ios/0:de/2.png"]


def test_listing_again_finds_a_sets_new_folder_under_a_skipped_level(listed, tmp_path):
    earlier = listed(["en/bank/a.png"], "*/app")
    store = open_store(tmp_path / "Shots")
    store.create("de/bank/b.png", b"x")
    assert screens(list_again(store, earlier, earlier.sets)) == [
        "bank/unknown/0:b.png",
        "bank/unknown/0:a.png",
    ]


def test_an_empty_catalogue_is_an_error(listed):
    with pytest.raises(InputError, match="no screenshots"):
        listed([])


def test_narrower_metadata_overrides_wider():
    table = b"App,Platform,Version,Name,Team\nBank,iOS,1.10,New Bank,\nbank,,,Bank,core\nbank,ios,1.1,Old,\n"
    new, other = SetId("bank", "ios", "1.10"), SetId("bank", "android", "3")
    metadata = parse_metadata(table, "apps.csv", [new, other])
    assert metadata.by_set == {
        new: {"name": "New Bank", "team": "core"},
        other: {"name": "Bank", "team": "core"},
    }
    assert metadata.unmatched == [
        'line 4: no set "bank/ios/1.1"; its versions are 1.10. Did a spreadsheet rewrite it?'
    ]


def test_contradicting_metadata_is_an_error():
    with pytest.raises(InputError, match="line 3: name of bank"):
        parse_metadata(b"app,name\nbank,One\nBank,Two\n", "apps.csv", [])


@pytest.mark.parametrize(
    "keys",
    [
        ["Bank/iOS/1.0/a.png", "bank/ios/1.0/b.png"],
        ["bank/ios/1.0 /a.png", "bank/ios/1.0/b.png"],
        ["Bank/fastlane/screenshots/de/a.png", "bank/fastlane/screenshots/de/b.png"],
        ["all/bank/fastlane/screenshots/de/a.png", "all/maps/fastlane/screenshots/de/b.png"],
    ],
)
def test_two_folders_never_merge_into_one_set(listed, keys):
    with pytest.raises(InputError, match=r'both ".+" and ".+" would be the set'):
        listed(keys)


def test_an_app_may_be_spelled_differently_from_version_to_version(listed):
    assert len(listed(["Bank/iOS/1.0/a.png", "bank/ios/2.0/a.png"]).sets) == 2


def test_dates_that_would_be_out_of_order_are_refused(listed):
    assert len(listed(["bank/1.2.2024/a.png", "bank/1.3.2024/a.png"]).sets) == 2
    with pytest.raises(InputError, match="year first"):
        listed(["maps/15-12-2023/a.png", "maps/01-02-2024/a.png"])


def test_a_new_version_inherits_what_is_not_per_version():
    table = b"""app,platform,version,name,category,team,commit
        bank,ios,1,Bank,Finance,core,a1
        bank,ios,3,New Bank,Finance,core,b2
        maps,ios,1,Maps,Travel,geo,c3"""
    expected = {
        "bank/ios/2": {"name": "Bank", "category": "Finance", "team": "core"},
        "bank/ios/4": {"name": "New Bank", "category": "Finance", "team": "core"},
        "maps/ios/0.9": {"name": "Maps", "category": "Travel", "team": "geo"},
        "maps/android/1": {"name": "Maps", "category": "Travel"},
        "other/ios/1": {},
    }
    by_set = parse_metadata(table, "apps.csv", [SetId(*key.split("/")) for key in expected]).by_set
    assert {str(key): values for key, values in by_set.items()} == expected


def test_a_new_version_of_a_real_app_has_no_commit_or_frame_flag_of_another(real_data):
    new = SetId("tusky", "android", "2030-01-01")
    values = parse_metadata((real_data / "catalogue/apps.csv").read_bytes(), "apps.csv", [new]).by_set[new]
    assert (values["name"], sorted(values)) == (
        "Tusky",
        ["category", "category_source", "name", "source_repo"],
    )


@pytest.mark.parametrize("cell", ["07/12/2024", "12/7/24", "07.12.2024", "2024/12/07"])
def test_a_date_that_a_spreadsheet_rewrote_finds_its_set(cell):
    key = SetId("bank", "ios", "2024-12-07")
    metadata = parse_metadata(f"app,version,commit\nbank,{cell},a1".encode(), "apps.csv", [key])
    assert (metadata.by_set, metadata.unmatched) == ({key: {"commit": "a1"}}, [])
