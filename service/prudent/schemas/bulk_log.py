"""The log by columns, which costs a fraction of an object for each row."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

from pydantic import Field, StringConstraints

from prudent.core.features import Values
from prudent.core.fields import PRINTABLE, Payoff
from prudent.schemas.replies import documented
from prudent.schemas.requests import Paging, Request, UserObservation
from prudent.schemas.values import MAX_ROWS, Features, Probability, Stake, to_time

T = TypeVar("T")
Column = Annotated[list[T], Field(max_length=MAX_ROWS, fail_fast=True)]
_Text = Annotated[str, StringConstraints(min_length=1, max_length=256, pattern=PRINTABLE)]
# The years 1 to 9999.
_Micros = Annotated[int, Field(strict=True, ge=-62_135_596_800 * 10**6, lt=253_402_300_800 * 10**6)]


class NewColumns(Request):
    """A batch with a list for each field, all of one length. Times are microseconds since 1970.

    A row with neither an offer nor a payoff is learn_only.
    """

    user_id: Column[_Text]
    id: Column[_Text]
    response: Column[_Text]
    offer: Column[_Text | None] | None = None
    payoff: Column[Payoff | None] | None = None
    stake: Column[Stake | None] | None = None
    offered_at: Column[_Micros | None] | None = None
    observed_at: Column[_Micros | None] | None = None
    probability: Column[Probability | None] | None = None
    features: Column[Features | None] | None = None


def as_observation(row: Mapping[str, Any]) -> UserObservation:
    """What one item of each column says."""
    fields = {name: value for name, value in row.items() if value is not None}
    for name in fields.keys() & {"offered_at", "observed_at"}:
        fields[name] = to_time(fields[name])
    return UserObservation(**fields, learn_only="offer" not in fields and "payoff" not in fields)


class LogQuery(Paging):
    sample: Annotated[int, Field(ge=1, le=10**9)] | None = None
    """About this many observations, of users drawn by a hash of their id. At least 200 users share them."""


@documented
@dataclass
class LogBlock:
    """Some observations, as corrected, with a list for each field. Times are microseconds since 1970."""

    user_id: list[str]
    id: list[str]
    response: list[str]
    offer: list[str | None]
    payoff: list[float | None]
    """Null for one that is learn_only."""
    stake: list[float]
    offered_at: list[int]
    observed_at: list[int]
    recorded_at: list[int]
    probability: list[float | None]
    features: list[Values | None]


@documented
@dataclass
class LogPage:
    """About `limit` observations. A page of a sample may be empty, and yet not the last."""

    items: list[LogBlock]
    total_observations: int | None
    """What a sample is drawn from."""
    total_users: int | None
    next_cursor: str | None
