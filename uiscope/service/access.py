"""Who may ask: the token, the cookie that stands for it, and the checks of Host and Origin."""

import hmac
import ipaddress
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.requests import cookie_parser

from uiscope.service.sessions import Sessions

TOKEN_VARIABLE = "UISCOPE_TOKEN"
COOKIE = "uiscope_session"


@dataclass(frozen=True)
class Access:
    """Who may ask. An empty `token` admits all. `hosts` are allowed besides loopback; None allows any."""

    token: str = field(repr=False)
    hosts: frozenset[str] | None

    def foreign(self, headers: Headers) -> str | None:
        """Why a request seems to come from another site, or by a name that was rebound to this machine."""
        host, origin = headers.get("host", ""), headers.get("origin")
        if self.hosts is not None and not (is_loopback(name := _host_name(host)) or name in self.hosts):
            return "This service answers only to a loopback Host, or one that --allow-host names."
        # A proxy in front may rewrite Host, and then only the browser can tell.
        if origin and origin.partition("://")[2] != host and headers.get("sec-fetch-site") != "same-origin":
            return "Requests from another Origin are refused."
        return None

    @property
    def sessions(self) -> Sessions:
        return Sessions(self.token)

    async def admits(self, headers: Headers) -> bool:
        if not self.token:
            return True
        scheme, _, offered = headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return self.is_token(offered.encode("latin-1"))
        return await self.sessions.is_open(cookie_parser(headers.get("cookie", "")).get(COOKIE, ""))

    def is_token(self, offered: bytes) -> bool:
        return hmac.compare_digest(offered.strip(), self.token.encode())


def is_loopback(host: str) -> bool:
    """Whether `host`, a name or an address, can only be this machine."""
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _host_name(host: str) -> str:
    try:
        return urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""
