"""Replaying a history through the compiled rule that the service answers with.

What a model learns does not depend on the money. So a replay forecasts once, and can then keep the books
under any number of limits.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from prudent.core import rule
from prudent.core.game import Game
from prudent.core.jit import Flags, Floats, Integers, loop
from prudent.core.layout import HORIZON, HOSTILE, values_in
from prudent.core.limits import Limits
from prudent.core.scorer import Scorer
from prudent.lab import books, clock
from prudent.lab.agents import Agent, Rule, maxmin, rank
from prudent.lab.history import History
from prudent.lab.inputs import encoded


class Forecasts(NamedTuple):
    """By observation, from what was known when its offer was made."""

    scores: Floats
    """A column per offer. The highest that the limits allow is made."""
    chance: Floats
    """Of the response that came."""
    hostile_chance: Floats


class Replay:
    """A history at a game's table. Threads may share one.

    >>> from prudent.core.game import BANKING
    >>> replay = Replay(BANKING, History.of_rounds(np.zeros((1, 8), int)))
    >>> [BANKING.offers[i] for i in replay.play(Agent(BANKING.model)).offers][-3:]
    ['safe', 'risky', 'risky']
    """

    def __init__(self, game: Game, history: History, delay: int = 0) -> None:
        self.game, self.history = game, history
        self._plan = clock.schedule(history, delay)
        self._situations = clock.situations(history, self._plan, game.decision_days)
        # What another offer would have booked is then unknown.
        self._as_recorded = bool(game.offer_matters) and bool(history.randomised.any())

    def forecast(self, agent: Agent, seed: int = 0, *, look_ahead: bool = False) -> Forecasts:
        """A history never answers the model's own trials, so `learning` counts only with `look_ahead`."""
        scorer, history = Scorer(self.game.model_copy(update={"model": agent.model})), self.history
        scorer.parameters[HORIZON] *= look_ahead
        allowed = np.ones((1, len(scorer.worst)), np.bool_)
        if look_ahead and self._as_recorded:  # it counts only on the offers that the limits leave
            allowed = self.single(0).free
        size, mixes = history.observations, agent.rule == Rule.STRATEGIES
        found = Forecasts(np.empty((size, len(scorer.worst))), np.empty(size), np.empty(size))
        _forecast(
            scorer.parameters, scorer.newcomer, np.zeros(scorer.work_size), scorer.worst, allowed,
            maxmin(scorer.payoffs).cumsum() if mixes else np.zeros(0),
            np.random.default_rng(seed).random(size if mixes else 0),
            self._plan.events, *self._situations, history.lengths, history.responses,
            history.made, history.amounts, encoded(scorer, history), *found,
        )  # fmt: skip
        return found

    def settle(self, scores: Floats, **limits: object) -> books.Books:
        """The offers that these scores lead to, under the game's `loss_limit` and `budgets`, or others."""
        game = self.game.model_copy(update=limits)
        plan = self._common_plan if game.budgets else self._plan
        return books.keep(game, self.history, plan, scores, as_recorded=self._as_recorded)

    def single(self, offer: int, **limits: object) -> books.Books:
        """One offer for everyone, or the safest where that is withheld."""
        return self.settle(np.eye(len(self.game.offers))[[offer]], **limits)

    def play(self, agent: Agent) -> books.Books:
        return self.settle(self.forecast(agent).scores)

    @property
    def first_rows(self) -> Integers:
        """The observation of each user's first offer."""
        return self._plan.events[2 * self.history.starts]

    @cached_property
    def _common_plan(self) -> clock.Schedule:
        """Only budgets tie one user's offers to another's."""
        return clock.across_users(self.history, self._plan)


@loop
def _forecast(
    parameters: Floats, newcomer: Floats, work: Floats, usual_worst: Floats, allowed: Flags,
    mix: Floats, luck: Floats, events: Integers, now: Integers, open_decisions: Integers,
    last_decided_at: Integers, lengths: Integers, responses: Integers, offers: Integers, stakes: Floats,
    features: Floats, scores: Floats, chance: Floats, hostile_chance: Floats,
) -> None:  # fmt: skip
    state, worst = newcomer.copy(), usual_worst.copy()
    values, no_limits = values_in(parameters, work), Limits(0.0, 0.0, np.inf, np.inf)
    for user, end in enumerate(lengths.cumsum()):
        for place in range(len(state)):
            state[place] = newcomer[place]
        for at in range(2 * (end - lengths[user]), 2 * end):
            i = events[at]
            if i < 0:
                rule.learn(parameters, state, responses[~i], offers[~i], stakes[~i], now[~i])
                continue
            for column in range(features.shape[1]):
                work[column] = features[i, column]
            for offer in range(len(worst)):
                worst[offer] = usual_worst[offer] * stakes[i]
            moment = (stakes[i], now[i], open_decisions[i], last_decided_at[i])
            free = allowed[min(i, len(allowed) - 1)]
            rule.recommend(parameters, state, moment, worst, free, no_limits, rule.NO_LUCK, work)
            rank(values, worst, mix, luck[i] if len(mix) else 0.0, scores[i])
            chance[i] = rule.chance(parameters, work, offers[i], responses[i])
            hostile_chance[i] = rule.chance(parameters, work, offers[i], int(parameters[HOSTILE]))
