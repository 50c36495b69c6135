"""Which browsers are signed in.

The list is in the cluster's key-value store, so every ingress replica sees a sign-out at once. It lists the
open sessions, not the ended ones: if the store is lost with its cluster, no ended session comes back.
"""

import hmac
import secrets
import time
from typing import Any

from uiscope.pipelines.execution.ray_hooks import cluster_store
from uiscope.service.limits import Busy

SESSION_SECONDS = 7 * 24 * 3600

_NAMESPACE = b"uiscope-sessions"
_STORE_SECONDS = 10


class Sessions:
    """The open sessions. A cookie is `EXPIRY.NONCE.SIGNATURE`, and only `EXPIRY.NONCE` is stored.

    The token signs it, so a new token ends every session, and a made-up cookie costs no call to the store.
    """

    def __init__(self, token: str) -> None:
        self._token = token.encode()

    async def start(self) -> str:
        """A new session's cookie."""
        for old in await _store("keys", b""):
            if _has_expired(old):
                await _store("del", old, False)
        key = f"{int(time.time()) + SESSION_SECONDS}.{secrets.token_hex(16)}".encode()
        await _store("put", key, b"open", True)
        return (key + b"." + self._signature(key)).decode()

    async def is_open(self, cookie: str) -> bool:
        key = self._key(cookie)
        return key is not None and not _has_expired(key) and await _store("exists", key)

    async def end(self, cookie: str) -> None:
        if key := self._key(cookie):
            await _store("del", key, False)

    def _key(self, cookie: str) -> bytes | None:
        """None unless this token signed the cookie."""
        key, _, signature = cookie.encode().rpartition(b".")
        return key if hmac.compare_digest(signature, self._signature(key)) else None

    def _signature(self, key: bytes) -> bytes:
        return hmac.digest(self._token, key, "sha256").hex().encode()


def _has_expired(key: bytes) -> bool:
    return int(key.partition(b".")[0]) <= time.time()


async def _store(operation: str, *arguments: object) -> Any:
    # `uiscope serve` imports this module before it has set up Ray's environment.
    from ray.exceptions import RayError

    try:
        return await cluster_store(operation, *arguments, namespace=_NAMESPACE, timeout=_STORE_SECONDS)
    except RayError as error:
        raise Busy("Ray's head node, which knows who is signed in, did not answer.") from error
