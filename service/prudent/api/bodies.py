"""Reading a request's body, within the limit for one and for all that the worker holds."""

import asyncio
from collections.abc import AsyncIterator

from prudent.api.request import Request
from prudent.errors import InvalidError, UnavailableError
from prudent.schemas.values import MAX_BODY_BYTES

BYTES_HELD = 3 * MAX_BODY_BYTES
BYTES_IN_USE = MAX_BODY_BYTES + 2**20  # on its way to the database, a body takes about 12 times its size
BODY_SECONDS = 60
WAIT_SECONDS = 10
SMALL_BODY_BYTES = 4096  # these never wait for large ones


class Bodies:
    """What a worker holds of bodies, in bytes."""

    def __init__(self) -> None:
        self.held = self.in_use = 0
        self.released = asyncio.Event()


class Share:
    """One request's part of that, until it is released."""

    def __init__(self, bodies: Bodies) -> None:
        self._all = bodies
        self._held = self._in_use = 0

    async def read(self, request: Request) -> None:
        """Wait for the whole body."""
        if request.headers.get(b"content-encoding", b"identity").lower() not in (b"identity", b""):
            raise InvalidError("unsupported_encoding", "Send the body uncompressed", status=415)
        declared = int(request.headers.get(b"content-length", 0))
        try:
            async with asyncio.timeout(BODY_SECONDS):
                while True:
                    self._all.held += len(request.body) - self._held
                    self._held = len(request.body)
                    if max(declared, self._held) > MAX_BODY_BYTES:
                        raise InvalidError("body_too_large", "A body takes at most 8 MiB", status=413)
                    if self._all.held > BYTES_HELD and self._held > SMALL_BODY_BYTES:
                        raise _overloaded()
                    if request.complete:
                        return
                    if request.fault:
                        raise request.fault
                    await request.more(request)
        except TimeoutError:
            raise InvalidError("body_incomplete", "The body took too long to arrive", status=408) from None

    async def use(self) -> None:
        """Wait until there is memory to parse it."""
        try:
            async with asyncio.timeout(WAIT_SECONDS):
                while self._all.in_use + self._held > BYTES_IN_USE:
                    self._all.released.clear()
                    await self._all.released.wait()
        except TimeoutError:
            raise _overloaded() from None
        self._in_use = self._held
        self._all.in_use += self._in_use

    def release(self) -> None:
        self._all.held -= self._held
        self._all.in_use -= self._in_use
        if self._in_use:
            self._all.released.set()

    async def release_after(self, parts: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
        try:
            async for part in parts:
                yield part
        finally:
            self.release()


def _overloaded() -> UnavailableError:
    return UnavailableError("overloaded", "Too many large requests are in progress")
