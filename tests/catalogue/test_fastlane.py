import pytest

from uiscope.catalogue.layout import Layout
from uiscope.catalogue.listing import list_again, list_catalogue, visible_files
from uiscope.errors import InputError
from uiscope.storage.store import open_store

IOS, ANDROID = "fastlane/screenshots", "fastlane/metadata/android/de/images"


@pytest.fixture
def sets(tmp_path):
    def run(*keys, layout=None, rejected=()):
        store = open_store(tmp_path / "notes")
        for key in keys:
            store.create(key, b"x")
        listing = list_catalogue(store, layout and Layout.parse(layout))
        assert [file.uri for file in listing.rejected] == list(map(store.uri_of, rejected))
        again = list_again(store, listing, listing.sets).sets
        assert all(again[key].digest == listed.digest for key, listed in listing.sets.items())
        return {str(key): [name.split("/")[-1] for name in it.files()] for key, it in listing.sets.items()}

    return run


@pytest.mark.parametrize(
    ("above", "set_id"),
    [
        ("", "notes/ios/0"),
        ("maps/", "maps/ios/0"),
        ("bank/ios/", "bank/ios/0"),
        ("bank/ios/2.0/", "bank/ios/2.0"),
    ],
)
def test_fastlanes_pictures_are_indexed_beside_the_rest_of_a_catalogue(sets, above, set_id):
    found = sets("bank/ios/1.0/logo.png", f"{above}{IOS}/de/1.png", f"{above}fastlane/metadata/de/name.txt")
    assert found == {"bank/ios/1.0": ["logo.png"], set_id: ["1.png"]}


def test_screens_named_like_artwork_stay_in_a_catalogue_with_fastlane_at_its_top(sets):
    found = sets("logo-maker/ios/icon.png", "logo-maker/ios/pay.png", f"{IOS}/de/1.png")
    assert found == {"logo-maker/ios/0": ["icon.png", "pay.png"], "notes/ios/0": ["1.png"]}


def test_pictures_that_may_be_screens_or_artwork_are_asked_about(sets):
    keys = "bank/a.png", f"maps/{IOS}/de/1.png"
    with pytest.raises(InputError, match="--layout 'app' or --layout 'fastlane'"):
        sets(*keys)
    assert sets(layout="app") == {"bank/unknown/0": ["a.png"], "maps/ios/0": ["1.png"]}


def test_frameits_files_are_no_screens(sets, tmp_path):
    names = ["1.png", "1_framed.png", "2_framed.png", "background.jpg", "background_sync.png"]
    found = sets(*(f"{IOS}/de/{name}" for name in names), f"{IOS}/background.png", f"{IOS}/backgrounds/a.png")
    assert found == {"notes/ios/0": ["1.png", "2_framed.png", "background_sync.png"]}
    assert [file.key for file in visible_files(open_store(tmp_path / "notes" / IOS / "de"))] == found[
        "notes/ios/0"
    ]


def test_watches_and_televisions_have_their_own_sets(sets):
    expected = {
        f"{IOS}/de/iPhone 15-Apple Watch setup.png": "ios",
        f"{IOS}/de/watchlist.png": "ios",
        f"{IOS}/de/Apple Watch Ultra 2 (49mm)-01.png": "watchos",
        f"{IOS}/de/0_APP_WATCH_SERIES_4_0.png": "watchos",
        f"{IOS}/de/Apple TV 4K-01.png": "tvos",
        f"{IOS}/appleTV/de/tv.png": "tvos",
        f"{ANDROID}/phoneScreenshots/1.png": "android",
        f"{ANDROID}/wearScreenshots/2.png": "wearos",
        f"{ANDROID}/tvScreenshots/3.png": "android-tv",
    }
    found = {name: key for key, names in sets(*expected).items() for name in names}
    assert found == {key.split("/")[-1]: f"notes/{platform}/0" for key, platform in expected.items()}


def test_a_checkouts_icons_are_passed_over_and_its_other_pictures_are_named(sets):
    icons = [f"{ANDROID}/{name}.png" for name in ("icon", "featureGraphic", "tvBanner")]
    icons += ["fastlane/metadata/app_icon.jpg", "app/src/main/res/mipmap-hdpi/ic.png", "docs/logo.png"]
    others = ["app/build.gradle", "docs/home.png", f"{ANDROID}/phoneScreenshots/icon.png"]
    assert sets(*icons, *others, rejected=["docs/home.png"]) == {"notes/android/0": ["icon.png"]}


def test_a_real_framed_screenshot_counts_once(real_data):
    (listed,) = list_catalogue(open_store(real_data / "faults/fastlane-framed-twice/source")).sets.values()
    assert list(listed.files()) == ["en-US/iPhone 15-01.png"]
