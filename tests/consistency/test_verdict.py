"""Verdicts on generated vectors and plain drawings. benchmarks/fits.py measures them on real screens."""

import numpy as np
import pytest

from uiscope.consistency.likeness import OtherApps
from uiscope.consistency.reference import Reference, spread_rows
from uiscope.consistency.verdict import Judge
from uiscope.imaging.palette import palette
from uiscope.imaging.thumbnail import thumbnail

DIM = 128
BLUE, ORANGE, GREEN, GREY = (20, 100, 220), (220, 100, 20), (30, 170, 70), (90, 90, 90)


def app(number, count, seed=0, common=0.0):
    """Screens around the app's own direction. `common` adds one that all apps share, as without centring."""
    style = np.random.default_rng(number).normal(size=DIM)
    vectors = common + style + np.random.default_rng([number, seed, 1]).normal(size=(count, DIM))
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)


def others(apps=20, common=0.0):
    return OtherApps([app(100 + number, 8, common=common) for number in range(apps)], centred=not common)


def strangers(common=0.0):
    return np.vstack([app(500 + number, 2, common=common) for number in range(100)])


def share_fitting(judge, vectors):
    return np.mean([not verdict.reasons for verdict in judge.judge(vectors)])


def drawn(bar, background=(255, 255, 255), picture=None):
    pixels = np.full((320, 160, 3), background, np.uint8)
    pixels[:48] = pixels[272:304, 32:128] = bar
    if picture:
        pixels[96:208] = picture
    return palette(thumbnail(pixels))


def colour_verdict(own, draft):
    own = np.stack(own)
    judge = Judge(Reference.of(app(1, len(own))), others(), lambda rows: own[rows])
    return judge.judge(app(1, 1, seed=1), draft[None])[0]


@pytest.mark.parametrize("size", [4, 8, 60, 500])
@pytest.mark.parametrize("common", [0.0, 2.0])
def test_own_screens_fit_and_strangers_do_not_at_any_size_and_for_any_recipe(size, common):
    judge = Judge(Reference.of(app(1, size, common=common)), others(common=common))
    assert share_fitting(judge, app(1, 200, seed=1, common=common)) > 0.95
    assert share_fitting(judge, strangers(common)) < 0.15


@pytest.mark.parametrize("apps", [0, 1, 3])
@pytest.mark.parametrize("common", [0.0, 2.0])
def test_few_other_apps_or_none_will_do(apps, common):
    judge = Judge(Reference.of(app(1, 10, common=common)), others(apps, common))
    assert judge.likeness.apps == apps
    assert share_fitting(judge, app(1, 200, seed=1, common=common)) > 0.9
    assert share_fitting(judge, strangers(common)) < 0.2


def test_the_limit_rises_where_other_apps_look_like_the_set():
    reference = Reference.of(app(1, 10))
    cousins = [app(1, 8, seed=number + 1) + app(200 + number, 8) * 1.5 for number in range(10)]
    cousins = [sample / np.linalg.norm(sample, axis=1, keepdims=True) for sample in cousins]
    assert share_fitting(Judge(reference, others()), np.vstack(cousins)) > 0.8
    assert share_fitting(Judge(reference, OtherApps(cousins, True)), np.vstack(cousins)) < 0.2


def test_the_set_itself_under_another_name_is_no_other_app():
    judge = Judge(Reference.of(app(1, 10)), OtherApps([app(1, 10)], centred=True))
    assert judge.likeness.apps == 0
    assert share_fitting(judge, app(1, 100, seed=1)) > 0.95


def test_copies_of_one_screen_change_no_likeness():
    own, drafts = app(1, 8), app(1, 5, seed=1)
    plain = Judge(Reference.of(own), others())
    padded = Reference.of(np.vstack([own, *[own[:1]] * 30]))
    assert padded.distinct == 8
    assert Judge(padded, others()).likeness.measure(drafts) == pytest.approx(
        plain.likeness.measure(drafts), abs=0.02
    )


def test_unrelated_screens_give_finite_likenesses():
    judge = Judge(Reference.of(np.eye(5, DIM, dtype=np.float32)), OtherApps([], centred=True))
    assert np.isfinite(judge.likeness.measure(strangers())).all()


def test_only_a_signal_that_can_refuse_a_draft_counts_as_checked():
    def checked(bar):
        return Judge(Reference.of(app(1, 8)), others(), lambda rows: np.stack([drawn(bar)] * 8)).checked

    assert (checked(BLUE), checked(GREY)) == (["likeness", "palette"], ["likeness"])
    assert Judge(Reference.of(app(1, 8)), others()).checked == ["likeness"]


@pytest.mark.parametrize(
    ("draft", "reasons"),
    [
        ({"bar": BLUE}, []),
        ({"bar": (24, 104, 216)}, []),
        ({"bar": GREY}, []),
        ({"bar": BLUE, "picture": ORANGE}, []),
        ({"bar": BLUE, "background": (18, 18, 18)}, []),
        ({"bar": (138, 180, 248), "background": (18, 18, 18)}, []),
        ({"bar": ORANGE}, ["palette"]),
        ({"bar": (255, 150, 200)}, ["palette"]),
        ({"bar": ORANGE, "background": (18, 18, 18)}, ["palette"]),
    ],
)
def test_only_a_displaced_brand_colour_clashes(draft, reasons):
    assert colour_verdict([drawn(BLUE)] * 8, drawn(**draft)).reasons == reasons


def test_an_app_with_themes_may_have_one_more():
    themes = [drawn(bar) for bar in (BLUE, GREEN, (220, 20, 100), (100, 20, 220), (220, 200, 20))]
    reference = Reference.of(app(1, 5))
    themed = Judge(reference, others(), lambda rows: np.stack(themes))
    plain = Judge(reference, others(), lambda rows: np.stack(themes[:1] * 5))
    assert themed.colours.limit > plain.colours.limit + 0.3


def test_a_grey_set_has_no_colour_to_displace():
    assert colour_verdict([drawn(GREY)] * 8, drawn(ORANGE)).clash.size == 0


def test_a_large_sets_clash_points_at_its_own_row():
    own = [drawn(GREY)] * 200
    own[100:] = [drawn(BLUE)] * 100
    clash = colour_verdict(own, drawn(ORANGE)).clash
    assert own[clash.missing.row][clash.missing.hue, clash.missing.tone] > 0


def test_spread_rows():
    assert spread_rows(3, 8).tolist() == [0, 1, 2]
    assert spread_rows(100, 4).tolist() == [0, 25, 50, 75]
