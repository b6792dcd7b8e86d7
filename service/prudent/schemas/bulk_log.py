"""The log by columns, which costs a fraction of an object for each row."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from prudent.core.features import Values
from prudent.schemas.replies import documented
from prudent.schemas.requests import Paging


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
