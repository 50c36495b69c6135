"""What every request passes first: access, the limits on bodies, protective headers and timing."""

import base64
import hashlib
import re
import time
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from uiscope.service import limits
from uiscope.service.access import TOKEN_VARIABLE, Access
from uiscope.service.metrics import Metrics

_OPEN = {("GET", "/healthz"), ("HEAD", "/healthz"), ("POST", "/v1/session")}
_PAGES = ("/", "/docs")
_SIGN_IN = Path(__file__).with_name("sign_in.html")
_SIGN_IN_BYTES = 16 * 2**10
_POLICY = (
    "default-src 'none'; script-src {0}; style-src {0}; font-src 'self'; connect-src 'self'; "
    "img-src 'self' data: blob:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_PROTECTIVE = {
    b"content-security-policy": _POLICY.format("'self'").encode(),
    b"cross-origin-resource-policy": b"same-origin",
    b"x-content-type-options": b"nosniff",
    b"referrer-policy": b"same-origin",
    b"cache-control": b"private, no-cache",
    b"vary": b"Cookie",  # Or a browser would show the pictures that it has kept, after signing out.
}
# Swagger UI starts from an inline script.
_PROTECTIVE_FOR_DOCS = _PROTECTIVE | {
    b"content-security-policy": _POLICY.format("'self' 'unsafe-inline'").encode()
}


@dataclass(frozen=True)
class Problem:
    """The body of every error."""

    error: str


def refusal(status: int, message: str, headers: dict[str, str] | None = None) -> Response:
    """An error response with this `status` and `message`. A 401 and a 503 have `headers` of their own."""
    usual = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": str(limits.RETRY_SECONDS)}}
    return JSONResponse(vars(Problem(message)), status, usual.get(status, headers))


class UploadShare:
    """One request's part of the memory for uploads. `shares` are those of all the requests in hand."""

    def __init__(self, shares: Collection["UploadShare"]) -> None:
        self._shares, self.size = shares, 0

    def grow(self, size: int) -> None:
        if size and sum(share.size for share in self._shares) + size > limits.UPLOAD_MEMORY:
            raise HTTPException(503, "Too many uploads are waiting.")
        self.size += size


class Guard:
    """ASGI middleware. Only `routes` get their own label in the metrics, so that labels stay few."""

    def __init__(self, app: ASGIApp, access: Access, metrics: Metrics, routes: Collection[str]) -> None:
        self._app, self._access, self._metrics, self._routes = app, access, metrics, routes
        self._shares: set[UploadShare] = set()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started, path = time.perf_counter(), scope["path"]
        route = path if path in self._routes else "other"
        most = _SIGN_IN_BYTES if path == "/v1/session" else limits.BODY_BYTES
        scope["share"] = share = UploadShare(self._shares)
        status = 500

        async def receive_limited() -> Message:
            message = await receive()
            share.grow(len(message.get("body", b"")))
            if share.size > most:
                raise HTTPException(413, _too_large(most))
            return message

        async def send_protected(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status, own = message["status"], dict(message["headers"])
                protective = _PROTECTIVE_FOR_DOCS if path == "/docs" else _PROTECTIVE
                message["headers"] = [
                    *message["headers"],
                    *(it for it in protective.items() if it[0] not in own),
                ]
            await send(message)

        self._shares.add(share)
        try:
            respond = await self._refusal(scope, most) or self._app
            await respond(scope, receive_limited, send_protected)
        finally:
            self._shares.remove(share)
            self._metrics.latency.labels(route).observe(time.perf_counter() - started)
            self._metrics.responses.labels(route, status).inc()

    async def _refusal(self, scope: Scope, most: int) -> Response | None:
        headers = Headers(scope=scope)
        if reason := self._access.foreign(headers):
            return refusal(403, reason)
        try:
            admitted = (scope["method"], scope["path"]) in _OPEN or await self._access.admits(headers)
        except limits.Busy as error:
            return refusal(503, str(error))
        if not admitted:
            if scope["path"] in _PAGES:
                return _sign_in_page()
            return refusal(401, f"Sign in, or send the service's {TOKEN_VARIABLE} as a bearer token.")
        if int(headers.get("content-length", 0)) > most:
            return refusal(413, _too_large(most))
        return None


def _too_large(most: int) -> str:
    return f"The body is over the limit of {most:,} bytes."


def _sign_in_page() -> Response:
    """It holds its own style and script, since no other file is served before signing in."""
    page = _SIGN_IN.read_text(encoding="utf-8")
    blocks = re.findall(r"<(?:script|style)>(.*?)</(?:script|style)>", page, re.DOTALL)
    digests = (base64.b64encode(hashlib.sha256(block.encode()).digest()).decode() for block in blocks)
    policy = _POLICY.format(" ".join(f"'sha256-{digest}'" for digest in digests))
    return HTMLResponse(page, 401, {"WWW-Authenticate": "Bearer", "Content-Security-Policy": policy})
