"""What callers may say about a request, and whether what they said fits."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic_core import SchemaValidator, ValidationError, core_schema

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

_TEXT = core_schema.str_schema(max_length=MAX_TEXT, pattern=r"^[^\x00-\x1f\x7f-\x9f]+$", strict=True)
_DIGITS = core_schema.no_info_after_validator_function(str, core_schema.int_schema(strict=True))
_SCHEMAS = {
    "number": core_schema.float_schema(ge=-MAX_NUMBER, le=MAX_NUMBER, allow_inf_nan=False),
    "category": _TEXT,
    "id": core_schema.union_schema([_TEXT, core_schema.chain_schema([_DIGITS, _TEXT])], mode="left_to_right"),
}


class Declared:
    """A game's features.

    >>> Declared({"score": "number", "card": "id"}).check({"score": 640, "card": 17})
    {'score': 640.0, 'card': '17'}
    """

    def __init__(self, kinds: Mapping[str, Kind] | None) -> None:
        self._kinds = kinds or {}
        fields = {name: core_schema.typed_dict_field(_SCHEMAS[kind]) for name, kind in self._kinds.items()}
        schema = core_schema.typed_dict_schema(fields, total=False, extra_behavior="forbid")
        self._validate = SchemaValidator(schema).validate_python

    def check(self, sent: dict[str, Any] | None, *, as_text: bool = False) -> Values | None:
        """The values that were given. With `as_text`, as from a query, numbers are read from their digits."""
        if not sent:
            return None
        try:
            return self._validate(sent, strict=not as_text)  # type: ignore[no-any-return]
        except ValidationError as invalid:
            # Looking for empty values only now spares the usual request a pass over them all.
            given = {name: v for name, v in sent.items() if v not in (None, "") or name not in self._kinds}
            if len(given) < len(sent):
                return self.check(given, as_text=as_text)
            unknown = [name for name in sent if name not in self._kinds]
            raise self._refusal(str((unknown or invalid.errors()[0]["loc"])[0])) from None

    def _refusal(self, name: str) -> InvalidError:
        if name not in self._kinds:
            known = f"this game has {', '.join(self._kinds)}" if self._kinds else "this game declares none"
            detail = f"Unknown feature {quoted(name)}; {known}"
            return InvalidError("unknown_feature", detail, field="features", choices=list(self._kinds))
        text = f"text of up to {MAX_TEXT} characters, none of them a control character"
        right = "a number of up to 1e30 in size" if self._kinds[name] == "number" else text
        return InvalidError("invalid_field", f"features.{name}: Should be {right}", field=f"features.{name}")
