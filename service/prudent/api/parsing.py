"""Turning a JSON body into its model.

Parsed JSON takes far more memory than its text, and nothing else runs while it is parsed. So a body of
countless tiny values is refused unparsed, and a long batch is parsed a few rows at a time.
"""

import re
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Raw
from pydantic import BaseModel, TypeAdapter, ValidationError

from prudent.errors import InvalidError, from_validation
from prudent.pace import give_way
from prudent.schemas.values import MAX_ROWS

MAX_VALUES_AT_ONCE = 12 * MAX_ROWS
MAX_BATCH_VALUES = 80 * MAX_ROWS  # a row's own fields, and 64 features
PART_BYTES = 32 * 1024

_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_NOT_MARKS = bytes(set(range(256)) - set(b",[{"))  # one of these marks comes before each value
_rows = msgspec.json.Decoder(list[Raw] | dict[str, Raw])


class BodyParser:
    def __init__(self, model: Any) -> None:
        self._validate = TypeAdapter[Any](model).validator.validate_json
        self._outline: msgspec.json.Decoder[Any] | None = None
        if isinstance(model, type) and issubclass(model, BaseModel) and _is_batch(model):
            if model.__pydantic_decorators__.model_validators:
                raise TypeError(f"{model.__name__}: a batch's validator would see only a part of it")
            fields = [(name, Raw, Raw()) for name in model.model_fields]
            self._outline = msgspec.json.Decoder(
                msgspec.defstruct("Body", fields, forbid_unknown_fields=True)
            )

    def parse(self, text: bytes | bytearray) -> Any:
        try:
            return self._validate(text)
        except ValidationError as error:
            raise from_validation(error) from None

    async def parse_long(self, body: bytearray) -> Any:
        if self._outline is None or len(body) <= 2 * PART_BYTES:
            return await self._at_once(body)
        await _refuse_countless_values(body, MAX_BATCH_VALUES)
        try:
            # Each field's text, unparsed. A copy, so that the caller can free the body.
            texts = msgspec.structs.asdict(self._outline.decode(bytes(body)))
            small: dict[str, Any] = {name: text for name, text in texts.items() if len(text)}
            long = {}
            for name, text in small.items():
                if len(text) > PART_BYTES and memoryview(text)[0] in b"[{":
                    await give_way()
                    long[name] = rows = _rows.decode(text)
                    if len(rows) > MAX_ROWS:
                        raise InvalidError(
                            "invalid_field", f"{name}: Should have at most {MAX_ROWS} items", field=name
                        )
                    small[name] = type(rows)()
        except (msgspec.DecodeError, RecursionError, UnicodeDecodeError) as error:
            if await _has_more_values(body, MAX_VALUES_AT_ONCE):
                raise _unreadable(error) from None
            return self.parse(body)  # whose message is the better one
        batch = await self._at_once(msgspec.json.encode(small))
        for name, rows in long.items():
            await self._add_rows(getattr(batch, name), name, rows, small)
        return batch

    async def _add_rows(self, into: Any, name: str, rows: Any, small: dict[str, Any]) -> None:
        for part in _parts(rows):
            await give_way()
            try:
                parsed = getattr(await self._at_once(msgspec.json.encode(small | {name: part})), name)
            except InvalidError as fault:
                if fault.row is not None:  # its place in the whole
                    fault.detail = fault.detail.replace(f"[{fault.row}]", f"[{fault.row + len(into)}]")
                    fault.row += len(into)
                raise
            (into.extend if isinstance(into, list) else into.update)(parsed)

    async def _at_once(self, text: bytes | bytearray) -> Any:
        await _refuse_countless_values(text, MAX_VALUES_AT_ONCE)
        return self.parse(text)


def _is_batch(model: type[BaseModel]) -> bool:
    limits = (limit for field in model.model_fields.values() for limit in field.metadata)
    return any(getattr(limit, "max_length", None) == MAX_ROWS for limit in limits)


def _parts(rows: list[Raw] | dict[str, Raw]) -> Iterator[Any]:
    items: list[Any] = rows if isinstance(rows, list) else list(rows.items())
    start = size = 0
    for end, text in enumerate(rows if isinstance(rows, list) else rows.values(), 1):
        size += len(text) + 32
        if size > PART_BYTES or end == len(items):
            yield type(rows)(items[start:end])
            start, size = end, 0


def _unreadable(error: Exception) -> InvalidError:
    if not isinstance(error, msgspec.ValidationError):
        return InvalidError("invalid_json", f"Invalid JSON: {error}"[:300], status=400)
    code = "unknown_field" if "unknown field" in str(error) else "invalid_field"
    return InvalidError(code, str(error)[:300])


async def _refuse_countless_values(text: bytes | bytearray, limit: int) -> None:
    if await _has_more_values(text, limit):
        raise InvalidError("too_many_values", f"The body has too many values. A batch takes {MAX_ROWS} rows")


async def _has_more_values(text: bytes | bytearray, limit: int) -> bool:
    if len(text) <= limit or await _count_values(text) <= limit:
        return False
    # Some of those marks may be inside strings.
    count = position = 0
    for strings, match in enumerate(_STRING.finditer(text), 1):
        count += len(text[position : match.start()].translate(None, _NOT_MARKS))
        position = match.end()
        if count > limit or strings > 2 * limit:
            return True
        if strings % 2000 == 0:
            await give_way()
    return count + await _count_values(text[position:]) > limit


async def _count_values(text: bytes | bytearray) -> int:
    count = 0
    for start in range(0, len(text), 2**20):
        count += len(text[start : start + 2**20].translate(None, _NOT_MARKS))
        await give_way()
    return count
