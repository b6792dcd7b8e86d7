"""What callers may say about a request, and whether what they said fits."""

import re
from collections.abc import Mapping
from typing import Any, Literal

from prudent.errors import InvalidError, quoted

Kind = Literal["number", "category", "id"]
Values = dict[str, float | str]

MAX_FEATURES = 64
MAX_TEXT = 256
MAX_NUMBER = 1e30  # trees are fitted in single precision
# A history file has columns of these names already.
RESERVED = frozenset(
    "user_id id response offer payoff stake probability learn_only observed_at offered_at recorded_at".split()  # noqa: SIM905
)

_NUMBERS = (float, int)
_NUMBER = "a number of up to 1e30 in size"
_TEXT = re.compile(rf"[^\x00-\x1f\x7f-\x9f\ud800-\udfff]{{1,{MAX_TEXT}}}")


def check(
    declared: Mapping[str, Kind] | None, sent: Mapping[str, Any] | None, *, as_text: bool = False
) -> Values | None:
    """The values that were given. With `as_text`, as from a query, numbers are read from their digits.

    >>> check({"score": "number", "card": "id"}, {"score": 640, "card": 17})
    {'score': 640.0, 'card': '17'}
    """
    if not sent:
        return None
    values: Values = {}
    for name, value in sent.items():
        kind = declared.get(name) if declared else None
        if kind is None:
            known = f"this game has {', '.join(declared)}" if declared else "this game declares none"
            raise InvalidError(
                "unknown_feature",
                f"Unknown feature {quoted(name)}; {known}",
                field="features",
                choices=list(declared or ()),
            )
        if value is None or value == "":
            continue
        if kind == "number":
            if as_text:
                try:
                    value = float(value)
                except ValueError:
                    raise _wrong(name, _NUMBER) from None
            if type(value) not in _NUMBERS or not -MAX_NUMBER <= value <= MAX_NUMBER:
                raise _wrong(name, _NUMBER)
            values[name] = float(value)
        else:
            if kind == "id" and type(value) is int:
                value = str(value)
            if type(value) is not str or not _TEXT.fullmatch(value):
                raise _wrong(name, f"text of up to {MAX_TEXT} characters, none of them a control character")
            values[name] = value
    return values or None


def _wrong(name: str, right: str) -> InvalidError:
    return InvalidError("invalid_field", f"features.{name}: Should be {right}", field=f"features.{name}")
