import io

import numpy as np
import pytest
from PIL import Image

NEW, OLD = "coinfold/ios/1.10", "coinfold/ios/1.9"


def picture(service, path, **parameters):
    response = service.request("GET", path, params={"set": NEW, "screen": "home.png"} | parameters)
    assert response.headers["Content-Type"] == "image/jpeg"
    assert int(response.headers["Uiscope-Snapshot"]) == service.get("/v1/info")["snapshot"]
    return np.asarray(Image.open(io.BytesIO(response.content)), int)


@pytest.mark.parametrize(("version", "kept"), [("", "no-cache"), ("1", "max-age=3600")])
def test_a_browser_keeps_a_picture_only_under_a_versioned_address(service, version, kept):
    response = service.request(
        "GET", "/v1/thumbnail", params={"set": NEW, "screen": "home.png", "v": version}
    )
    assert response.headers["Cache-Control"] == f"private, {kept}"


@pytest.mark.parametrize(("path", "total"), [("/v1/apps", 8), ("/v1/sets", 9), ("/v1/screens", 53)])
def test_pages_join_up(service, path, total):
    whole = service.get(path, limit=200)
    pages = [service.get(path, offset=offset, limit=7) for offset in range(0, total + 7, 7)]
    assert {page["total"] for page in pages} == {total} == {len(whole["results"])}
    assert [row for page in pages for row in page["results"]] == whole["results"]


def test_an_app_shows_as_the_newest_version_that_passes(service):
    (card,) = service.get("/v1/apps", q="COIN finance", covers=2)["results"]
    assert (card["set"], card["versions"], card["covers"]) == (NEW, 2, ["card.png", "home.png"])
    assert [card["set"] for card in service.get("/v1/apps", where="version=1.9")["results"]] == [OLD]
    assert service.get("/v1/screens", q="coinfold", newest=True)["total"] == card["screens"]


def test_a_set_lists_its_screens_and_versions(service, drawn_catalogue):
    detail = service.get("/v1/set", set="Coinfold")
    assert detail["screen_names"] == sorted(file.name for file in (drawn_catalogue / NEW).iterdir())
    assert [card["set"] for card in detail["others"]] == [OLD, NEW]
    assert [row["screen"] for row in service.get("/v1/screens", set=NEW)["results"]] == detail["screen_names"]


def test_each_facet_value_counts_the_apps_that_choosing_it_would_show(service):
    facets = {it["column"]: it["values"] for it in service.get("/v1/facets", where="platform=ios")["facets"]}
    assert {value["value"] for value in facets["platform"]} == {"android", "ios"}
    for value in facets["category"]:
        where = ["platform=ios", f"category={value['value']}"]
        assert service.get("/v1/apps", where=where)["total"] == value["count"]


def test_pictures(service, drawn_catalogue):
    original = np.asarray(Image.open(drawn_catalogue / NEW / "home.png").convert("RGB"))
    plain, overlay = picture(service, "/v1/thumbnail"), picture(service, "/v1/overlay")
    assert np.abs(plain - original).mean() < 2 < np.abs(overlay - original).mean()
    assert picture(service, "/v1/overlay", small=True).shape[1] == 360
    assert picture(service, "/v1/thumbnail", small=True).shape[1] == 360
    detail = service.get("/v1/screen", set="coinfold", screen="home.png")
    assert (detail["set"], detail["height"], detail["width"]) == (NEW, *original.shape[:2])
    assert sum(detail["attention"]["quadrants"].values()) == pytest.approx(1, abs=1e-3)
    assert "home.png" in service.get("/v1/thumbnail", 404, set=NEW, screen="hom.png")["error"]
