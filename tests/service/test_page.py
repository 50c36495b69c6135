"""The page as people use it: headless Chromium against Ray Serve and the drawn catalogue."""

import base64
import re
import shutil
from dataclasses import replace
from pathlib import Path
from urllib.parse import parse_qs, quote, unquote_plus

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

import uiscope
from uiscope.queries.asking import load_arguments
from uiscope.queries.question import find_question
from uiscope.reports.media import Medium
from uiscope.reports.views import render_view

OFFLINE = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
OFFLINE += ["--disable-component-update", "--disable-sync"]
PHONE = {"width": 360, "height": 740}
APP, OLDER, OTHER = "coinfold/ios/1.10", "coinfold/ios/1.9", "tallybank/android/4.2"
MARKUP = '<img src=x onerror="alert(1)"><b>&amp; #50%?'

# Each view's address, the route that it cannot do without, and something that only its content has.
VIEWS = {
    "apps": ("", "apps", "a.app"),
    "screens": ("screens", "screens", "a.screen"),
    "search": ("search?text=a+map", "screens/similar", "a.screen"),
    "app": (f"app/{APP}/screens", "set", ".pick"),
    "similar": (f"app/{APP}/similar", "apps/similar", "a.app"),
    "consistency": (f"app/{APP}/consistency", "consistency", ".standing"),
    "versions": (f"app/{APP}/versions", "diff", ".figures"),
    "compare": (f"compare?a={APP}&b={OTHER}", "compare", ".pair"),
    "screen": (f"screen/{APP}/card.png", "saliency", ".attention"),
    "drafts": ("drafts", "apps", ".picker .named"),
}

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("needs Chromium: put `chromium` on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=OFFLINE)


@pytest.fixture(scope="module")
def signed_in(browser, service):
    context = browser.new_context()
    context.set_default_timeout(30_000)
    assert context.request.post(f"{service.url}/v1/session", data={"token": service.token}).ok
    return context


@pytest.fixture
def page(signed_in, service):
    """A tab with `visit(address)`. No script may fail, break the policy or ask another host."""
    page, faults = signed_in.new_page(), []
    own = (f"{service.url}/", f"blob:{service.url}/", "data:")
    page.on("pageerror", faults.append)
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
    page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
    page.visit = lambda view: page.goto(f"{service.url}/#/{view}")
    yield page
    page.unroute_all(behavior="ignoreErrors")
    page.close()
    assert not faults


def route_of(name):
    return re.compile(rf"/(v1|views)/{name}\?")


def show_instead(page, route, html):
    page.route(route_of(route), lambda request: request.fulfill(body=html, content_type="text/html"))


def fragment(index, command, edit=lambda answer: answer, **given):
    """As a service on `index` would draw it, after an `edit` of the answer."""
    snapshot, question = uiscope.Index.open(index).snapshot, find_question(command)
    arguments = load_arguments(snapshot, question, given)
    answer = edit(question.ask(snapshot, arguments))
    return render_view(Medium(snapshot, served=True), command, arguments, answer)


def parameters(page):
    return parse_qs(page.url.partition("?")[2])


def settle(page):
    expect(page.locator("main > *")).to_be_visible()
    expect(page.locator('[aria-busy="true"]')).to_have_count(0)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def tab_to(page, target):
    expect(target).to_be_visible()
    for _ in range(60):
        page.keyboard.press("Tab")
        if target.evaluate("element => element === document.activeElement"):
            return
    pytest.fail(f"Tab never reaches {target}")


def drop(page, files):
    """`files` maps names to paths."""
    script = """files => {
        const dataTransfer = new DataTransfer();
        for (const [name, data] of files) {
            const bytes = Uint8Array.from(atob(data), letter => letter.charCodeAt(0));
            dataTransfer.items.add(new File([bytes], name));
        }
        document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true, cancelable: true}));
    }"""
    settle(page)
    page.evaluate(
        script, [(name, base64.b64encode(path.read_bytes()).decode()) for name, path in files.items()]
    )


def expect_apps(page, results):
    expect(page.locator("a.app b")).to_have_text([result["metadata"]["name"] for result in results])
    expect(page.locator("a.app .badge")).to_have_text([f"distance {it['distance']:.3f}" for it in results])


def expect_screens(page, results):
    expect(page.locator("a.screen").first).to_be_visible()
    links = page.locator("a.screen").evaluate_all("cards => cards.map(card => card.hash)")
    assert links[: len(results)] == [f"#/screen/{found['set']}/{quote(found['screen'])}" for found in results]


@pytest.mark.parametrize("view", VIEWS)
def test_a_view_loads_fails_recovers_and_fits_a_phone(page, view):
    address, route, content = VIEWS[view]
    held = []
    page.set_viewport_size(PHONE)
    page.route(route_of(route), lambda request: held.append(request), times=1)
    with page.expect_request(route_of(route)):
        page.visit(address)
    while not held:
        page.wait_for_timeout(10)
    expect(page.locator(".skeleton").first).to_be_visible()

    held[0].fulfill(status=500, json={"error": MARKUP})
    expect(page.get_by_role("alert")).to_contain_text(MARKUP)

    button(page, "Try again").click()
    expect(page.locator(content).first).to_be_visible()
    settle(page)
    expect(page.get_by_role("alert")).to_have_count(0)
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]


@pytest.mark.parametrize(
    ("address", "words"),
    [
        ("?where=category=Chess", "Nothing passes these filters"),
        ("search", "Search every screen"),
        ("search?text=map&where=category=Chess", "Nothing passes these filters"),
        ("search?upload=gone", "Drop the screenshot again"),
        ("drafts?upload=gone", "Drop the drafts again"),
        (f"app/{OTHER}/versions", "Only one version"),
        ("compare", "Nothing to compare"),
        ("app/coinfeld", 'No set "coinfeld"'),
        ("%E0/nowhere", "There is no page at this address"),
    ],
)
def test_an_address_with_nothing_to_show_says_why(page, address, words):
    page.visit(address)
    expect(page.locator(".state")).to_contain_text(words)


def test_a_busy_service_is_asked_again(page):
    busy = {"status": 503, "headers": {"Retry-After": "1"}, "json": {"error": "Busy."}}
    page.route(route_of("apps"), lambda request: request.fulfill(**busy), times=1)
    page.visit("")
    expect(page.locator("a.app").first).to_be_visible()


def test_filters_outlast_a_reload_and_going_back(page):
    page.visit("")
    button(page, "Music").click()
    button(page, "iOS").click()
    expect(page.locator("a.app b")).to_have_text(["Tunelark"])
    page.reload()
    page.locator("a.app").click()
    expect(page.locator("h1")).to_have_text("Tunelark")
    page.go_back()
    expect(button(page, "Music")).to_have_attribute("aria-pressed", "true")
    button(page, "iOS").click()
    expect(page.locator("a.app b")).to_have_text(["Hushwave", "Tunelark"])


def test_scrolling_brings_every_screen_once(page, service):
    listing = service.get("/v1/screens", newest="true", limit=200)
    page.route(
        route_of("screens"), lambda it: it.continue_(url=it.request.url.replace("limit=48", "limit=30"))
    )
    page.visit("screens")
    expect(page.locator("a.screen")).to_have_count(30)
    page.locator("a.screen").last.scroll_into_view_if_needed()
    expect(page.locator("a.screen")).to_have_count(listing["total"])
    expect_screens(page, listing["results"])
    expect(button(page, "Show more")).to_have_count(0)


def test_search_by_words_from_the_keyboard(page, service):
    page.visit("drafts")
    settle(page)
    page.keyboard.type("/a map\n")
    expect_screens(page, service.get("/v1/screens/similar", text="a map")["results"])
    tab_to(page, page.get_by_label("Refine with words"))
    page.keyboard.type("purple")
    button(page, "Without").press("Enter")
    expect(page.locator(".term")).to_have_text(["a map", "not purple"])
    expect_screens(page, service.get("/v1/screens/similar", text="a map", not_text="purple")["results"])


def test_a_dropped_screenshot_finds_itself(page, drawn_catalogue):
    page.visit("")
    drop(page, {"mine.png": drawn_catalogue / APP / "card.png"})
    expect_screens(page, [{"set": APP, "screen": "card.png"}])


def test_a_recipe_that_draws_a_device_is_told_which(page, drawn_catalogue):
    page.route(route_of("info"), lambda request: request.fulfill(json={"recipe": {"augment": "mockup"}}))
    page.visit("search")
    drop(page, {"mine.png": drawn_catalogue / APP / "card.png"})
    with page.expect_request(re.compile("screens/similar.*platform=android")) as search:
        page.get_by_label("Your screenshot is from").select_option("Android")
    assert search.value.response().ok


def test_a_screen_leads_to_its_like_in_other_apps_by_a_filter_that_shows(page):
    page.visit(f"screen/{APP}/card.png")
    expect_screens(page, [{"set": OTHER, "screen": "card.png"}])
    page.get_by_text("Filter these").click()
    button(page, "app is not coinfold").click()
    expect_screens(page, [{"set": APP, "screen": "card.png"}])


@pytest.mark.parametrize(
    ("action", "role", "more"),
    [("Focus", "focus", {}), ("Ignore", "ignore", {}), ("Search as a flow", "only", {"flow": "true"})],
)
def test_screens_selected_by_keyboard_steer_similar_apps(page, service, action, role, more):
    emphasis = {role: ["card.png", "settings.png"], **more}
    page.visit(f"app/{APP}")
    for target in ("Select card", "Select settings", action):
        tab_to(page, button(page, target))
        page.keyboard.press("Space")
    results = service.get("/v1/apps/similar", set=APP, **emphasis)["results"]
    assert results != service.get("/v1/apps/similar", set=APP)["results"]
    expect_apps(page, results)

    page.locator("a.app").first.click()
    plan = service.get("/v1/compare", a=APP, b=results[0]["set"], **emphasis)
    expect(page.locator(".figures dd")).to_have_text(f"{plan['distance']:.3f}")
    closest = {match["a"]: match["b"] for match in reversed(plan["matches"])}
    shown = [name + ".png" for name in page.locator(".heading ~ .pair-grid .screen b").all_text_contents()]
    assert dict(zip(shown[::2], shown[1::2], strict=True)) == closest


def test_consistency_badges_the_answers_outliers_and_no_others(page, service):
    answer = service.get("/v1/consistency", set=APP)
    page.visit(f"app/{APP}/consistency")
    expect_screens(page, [{"set": APP, **screen} for screen in answer["screens"]])
    badged = page.locator("a.screen", has_text="Outlier")
    assert not any(screen["outlier"] for screen in answer["screens"])
    expect(badged).to_have_count(0)

    def with_outlier(answer):
        answer.screens[1] = replace(answer.screens[1], outlier=True)
        return answer

    show_instead(page, "consistency", fragment(service.index, "consistency", with_outlier, set=APP))
    page.reload()
    expect(badged.locator("b")).to_have_text([answer["screens"][1]["screen"][:-4]])


def test_versions_show_what_was_added_and_mark_what_changed(page, service):
    page.visit(f"app/{APP}/versions")
    expect(page.locator("section", has_text="Added").locator("b")).to_have_text(["card"])

    answer = service.get("/v1/diff", a=OTHER, b=APP)
    show_instead(page, "diff", service.request("GET", "/views/diff", params={"a": OTHER, "b": APP}).text)
    page.reload()
    change = answer["changed"][0]
    page.locator(".change").first.scroll_into_view_if_needed()
    after = page.locator(".change").first.get_by_label("After", exact=True)
    sheet = after.locator("image").bounding_box()
    mark = after.locator(".region").first.evaluate("it => it.getBoundingClientRect()")
    mark = {side: mark[side] for side in sheet}
    scale = service.get("/v1/screen", set=APP, screen=change["b"])["width"] / sheet["width"]
    mark |= {"x": mark["x"] - sheet["x"], "y": mark["y"] - sheet["y"]}
    assert {side: scale * value for side, value in mark.items()} == pytest.approx(change["regions"][0], abs=8)


def test_versions_scroll_a_long_capture_to_its_change(page, service, tmp_path):
    for version in "old", "new":
        capture = Image.new("RGB", (540, 6000), "white")
        capture.paste("teal" if version == "old" else "black", (100, 5000, 200, 5040))
        (tmp_path / version).mkdir()
        capture.save(tmp_path / version / "feed.png")
    show_instead(page, "diff", fragment(service.index, "diff", a=tmp_path / "old", b=tmp_path / "new"))
    page.set_viewport_size({"width": 1280, "height": 1600})
    page.visit(f"app/{APP}/versions")
    expect(page.locator(".region").last).to_be_in_viewport()
    expect(page.get_by_label("Close-up, after")).to_be_visible()


def test_versions_name_the_files_that_were_not_compared(page, service, drawn_catalogue):
    files = [("home.png", (drawn_catalogue / APP / "home.png").read_bytes()), ("card.png", b"")]
    assert "card.png" not in service.post("/v1/diff", {"screen": files}, a=APP, pair="name")["removed"]
    upload = {"params": {"a": APP, "pair": "name"}, "files": [("screen", file) for file in files]}
    show_instead(page, "diff", service.request("POST", "/views/diff", **upload).text)
    page.visit(f"app/{APP}/versions")
    expect(page.locator("section", has_text="Not compared")).to_contain_text(
        re.compile("card.png.*empty file")
    )


def test_drafts_get_verdicts_and_a_bad_file_is_named(page, drawn_catalogue):
    own, foreign = drawn_catalogue / APP / "card.png", next((drawn_catalogue / "hushwave").rglob("pl*.png"))
    page.visit(f"app/{APP}")
    drop(page, {"own.png": own, f"{MARKUP}.png": foreign, "notes.png": drawn_catalogue / "apps.csv"})
    expect(page.get_by_role("alert")).to_contain_text("notes.png")
    page.get_by_label("Remove notes.png").click()
    expect(page.locator(".drafts .badge")).to_have_text(["Fits", "Does not fit"])
    expect(page.locator(".evidence b").first).to_have_text("card")
    expect(page.get_by_text("Not checked: layout, orientation")).to_be_visible()
    page.locator(".drafts button", has_text=MARKUP).click()
    expect(page.locator(".verdict")).to_have_text("Does not fit")
    expect(page.get_by_alt_text("Predicted attention")).to_be_visible()
    button(page, "Heat map").click()
    expect(page.get_by_alt_text("Predicted attention")).to_be_hidden()


def test_a_box_by_mouse_and_by_keyboard_gets_the_services_share(page, service, drawn_catalogue):
    draft = drawn_catalogue / APP / "card.png"
    width, height = Image.open(draft).size

    def expect_box(*edges):
        expect(page.locator(".box-label")).not_to_be_empty()
        left, top, right, bottom = map(float, parameters(page)["box"][0].split(","))
        assert (left, top, right, bottom) == pytest.approx(edges, abs=0.005)
        box = f"{left * width},{top * height},{(right - left) * width},{(bottom - top) * height}"
        answer = service.post("/v1/saliency", {"image": [draft]}, box=box, pictures="false")
        shown = int(page.locator(".reading dd").first.text_content().rstrip("%"))
        assert shown == pytest.approx(100 * answer["results"][0]["boxes"][0]["share"], abs=0.6)

    page.set_viewport_size({"width": 1280, "height": 1000})
    page.visit("drafts")
    with page.expect_file_chooser() as dialog:
        button(page, "Choose files").press("Enter")
    dialog.value.set_files(draft)
    sheet = page.locator(".canvas .sheet").bounding_box()
    page.mouse.move(sheet["x"] + 0.7 * sheet["width"], sheet["y"] + 0.5 * sheet["height"])
    page.mouse.down()
    page.mouse.move(sheet["x"] + 0.1 * sheet["width"], sheet["y"] + 0.1 * sheet["height"])
    page.mouse.up()
    expect_box(0.1, 0.1, 0.7, 0.5)

    for key in ["ArrowLeft"] * 8 + ["Shift+ArrowRight"] * 5:
        page.keyboard.press(key)
    expect_box(0, 0.1, 0.7, 0.5)
    page.keyboard.press("Delete")
    expect(page.locator(".box")).to_be_hidden()
    page.keyboard.press("Enter")
    expect(page.locator(".box")).to_be_focused()


def test_names_stay_text_and_survive_in_addresses(page):
    def rename(request):
        response = request.fetch()
        answer = response.json()
        for card in answer.get("results", [answer]):
            card["metadata"] = {"name": MARKUP, "category": MARKUP}
        request.fulfill(response=response, json=answer)

    page.route(route_of("(apps|set)"), rename)
    page.visit("")
    page.locator("a.app", has_text=MARKUP).first.click()
    expect(page.locator("h1")).to_have_text(MARKUP)
    page.get_by_role("searchbox").fill(MARKUP)
    page.keyboard.press("Enter")
    page.reload()
    expect(page.locator(".term")).to_have_text(MARKUP)


def test_only_the_services_views_become_markup():
    modules = list((Path(uiscope.__file__).parent / "service" / "page").rglob("*.js"))
    sinks = re.compile(r"(inner|outer|Adjacent|set)HTML|document\.write|DOMParser|ContextualFragment|srcdoc")
    assert modules
    assert [module.name for module in modules if sinks.search(module.read_text())] == ["answers.js"]


@pytest.mark.parametrize(
    ("view", "command", "given"),
    [
        ("similar", "apps", {"set": f"{MARKUP}a"}),
        ("compare", "compare", {"a": f"{MARKUP}a", "b": f"{MARKUP}b"}),
        ("versions", "diff", {"a": f"{MARKUP}a", "b": f"{MARKUP}b"}),
        ("consistency", "consistency", {"set": f"{MARKUP}a"}),
        ("search", "screens", {"screen": (f"{MARKUP}a", "000")}),
    ],
)
def test_names_stay_text_in_views_and_their_links(page, import_sets, view, command, given):
    sets = {f"{MARKUP}{app}/ios/1": np.eye(3) for app in "ab"}
    index = import_sets(sets, {name: {"name": MARKUP, "category": MARKUP} for name in sets})
    address, route, _ = VIEWS[view]
    show_instead(page, route, fragment(index, command, **given))
    page.visit(address)
    expect(page.locator("main")).to_contain_text(MARKUP)
    expect(page.locator("[onerror]")).to_have_count(0)
    link = page.locator(".list a").first.get_attribute("href")
    assert MARKUP in unquote_plus(link)


@pytest.mark.parametrize(
    ("view", "command", "given"),
    [
        ("similar", "apps", {"set": APP, "k": 12}),
        ("compare", "compare", {"a": APP, "b": OTHER}),
        ("versions", "diff", {"a": OLDER, "b": APP}),
        ("consistency", "consistency", {"set": APP}),
        ("search", "screens", {"screen": (APP, "card.png"), "k": 96}),
    ],
)
def test_the_page_and_the_report_show_the_same_words(page, browser, service, tmp_path, view, command, given):
    uiscope.Index.open(service.index).ask(command, html=tmp_path / "report.html", **given)
    with browser.new_context(java_script_enabled=False, viewport=PHONE) as context:
        report = context.new_page()
        report.goto((tmp_path / "report.html").as_uri())
        assert report.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
        assert report.locator("a[href], img:not([src^='data:'])").count() == 0
        *words, snapshot = report.locator("main > :not(header, .brand, .terms)").all_text_contents()
    page.set_viewport_size({"width": 1280, "height": 9000})
    page.visit(f"search?screen={APP}/card.png" if view == "search" else VIEWS[view][0])
    expect(page.locator(".list").first).to_be_visible()
    expect(button(page, "Show more")).to_have_count(0)
    served = page.locator(".slot > .stack > *").all_text_contents()
    assert re.sub(r"\s", "", "".join(served)) == re.sub(r"\s", "", "".join(words))
    assert len(" ".join(words).split()) > 30 and snapshot.startswith("Snapshot")


def test_a_long_list_grows_as_it_is_scrolled(page, import_sets):
    index = import_sets({"big/ios/1": np.random.default_rng(0).normal(size=(2000, 8))})
    show_instead(page, "consistency", fragment(index, "consistency", set="big"))
    page.visit(VIEWS["consistency"][0])
    expect(page.locator("a.screen")).to_have_count(48)
    page.locator("a.screen").last.scroll_into_view_if_needed()
    expect(page.locator("a.screen")).to_have_count(96)


def test_views_need_the_token_and_are_no_part_of_the_api(service):
    asked = {"params": {"a": OLDER, "b": APP}}
    assert service.request("GET", "/views/diff", {"Authorization": ""}, **asked).status_code == 401
    assert service.request("GET", "/views/diff", **asked).headers["content-type"].startswith("text/html")
    assert "html" in service.get("/v1/diff", 422, a=OLDER, b=APP, html="true")["error"]
    assert not any(path.startswith("/views") for path in service.get("/openapi.json")["paths"])


def test_wide_tall_and_missing_pictures_keep_the_grid(page, tmp_path):
    for screen, size in {"card": (1600, 540), "settings": (540, 9000)}.items():
        Image.new("RGB", size, "teal").save(path := tmp_path / f"{screen}.jpg")
        page.route(
            re.compile(f"thumbnail.*={screen}"), lambda request, _, path=path: request.fulfill(path=path)
        )
    page.route(re.compile("thumbnail.*=sign"), lambda request: request.fulfill(status=404))
    page.visit(f"app/{APP}")
    expect(page.locator(".shot.wide, .shot.missing")).to_have_count(2)
    expect(page.locator(".shot.waiting")).to_have_count(0)
    sizes = page.locator(".pick").evaluate_all("all => all.map(it => [it.offsetWidth, it.offsetHeight])")
    assert len({width for width, _ in sizes}) == 1
    assert all(1.7 < height / width < 2.2 for width, height in sizes)


def test_signing_in_keeps_the_address_and_signing_out_ends_it(browser, service):
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(f"{service.url}/#/app/{OLDER}/screens")
        token = page.locator("input[type=password]")
        token.fill("wrong")
        token.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("token")
        token.fill(service.token)
        token.press("Enter")
        expect(page.locator("h1")).to_have_text("Coinfold")
        expect(page.locator(".shot:not(.waiting, .missing)").first).to_be_visible()
        picture = page.locator(".shot:not(.waiting, .missing) img").first.evaluate("it => it.src")
        button(page, "Sign out").click()
        expect(token).to_be_visible()
        assert page.goto(picture).status == 401
