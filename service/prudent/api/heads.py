"""A reply's status line and headers."""

from collections.abc import Sequence
from functools import cache
from http import HTTPStatus

from prudent.api.replies import Header, Reply


def head_of(reply: Reply, request_id: bytes, common: Sequence[Header], version: str, last: bool) -> bytes:
    """`common` has the date. A long reply to HTTP/1.0 ends with its connection."""
    status, body, content_type, extra = reply.status, reply.body, reply.content_type, reply.headers
    lines = b"cache-control: no-store\r\n"
    if extra:
        headers = {b"cache-control": b"no-store", **dict(extra)}
        headers.pop(b"content-length", None)
        if any(b"\n" in value or b"\r" in value for value in headers.values()):
            raise ValueError("A header holds a line break")
        lines = b"".join(b"%s: %s\r\n" % header for header in headers.items())
    for header in common:
        lines += b"%s: %s\r\n" % header
    if last:
        lines += b"connection: close\r\n"
    if not isinstance(body, bytes):
        chunked = b"transfer-encoding: chunked\r\n" if version == "1.1" else b""
        lines += b"content-type: %s\r\n%s" % (content_type, chunked)
    elif body:
        lines += b"content-type: %s\r\ncontent-length: %d\r\n" % (content_type, len(body))
    elif status != 204:
        lines += b"content-length: 0\r\n"
    return b"%sx-request-id: %s\r\n%s\r\n" % (_status_line(status), request_id, lines)


@cache
def _status_line(status: int) -> bytes:
    return f"HTTP/1.1 {status} {HTTPStatus(status).phrase}\r\n".encode()
