"""Events, revisions and privacy requests: what is asked, and what is answered."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any

from pydantic import Field

from prudent.schemas.business import DayOrTime
from prudent.schemas.replies import Arm, EventKind, Override, Page, documented
from prudent.schemas.requests import Paging, Request
from prudent.schemas.values import GameName, UserId


class EventFilter(Paging):
    cursor: Annotated[str, Field(max_length=4096)] | None = None
    """A `next_cursor`, a `resume_cursor` or an event's `cursor`."""
    game: GameName | None = None
    kind: EventKind | None = None
    user_id: UserId | None = None
    since: DayOrTime | None = None
    """Only those at this time or later. A date stands for its start in UTC."""


@documented
@dataclass
class Event:
    """An entry of the audit trail."""

    kind: EventKind
    at: datetime
    game: str | None
    actor: str | None
    """The name of the key that caused it. Null with no keys, and for what no one request caused."""
    user_id: str | None
    """Null once the user is erased."""
    details: dict[str, Any]
    summary: str
    """What happened, in plain words."""
    cursor: str
    """Send it as `cursor` for the events after this one."""


@documented
@dataclass
class EventPage(Page[Event]):
    """Part of the audit trail."""

    items: list[Event]  # pydantic does not fill in the type of a generic parent
    resume_cursor: str
    """Send it as `cursor` for whatever comes after this page, now or later. Never null."""


@documented
@dataclass
class Revision:
    """A change of a game."""

    revision: int
    at: datetime
    actor: str | None
    changed: list[str]
    """The fields that differ from the revision before."""


class Rollback(Request):
    """The revision to restore."""

    revision: Annotated[int, Field(ge=1, lt=2**53, strict=True, examples=[1])]


@documented
@dataclass
class Holding:
    """What a game holds on a user, beside their observations and decisions."""

    game: str
    observations: int
    balance: float
    exposure: float
    open_decisions: int
    override: Override | None
    arm: Arm | None
    """Their side of the last trial that they took part in."""
    trial_payoff: float | None
    drawn: dict[str, float]
    """What they have drawn on each budget, and not given back."""


class ErasureQuery(Request):
    vacuum: bool = True
    """On SQLite, also clear the id from the files. If that takes a rewrite of the database, writes wait."""


@documented
@dataclass
class Erasure:
    """What an erasure across games did."""

    games: list[str]
    """Those that held something on the user."""
    vacuumed: bool
    """Whether the id has been cleared from SQLite's files. Always false on PostgreSQL."""
