"""Scoring candidates on observations that their fits never saw: other users', and later ones."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from prudent.core.game import Game
from prudent.core.jit import Floats, Integers
from prudent.lab.agents import Agent
from prudent.lab.candidates import BASES, CANDIDATES, Trainer
from prudent.lab.history import History
from prudent.lab.judging import Earnings, Judge
from prudent.lab.replay import Forecasts, Replay
from prudent.lab.seen import seen_by
from prudent.lab.threads import in_parallel

FOLDS = 3
FEWEST_USERS = 20
LATEST = 0.2  # the share of the observations that is the latest period
CAPPED = 0.01  # the share of the stakes
LARGE = 100_000
SINGLE = "single offer"


class Score(NamedTuple):
    earnings: Earnings
    capped: Earnings
    """With the largest stakes capped, as a few of them can drown every difference in noise."""
    bits: Floats
    """Each user's log loss."""

    @classmethod
    def join(cls, parts: Sequence[Score]) -> Score:
        earnings, capped, bits = zip(*parts, strict=True)
        return cls(Earnings.join(earnings), Earnings.join(capped), np.concatenate(bits))


class Period(NamedTuple):
    start: int
    trainer: Trainer
    """On the offers before it."""
    counted: Floats
    """1 for the offers from then on."""


class Contest:
    """Each score comes with `SINGLE`'s: the best single offer, wherever the loss limit allows it."""

    def __init__(self, game: Game, history: History, delay: int) -> None:
        self.game, self.history, self.delay = game.model_copy(update={"budgets": None}), history, delay
        self.judge = Judge(game, history)
        self.single = self.judge.best_single_offer(history)
        self.cap = float(np.quantile(history.amounts, 1 - CAPPED, method="higher"))
        self.base = BASES[0]
        """The candidate that a context corrects."""

    def trainer(self, history: History) -> Trainer:
        return Trainer(self.game, history, self.delay)

    def on_other_users(self, advance: Callable[[float], None]) -> dict[str, Score]:
        """Also picks `base`."""
        folds = np.arange(self.history.users) % FOLDS
        trainers = [self.trainer(self.history.select(np.flatnonzero(folds != fold))) for fold in range(FOLDS)]

        def held_out(names: Sequence[str], fold: int) -> dict[str, Score]:
            scores = self.score(trainers[fold], names, self.history.select(np.flatnonzero(folds == fold)))
            advance(0.5 / FOLDS)
            return scores

        def on_all(names: Sequence[str], workers: int | None = None) -> dict[str, Score]:
            parts = list(in_parallel(partial(held_out, names), range(FOLDS), workers))
            return {name: Score.join([part[name] for part in parts]) for name in parts[0]}

        with_trees = ["game", "context"] if self.game.model.context else ["context"]
        scores = on_all([name for name in CANDIDATES if name not in with_trees])
        self.base = min(BASES, key=lambda name: scores[name].bits.sum())
        # Side by side, large fits of trees would take too much memory.
        return scores | on_all(with_trees, 1 if self.history.observations > LARGE else None)

    def latest_period(self) -> Period | None:
        """None unless the history has times, and enough users before the period and in it."""
        history, offered = self.history, self.history.offer_times
        if offered is None:
            return None
        judged = self.judge.mass(history) > 0
        start = int(np.quantile(offered[judged], 1 - LATEST, method="lower"))
        later = offered >= start
        if min(np.count_nonzero(history.totals(side & judged)) for side in (~later, later)) < FEWEST_USERS:
            return None
        # Not only the outcomes known by then, which would be too many of the kind that comes soonest.
        return Period(start, self.trainer(history.where(~later)), later.astype(np.float64))

    def score(
        self, trainer: Trainer, names: Sequence[str], history: History, counted: Floats | float = 1.0
    ) -> dict[str, Score]:
        replay, judge = Replay(self.game, history, self.delay), self.judge
        capped = replace(history, stakes=history.amounts.clip(max=self.cap))

        def of(offers: Integers, bits: Floats) -> Score:
            return Score(
                judge.earnings(history, offers, counted), judge.earnings(capped, offers, counted), bits
            )

        scores = {SINGLE: of(replay.single(self.single).offers, np.full(history.users, np.nan))}
        for name in names:
            forecasts = replay.forecast(Agent(trainer.fit(name, self.base).model))
            if name == "game":
                forecasts = self._unflattered(forecasts, trainer, replay)
            scores[name] = of(
                replay.settle(forecasts.scores).offers, judge.bits(history, forecasts.chance, counted)
            )
        return scores

    def _unflattered(self, own: Forecasts, trainer: Trainer, replay: Replay) -> Forecasts:
        """On the rows that the game's context saw, its stand-in's forecasts: no candidate has seen them."""
        seen = seen_by(self.game.model, replay.history)
        if not seen.any():
            return own
        fair, counted = replay.forecast(Agent(trainer.stand_in)), seen.astype(np.float64)
        own_bits, fair_bits = (self.judge.bits(replay.history, f.chance, counted).sum() for f in (own, fair))
        if own_bits >= fair_bits:  # it gains nothing by them, as when it was fitted to another history
            return own
        for column, replacement in zip(own, fair, strict=True):
            column[seen] = replacement[seen]
        return own
