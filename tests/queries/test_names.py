import pytest

from uiscope.queries.names import descriptive, near_namesakes, pair_namesakes


@pytest.mark.parametrize(
    "name", ["3.png", "shot2.webp", "Screenshot_20240101-101500.png", "1_en-US.png", "iPhone 15 Pro-01.png"]
)
def test_a_number_describes_nothing(name):
    assert descriptive([name, "02_compose.png", "設定.png"]) == [False, True, True]


def test_nor_does_a_series_that_makes_up_the_set():
    assert not any(descriptive([f"hacki-{number}.png" for number in range(5)]))
    assert all(descriptive([f"{language}/home.png" for language in ("de", "en", "fr", "nl")]))


@pytest.mark.parametrize(
    ("a", "b", "is_same"),
    [
        ("003-02-compose.webp", "1_Compose.png", True),
        ("en-US/iPhone 15-01_map.png", "en-US/iPhone 16-3_map.png", True),
        ("dark-01-home.png", "dark-02-home.png", True),
        ("trips_1510348436922.png", "trips.png", True),
        ("before/home.png", "after/home.png", True),
        ("page-1-light.png", "page-2-light.png", False),
        ("error-404.png", "error-500.png", False),
        ("1.png", "1.png", False),
    ],
)
def test_namesakes(a, b, is_same):
    assert pair_namesakes([a], [b]) == [(0, 0)] * is_same


def test_a_name_may_lose_its_last_number_but_not_change_it():
    assert near_namesakes(["error-404.png", "8-sync-25.png"], ["11-sync.png", "error-500.png"]) == [(1, 0)]


def test_a_name_that_a_side_has_twice_settles_nothing_unless_asked_to():
    names = ["1-home.png", "2-home.png"]
    assert pair_namesakes(names, names[1:]) == []
    assert pair_namesakes(names, names[1:], any_name=True) == [(1, 0)]
