import pytest

from uiscope.catalogue.layout import detect_layout
from uiscope.errors import InputError


def detected(folders):
    return str(detect_layout([f"{folder}/a.png".removeprefix("./") for folder in folders.split()], "/shots"))


@pytest.mark.parametrize(
    ("folders", "layout"),
    [
        ("2048 1password", "app"),
        ("v1 2.0", "version"),
        ("release-3.0 release-2.9", "version"),
        ("ios Android", "platform"),
        ("bank maps bank/flows", "app"),
        ("bank/build-12 bank/13 bank/main", "app/version"),
        ("bank/1.0/onboarding bank/2.0/pay", "app/version"),
        ("web shop", "app"),
        ("bank/1.0 bank/beta", "app/version"),
        ("bank/1.0/step1", "app/version"),
        ("bank/ios/1.0 bank/ios/beta", "app/platform/version"),
        ("bank/ios17/1.0 bank/ios17/2.0 shop/pixel7/3", "app/platform/version"),
        ("bank/phone/1.0 bank/android-tv/1.0", "app/platform/version"),
        ("bank/ios/1 bank/android/1 bank/tizen/1 .", "app/platform/version"),
    ],
)
def test_a_layout_is_told_from_what_the_folders_are_called(folders, layout):
    assert detected(folders) == layout


@pytest.mark.parametrize(
    ("folders", "cause", "offered"),
    [
        ("bank/1.0/ios", "not in the order", "app/version/platform"),
        ("1.0/bank 2.0/bank", "not in the order", "version/app"),
        ("bank/pay bank/login", '"login" in "bank/login" may be a version, or a group', "app"),
        ("bank/ios/pay", "may be a version, or a group", "app/platform"),
        (
            "Export/bank/ios/1.0",
            '"bank" in "export/bank/ios/1.0" is no known platform',
            "*/app/platform/version",
        ),
        ("bank/s23/1.0 bank/s23/2.0", 'either of "s23" and "1.0"', "app/platform/version"),
        ("bank/ios/1 bank/x/1 bank/y/1", '"x" in "bank/x/1" is no known', "app/platform/version"),
        ("Export/bank/1.0", "no known platform", "*/app/version"),
        ("bank/ios maps/2.0", 'most folders follow app/platform, but not "maps/2.0"', "app/platform"),
        ("bank/1 maps/1 notes/ios/1", 'but not "notes/ios/1"', "app/platform/version"),
        ("bank maps notes/1.0", 'but not "notes/1.0"', "app"),
        (". old", 'both at its top and in "old"', "flat"),
    ],
)
def test_an_ambiguous_layout_names_the_cause_and_the_way_out(folders, cause, offered):
    with pytest.raises(InputError, match=cause) as refusal:
        detected(folders)
    assert f"--layout '{offered}'" in str(refusal.value)
