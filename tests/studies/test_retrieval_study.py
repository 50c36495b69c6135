import numpy as np
import pytest
from scipy.spatial.distance import squareform

from uiscope.errors import InputError
from uiscope.fanout import in_process
from uiscope.studies import measures
from uiscope.studies.all_pairs import all_distances
from uiscope.studies.retrieval import study_retrieval
from uiscope.transport.pairs import pair_distances


def test_indexes_are_scored_on_their_shared_sets_with_borrowed_categories(
    planted, import_sets, samples_of, tmp_path
):
    sets, metadata = planted(apps=18, category=2)
    noise = import_sets(planted(apps=17, app=0)[0], index=tmp_path / "noise")
    samples = samples_of(noise, import_sets(sets, metadata, tmp_path / "good"))
    findings = study_retrieval(samples).findings

    bad, _, good, _ = findings.table
    assert [each.sets for each in findings.data] == [34, 34]
    assert "Sets of good left out because another index lacks them: 2." in findings.notes
    assert good.same_app.mean == 1 and good.category.mean > 0.9 and good.zero_shot is None
    assert bad.category.low < 5 / 16 < bad.category.high and bad.intruder.low < 0.5 < bad.intruder.high
    assert good.intruder.mean == pytest.approx(measures.intruder(samples[1].vectors, samples[1].apps).mean())
    gain = findings.differences[-1]
    assert (gain.index, gain.less_index, gain.same_app.n) == ("good", "noise", 17)
    assert gain.same_app.mean == pytest.approx(1 - bad.same_app.mean) and gain.same_app.low > 0.5


def test_transport_tells_apart_apps_whose_mean_vectors_mislead(import_sets, samples_of):
    axes = np.eye(8)
    sets = {
        f"app{app}/ios/{version}": [axes[0] + sign * axes[3 + app] + 0.1 * axes[version] for sign in (1, -1)]
        for app in range(5)
        for version in (1, 2)
    }
    transport, pooled = study_retrieval(samples_of(import_sets(sets))).findings.table
    assert (transport.same_app.mean, pooled.same_app.mean) == (1, 0)
    assert transport.category is transport.intruder is None


def test_blocks_make_up_the_whole_matrix(planted, import_sets, samples_of):
    (sample,) = samples_of(import_sets(*planted(apps=50, screens=2)), where=["category!=music"])
    assert len(sample.ids) == 66
    expected = squareform(pair_distances(sample.vectors, *np.triu_indices(66, k=1)))
    np.testing.assert_allclose(all_distances(sample, in_process), expected, atol=1e-6)


def test_indexes_that_cannot_be_compared_are_refused(import_sets, samples_of, tmp_path):
    a, b = (import_sets({f"{app}/ios/1": np.eye(2)}, index=tmp_path / app / "index") for app in "ab")
    with pytest.raises(InputError, match=r"no set in .*a/index and also in .*b/index"):
        samples_of(a, b)
    with pytest.raises(InputError, match="more than once"):
        samples_of(a, a)
    with pytest.raises(InputError, match="2 or more apps"):
        study_retrieval(samples_of(a))
