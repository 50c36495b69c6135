from dataclasses import replace

from uiscope import Index
from uiscope.queries.consistency import Draft, Neighbour
from uiscope.queries.release import release
from uiscope.queries.subject import indexed_subject
from uiscope.reports.pictures import pictures
from uiscope.reports.release import write_release_page


def test_a_misfit_stands_beside_its_nearest_screen_of_the_version_before(drawn_index, tmp_path):
    snapshot = Index.open(drawn_index).snapshot
    old, new = (indexed_subject(snapshot, snapshot.resolve(f"coinfold/ios/{it}")) for it in ("1.9", "1.10"))
    misfit = Draft("card.png", -0.1, [Neighbour(old.screens[0], 0.5)], "It is the odd one out.")
    answer = replace(release(snapshot, old, new), misfits=[misfit])
    page = write_release_page(tmp_path / "page.html", snapshot, old, new, answer).read_text()
    card = page[page.index("1 screen does not fit") : page.index(misfit.explanation)]
    assert pictures(new, ["card.png"])["card.png"] in card
    assert pictures(old, old.screens[:1])[old.screens[0]] in card


def test_a_release_claims_only_what_was_checked(drawn_index, tmp_path):
    snapshot = Index.open(drawn_index).snapshot
    old, new = (indexed_subject(snapshot, snapshot.resolve(f"coinfold/ios/{it}")) for it in ("1.9", "1.10"))

    def page(subject):
        answer = release(snapshot, old, subject)
        return write_release_page(tmp_path / "page.html", snapshot, old, subject, answer).read_text()

    assert "Not checked: layout, orientation" in page(new)
    unchanged = page(old)
    assert "No new or changed screen to check" in unchanged
    assert "Checked:" not in unchanged
