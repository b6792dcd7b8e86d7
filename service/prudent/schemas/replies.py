"""What the service answers. These are dataclasses because they are built for every request."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from pydantic import ConfigDict, with_config

from prudent.core.features import Values
from prudent.core.game import Game, LossLimit

DecisionStatus = Literal["open", "settled", "void", "lapsed"]
UserSort = Literal["user_id", "confidence", "balance", "last_observed_at"]
Arm = Literal["control", "trial"]
EventKind = Literal[
    "game_changed",
    "game_deleted",
    "key_created",
    "key_revoked",
    "override_set",
    "override_removed",
    "user_erased",
    "budget_empty",
    "budget_refilled",
    "limit_passed",
]
# The actor of what `on_lapse` books. No key can have this name.
LAPSE = "(lapse)"

documented = with_config(ConfigDict(use_attribute_docstrings=True))


@documented
@dataclass
class Evaluation:
    """What an offer is worth by the user's profile, by the default model, and by their mix."""

    profile: float
    default: float
    hybrid: float
    learning: float = 0.0
    """What seeing the response to this offer is worth to later ones. The highest hybrid + learning wins."""


@documented
@dataclass
class Reason:
    """An input of the context model, and how far it moved the forecast."""

    name: str
    value: float | str | None
    effect: float
    """On the log odds of the hostile response."""


@documented
@dataclass
class Margin:
    """The figures on which a limit withheld an offer."""

    can_lose: float
    left: float
    """The most that an offer could lose and still be within that limit."""


@documented
@dataclass
class Recommendation:
    """The offer to make to a user, and what it rests on."""

    game: str
    revision: int
    user_id: str
    offer: str | None
    """Null when every allowed offer is withheld."""
    confidence: float
    """How far the profile is trusted, from 0 to 1."""
    confidence_defined: bool
    observations: int
    profile: dict[str, float]
    """The chance of each response."""
    evaluations: dict[str, Evaluation]
    balance: float
    """The sum of the user's payoffs."""
    exposure: float
    """The most that the user's open decisions can lose."""
    withheld: list[str]
    """The offers that a limit rules out."""
    withheld_by: dict[str, str]
    """For each of those, `loss_limit`, `override` or a budget's name."""
    withheld_at: dict[str, Margin]
    """The figures, for those that the loss limit or a budget withheld."""
    forecast: dict[str, float]
    """The chance of each response to the recommended offer."""
    reasons: list[Reason] | None
    """The five inputs that mattered most. Given for a decision, or with `explain`."""
    arm: Arm | None
    """The user's side of the running trial."""


@dataclass
class Replaced:
    """What an observation said until a correction."""

    response: str
    payoff: float | None
    corrected_at: datetime
    actor: str | None


@documented
@dataclass
class Observation:
    """A stored observation, as corrected."""

    user_id: str
    id: str
    response: str
    offer: str | None
    payoff: float | None
    learn_only: bool
    observed_at: datetime
    recorded_at: datetime
    void: bool
    """A void observation stays in the log, and counts for nothing."""
    replaced: list[Replaced]
    """One entry per correction, oldest first."""
    stake: float
    offered_at: datetime
    probability: float | None
    """The chance that this offer had of being made, if known."""
    features: Values | None
    actor: str | None
    """The name of the key that recorded it, or `(lapse)` if `on_lapse` booked it."""


@dataclass
class HistoryItem(Observation):
    """An observation, with the user's confidence and balance after it."""

    confidence: float
    balance: float


@dataclass
class Recorded:
    """An observation, and the user's next recommendation."""

    observation: Observation
    recommendation: Recommendation


@documented
@dataclass
class BatchCounts:
    """How many rows of a batch were new, and how many were already stored."""

    created: int
    duplicates: int
    erased: int = 0
    """Rows that were not stored, because they date from before their user was erased."""


@dataclass
class Recommendations:
    """One recommendation per user, in the order asked."""

    items: list[Recommendation]


@documented
@dataclass
class Decision:
    """An offer on the record."""

    user_id: str
    id: str
    status: DecisionStatus
    offer: str | None
    offers: list[str] | None
    """The offers that the caller allowed, or null for all."""
    stake: float
    revision: int
    exposure: float
    """The most that it can lose, which counts against the user until it is settled, void or released."""
    decided_at: datetime
    lapses_at: datetime
    closed_at: datetime | None
    """When it was settled or made void."""
    probability: float
    """The chance that this offer had. Below 1 only if the game explores."""
    features: Values | None
    actor: str | None
    """The name of the key that asked for it."""
    closed_by: str | None


@dataclass
class DecisionItem(Decision):
    """A decision, with the recommendation exactly as it was given."""

    recommendation: Recommendation


@dataclass
class Decided:
    """A decision, and the recommendation that it put on record."""

    decision: Decision
    recommendation: Recommendation


@dataclass
class Corrected:
    """The observation or the decision that a correction changed, and the user's next recommendation."""

    observation: Observation | None
    decision: Decision | None
    recommendation: Recommendation


@dataclass
class User:
    """A row of the user list. It can lag after a change of the game, and knows nothing of budgets."""

    user_id: str
    offer: str | None
    confidence: float
    observations: int
    balance: float
    exposure: float
    last_observed_at: datetime | None


@documented
@dataclass
class Override:
    """Other limits for one user."""

    user_id: str
    offers: list[str] | None
    """The only offers that they may get. Empty blocks them; null allows all."""
    loss_limit: LossLimit | None
    until: datetime | None
    """After this it has no effect."""
    reason: str
    set_at: datetime
    actor: str | None


@documented
@dataclass
class BudgetLevel:
    """What a budget holds now. For one with `by`, that of the value asked for, or else of the emptiest."""

    name: str
    amount: float
    left: float
    overdrawn: float
    """What outcomes have drawn past empty. The refill pays this off first."""
    refill_days: float | None
    by: str | None


@documented
@dataclass
class Page[T]:
    """Part of a list."""

    items: list[T]
    next_cursor: str | None
    """Send it as `cursor` for the next page. Null on the last."""


class StoredGame(Game):
    """A revision of a game."""

    model_config = ConfigDict(json_schema_extra=None)

    name: str
    revision: int
    loss_limit: LossLimit


@dataclass
class Health:
    """A probe's answer."""

    status: Literal["ok"]


@documented
@dataclass
class Problem:
    """An error, as RFC 9457 problem details."""

    type: str
    title: str
    status: int
    code: str
    """Stable, for programs."""
    detail: str
    field: str | None = None
    row: int | None = None
    """The position in a batch, counted from 0."""
    choices: list[str] | None = None
