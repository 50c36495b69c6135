import numpy as np
import pytest

from uiscope import Index, InputError
from uiscope.queries.filters import matching_sets

METADATA = {"bank/ios/1.10": {"category": "Finance"}, "maps/android/1": {"category": "Travel"}}


@pytest.fixture
def apps(import_sets):
    snapshot = Index.open(import_sets(dict.fromkeys([*METADATA, "new/ios/1"], np.eye(2)), METADATA)).snapshot
    return lambda where: [entry.id.app for entry in matching_sets(snapshot, where.split())]


@pytest.mark.parametrize(
    "where",
    [
        "category!=Finanse",
        "category!=Banking",
        "category=Finanse",
        "category==Finance",
        "category=Finance,Travel",
        "category=Travel category=Banking",
    ],
)
def test_a_value_that_no_set_has_is_refused_where_it_would_mislead(apps, where):
    with pytest.raises(InputError, match="Choose from: finance, travel"):
        apps(where)


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ("category=Chess", ""),
        ("version=1.11", ""),
        ("category=Travel platform=ios", ""),
        ("category!=", "bank maps"),
        ("category!=Games?", "bank maps new"),
        ("category!=Finance?", "maps new"),
        ("category=Travel category=Games?", "maps"),
    ],
)
def test_a_value_may_be_absent_where_that_is_plain_or_said(apps, where, expected):
    assert apps(where) == expected.split()
