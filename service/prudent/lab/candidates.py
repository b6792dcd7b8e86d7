"""The ways in which `tune` gets a model from a history."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from prudent.core.game import Game
from prudent.core.jit import Floats
from prudent.core.models import Adaptive, Fixed, LogLoss, Model, Wang
from prudent.lab import boosting, fitting
from prudent.lab.agents import Agent
from prudent.lab.history import History
from prudent.lab.judging import Judge
from prudent.lab.replay import Replay
from prudent.lab.seen import seen_by

# The simplest first.
CANDIDATES = (
    "game", "constant", "fixed", "wang", "logloss",
    "adaptive-stock", "adaptive-fitted", "adaptive-habits", "context",
)  # fmt: skip
BASES = ("adaptive-fitted", "adaptive-habits")
FIT_SAMPLE = 60_000  # the most observations that one fit sees, but for the trees


class Fit(NamedTuple):
    model: Model
    importance: dict[str, float] = {}  # noqa: RUF012
    """Of a context: each input's share, largest first."""


def affordable(game: Game, observations: int) -> int:
    """Fewer observations where each costs more, so that the time is much the same for every game."""
    return int(observations / max(1, len(game.responses) * (1 + len(game.offers) / 32) / 6))


class Trainer:
    """Fits candidates to one history, each once. Budgets take no part."""

    def __init__(self, game: Game, history: History, delay: int) -> None:
        self._game, self._delay = game, delay
        self._large = history.sample(boosting.sample_size(game))
        self._small = history.sample(affordable(game, FIT_SAMPLE))
        self._seen = history.where(seen_by(game.model, history)).sample(boosting.sample_size(game))
        self._fits: dict[str, Fit] = {}

    def fit(self, name: str, base: str = BASES[0]) -> Fit:
        """`base` is the candidate that a context corrects."""
        if name not in self._fits:
            self._fits[name] = self._context(base) if name == "context" else Fit(self._model(name))
        return self._fits[name]

    @cached_property
    def stand_in(self) -> Model:
        """The game's context, had it been fitted without the users that are held out.

        It gets only what the real one had: the same base, features and period.
        """
        model, seen = self._game.model, self._seen
        assert isinstance(model, Adaptive)
        assert model.context
        game = self._game.model_copy(update={"offer_matters": bool(model.context.offers)})
        features = {name: column for name, column in seen.features.items() if name in model.context.features}
        return boosting.fit(game, model, replace(seen, features=features), self._delay).model

    def _context(self, base: str) -> Fit:
        model = self.fit(base).model
        assert isinstance(model, Adaptive)
        return Fit(*boosting.fit(self._game, model, self._large, self._delay))

    def _model(self, name: str) -> Model:
        game, history = self._game, self._small
        match name:
            case "game":
                return game.model
            case "constant":
                # Weighed by stake, these shares make the best single offer the best offer.
                shares = _shares(game, self._large, self._large.weights * self._large.amounts)
                return Fixed(confidence=1, prior=shares, prior_strength=1e12)
            case "adaptive-stock":
                return Adaptive()
            case "adaptive-fitted" | "adaptive-habits":
                return fitting.fit(game, history, self._delay, habits=name == "adaptive-habits")
        replay, judge = Replay(game, history, self._delay), Judge(game, history)
        models = (model for model in _paper_models(game, history) if model.kind == name)
        return max(models, key=lambda model: judge.earnings(history, replay.play(Agent(model)).offers).mean)


def _shares(game: Game, history: History, weights: Floats) -> dict[str, float]:
    """With one more of each response, so that none is ruled out."""
    sums = np.bincount(history.responses, weights, len(game.responses)) + (weights.mean() or 1)
    return {
        name: float(f"{share:.5g}") for name, share in zip(game.responses, sums / sums.sum(), strict=True)
    }


def _paper_models(game: Game, history: History) -> Iterator[Model]:
    """The settings to try. The first of equals wins, so the cautious ones come first."""
    for prior, strength in product(("safe", "uniform", _shares(game, history, history.weights)), (16, 4, 1)):
        start = {"prior": prior, "prior_strength": strength}
        yield from (Fixed.model_validate({**start, "confidence": c}) for c in (0, 0.8, 0.9, 0.95, 1))
        yield from (Wang.model_validate({**start, "k": k}) for k in (16, 4, 1, 0.25))
        yield from (LogLoss.model_validate({**start, "decay": d}) for d in (0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 1))
