"""The bodies and query strings that the service takes."""

from typing import Annotated, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    JsonValue,
    SkipValidation,
    StrictBool,
    StringConstraints,
    model_validator,
)
from pydantic.dataclasses import dataclass

from prudent.core.fields import MAX_PAYOFF, PRINTABLE, Name, Payoff, expecting
from prudent.core.game import MAX_OFFERS, Game, LossLimit
from prudent.schemas.replies import DecisionStatus, UserSort
from prudent.schemas.values import MAX_ROWS, Features, Id, Probability, Stake, Time, UserId


class Request(BaseModel):
    """Unknown fields are refused, and null means absent."""

    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)


def _with_example(**example: JsonValue) -> ConfigDict:
    return {**Request.model_config, "json_schema_extra": {"examples": [example]}}


# Slots take a third of a model's memory, and queued batches hold these by the ten thousand.
@dataclass(slots=True, kw_only=True, config=_with_example(offer="safe", response="accept"))
class NewObservation:
    """How a user responded to an offer."""

    response: str
    """One of the game's responses, in any case."""
    offer: Name | None = None
    """The offer that was made. Required unless `learn_only` is true or `id` names a decision."""
    payoff: Payoff | None = None
    """What it really earned. Default: the table's value."""
    id: Id | None = None
    """Makes a retry safe. Unique per game and user; generated if absent."""
    observed_at: Time | None = None
    """When the outcome became known; at most 5 minutes ahead. Default: now, or the user's latest if later."""
    learn_only: StrictBool | None = None
    """True for history that teaches the model but books no money."""
    stake: Stake | None = None
    """Scales the table that prices it and its corrections. Default: its decision's, or 1."""
    offered_at: Time | None = None
    """When the offer was made. Default: its decision's time, or `observed_at`."""
    probability: Probability | None = None
    """The chance that this offer had of being made. Default: its decision's."""
    features: Features | None = None
    """What was known when the offer was made. Its decision's fill in the rest."""
    override: StrictBool | None = None
    """True to settle a decision with another offer than the one decided."""


@dataclass(slots=True, kw_only=True, config=_with_example(user_id="alice", offer="safe", response="accept"))
class UserObservation(NewObservation):
    """A row of a batch."""

    user_id: UserId


class ObservationBatch(Request):
    """Observations that are stored together or not at all."""

    observations: Annotated[list[UserObservation], Field(max_length=MAX_ROWS, fail_fast=True)]


class Choice(Request):
    """The terms of one offer."""

    offers: Annotated[list[str], Field(min_length=1, max_length=MAX_OFFERS)] | None = None
    """The offers that the caller allows. Default: all."""
    stake: Stake | None = None
    """Scales the payoff table for this offer. Default: 1."""


class RecommendationBatch(Choice):
    """Users to recommend for, on the same terms."""

    model_config = _with_example(user_ids=["alice", "bob"])

    user_ids: Annotated[list[UserId], Field(max_length=MAX_ROWS, fail_fast=True)]
    features: Annotated[dict[str, Features | None], Field(max_length=MAX_ROWS)] | None = None
    """Each user's features, by user id."""
    explain: StrictBool | None = None
    """True to get `reasons`."""


class NewDecision(Choice):
    """A request for a recommendation that goes on the record."""

    model_config = _with_example(id="order-1", stake=2)

    id: Id | None = None
    """Makes a retry safe, and names the observation that will settle it. Generated if absent."""
    features: Features | None = None
    """Values for the game's features. One that is left out counts as unknown."""


class Correction(Request):
    """A new label for an observation, or the cancelling of an observation or a decision."""

    model_config = _with_example(id="order-1", response="cheat")

    id: Id
    response: str | None = None
    """The right response."""
    payoff: Payoff | None = None
    """The right payoff. Default: the value in the table that priced the observation."""
    void: StrictBool | None = None
    """True to cancel."""

    @model_validator(mode="after")
    def _check_intent(self) -> Self:
        if bool(self.void) == (self.response is not None) or (self.void and self.payoff is not None):
            raise ValueError('Send either "response", with a "payoff" if needed, or "void": true')
        return self


class GameEdit(Game):
    """A game to store. What GET returns can be sent back."""

    name: str | None = None
    """Ignored: the URL names the game."""
    revision: int | None = None
    """Ignored: send If-Match to guard against another's edit."""

    def _check_fit(self) -> None:
        """Only the whole can be checked, once what this leaves out has been kept."""


class NewOverride(Request):
    """Other limits for one user. It replaces any earlier override."""

    model_config = _with_example(offers=[], reason="Confirmed fraud")

    offers: Annotated[list[str], Field(max_length=MAX_OFFERS)] | None = None
    """The only offers that they may get. Empty blocks them."""
    loss_limit: LossLimit | None = None
    """In place of the game's. Budgets still apply."""
    until: Time | None = None
    reason: Annotated[
        str,
        StringConstraints(strip_whitespace=True, min_length=1, max_length=500, pattern=PRINTABLE),
        expecting("1 to 500 characters, none of them a control character"),
    ]

    @model_validator(mode="after")
    def _check_effect(self) -> Self:
        if self.offers is None and self.loss_limit is None:
            raise ValueError('Send "offers", a "loss_limit", or both')
        return self


class ChoiceQuery(Request):
    """The terms of one offer, in a query string."""

    offers: Annotated[list[str], Field(max_length=MAX_OFFERS)] = []
    """The offers that the caller allows. Default: all."""
    stake: Annotated[float, Field(gt=0, le=MAX_PAYOFF)] = 1.0
    """Scales the payoff table for this offer."""
    features: SkipValidation[dict[str, str]] = {}  # the game checks them
    """Values for the game's features, each as `features[NAME]=VALUE`."""
    explain: bool = False
    """True to get `reasons`."""


class Paging(Request):
    limit: Annotated[int, Field(ge=1, le=MAX_ROWS)] = 100
    cursor: Annotated[str, Field(max_length=4096)] | None = None
    """The `next_cursor` of the page before."""


class DecisionFilter(Paging):
    status: DecisionStatus | None = None
    since: Time | None = None
    """Only those made at this time or later."""
    until: Time | None = None
    """Only those made before this time."""


class BudgetQuery(Request):
    value: Annotated[str, Field(min_length=1, max_length=256)] | None = None
    """For a budget with `by`, one value of its feature."""


class UserFilter(Paging):
    sort: UserSort = "user_id"
    order: Literal["asc", "desc"] = "asc"
    offer: str | None = None
    """Only users who would get this offer."""
    min_observations: Annotated[int, Field(ge=0, lt=2**53)] = 0


class RevisionQuery(Request):
    revision: Annotated[int, Field(ge=1, lt=2**53)] | None = None
    """An earlier revision. Default: the latest."""


class ConfirmQuery(Request):
    confirm: str | None = None
    """The game's name again. Required if it has users."""
