"""Playing an agent against simulated users, who may answer each offer differently."""

from typing import NamedTuple

import numpy as np

from prudent.core import rule
from prudent.core.fields import NEVER
from prudent.core.game import Game
from prudent.core.jit import Flags, Floats, Integers, loop
from prudent.core.layout import AVAILABLE, PROFILE, beliefs_in, values_in
from prudent.core.limits import Limits
from prudent.core.scorer import Scorer
from prudent.lab.agents import Agent, Rule, maxmin, rank
from prudent.lab.books import Table, at_risk, price, table_of
from prudent.lab.history import History
from prudent.lab.populations import CHEAT, Users


class Rounds(NamedTuple):
    """What happened, by user and round."""

    offers: Integers
    responses: Integers
    probabilities: Floats
    expected: Floats
    """The offer's expected payoff under the user's true policy."""
    confidence: Floats
    accurateness: Floats
    """The paper's 1 - expdev."""
    balance: Floats
    is_new: Flags
    """Where an id starts."""

    def history(self) -> History:
        """As the service would have logged it."""
        lengths, offers = np.diff(np.flatnonzero(self.is_new), append=self.offers.size), self.offers.ravel()
        played = History(self.responses.ravel(), lengths, offers, probabilities=self.probabilities.ravel())
        return played.where(offers != rule.NO_OFFER)


class Player:
    """An agent at a game's table, exploring as the game says. Threads may share one.

    Each outcome is known `delay` offers late. With `decisions`, the open ones count as exposure.

    >>> from prudent.core.game import BANKING
    >>> from prudent.lab.populations import draw
    >>> Player(BANKING, Agent(BANKING.model)).play(draw("strategic", 1, 8, seed=0)).expected.tolist()
    [[0.5, 0.5, 0.5, 0.5, 0.5, 0.5, -100.0, 0.5]]
    """

    def __init__(self, game: Game, agent: Agent, delay: int = 0, decisions: bool = True) -> None:
        self._scorer, self._table = Scorer(game.model_copy(update={"model": agent.model})), table_of(game)
        self._rule, self._delay, self._decisions = agent.rule, delay, decisions
        self._mix = maxmin(self._table.payoffs).cumsum() if agent.rule == Rule.STRATEGIES else np.zeros(0)

    def play(self, users: Users, seed: int | np.random.SeedSequence = 0) -> Rounds:
        scorer, shape = self._scorer, users.responses.shape
        by_chance = len(self._mix) or scorer.game.explore
        luck = np.random.default_rng(seed).random(shape) if by_chance else np.full(shape, rule.NO_LUCK)
        # The last column stands for no offer.
        tempts = np.column_stack([users.tempts(offer) for offer in [*scorer.game.offers, None]])
        found = Rounds._make(np.zeros(shape, kind) for kind in [np.int64] * 2 + [float] * 5 + [bool])
        work = np.zeros(scorer.work_size)
        work[: len(scorer.features)] = np.nan  # simulated users have none
        _play(
            scorer.parameters, scorer.newcomer, work,
            self._table, self._rule == Rule.ORACLE, self._mix, luck, self._delay, self._decisions,
            users.policies, users.responses, tempts, users.tempted_policy, users.tempted_responses,
            users.changes_id, found,
        )  # fmt: skip
        return found


@loop
def _play(
    parameters: Floats, newcomer: Floats, work: Floats,
    table: Table, is_oracle: bool, mix: Floats, luck: Floats, delay: int, decisions: bool,
    policies: Floats, responses: Integers, tempts: Flags, tempted_policy: Floats, tempted_responses: Integers,
    changes_id: bool, found: Rounds,
) -> None:  # fmt: skip
    payoffs, worst, units = table.payoffs, table.worst, table.units
    state, scores, allowed = newcomer.copy(), worst.copy(), np.ones(len(worst), np.bool_)
    values = values_in(parameters, work)
    for user in range(len(responses)):
        made, answers, joined = found.offers[user], found.responses[user], 0
        balance = exposure = final = 0.0
        for i in range(responses.shape[1]):
            if i == 0 or (changes_id and i - delay > joined and answers[i - delay - 1] == CHEAT):
                for place in range(len(state)):
                    state[place] = newcomer[place]
                found.is_new[user, i] = True
                joined, balance, exposure, final = i, 0.0, 0.0, 0.0
            moment = (1.0, NEVER, min(i - joined, delay), NEVER)
            limits = Limits(balance / units, exposure / units * decisions, table.loss_limit, np.inf)
            offer, confidence, _, probability = rule.recommend(
                parameters, state, moment, worst, allowed, limits, luck[user, i], work
            )
            if is_oracle:
                for other in range(len(worst)):
                    policy = tempted_policy if tempts[user, other] else policies[user, i]
                    scores[other] = rule.expected(payoffs, other, policy, 1.0)
                offer = rule.choose(scores, worst, values[AVAILABLE])
            elif len(mix):
                rank(values, worst, mix, luck[user, i], scores)
                offer = rule.choose(scores, worst, values[AVAILABLE])

            tempted = tempts[user, offer]
            policy = tempted_policy if tempted else policies[user, i]
            made[i], answers[i] = offer, tempted_responses[user, i] if tempted else responses[user, i]
            exposure += at_risk(table, offer, 1.0)
            final += price(table, offer, answers[i], 1.0)
            profile, deviation = beliefs_in(parameters, work, offer)[PROFILE], 0.0
            for b in range(len(policy)):
                deviation += abs(profile[b] - policy[b]) * policy[b]
            if offer != rule.NO_OFFER:
                found.expected[user, i] = rule.expected(payoffs, offer, policy, 1.0)
            found.probabilities[user, i], found.balance[user, i] = probability, final / units
            found.confidence[user, i], found.accurateness[user, i] = confidence, 1 - deviation

            known = i - delay
            if known >= joined:
                rule.learn(parameters, state, answers[known], made[known], 1.0, NEVER)
                balance += price(table, made[known], answers[known], 1.0)
                exposure -= at_risk(table, made[known], 1.0)
