"""Sending requests on time, and timing them. This runs for every request, so it does very little."""

import asyncio
from array import array
from collections import Counter, defaultdict
from itertools import count
from time import perf_counter
from typing import Any
from weakref import WeakSet

import httpx
import orjson

from prudent.errors import PrudentError, quoted
from prudent.simulator.connection import TIMEOUT, Connection

PATIENCE = 10.0  # seconds for which a request that fails is sent again
RETRY_WAIT = 0.25


class Traffic:
    """A pool of connections to one game's users."""

    def __init__(self, game_url: str, api_key: str, rate: float | None) -> None:
        self.latencies: defaultdict[str, array[float]] = defaultdict(lambda: array("d"))
        """By route, the seconds until each request succeeded."""
        self.errors: Counter[str] = Counter()
        """By cause, the attempts that failed."""
        self._rate = rate
        self._tickets = count()
        self._idle: list[Connection] = []
        self._connections: WeakSet[Connection] = WeakSet()
        url = httpx.URL(game_url)
        self._tls = httpx.create_ssl_context() if url.scheme == "https" else None
        self._address = url.raw_host.decode(), url.port or (443 if self._tls else 80)
        self._users = f"{url.raw_path.decode()}/users"
        self._headers = f"Host: {url.netloc.decode()}\r\nContent-Type: application/json\r\n"
        if api_key:
            self._headers += f"Authorization: Bearer {api_key}\r\n"
        self.started = perf_counter()

    def close(self) -> None:
        for connection in self._connections:
            connection.transport.abort()

    async def send(
        self, method: str, user_id: str, route: str, body: dict[str, Any] | None = None, query: str = ""
    ) -> Any:
        """The reply's JSON. Every write has an id, so a request that fails is safe to send again."""
        content = orjson.dumps(body) if body else b""
        line = f"{method} {self._users}/{user_id}/{route}{query and '?'}{query} HTTP/1.1"
        request = f"{line}\r\n{self._headers}Content-Length: {len(content)}\r\n\r\n".encode() + content
        due = await self._turn(self._rate) if self._rate else perf_counter()
        first_sent = perf_counter()
        while True:
            try:
                connection = self._reuse() or await self._connect()
                status, content = await connection.exchange(request)
                self._idle.append(connection)
                if status < 300:
                    answer = orjson.loads(content)
                    self.latencies[f"{method} {route}"].append(perf_counter() - due)
                    return answer
                cause, passing = _refusal(status, content), status >= 500 or status == 429
            except (OSError, orjson.JSONDecodeError) as error:
                cause, passing = type(error).__name__, True
            self.errors[cause] += 1
            if not passing or perf_counter() - first_sent > PATIENCE:
                done = sum(map(len, self.latencies.values()))
                raise PrudentError(
                    "stopped", f"Stopped after {done:,} requests: {method} {route} got {cause}"
                )
            await asyncio.sleep(RETRY_WAIT)

    def _reuse(self) -> Connection | None:
        while self._idle:
            if not (connection := self._idle.pop()).transport.is_closing():
                return connection
        return None

    async def _connect(self) -> Connection:
        async with asyncio.timeout(TIMEOUT):
            loop = asyncio.get_running_loop()
            _, connection = await loop.create_connection(Connection, *self._address, ssl=self._tls)
        self._connections.add(connection)
        return connection

    async def _turn(self, rate: float) -> float:
        """Wait for the schedule's next slot, and return when it was due.

        A stall holds up later requests too, which timing them from their sending would hide.
        """
        due = self.started + next(self._tickets) / rate
        if (wait := due - perf_counter()) > 0:
            await asyncio.sleep(wait)
        return min(due, perf_counter())  # a timer can fire a little early


def _refusal(status: int, content: bytes) -> str:
    try:
        return f"{status} {quoted(str(orjson.loads(content)['detail']))}"
    except ValueError, LookupError, TypeError:
        return f"status {status}"
