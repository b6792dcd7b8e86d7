"""Replies as bytes: JSON, and problem details for errors."""

from collections.abc import AsyncIterator, Sequence
from http import HTTPStatus
from typing import Any

import orjson
from msgspec import Struct
from pydantic import BaseModel

from prudent.errors import PrudentError
from prudent.pace import give_way
from prudent.schemas.replies import Page, Problem

Header = tuple[bytes, bytes]
PROBLEM_JSON = "application/problem+json"
LONG_PAGE = 200  # items
PART_BYTES = 128 * 1024


class Reply(Struct):
    status: int
    body: bytes | AsyncIterator[bytes] = b""  # the parts of a long one are sent as the caller reads them
    content_type: bytes = b"application/json"
    headers: Sequence[Header] = ()


def _model_fields(model: BaseModel) -> dict[str, Any]:
    return model.model_dump(exclude_none=True)


def json_reply(content: object, status: int = 200, headers: Sequence[Header] = ()) -> Reply:
    if type(content) is Page and len(content.items) > LONG_PAGE:
        return Reply(status, _in_parts(content), b"application/json", headers)
    return Reply(status, orjson.dumps(content, _model_fields, orjson.OPT_UTC_Z), b"application/json", headers)


async def _in_parts(page: Page[Any]) -> AsyncIterator[bytes]:
    """Writing a long page at once would keep other requests waiting."""
    start, count = 0, 8
    while items := page.items[start : start + count]:
        text = orjson.dumps(items, _model_fields, orjson.OPT_UTC_Z)[1:-1]
        yield (b"," if start else b'{"items":[') + text
        start, count = start + count, max(1, min(4 * count, count * PART_BYTES // len(text)))
        await give_way()
    yield b'],"next_cursor":%s}' % orjson.dumps(page.next_cursor)


def problem_reply(error: PrudentError, *, page: bool = False) -> Reply:
    status = error.status
    title = HTTPStatus(status).phrase
    problem = Problem(
        "about:blank", title, status, error.code, error.detail, error.field, error.row, error.choices
    )
    headers = []
    if status == 503:
        headers.append((b"retry-after", b"1"))
    elif status == 405:
        headers.append((b"allow", ", ".join(error.choices or ()).encode()))
    elif status == 415:
        headers.append((b"accept-encoding", b"identity"))
    elif status == 401:
        headers.append((b"www-authenticate", b'Basic realm="Prudent"' if page else b"Bearer"))
    body = orjson.dumps({name: value for name, value in vars(problem).items() if value is not None})
    return Reply(status, body, PROBLEM_JSON.encode(), headers)
