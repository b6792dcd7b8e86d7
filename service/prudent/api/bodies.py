"""Reading a request's body, within the limit for one and for all that the worker holds."""

import asyncio

from prudent.api.request import Request
from prudent.errors import InvalidError, UnavailableError
from prudent.schemas.values import MAX_BODY_BYTES

BODY_BYTES_HELD = 4 * MAX_BODY_BYTES
BODY_SECONDS = 60
SMALL_BODY_BYTES = 4096  # these are never turned away for the sake of large ones


class Bodies:
    def __init__(self) -> None:
        self._held = 0

    async def read(self, request: Request) -> int:
        """Wait for the whole body. Returns its size, which the caller must `release`."""
        if request.headers.get(b"content-encoding", b"identity").lower() not in (b"identity", b""):
            raise InvalidError("unsupported_encoding", "Send the body uncompressed", status=415)
        declared, taken = int(request.headers.get(b"content-length", 0)), 0
        try:
            async with asyncio.timeout(BODY_SECONDS):
                while True:
                    self._held += len(request.body) - taken
                    taken = len(request.body)
                    if max(declared, taken) > MAX_BODY_BYTES:
                        raise InvalidError("body_too_large", "A body takes at most 8 MiB", status=413)
                    if self._held > BODY_BYTES_HELD and taken > SMALL_BODY_BYTES:
                        raise UnavailableError("overloaded", "Too many large requests are in progress")
                    if request.complete:
                        return taken
                    if request.fault:
                        raise request.fault
                    await request.more(request)
        except BaseException as error:
            self.release(taken)
            if isinstance(error, TimeoutError):
                raise InvalidError(
                    "body_incomplete", "The body took too long to arrive", status=408
                ) from None
            raise

    def release(self, size: int) -> None:
        self._held -= size
