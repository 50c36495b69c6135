import http.client
import io
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from ipaddress import ip_address

import psutil
import pytest
import requests
from PIL import Image
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException

from uiscope.errors import InputError
from uiscope.service import access, limits, local
from uiscope.service.guard import UploadShare

NEW = "coinfold/ios/1.10"
THUMBNAIL = f"/v1/thumbnail?set={NEW}&screen=home.png"


@pytest.fixture
def home(drawn_catalogue):
    return drawn_catalogue / NEW / "home.png"


def blank_png(width, height):
    Image.new("1", (width, height)).save(file := io.BytesIO(), "PNG")
    return "blank.png", file.getvalue()


def test_every_port_is_on_loopback(service):
    processes = psutil.Process(service.process.pid).children(recursive=True)
    listening = [it for process in processes for it in process.net_connections() if it.status == "LISTEN"]
    assert int(service.url.rpartition(":")[2]) in {it.laddr.port for it in listening}
    assert all(ip_address(it.laddr.ip.removeprefix("::ffff:")).is_loopback for it in listening)


@pytest.mark.parametrize(
    "options", [["--host", "0.0.0.0"], ["--host", ""], ["--allow-host", "design.example"]]
)
def test_it_refuses_to_be_reachable_without_a_token(cli, monkeypatch, tmp_path, options):
    monkeypatch.setenv("UISCOPE_TOKEN", " ")
    assert "UISCOPE_TOKEN" in cli("serve", tmp_path, *options, status=2)


def test_it_names_a_missing_index_or_a_taken_port(service, cli, tmp_path):
    assert "no index" in cli("serve", tmp_path, status=2)
    assert "Cannot listen" in cli("serve", service.index, "--port", service.url.rpartition(":")[2], status=2)


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_a_port_is_taken_from_the_moment_that_a_command_starts(host):
    with local._reserve("127.0.0.1", 0) as first:
        address = first.getsockname()
        with pytest.raises(InputError, match="Cannot listen"):
            local._reserve(host, address[1])
        # Serve can still listen. It closes a connection first, which leaves that in TIME_WAIT.
        with socket.create_server(address, reuse_port=True) as serve, socket.create_connection(address):
            serve.accept()[0].close()
    local._reserve(host, address[1]).close()


def test_only_the_health_check_and_signing_in_need_no_token(service):
    routes = [(method, path) for path, it in service.get("/openapi.json")["paths"].items() for method in it]
    routes += [("get", path) for path in ("/", "/page/index.html", "/docs", "/openapi.json", THUMBNAIL)]
    for headers in ({}, {"Authorization": "Bearer wröng"}, {"Cookie": f"{access.COOKIE}=9999999999.00"}):
        admitted = {
            (method, path)
            for method, path in routes
            if requests.request(method, service.url + path, headers=headers).status_code != 401
        }
        assert admitted == {("get", "/healthz"), ("post", "/v1/session")}


def test_signing_in_lets_a_browser_load_pictures(service):
    browser = requests.Session()
    assert "Sign in" in browser.get(service.url).text
    assert browser.post(f"{service.url}/v1/session", json={"token": "\ud800"}).status_code in (401, 422)
    assert browser.get(service.url + THUMBNAIL).status_code == 401
    cookie = browser.post(f"{service.url}/v1/session", json={"token": service.token}).headers["Set-Cookie"]
    assert "HttpOnly" in cookie and "SameSite=lax" in cookie and service.token not in cookie
    picture = browser.get(service.url + THUMBNAIL)
    assert (picture.status_code, picture.headers["Vary"]) == (200, "Cookie")
    browser.delete(f"{service.url}/v1/session")
    assert browser.get(service.url + THUMBNAIL).status_code == 401


def test_signing_out_ends_every_copy_of_a_cookie_and_no_other_session(service):
    def sign_in(cookies=None):
        answer = requests.post(f"{service.url}/v1/session", json={"token": service.token}, cookies=cookies)
        return answer.cookies.get_dict()

    def statuses(*jars):
        return [requests.get(service.url + THUMBNAIL, cookies=cookies).status_code for cookies in jars]

    earlier, colleague = sign_in(), sign_in()
    mine = sign_in(earlier)
    assert statuses(mine, colleague) == [200, 200]
    requests.delete(f"{service.url}/v1/session", cookies=mine).raise_for_status()
    assert statuses(earlier, mine, colleague) == [401, 401, 200]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:1"}, 200),
        ({"Host": "[::1]:1", "Origin": "http://[::1]:1"}, 200),
        ({"Host": "other.example"}, 403),
        ({"Host": "127.0.0.1.other.example"}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_host_and_origin(service, headers, status):
    assert service.request("GET", "/v1/info", headers).status_code == status


def test_a_proxy_may_be_named():
    headers = Headers({"host": "Design.example:443", "origin": "https://Design.example:443"})
    assert access.Access("token", frozenset()).foreign(headers)
    assert not access.Access("token", frozenset({"design.example"})).foreign(headers)


def test_no_parameter_is_read_as_a_path_or_url(service, home):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        for name in (str(home), str(home.parent), f"http://127.0.0.1:{listener.getsockname()[1]}/a.png"):
            for path in ("/v1/apps/similar", "/v1/classify", "/v1/consistency"):
                service.get(path, 404, set=name)
            service.get("/v1/compare", 404, a=NEW, b=name)
            service.get("/v1/diff", 404, a=NEW, b=name)
            service.get("/v1/screens/similar", 422, image=name)
            service.post("/v1/screens/similar", {"image": [(None, name)]}, 422)
            service.post("/v1/screens/similar", {"image": [(name, b"")]}, 422)
            service.post("/v1/saliency", {"image": [home]}, 422, model=name)
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert service.request("GET", "/page/..%2Fweb.py").status_code == 404


def test_limits(service, home):
    small, large = blank_png(8, 8), blank_png(6000, 6000)
    assert "200" in service.get("/v1/apps/similar", 422, set=NEW, k=201)["error"]
    assert '"kk"' in service.get("/v1/apps/similar", 422, set=NEW, kk=3)["error"]
    assert "1000" in service.get("/v1/screens/similar", 422, text="a" * 1001)["error"]
    assert "empty" in service.get("/v1/screens/similar", 422, text=" ")["error"]
    assert "Either" in service.post("/v1/apps/similar", {"screen": [home]}, 422, set=NEW)["error"]
    assert "65 files" in service.post("/v1/apps/similar", {"screen": [small] * 65}, 422)["error"]
    assert "in all" in service.post("/v1/apps/similar", {"screen": [large] * 9}, 422)["error"]
    assert "7000 x 7000" in service.post("/v1/saliency", {"image": [blank_png(7000, 7000)]}, 422)["error"]


def test_a_large_body_is_refused_before_it_is_sent(service):
    with closing(http.client.HTTPConnection(service.url.removeprefix("http://"), timeout=30)) as connection:
        headers = {"Authorization": f"Bearer {service.token}", "Content-Length": limits.BODY_BYTES + 1}
        connection.request("POST", "/v1/saliency", headers=headers)
        assert connection.getresponse().status == 413


def test_a_body_of_no_stated_length_is_counted(service):
    head = b'--x\r\nContent-Disposition: form-data; name="image"; filename="a"\r\n\r\n'
    chunks = iter([head, *[bytes(2**20)] * 64, b"\r\n--x--\r\n"])
    headers = {"Content-Type": "multipart/form-data; boundary=x"}
    assert service.request("POST", "/v1/saliency", headers, data=chunks).status_code == 413


def test_uploads_and_answers_may_be_large(service):
    Image.effect_noise((2000, 3000), 80).save(file := io.BytesIO(), "BMP")
    noise = "noise.bmp", file.getvalue()
    results = service.post("/v1/saliency", {"image": [noise] * 4})["results"]
    assert sum(len(it["picture"] + it["overlay"]) for it in results) > 5e6  # gRPC's own limit is 4 MB.
    assert service.post("/v1/apps/similar", {"screen": [noise] * 6})["results"]


def test_uploads_share_a_bounded_memory():
    shares = []
    shares += [UploadShare(shares), UploadShare(shares)]
    shares[0].grow(limits.UPLOAD_MEMORY - 1)
    with pytest.raises(HTTPException, match="503"):
        shares[1].grow(2)
    shares[1].grow(1)


@pytest.mark.parametrize("path", ["/v1/screens/similar", "/v1/saliency"])
def test_a_bad_upload_fails_alone(service, home, path):
    good, bad = sorted(home.parent.iterdir()), ("cut.png", home.read_bytes()[:3000])
    alone = [service.post(path, {"image": [file]}) for file in good]
    with ThreadPoolExecutor(12) as pool:
        pairs = [
            (
                pool.submit(service.post, path, {"image": [file]}),
                pool.submit(service.post, path, {"image": [bad]}, 422),
            )
            for file in good
        ]
    assert [answer.result() for answer, _ in pairs] == alone
    assert all(error.result()["error"].count("cut.png: damaged PNG") for _, error in pairs)


def test_names_stay_text(service, home):
    name = "<img src=x onerror=alert(1)> é\N{CAT}.png"
    response = service.request("POST", "/v1/screens/similar", files={"image": (name, home.read_bytes())})
    assert response.json()["like"] == [name]
    error = service.request("GET", "/v1/set", params={"set": f"{name}\r\nSet-Cookie: a=b"})
    for reply in (response, error):
        assert reply.headers["Content-Type"] == "application/json"
        assert reply.headers["X-Content-Type-Options"] == "nosniff"
        assert "Set-Cookie" not in reply.headers and "onerror" not in str(reply.headers)
