"""The tables' rows, with their fields in the order of the columns."""

import time
from dataclasses import dataclass
from typing import Literal, NamedTuple

from msgspec import Struct

from prudent.core.fields import FOREVER, NEVER

# "held" is lapsed, but still exposure.
StoredStatus = Literal["open", "held", "lapsed", "settled", "void"]
Position = tuple[int, int]  # in a user's log: observed_at, then arrival
UserKey = tuple[int, str]  # game id, user id
RowKey = tuple[int, str, str]  # and the id of an observation or a decision
BucketKey = tuple[int, str, str]  # game id, budget, and the hash of a value or ""

START: Position = (NEVER, 0)
END: Position = (FOREVER, 0)
# For a chance that nobody gave. Numbers are never null, so that a prepared statement's types stay the same.
UNKNOWN = -1.0

_set_back = 0


def clock() -> int:
    return time.time_ns() // 1000 - _set_back


def set_clock_back(micros: int) -> None:
    """For the demo, which lives through its past before it is served."""
    global _set_back
    _set_back = micros


class CatalogRow(NamedTuple):
    """There is one. Workers check their copy of the games and keys against it."""

    id: int
    changes: int  # counted, to number the games
    stamp: int  # drawn anew at each change, as a count could repeat after a failover
    secret: str  # keys the hashes of users' ids and features
    events: int  # the last one's number
    erasing: bool  # whether anyone was ever erased; until then, no write looks for marks


class GameRow(NamedTuple):
    id: int
    name: str | None  # None once deleted, until its users are gone
    revision: int
    basis: int  # the last revision that changed how a log folds
    refreshed: int  # the last revision that every profile has caught up with
    trial_since: int  # when the running trial started, or 0
    budgets_since: str  # JSON: the revision that added each budget


class RevisionRow(NamedTuple):
    game_id: int
    revision: int
    definition: str  # JSON
    created_at: int
    actor: str | None


class EventRow(NamedTuple):
    number: int
    kind: str
    at: int
    game: str | None
    actor: str | None
    user_id: str | None = None
    details: str | None = None  # JSON


class KeyRow(NamedTuple):
    digest: str
    name: str
    role: str
    created_at: int
    revoked_at: int  # NEVER while it works. Revoked keys stay, so that the service never opens again
    games: str | None  # JSON; None for all


class Bucket(Struct, gc=False):
    """A budget, or its share for one value of a feature. One that has no row is full."""

    game_id: int
    name: str
    value: str
    used: float = 0.0  # as of `updated_at`. Outcomes can take it past the amount
    updated_at: int = 0
    emptied: bool = False  # the trail has been told


@dataclass(slots=True)
class Totals:
    """What happened on a day, under a revision and an offer. Each sum is over any number of stripes."""

    observations: int = 0
    payoff: float = 0.0
    hostile_forecast: float = 0.0  # this and the next count only observations that had a forecast
    hostile_seen: int = 0
    decisions: int = 0
    withheld: int = 0  # decisions from which a limit withheld an offer that the caller allowed
    exposure: float = 0.0  # opened less closed, so the sum up to a day is what was open then
    lapses: int = 0
    overdue: int = 0  # decisions that became held, less those that ceased to be
    limits_passed: int = 0
    new_users: int = 0


class Profile(Struct, gc=False):
    """What a user's log and decisions add up to, and their override."""

    game_id: int
    user_id: str
    revision: int = 0  # of the game when this was stored; 0 until then, and -1 if a migration outdated it
    state: bytes = b""  # the model's array
    observations: int = 0
    arrivals: int = 0  # numbers the user's observations and decisions, in place of a sequence
    balance: float = 0.0
    last_observed_at: int = NEVER
    log_ends_at: int = NEVER  # the same, but counting void rows
    edition: int = 0  # drawn anew whenever the log changes other than at its end
    last_decided_at: int = NEVER
    open_decisions: int = 0
    exposure: float = 0.0  # of open and held decisions
    lapses_at: int = FOREVER  # until then, no open decision has lapsed
    confidence: float = 0.0  # this, the offer and `held` serve lists only
    offer: str | None = None
    held: int = 0  # 1 if their loss limit or override withholds an offer
    exposure_rest: float = 0.0  # see money.accumulate
    erased_at: int = 0  # when this id was last erased, if ever
    trial: int = 0  # the `trial_since` of the last trial that they took part in; negative as a control
    trial_payoff: float = 0.0
    draws: str | None = None  # JSON: [budget, the revision that added it, value, amount] for each
    override: str | None = None  # JSON


class ListedUser(NamedTuple):
    """A profile without its state, which can be large."""

    user_id: str
    offer: str | None
    confidence: float
    observations: int
    balance: float
    exposure: float
    last_observed_at: int


class ObservationRow(Struct, gc=False):
    game_id: int
    user_id: str
    observed_at: int
    arrival: int
    id: str
    response: str
    payoff: float
    revision: int  # this and the stake give the table that prices a correction
    stake: float
    recorded_at: int
    void: bool
    offer: str | None  # None with a payoff of 0 is learn_only
    # JSON: [response, payoff, corrected_at, actor, key] for each correction. One that found the row
    # already right has no response, and is kept only for its key.
    replaced: str | None
    offered_at: int  # NEVER stands for `observed_at`
    probability: float  # of the offer, or UNKNOWN
    forecast: float  # of the hostile response, or UNKNOWN
    features: str | None  # JSON
    actor: str | None
    by_id: bool = True  # whether SQLite's index by id has it: see `log.SHORT_LOG`


class DecisionRow(Struct, gc=False):
    game_id: int
    user_id: str
    arrival: int
    id: str
    status: StoredStatus  # "open" can be stale for a moment after `lapses_at`
    revision: int
    stake: float
    exposure: float
    decided_at: int
    lapses_at: int
    closed_at: int
    recommendation: str  # JSON, as it was sent
    offer: str | None
    offers: str | None  # JSON
    probability: float
    forecast: float
    features: str | None
    actor: str | None
    closed_by: str | None = None
