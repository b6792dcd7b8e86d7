"""The settings of each model, as a game states them."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from prudent.core.fields import Definition, Name, Number, Share, Weight, expecting, name_key
from prudent.core.models.context import Context
lazy from prudent.core.game import Game

MAX_COMPONENTS = 16
MAX_TRACKS = 8

Prior = Annotated[
    Literal["uniform", "safe"] | dict[Name, Weight],
    expecting('"uniform", "safe", or a weight from 1e-12 to 1e12 for each response'),
]


def in_order(values: dict[str, float], responses: list[str], owner: str) -> dict[str, float]:
    """A value for each response, in the game's order and spelling."""
    by_key = {name_key(name): value for name, value in values.items()}
    if len(values) != len(responses) or set(by_key) != set(map(name_key, responses)):
        raise ValueError(f"{owner} lists {', '.join(values)}, but the responses are {', '.join(responses)}")
    return {response: by_key[name_key(response)] for response in responses}


def _replace(values: dict[str, Any], ordered: dict[str, Any]) -> None:
    values.clear()
    values.update(ordered)


class PaperModel(Definition):
    """A profile of all of a user's responses, with the worst case as the default."""

    kind: str
    prior: Prior = "uniform"
    """The profile of a user with no observations."""
    prior_strength: Weight = 1.0
    """How many observations the prior is worth."""

    @property
    def context(self) -> None:
        """The worst case is no distribution, so there is nothing to correct."""

    def fit_to(self, game: Game) -> None:
        """Put the settings in the game's order and spelling, in place, or say what does not fit it."""
        if isinstance(self.prior, dict):
            _replace(self.prior, in_order(self.prior, game.responses, "model.prior"))


class LogLoss(PaperModel):
    """Confidence from how well the profile has forecast the user's responses."""

    kind: Literal["logloss"] = "logloss"
    decay: Share = 0.9
    """How much of the past each observation keeps. 1 forgets nothing."""


class Wang(PaperModel):
    """Confidence n / (n + k) after n observations."""

    kind: Literal["wang"] = "wang"
    k: Weight = 1.0


class Fixed(PaperModel):
    """A constant confidence: 1 trusts the profile alone, 0 the default alone."""

    kind: Literal["fixed"] = "fixed"
    confidence: Share


class Component(Definition):
    """One kind of user: how common it is, and the responses that are expected of it."""

    weight: Weight
    counts: dict[Name, Weight]


Mixture = Annotated[list[Component], Field(min_length=1, max_length=MAX_COMPONENTS)]


class Track(Definition):
    """How users start out and how they change."""

    hazard: Annotated[Number, Field(ge=0, lt=1)] = 0.02
    """The chance that a user's behaviour changes after an observation."""
    newcomers: Mixture | None = None
    """The kinds of new user. Left out: one kind, with a count of 1 on each response."""
    changed: Mixture | None = None
    """The kinds that a user can change into. Left out: half like that, half mostly hostile."""

    def _put_in_order(self, responses: list[str], place: str) -> None:
        for name, mixture in (("newcomers", self.newcomers), ("changed", self.changed)):
            for i, kind in enumerate(mixture or ()):
                _replace(kind.counts, in_order(kind.counts, responses, f"{place}.{name}[{i}].counts"))


class _AdaptiveKind(Definition):
    # A base of its own, so that `kind` is written first.
    kind: Literal["adaptive"] = "adaptive"


class Adaptive(Track, _AdaptiveKind):
    """A profile of the user's behaviour since it last changed, with the average user as the default."""

    after: Annotated[dict[Name, Track], Field(max_length=MAX_TRACKS)] | None = None
    """For users with habits: each response named here has a separate track for what a user does next."""
    context: Context | None = None
    """Corrects the forecast for the features, the stake and the user's log. It shapes no user's state."""

    def fit_to(self, game: Game) -> None:
        responses = game.responses
        self._put_in_order(responses, "model")
        if self.context:
            self.context.fit_to(game)
        if self.after:
            tracks = {name_key(name): track for name, track in self.after.items()}
            ordered = {b: tracks[name_key(b)] for b in responses if name_key(b) in tracks}
            if len(ordered) != len(self.after):
                raise ValueError(
                    f"model.after lists {', '.join(self.after)}, but the responses are {', '.join(responses)}"
                )
            _replace(self.after, ordered)
            for response, track in ordered.items():
                track._put_in_order(responses, f"model.after.{response}")


def _require_kind(model: Any) -> Any:
    if isinstance(model, dict) and model.get("kind") is None:
        raise ValueError("Should have a kind: 'logloss', 'wang', 'fixed' or 'adaptive'")
    return model


Model = Annotated[
    LogLoss | Wang | Fixed | Adaptive, Field(discriminator="kind"), BeforeValidator(_require_kind)
]
