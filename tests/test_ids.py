import pytest

from uiscope.ids import SetId, version_order


def test_ids_fold_case_spaces_and_composition():
    assert SetId.of("Cafe\u0301 ", "iOS", "V2") == SetId("caf\u00e9", "ios", "v2")
    assert str(SetId.of("notes")) == "notes/unknown/0"


def test_versions_order_as_people_read_them():
    oldest_first = ["0", "1.2", "1.9", "v1.10.0-alpha", "1.10-beta2", "1.10-beta10", "1.10rc1", "1.10"]
    oldest_first += [
        "1.10-hotfix",
        "1.10.1",
        "2.0b3",
        "2",
        "2.3 (99)",
        "2.3+145",
        "2.3.1 (150)",
        "10.0",
        "2024-9-30",
        "2024-10-01",
    ]
    assert sorted(set(oldest_first), key=version_order) == oldest_first


@pytest.mark.parametrize(
    "oldest_first",
    [
        "2.9 release-3.0 3.1 rel_3.2 bank2-v3.3 beta-3.4 3.4 latest",
        "0.9 1.0-canary 1.0-canary.2 1.0-alpha 1.0-b2 1.0-m1 1.0-rc.1 1.0 1.0.1",
        "1.0-internal 1.0 1.0-patch1 1.1-next.3 1.1 1.1a",
        "build-9 build-12 13",
        "december-2023 5-jan-2024 feb-2024 2024-03-01",
    ],
)
def test_labels_and_pre_releases_do_not_upset_the_order(oldest_first):
    assert sorted(sorted(oldest_first.split()), key=version_order) == oldest_first.split()
