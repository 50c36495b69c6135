from dataclasses import replace

from uiscope import Index
from uiscope.queries.consistency import Draft, Neighbour
from uiscope.queries.query_screens import indexed_query
from uiscope.queries.release import release
from uiscope.reports.media import Medium
from uiscope.reports.release import render_release


def test_a_misfit_stands_beside_its_nearest_screen_of_the_version_before(drawn_index):
    snapshot = Index.open(drawn_index).snapshot
    old, new = (indexed_query(snapshot, snapshot.resolve(f"coinfold/ios/{it}")) for it in ("1.9", "1.10"))
    misfit = Draft("card.png", -0.1, [Neighbour(old.screens[0], 0.5)], "It is the odd one out.", fits=False)
    answer = replace(release(snapshot, old, new), misfits=[misfit])
    page = render_release(snapshot, old, new, answer).decode()
    card = page[page.index("1 screen does not fit") :].partition("</article>")[0]
    assert misfit.explanation in card
    for subject, name in (new, "card.png"), (old, old.screens[0]):
        assert Medium(snapshot).shots(subject, [name])[name].picture in card


def test_a_release_claims_only_what_was_checked(drawn_index):
    snapshot = Index.open(drawn_index).snapshot
    old, new = (indexed_query(snapshot, snapshot.resolve(f"coinfold/ios/{it}")) for it in ("1.9", "1.10"))

    def page(subject):
        answer = release(snapshot, old, subject)
        return render_release(snapshot, old, subject, answer).decode()

    assert "Not checked: layout, orientation" in page(new)
    unchanged = page(old)
    assert "No new or changed screen to check" in unchanged
    assert "Checked:" not in unchanged
