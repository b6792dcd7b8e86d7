"""Reports and trials: what is asked, and what is answered."""

import re
from dataclasses import dataclass
from datetime import date, datetime
from typing import Annotated, Any, Literal

from pydantic import PlainValidator, TypeAdapter, WithJsonSchema

from prudent.schemas.replies import documented
from prudent.schemas.requests import Request
from prudent.schemas.values import Time

Grouping = Literal["day", "offer", "revision"]
Verdict = Literal["too_early", "undecided", "better", "worse"]

_DATE = re.compile(r"\d{4}-\d\d-\d\d", re.ASCII)


def _check_day_or_time(value: Any) -> date:
    try:
        if isinstance(value, str) and _DATE.fullmatch(value):
            return date.fromisoformat(value)
        return value if type(value) is date else TypeAdapter(Time).validate_python(value)
    except ValueError:
        raise ValueError("Should be a date or a time, such as 2026-03-13 or 2026-03-13T09:00:00Z") from None


DayOrTime = Annotated[
    date,
    PlainValidator(_check_day_or_time),
    WithJsonSchema({"anyOf": [{"type": "string", "format": form} for form in ("date", "date-time")]}),
]


class ReportQuery(Request):
    by: Grouping = "day"
    since: DayOrTime | None = None
    """The first UTC day, or a time in it."""
    until: DayOrTime | None = None
    """The last UTC day, or a time at which to end. A day that has begun by then counts whole."""


@documented
@dataclass(kw_only=True)
class ReportRow:
    """The sums of a day, an offer or a revision. The other two of those fields are null."""

    day: date | None = None
    offer: str | None = None
    """By offer, null stands for `learn_only` observations and for decisions that gave no offer."""
    revision: int | None = None
    observations: int
    """Those that are not void, on the day of their `observed_at`, as corrected."""
    payoff: float
    decisions: int
    withheld: int
    """The decisions from which a limit withheld an offer."""
    hostile_forecast: float
    """How many of the observations the model expected to be the hostile response."""
    hostile_seen: int
    """How many were."""
    lapses: int
    limits_passed: int
    """How often a user's balance fell past their loss limit."""
    new_users: int
    exposure: float | None = None
    """By day only: what was open at the day's end."""
    overdue: int | None = None
    """By day only: the decisions that had lapsed and still counted as exposure at the day's end."""


@documented
@dataclass
class ArmResult:
    """One side of a trial: its users who have had an offer since the start."""

    users: int
    payoff: float
    """Of the offers made since the start."""
    payoff_per_user: float
    exposure: float
    """The most that these users' open decisions can lose."""


@documented
@dataclass
class TrialResult:
    """How the running trial stands."""

    since: datetime
    share: float
    control: ArmResult
    trial: ArmResult
    difference: float
    """In payoff per user: trial less control."""
    margin: float | None
    """The true difference is within this of `difference`, with 95% confidence over all looks together.
    Null until each arm has 30 users."""
    verdict: Verdict
    """`better` or `worse` once the difference is past the margin."""
    could_overturn: bool
    """Whether losing the leading arm's open exposure would undo such a verdict."""
    summary: str
    """The verdict in plain words."""
