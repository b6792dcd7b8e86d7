"""Paging by key: a cursor is the key of the last row that was sent."""

import base64
import math
from collections.abc import Callable, Sequence
from typing import Any

import orjson

from prudent.errors import InvalidError
from prudent.pace import Pace
from prudent.schemas.replies import Page
from prudent.schemas.values import check_id

# A page of large rows is cut short of its `limit`, to about this size.
PAGE_BYTES = 16 * 1024 * 1024


def fitting(limit: int, row_bytes: int) -> int:
    return max(1, min(limit, PAGE_BYTES // row_bytes))


def encode(kind: str, key: Sequence[Any]) -> str:
    return base64.urlsafe_b64encode(orjson.dumps([kind, *key])).decode().rstrip("=")


def decode(cursor: str | None, kind: str, start: Sequence[Any]) -> Sequence[Any]:
    """The key in a cursor, which must be for this kind of list and have the types of `start`."""
    if cursor is None:
        return start
    try:
        made_for, *key = orjson.loads(base64.urlsafe_b64decode(cursor + "=="))
        if made_for == kind and list(map(type, key)) == list(map(type, start)) and all(map(_fits, key)):
            return tuple(key)
    except ValueError, TypeError:
        pass
    raise InvalidError("invalid_cursor", "cursor: Not a next_cursor of this list", field="cursor")


def _fits(value: Any) -> bool:
    if isinstance(value, str):
        return not value or bool(check_id(value))
    return math.isfinite(value) if isinstance(value, float) else bool(abs(value) < 2**63)


async def page[R, T](
    rows: Sequence[R], limit: int, kind: str, key: Callable[[R], Sequence[Any]], view: Callable[[R], T]
) -> Page[T]:
    """`rows` has one more than the limit if there is another page."""
    cursor = None
    if len(rows) > limit:
        cursor = encode(kind, key(rows[limit - 1]))
    items, pace = [], Pace()
    for row in rows[:limit]:
        items.append(view(row))
        if pace.is_due():
            await pace.rest()
    return Page(items, cursor)
