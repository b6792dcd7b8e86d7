"""What the loss limit and the budgets cost and save."""

import math
from dataclasses import dataclass

import numpy as np

from prudent.core.game import Game
from prudent.core.jit import Floats
from prudent.lab.books import Books, table_of
from prudent.lab.history import History
from prudent.lab.judging import Judge
from prudent.lab.replay import Replay

LADDER = (1, 3, 10, 30)  # loss limits to try, in largest losses at the usual stake


@dataclass
class AtLimit:
    """The game as configured, but for its loss limit."""

    loss_limit: float | str
    payoff_per_observation: float = 0.0
    worst_loss: float = 0.0


@dataclass(frozen=True)
class Effect:
    """On some users, against the same game with no budgets."""

    users: int
    users_affected: int
    offers_changed: int
    payoff: float
    """The change in their total."""


@dataclass(frozen=True)
class BudgetCost:
    honest: Effect
    """Users who never gave the hostile response."""
    others: Effect
    most_used: dict[str, float]
    """By budget, at one time; with `by`, for one value."""


class LimitCosts:
    """Adds up the game's own replay under other limits, a piece of the history at a time."""

    def __init__(self, game: Game, history: History, judge: Judge) -> None:
        self._judge, self._mass = judge, float(judge.mass(history).sum())
        self.budgets: BudgetCost | None = None
        self.at_limits: list[AtLimit] = []
        loss = -float(table_of(game).worst.min() * np.median(history.amounts))
        # Where the offer matters, nothing shows how the offers that were withheld would have gone.
        if loss > 0 and not judge.doubly_robust:
            limits = sorted({game.limit, math.inf, *(float(f"{loss * times:.2g}") for times in LADDER)})
            self.at_limits = [AtLimit("off" if limit == math.inf else limit) for limit in limits]

    def add(self, replay: Replay, scores: Floats, own: Books) -> None:
        for row in self.at_limits:
            books = replay.settle(scores, loss_limit=row.loss_limit)
            earned = self._judge.earnings(replay.history, books.offers)
            row.payoff_per_observation += float(earned.payoff.sum()) / self._mass
            row.worst_loss = max(row.worst_loss, books.worst_loss)
        if replay.game.budgets:
            self.budgets = self._budget_cost(replay, own, replay.settle(scores, budgets=None))

    def _budget_cost(self, replay: Replay, own: Books, free: Books) -> BudgetCost:
        game, history = replay.game, replay.history
        bound, unbound = (self._judge.earnings(history, books.offers).payoff for books in (own, free))
        changed = history.totals(own.offers != free.offers)
        honest = history.totals(history.responses == game.responses.index(game.hostile)) == 0
        on_honest, on_others = (
            Effect(int(who.sum()), int(np.sum(changed[who] > 0)), int(changed[who].sum()), float(change))
            for who in (honest, ~honest)
            for change in [(bound - unbound)[who].sum()]
        )
        return BudgetCost(on_honest, on_others, dict(zip(game.budgets or (), own.peaks, strict=True)))
