"""Turning a JSON body into its model."""

import re
from typing import Any

from pydantic import TypeAdapter

from prudent.errors import InvalidError
from prudent.schemas.values import MAX_ROWS

# Parsed JSON takes far more memory than its text, so a body of countless tiny values is refused unparsed.
MAX_VALUES = 12 * MAX_ROWS
_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)


class BodyParser:
    def __init__(self, model: Any) -> None:
        self.whole = TypeAdapter[Any](model).validator.validate_json

    async def in_parts(self, body: bytearray) -> Any:
        _refuse_countless_values(body)
        return self.whole(body)


def _refuse_countless_values(body: bytearray) -> None:
    if len(body) > MAX_VALUES and _count_values(body) > MAX_VALUES:
        outline, strings = _STRING.subn(b"", body, 2 * MAX_VALUES)
        if strings == 2 * MAX_VALUES or _count_values(outline) > MAX_VALUES:
            raise InvalidError(
                "too_many_values", f"The body has too many values. A batch takes {MAX_ROWS} rows"
            )


def _count_values(text: bytes | bytearray) -> int:
    return text.count(b",") + text.count(b"[") + text.count(b"{")
