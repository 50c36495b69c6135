"""Downloads from a stand-in for the model hub, and through a stand-in for a proxy, both on loopback."""

import hashlib
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

SAFE, PICKLED = "open_clip_model.safetensors", "open_clip_pytorch_model.bin"
REVISION = "a6f597a30f7b82c51704746581f9a4e41421e878"
CONFIG = b'{"model_cfg": {"embed_dim": 8, "vision_cfg": {}}}'
PINNED, UNPINNED = "hf-hub:timm/vit_base_patch32_clip_224.openai", "hf-hub:some/model"


def sha256(data):
    return hashlib.sha256(data).hexdigest()


class Hub(BaseHTTPRequestHandler):
    """Answers for each of the server's `files` with its bytes, or with its status."""

    def do_HEAD(self):
        found = self.server.files.get(self.path.rpartition("/")[2], 404)
        status, body = (found, b"") if isinstance(found, int) else (200, found)
        self.send_response(status)
        headers = {"Content-Length": len(body), "ETag": sha256(body), "X-Repo-Commit": REVISION}
        for name, value in (headers | ({"X-Error-Code": "EntryNotFound"} if status == 404 else {})).items():
            self.send_header(name, value)
        self.end_headers()
        return body

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def do_CONNECT(self):
        self.send_error(407)


@pytest.fixture
def hub(tmp_path):
    """`hub(files, code)` is the last line that `code` prints, with empty caches at first."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    address = f"127.0.0.1:{server.server_port}"
    own = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    own |= {"HF_HOME": str(tmp_path / "hub"), "UISCOPE_CACHE": str(tmp_path / "cache")}

    def run(files, code, through_proxy=False):
        server.files = {"open_clip_config.json": CONFIG} | files
        route = {"HF_ENDPOINT": f"http://{address}"}
        if through_proxy:
            route = {"HF_ENDPOINT": f"https://{address}", "HTTPS_PROXY": f"http://{address}"}
        script = f"from uiscope.encoding.weights import *\n{code}"
        done = subprocess.run([sys.executable, "-c", script], env=own | route, capture_output=True, text=True)
        return (done.stderr if done.returncode else done.stdout).strip().rpartition("\nuiscope.")[2]

    yield run
    server.shutdown()


def hash_of(model):
    return f"print(resolve(model={model!r}).weights_sha256)"


@pytest.mark.parametrize(("model", "status"), [("ViT-B-32/openai", 403), (PINNED, 404), (UNPINNED, 403)])
def test_a_failed_download_never_becomes_the_pickled_weights(hub, model, status):
    assert hub({SAFE: status, PICKLED: b"pickled"}, hash_of(model)).startswith(
        "errors.Failure: Could not download"
    )


def test_a_model_with_only_pickled_weights_uses_them(hub):
    assert hub({PICKLED: b"pickled"}, hash_of(UNPINNED)) == sha256(b"pickled")


def test_pinned_weights_with_another_hash_are_refused(hub):
    assert f"has SHA-256 {sha256(b'other')}, and should have e6d1bd77" in hub(
        {SAFE: b"other"}, hash_of(PINNED)
    )


def test_an_index_made_from_pickled_weights_keeps_them(hub):
    recipe = f"Recipe('fast', 8, {PINNED!r}, 'crop', {sha256(b'pickled')!r}, True, Preprocessing(*[1] * 7))"
    assert hub({SAFE: 403, PICKLED: b"pickled"}, f"print(checkpoint_of({recipe}).weights.name)") == PICKLED


def test_a_damaged_or_deleted_download_is_fetched_again(hub):
    code = f"""
from uiscope.runtime.downloads import HubFile
file = HubFile("some/model", "weights", {REVISION!r}, {sha256(b"right")!r})
file.fetch().write_bytes(b"damaged")
mended = file.fetch().read_text()
file.fetch().resolve().unlink()
print(mended, file.fetch().read_text())
"""
    assert hub({"weights": b"right"}, code) == "right right"


@pytest.mark.parametrize(
    "code", [hash_of(PINNED), "from uiscope.saliency.models import *; prefetch(resolve('default'))"]
)
def test_a_proxys_refusal_is_named(hub, code):
    message = hub({}, code, through_proxy=True)
    assert message.startswith("errors.Failure: Could not download") and "407" in message
