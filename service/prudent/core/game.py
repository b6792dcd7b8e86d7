"""A game: one choice that is made again and again."""

import re
from collections.abc import Iterable
from copy import deepcopy
from typing import Annotated, Any, Literal, Self

from pydantic import (
    ConfigDict,
    Field,
    StrictBool,
    StringConstraints,
    ValidationError,
    field_validator,
    model_validator,
)

from prudent.core import money
from prudent.core.features import MAX_FEATURES, RESERVED, Kind
from prudent.core.fields import DAY, Definition, Name, Number, Payoff, Share, expecting, name_key
from prudent.core.models import LogLoss, Model, in_order
from prudent.core.models.inputs import Fact, parse
from prudent.errors import InvalidError, from_validation, quoted

MAX_OFFERS = 64
MAX_RESPONSES = 64
MAX_BUDGETS = 16

BANKING_PAYOFFS: dict[str, dict[str, float]] = {
    "risky": {"accept": 30, "cheat": -100, "skip": 0.5},
    "normal": {"accept": 10, "cheat": -30, "skip": 0.5},
    "safe": {"accept": 0.5, "cheat": 0, "skip": 0.5},
}

Row = Annotated[dict[Name, Payoff], Field(min_length=2, max_length=MAX_RESPONSES)]
LossLimit = Annotated[
    Annotated[Number, Field(ge=0, le=1e15)] | Literal["off"], expecting('a number from 0 to 1e15, or "off"')
]
BudgetName = Annotated[
    str,
    StringConstraints(pattern=r"^[A-Za-z0-9_-]{1,64}$"),
    expecting("a name of 1 to 64 letters, digits, '-' or '_'"),
]


class Booking(Definition):
    """No news is good news: a decision that lapses is settled with this response."""

    book: Name


OnLapse = Annotated[
    Literal["hold", "release"] | Booking, expecting('"hold", "release", or {"book": "RESPONSE"}')
]


class Budget(Definition):
    """A bound on what all users together may hold or lose, beyond what each has earned."""

    amount: Annotated[Number, Field(ge=0, le=1e15)]
    refill_days: Annotated[Number, Field(ge=1e-9, le=36500)] | None = None
    """How long it takes to refill from empty. Left out: never."""
    by: Name | None = None
    """A feature: each of its values has a budget of its own."""

    @property
    def rate(self) -> float:
        """The refill in a microsecond."""
        return self.amount / (self.refill_days * DAY) if self.refill_days else 0.0


class Trial(Definition):
    """Another model or loss limit for a share of the users. `{}` stops the trial."""

    model: Model | None = None
    loss_limit: LossLimit | None = None
    share: Annotated[Number, Field(gt=0, lt=1)] | None = None

    @model_validator(mode="after")
    def _check_whole(self) -> Self:
        if (self.share is None) != (self.model is None and self.loss_limit is None):
            raise ValueError("Should have a share, and a model or a loss_limit")
        return self


class Names:
    """A game's offers or responses, found whatever their case and surrounding spaces."""

    def __init__(self, field: str, names: Iterable[str]) -> None:
        self.field = field
        self.names = tuple(names)
        self._positions = {spelling: i for i, n in enumerate(self.names) for spelling in (n, name_key(n))}

    def find(self, name: str) -> int | None:
        position = self._positions.get(name)
        return self._positions.get(name_key(name)) if position is None else position

    def index(self, name: str, field: str | None = None) -> int:
        position = self.find(name)
        if position is None:
            raise InvalidError(
                f"unknown_{self.field}",
                f"Unknown {self.field} {quoted(name)}; this game has {', '.join(self.names)}",
                field=field or self.field,
                choices=self.names,
            )
        return position


class Game(Definition):
    """What each offer earns under each response, and how users are modelled.

    A change keeps each field that it leaves out. `{}` clears `features`, `budgets` or `trial`.
    """

    model_config = ConfigDict(json_schema_extra={"examples": [{"payoffs": {**BANKING_PAYOFFS}}]})  # type: ignore[dict-item]

    payoffs: Annotated[dict[Name, Row], Field(min_length=1, max_length=MAX_OFFERS)]
    """For each offer, the payoff of each response. Every offer lists the same responses."""
    model: Model = LogLoss()
    loss_limit: LossLimit | None = None
    """The most that one user id may cost. Default: three times the table's largest loss."""
    decision_days: Annotated[Number, Field(gt=0, le=36500)] = 30.0
    """How long a decision waits for its outcome before it lapses."""
    on_lapse: OnLapse | None = None
    """What becomes of a decision that lapses. Default: "hold", so it still counts as exposure."""
    features: Annotated[dict[Name, Kind], Field(max_length=MAX_FEATURES)] | None = None
    """What callers may say about a request. An `id` is never modelled; budgets use it."""
    budgets: Annotated[dict[BudgetName, Budget], Field(max_length=MAX_BUDGETS)] | None = None
    explore: Share | None = None
    """The share of decisions that are drawn evenly from the available offers. Default: 0."""
    offer_matters: StrictBool | None = None
    """Whether the offer can change the response. Default: false."""
    trial: Trial | None = None

    @field_validator("payoffs", "model", "features", "trial", mode="before")
    @classmethod
    def _refuse_twins(cls, value: Any) -> Any:
        # Before validation, whose trimming would let one name silently replace its twin.
        parts = [value]
        while parts:
            part = parts.pop()
            if isinstance(part, list):
                parts += part
            elif isinstance(part, dict):
                seen: dict[str, str] = {}
                for name in map(str, part):
                    if (twin := seen.setdefault(name_key(name), name)) != name:
                        raise ValueError(f"{quoted(twin)} and {quoted(name)} differ only in case or spaces")
                # A context is long, and its categories are exact.
                parts += (inner for name, inner in part.items() if name != "context" or "kind" not in part)
        return value

    @field_validator("payoffs")
    @classmethod
    def _put_in_order(cls, payoffs: dict[str, dict[str, float]]) -> dict[str, dict[str, float]]:
        """Offers from the riskiest to the safest and responses by name, however they were written."""
        responses = sorted(next(iter(payoffs.values())), key=name_key)
        offers = sorted(payoffs, key=lambda offer: (min(payoffs[offer].values()), name_key(offer)))
        return {offer: in_order(payoffs[offer], responses, f"Offer {quoted(offer)}") for offer in offers}

    @field_validator("features")
    @classmethod
    def _check_features(cls, features: dict[str, Kind] | None) -> dict[str, Kind] | None:
        if taken := [
            name
            for name in features or ()
            if name_key(name) in RESERVED or parse(name)[0] is not Fact.FEATURE
        ]:
            raise ValueError(
                f"{quoted(taken[0])} names a field of an observation, or a fact; choose another name"
            )
        return features

    @model_validator(mode="after")
    def _check(self) -> Self:
        self._check_fit()
        return self

    def _check_fit(self) -> None:
        """Whether the parts agree. Each message starts with the part that does not."""
        self.model.fit_to(self)
        if self.trial and self.trial.model:
            try:
                self.trial.model.fit_to(self)
            except ValueError as error:
                raise ValueError(f"trial.{error}") from None
        if isinstance(self.on_lapse, Booking) and Names("", self.responses).find(self.on_lapse.book) is None:
            raise ValueError(
                f"on_lapse books {quoted(self.on_lapse.book)}, "
                f"but the responses are {', '.join(self.responses)}"
            )
        for name, budget in (self.budgets or {}).items():
            if name in ("loss_limit", "override"):
                raise ValueError(f"budgets cannot have one named {name}, which names another limit")
            if budget.by is not None and budget.by not in (self.features or ()):
                raise ValueError(f"budgets.{name} is by {quoted(budget.by)}, which is not in features")

    def bare(self, **changes: Any) -> Game:
        """The definition alone, checked, without what a stored game or an edit adds to it."""
        parts = {part: getattr(self, part) for part in Game.model_fields} | changes
        try:
            return Game(**{part: value for part, value in parts.items() if value not in ({}, Trial())})
        except ValidationError as error:
            refusal = from_validation(error)
        refusal.field = refusal.field or re.split(r"\W", refusal.detail)[0]
        raise refusal

    def applied_to(self, stored: Game | None) -> Game:
        """The game that results from storing this one: what it leaves out is kept.

        >>> edit = Game(payoffs=BANKING_PAYOFFS, loss_limit=50)
        >>> edit.applied_to(BANKING.bare(decision_days=7)).decision_days
        7.0
        """
        if stored is None:
            return self.bare(loss_limit=self.limit if self.loss_limit is None else self.loss_limit)
        # Copies, as checking a model puts its settings in the new game's spelling.
        kept = {part: deepcopy(getattr(stored, part)) for part in Game.model_fields.keys() - self.given}
        try:
            return self.bare(**kept)
        except InvalidError as error:
            if error.field in kept:
                error.detail += f". The change leaves out {error.field}, so the stored one is kept"
            raise

    def trial_arm(self) -> Game:
        """The game as the users in its trial play it."""
        changes = {part: value for part, value in self.trial or () if part != "share" and value is not None}
        return self.model_copy(update=changes)

    @property
    def given(self) -> set[str]:
        """The parts that were stated, and not left out."""
        return {
            part
            for part in Game.model_fields.keys() & self.model_fields_set
            if getattr(self, part) is not None
        }

    @property
    def offers(self) -> list[str]:
        return list(self.payoffs)

    @property
    def responses(self) -> list[str]:
        return list(next(iter(self.payoffs.values())))

    @property
    def hostile(self) -> str:
        """The response with the table's lowest payoff."""
        return min(self.responses, key=lambda response: min(row[response] for row in self.payoffs.values()))

    @property
    def limit(self) -> float:
        """The loss limit in force, which is infinite when it is off."""
        if self.loss_limit is None:
            return money.scale(max(0.0, -min(min(row.values()) for row in self.payoffs.values())), 3.0)
        return float("inf") if self.loss_limit == "off" else self.loss_limit


BANKING = Game(payoffs=BANKING_PAYOFFS, loss_limit=300.0)
