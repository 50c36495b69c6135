"""Clients of the service: one request after another, several at once, or at a fixed rate."""

import asyncio
import json
import time
from collections.abc import AsyncIterator, Awaitable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import aiohttp
from urllib3 import encode_multipart_formdata

_MOST_CONNECTIONS = 500


class Ask:
    """A request, encoded once so that sending it costs little. `upload` is a field and its files."""

    def __init__(
        self, path: str, upload: tuple[str, *tuple[Path, ...]] | None = None, **parameters: object
    ) -> None:
        self.target, self.body, self.headers = f"{path}?{urlencode(parameters, doseq=True)}", None, {}
        if upload:
            field, *files = upload
            self.body, self.headers["Content-Type"] = encode_multipart_formdata(
                [(field, (file.name, file.read_bytes())) for file in files]
            )


@dataclass(frozen=True)
class Seen:
    ask: Ask
    status: int
    body: bytes
    retry_after: str | None
    ms: float

    @property
    def answer(self) -> Any:
        return json.loads(self.body)


@dataclass(frozen=True)
class Client:
    session: aiohttp.ClientSession

    async def each(self, asks: Sequence[Ask]) -> list[Seen]:
        return [await self._send(ask) for ask in asks]

    async def closed_loop(self, asks: Sequence[Ask], clients: int, until: Awaitable[object]) -> list[Seen]:
        """Each client asks again as soon as it has an answer."""
        seen, turns, end = [], cycle(asks), asyncio.ensure_future(until)

        async def client() -> None:
            while not end.done():
                seen.append(await self._send(next(turns)))

        await asyncio.gather(*(client() for _ in range(clients)))
        return seen

    async def open_loop(self, asks: Sequence[Ask], rate: float, seconds: float) -> list[Seen]:
        """`rate` requests a second, however the earlier ones fare."""

        async def at(delay: float, ask: Ask) -> Seen:
            await asyncio.sleep(delay)
            return await self._send(ask)

        turns = enumerate(islice(cycle(asks), round(rate * seconds)))
        return await asyncio.gather(*(at(turn / rate, ask) for turn, ask in turns))

    async def _send(self, ask: Ask) -> Seen:
        start, method = time.perf_counter(), "POST" if ask.body else "GET"
        try:
            async with self.session.request(method, ask.target, data=ask.body, headers=ask.headers) as reply:
                status, body, retry_after = reply.status, await reply.read(), reply.headers.get("Retry-After")
        except (aiohttp.ClientError, TimeoutError):
            status, body, retry_after = 0, b"{}", None
        return Seen(ask, status, body, retry_after, 1000 * (time.perf_counter() - start))


@asynccontextmanager
async def connect(url: str) -> AsyncIterator[Client]:
    connector, timeout = aiohttp.TCPConnector(limit=_MOST_CONNECTIONS), aiohttp.ClientTimeout(total=70)
    async with aiohttp.ClientSession(url, connector=connector, timeout=timeout) as session:
        yield Client(session)
