"""The kinds of value that games and requests are made of."""

from typing import Annotated, Any

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)

# Times are microseconds since 1970. These two stand in for null: they sort, and keep a column's type.
NEVER = -(2**62)
FOREVER = 2**62
DAY = 86_400_000_000

MAX_PAYOFF = 1e12
PRINTABLE = r"^[^\x00-\x1f\x7f-\x9f]*$"

Number = Annotated[float, Field(strict=True, allow_inf_nan=False)]
Payoff = Annotated[Number, Field(ge=-MAX_PAYOFF, le=MAX_PAYOFF)]
Share = Annotated[Number, Field(ge=0, le=1)]
# Bounded both ways, so that no ratio of two weights overflows or rounds to zero.
Weight = Annotated[Number, Field(ge=1e-12, le=1e12)]


def expecting(description: str) -> WrapValidator:
    """Report a fault in one plain sentence, in place of a pattern or one fault per member of a union."""

    def validate(value: Any, handler: ValidatorFunctionWrapHandler) -> Any:
        try:
            return handler(value)
        except ValidationError:
            raise ValueError(f"Should be {description}") from None

    return WrapValidator(validate)


Name = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=128, pattern=PRINTABLE),
    expecting("a name of 1 to 128 characters, none of them a control character"),
]


def name_key(name: str) -> str:
    """What two spellings of one offer or response have in common."""
    return name.strip().casefold()


class Definition(BaseModel):
    """A part of a game. Unknown fields are refused, and null means absent."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)

    @model_validator(mode="before")
    @classmethod
    def _drop_nulls(cls, value: Any) -> Any:
        if isinstance(value, dict):
            return {k: v for k, v in value.items() if v is not None or k not in cls.model_fields}
        return value
