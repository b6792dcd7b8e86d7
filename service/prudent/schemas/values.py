"""Ids, times and limits, as requests must state them."""

import re
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any

from pydantic import AfterValidator, Field, PlainValidator, WithJsonSchema

from prudent.core.features import MAX_FEATURES
from prudent.core.fields import MAX_PAYOFF, PRINTABLE, Number

MAX_BODY_BYTES = 8 * 1024 * 1024
MAX_ROWS = 10_000
MAX_AHEAD = timedelta(minutes=5)
# What a missing id becomes in common languages. All such callers would share one profile.
BROKEN_IDS = frozenset(("undefined", "null", "None", "NaN", "<nil>", "[object Object]"))

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_ID = re.compile(r"[^\x00-\x1f\x7f-\x9f\ud800-\udfff]{1,256}")
_GAME_NAME = re.compile(r"[a-z0-9_-]{1,64}")
_RFC_3339 = re.compile(
    r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)", re.ASCII | re.IGNORECASE
)


def to_micros(moment: datetime) -> int:
    return (moment - _EPOCH) // _MICROSECOND


def to_time(micros: int) -> datetime:
    return _EPOCH + _MICROSECOND * micros


def check_id(value: Any) -> str:
    if type(value) is str and 0 < len(value) <= 256 and value.isprintable():  # the usual case, and quicker
        return value
    if type(value) is int:
        value = str(value)
    if not isinstance(value, str) or not _ID.fullmatch(value):
        raise ValueError("Should be 1 to 256 characters, none of them a control character")
    return value


def check_user_id(value: Any) -> str:
    if value in (".", ".."):
        raise ValueError("Cannot be '.' or '..', which a URL cannot hold")
    return check_id(value)


def check_game_name(value: str) -> str:
    if not _GAME_NAME.fullmatch(value):
        raise ValueError("Should be 1 to 64 lower-case letters, digits, '-' or '_'")
    return value


def _check_time(value: Any) -> datetime:
    if isinstance(value, str) and _RFC_3339.fullmatch(value):
        value = datetime.fromisoformat(value.upper())
    if not isinstance(value, datetime) or value.tzinfo is None:
        raise ValueError("Should be an RFC 3339 time with an offset, such as 2026-03-13T09:00:00Z")
    try:
        return value.astimezone(UTC)
    except OverflowError:
        raise ValueError("Should be within the years 1 to 9999") from None


_TEXT = {"type": "string", "minLength": 1, "maxLength": 256, "pattern": PRINTABLE}
_TEXT_OR_DIGITS = WithJsonSchema({"anyOf": [_TEXT, {"type": "integer"}]})

Id = Annotated[str, PlainValidator(check_id), _TEXT_OR_DIGITS]
UserId = Annotated[str, PlainValidator(check_user_id), _TEXT_OR_DIGITS]
GameName = Annotated[
    str,
    AfterValidator(check_game_name),
    WithJsonSchema({"type": "string", "pattern": f"^{_GAME_NAME.pattern}$"}),
]
Time = Annotated[
    datetime, PlainValidator(_check_time), WithJsonSchema({"type": "string", "format": "date-time"})
]
Stake = Annotated[Number, Field(gt=0, le=MAX_PAYOFF)]
Probability = Annotated[Number, Field(ge=1e-9, le=1)]
# Checked against the game's declaration, which gives the better message.
Features = Annotated[
    dict[str, Any],
    Field(max_length=MAX_FEATURES),
    WithJsonSchema({"type": "object", "additionalProperties": {"type": ["number", "string", "null"]}}),
]
