"""A request, from when its head has arrived."""

from collections.abc import Awaitable, Callable

from prudent.errors import PrudentError

Headers = dict[bytes, bytes]


class Request:
    """The connection adds to `body` until the request is `complete`, or has a `fault`."""

    __slots__ = ("body", "complete", "fault", "headers", "method", "more", "path", "query", "version")

    def __init__(
        self,
        method: bytes,
        path: bytes,
        query: bytes,
        version: str,
        headers: Headers,
        more: Callable[[Request], Awaitable[None]],
    ) -> None:
        self.method = method
        self.path = path  # still percent-encoded
        self.query = query
        self.version = version
        self.headers = headers  # by lower-case name
        self.more = more  # waits for the next part of the body
        self.body = bytearray()
        self.complete = False
        self.fault: PrudentError | None = None
