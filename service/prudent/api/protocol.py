"""An HTTP/1.1 connection: httptools parses, the gate answers, and each reply leaves in one write.

This takes the place of Uvicorn's protocol, which loses the body of a request that offers an upgrade, and
whose ASGI messages cost more than scoring does. Uvicorn still listens, supervises and shuts down.
"""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import aclosing
from typing import Any, cast

import httptools
import structlog
from uvicorn.server import ServerState

from prudent.api.heads import head_of
from prudent.api.replies import Reply
from prudent.api.request import Headers, Request
from prudent.errors import InvalidError, PrudentError

MAX_HEAD_BYTES = 64 * 1024
UNREAD_BYTES = 64 * 1024  # of a body that the gate has not asked for
LINGER_BYTES = 1024 * 1024
IDLE_SECONDS = 75  # longer than a proxy's usual 60, so that the proxy closes first

# Gives the reply, and the request's id.
Answer = Callable[[Request], Awaitable[tuple[Reply, bytes]]]


class Connection(asyncio.Protocol):
    """One task answers its requests in order."""

    def __init__(self, server_state: ServerState, app_state: dict[str, Any], **_: Any) -> None:
        self._server = server_state
        self._answer: Answer = app_state["answer"]
        self._loop = asyncio.get_running_loop()
        self._parser = self._new_parser()
        self._url = b""
        self._headers: Headers = {}
        self._head_bytes = 0
        self._held = 0  # bytes received since the parser last handed anything on
        self._arriving: Request | None = None  # whose body the parser is in, unless it is already answered
        self._unread = 0
        self._queue: deque[Request] = deque()  # the first is being answered
        self._last: Request | None = None  # the connection closes after this one
        self._waiter: asyncio.Future[None] | None = None
        self._upgrading = self._continued = self._broken = self._paused = self._blocked = self._gone = False
        self._sent = 0

    def _new_parser(self) -> httptools.HttpRequestParser:
        parser = httptools.HttpRequestParser(self)
        parser.set_dangerous_leniencies(lenient_data_after_close=True)  # which is then ignored
        return parser

    # The transport and Uvicorn call these.

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._server.connections.add(cast(Any, self))
        task = self._loop.create_task(self._serve())
        self._server.tasks.add(task)
        task.add_done_callback(self._server.tasks.discard)
        self._timer = self._loop.call_later(IDLE_SECONDS, self._hang_up_if_idle, (0, 0))

    def connection_lost(self, error: Exception | None) -> None:
        self._server.connections.discard(cast(Any, self))
        self._timer.cancel()
        self._gone = True
        del self._parser  # which points back here
        if self._arriving:
            self._arriving.fault = InvalidError(
                "body_incomplete", "The caller left before sending the whole body", status=400
            )
        self._wake()

    def data_received(self, data: bytes) -> None:
        self._held += len(data)
        if self._broken:
            if self._held > LINGER_BYTES:
                self._transport.abort()
            return
        try:
            try:
                self._parser.feed_data(data)
            except httptools.HttpParserUpgrade as stop:
                self._decline_upgrades(memoryview(data)[stop.args[0] :])
        except httptools.HttpParserError, httptools.HttpParserUpgrade:
            self._break(InvalidError("invalid_http", "The request is not valid HTTP/1.1", status=400))
        if self._held > MAX_HEAD_BYTES:
            self._break(_head_too_large())
        if len(self._queue) > 1 or self._unread > UNREAD_BYTES:
            self._paused = True
            self._transport.pause_reading()
        self._wake()

    def pause_writing(self) -> None:
        self._blocked = True

    def resume_writing(self) -> None:
        self._blocked = False
        self._wake()

    def shutdown(self) -> None:
        if self._queue:
            self._last = self._queue[0]
        else:
            self._transport.close()

    # The parser calls these.

    def on_url(self, url: bytes) -> None:
        self._url += url

    def on_header(self, name: bytes, value: bytes) -> None:
        self._head_bytes += len(name) + len(value) + 4
        name, value = name.lower(), value.rstrip(b" \t")
        if self._headers.setdefault(name, value) != value and self._head_bytes <= MAX_HEAD_BYTES:
            self._headers[name] += b", " + value

    def on_headers_complete(self) -> None:
        parser = self._parser
        self._held = 0
        if self._head_bytes + len(self._url) > MAX_HEAD_BYTES:
            self._break(_head_too_large())
        elif parser.should_upgrade():
            self._upgrading = True
        elif not self._broken:
            url, version = httptools.parse_url(self._url), parser.get_http_version()
            self._arriving = request = Request(
                parser.get_method(), url.path or b"/", url.query or b"", version, self._headers, self._more
            )
            self._queue.append(request)
            self._headers = {}  # trailers go here, and are dropped
            if version != "1.1" or not parser.should_keep_alive():
                self._last = self._last or request

    def on_body(self, body: bytes) -> None:
        self._held = 0
        if self._arriving:
            self._arriving.body += body
            self._unread += len(body)

    def on_message_complete(self) -> None:
        if not self._upgrading:
            if self._arriving:
                self._arriving.complete = True
            self._arriving, self._url, self._head_bytes, self._unread = None, b"", 0, 0
            self._headers.clear()

    def _decline_upgrades(self, rest: memoryview) -> None:
        """The parser stops at an offer to upgrade, and skips its body. A new one gets the head without it."""
        while self._upgrading:
            self._headers.pop(b"upgrade", None)
            version = self._parser.get_http_version().encode()
            head = [b"%s %s HTTP/%s" % (self._parser.get_method(), self._url, version)]
            head += [b"%s: %s" % header for header in self._headers.items()]
            self._upgrading, self._parser = False, self._new_parser()
            self.on_message_complete()
            self._parser.feed_data(b"\r\n".join(head) + b"\r\n\r\n")  # CONNECT stops it again, and is refused
            try:
                self._parser.feed_data(rest)
            except httptools.HttpParserUpgrade as stop:
                rest = rest[stop.args[0] :]

    def _break(self, fault: PrudentError) -> None:
        """Nothing more can be parsed. The requests before this one are still answered."""
        if self._broken:
            return
        request = self._arriving
        if not request:
            self._queue.append(request := Request(b"", b"", b"", "1.1", {}, self._more))
        request.fault = fault
        self._broken, self._held, self._arriving, self._last = True, 0, None, self._last or request

    # The task runs these.

    async def _serve(self) -> None:
        queue, transport = self._queue, self._transport
        try:
            while not self._gone:
                if not queue or self._blocked:
                    await self._wait(reading=not queue)
                    continue
                request = queue[0]
                reply, request_id = await self._answer(request)
                # A caller that still waits for "100 Continue" may or may not send its body.
                last = request is self._last or (not request.complete and self._owes_continue(request))
                head = head_of(reply, request_id, self._server.default_headers, request.version, last)
                if not isinstance(reply.body, bytes):
                    await self._stream(head, reply.body, request)
                elif not transport.is_closing():
                    transport.write(head if request.method == b"HEAD" else head + reply.body)
                self._sent += 1
                queue.popleft()
                if request is self._arriving:
                    self._arriving, self._unread = None, 0
                self._continued = False
                if last or request is self._last:
                    self._finish(linger=not request.complete)
                    return
                del request, reply  # an idle connection should not hold on to them
                if queue:
                    await asyncio.sleep(0)  # other connections get their turn
        except BaseException as error:
            transport.abort()  # so that part of a reply cannot pass for all of it
            if isinstance(error, PrudentError):
                structlog.get_logger().info("reply_cut_short", code=error.code)
            elif isinstance(error, Exception):
                structlog.get_logger().exception("request_failed")
            else:
                raise
        finally:
            # Requests point back here, and collecting such cycles would pause every caller.
            queue.clear()
            self._last = self._arriving = None

    async def _stream(self, head: bytes, parts: AsyncIterator[bytes], request: Request) -> None:
        chunked = request.version == "1.1"
        async with aclosing(cast(Any, parts)):
            await self._write(head)
            if request.method == b"HEAD":
                return
            async for part in parts:
                if self._gone:
                    return
                await self._write(b"%x\r\n%s\r\n" % (len(part), part) if chunked and part else part)
        await self._write(b"0\r\n\r\n" if chunked else b"")

    async def _write(self, data: bytes) -> None:
        if not self._transport.is_closing():
            self._transport.write(data)
        self._sent += 1
        while self._blocked and not self._gone:
            await self._wait(reading=False)

    def _finish(self, *, linger: bool) -> None:
        """Closing on unread data resets the connection, which can destroy the reply before it is read."""
        if linger and not self._transport.is_closing():
            self._broken = True
            self._transport.write_eof()
            self._transport.resume_reading()
        else:
            self._transport.close()

    def _owes_continue(self, request: Request) -> bool:
        return not self._continued and request.headers.get(b"expect", b"").lower() == b"100-continue"

    def _more(self, request: Request) -> Awaitable[None]:
        if self._owes_continue(request):
            self._continued = True
            self._transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        self._unread = 0
        return self._wait(reading=True)

    def _wait(self, *, reading: bool) -> Awaitable[None]:
        if reading and self._paused:
            self._paused = False
            self._transport.resume_reading()
        self._waiter = waiter = self._loop.create_future()
        return waiter

    def _wake(self) -> None:
        if self._waiter and not self._waiter.done():
            self._waiter.set_result(None)

    def _hang_up_if_idle(self, before: tuple[int, int]) -> None:
        """On a caller that sends no whole request, or reads nothing of a reply."""
        now = (self._sent, self._transport.get_write_buffer_size())
        if now == before and (self._blocked or not self._queue):
            self._transport.abort()
        else:
            self._timer = self._loop.call_later(IDLE_SECONDS, self._hang_up_if_idle, now)


def _head_too_large() -> InvalidError:
    return InvalidError("head_too_large", "A request's URL and headers take at most 64 KiB", status=431)
