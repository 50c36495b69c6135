"""What large indexes do, brought down to small ones by lowering the sizes at which it starts."""

import numpy as np
import pytest

from uiscope import Index
from uiscope.encoding.vectors import unit
from uiscope.queries import apps, ranking
from uiscope.queries.screens import Term, search_screens
from uiscope.transport import search

RANDOM = np.random.default_rng(4)
KINDS = RANDOM.normal(size=(12, 40))
SETS = {
    f"app{number:03d}/{('ios', 'android')[number % 2]}/1": RANDOM.normal(size=40)
    + KINDS[RANDOM.integers(12, size=size)]
    + RANDOM.normal(size=(size, 40))
    for number, size in enumerate(RANDOM.integers(5, 20, 300))
}


@pytest.fixture
def index(import_sets, monkeypatch):
    monkeypatch.setattr(apps, "_MOST_COSTS_SCANNED", 5000)
    monkeypatch.setattr(apps, "_LISTED_PER_RESULT", 6)
    monkeypatch.setattr(ranking, "_MOST_SCANNED", 40_000)
    monkeypatch.setattr(ranking, "_FIRST_BATCH", 16)
    return Index.open(import_sets(SETS))


def recall(answers):
    """Over (shortlisted, exact) answers."""
    assert all(not quick.exact and full.exact for quick, full in answers)
    return np.mean([row in quick.results for quick, full in answers for row in full.results])


def test_a_shortlist_of_sets_finds_the_nearest_and_says_what_it_is(index, monkeypatch):
    searched, nearest = [], search.nearest
    monkeypatch.setattr(search, "nearest", lambda *given: searched.append(len(given[3])) or nearest(*given))
    quick = [index.apps(name, focus="000") for name in list(SETS)[:30]]
    assert max(searched) <= 120
    full = [index.apps(name, focus="000", exact=True) for name in list(SETS)[:30]]
    assert recall([both for both in zip(quick, full, strict=True) if not both[0].exact]) >= 0.99
    assert sum(answer.exact for answer in quick) < 5


def test_a_misleading_shortlist_is_given_up(index):
    index.snapshot.centroids = RANDOM.normal(size=index.snapshot.centroids.shape).astype(np.float32)
    assert index.apps("app000") == index.apps("app000", exact=True)


def test_flows_and_narrow_filters_are_always_exact(index):
    assert index.apps("app000", flow=True).exact
    few = [f"app=app{number:03d}" for number in range(280, 292)]
    answer = index.apps("app000", where=few)
    assert answer.exact and len(answer.results) == 10
    assert index.screens(screen=[("app000", "000")], where=few).exact


@pytest.mark.parametrize("where", [[], ["platform=android"]])
def test_a_shortlist_of_screens_finds_the_nearest(index, where):
    terms = [[Term("q", query)] for query in unit(RANDOM.normal(size=(30, 40)))]
    answers = [
        [search_screens(index.snapshot, term, where=where, exact=exact) for exact in (False, True)]
        for term in terms
    ]
    assert recall(answers) >= 0.99
    assert not where or all("android" in row.set for quick, _ in answers for row in quick.results)


def test_a_shortlist_grows_until_there_are_k_results(index):
    answer = index.screens(screen=[("app001", "000")], k=9999, where="platform=android", fold=False)
    distances = [row.distance for row in answer.results]
    assert len({(row.set, row.screen) for row in answer.results}) == answer.searched == len(distances)
    assert distances == sorted(distances)


def test_a_screen_finds_itself_among_more_copies_than_a_shortlist_holds(index, import_sets):
    copies = {f"copy{number}/ios/1": np.ones((300, 40)) for number in range(3)}
    answer = Index.open(import_sets(copies)).screens(screen=[("copy1", "150")], k=1, fold=False)
    assert (answer.exact, answer.results[0].set, answer.results[0].screen) == (
        False,
        "copy1/ios/1",
        "150.png",
    )


@pytest.mark.parametrize("question", [["apps", "app003"], ["screens", "--screen", "app003", "001"]])
def test_the_command_line_can_insist(index, cli, question):
    command = [question[0], index.snapshot.store.uri, *question[1:]]
    assert (cli(*command)["exact"], cli(*command, "--exact")["exact"]) == (False, True)
