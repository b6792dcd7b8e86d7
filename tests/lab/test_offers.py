"""Histories whose offers had probabilities."""

from dataclasses import replace

import numpy as np
import pytest

from prudent.core.game import BANKING, Game
from prudent.errors import InvalidError
from prudent.lab import backtest, experiment, pilots, tuning
from prudent.lab.agents import SIMULATED, Agent
from prudent.lab.history import History
from prudent.lab.intervals import per_observation
from prudent.lab.judging import Judge
from prudent.lab.replay import Replay

LADDER = Game(
    payoffs={
        "a-full": {"buys": 10, "leaves": 0},
        "b-some": {"buys": 8, "leaves": 0},
        "c-half": {"buys": 5, "leaves": 0},
    },
    offer_matters=True,
)
LOANS = Game(payoffs={"lend": {"lost": -10, "paid": 2}, "decline": {"lost": 0, "paid": 0}}, loss_limit="off")
BUYS = np.array([[0.2, 0.6, 0.7], [0.7, 0.75, 0.8]])  # by kind of user, and offer


def visits(seed, chances, users=400):
    """`chances` has a row for each kind of user."""
    random = np.random.default_rng(seed)
    kinds, chances = random.integers(2, size=users).repeat(5), np.array(chances, float)
    offers = (random.random((len(kinds), 1)) > chances[kinds].cumsum(axis=1)[:, :-1]).sum(axis=1)
    leaves = random.random(len(kinds)) > BUYS[kinds, offers]
    return History(leaves.astype(int), np.full(users, 5), offers, probabilities=chances[kinds, offers])


def results(game, history):
    return {result.agent: result for result in backtest.run(game, history).results}


def test_the_doubly_robust_interval_covers_the_truth_although_offers_were_targeted():
    covered = []
    for seed in range(1500):
        history = visits(seed, [[0.1, 0.1, 0.8], [0.8, 0.1, 0.1]])
        earned = Judge(LADDER, history).earnings(history, np.zeros(history.observations, int))
        mean, margin = per_observation(earned.payoff, earned.mass)
        covered.append(abs(mean - 10 * BUYS[:, 0].mean()) <= margin)
    assert 0.92 < np.mean(covered) < 0.97


def test_the_best_single_offer_is_the_one_that_would_have_earned_most():
    always = backtest.run(LADDER, visits(0, [[1 / 3] * 3] * 2, users=3000)).results[-1]
    assert (always.agent, always.thin) == ("always-b-some", {})
    assert always.payoff_per_observation == pytest.approx(8 * 0.675, abs=always.payoff_margin)


@pytest.mark.parametrize("chances", [[[0.005, 0.495, 0.5]] * 2, [[0, 0.5, 0.5], [0.5, 0.25, 0.25]]])
def test_an_offer_that_was_seldom_tried_or_only_on_some_is_too_thin_to_judge(chances):
    assert results(LADDER, visits(0, chances))["game"].thin == {"a-full": 1}


@pytest.mark.parametrize("offer_matters", [False, True])
def test_a_few_explored_approvals_stand_for_the_declined(offer_matters):
    random = np.random.default_rng(0)
    good = random.random(40_000) < 0.5
    chances = np.where(good, 0.95, 0.05)
    paid, lent = random.random(len(good)) < np.where(good, 0.98, 0.5), random.random(len(good)) < chances
    history = History(
        paid.astype(int), np.ones(len(good), int), np.zeros(len(good), int), probabilities=chances
    )
    trusting = {"kind": "fixed", "confidence": 1, "prior": {"lost": 1, "paid": 99}}
    game = LOANS.bare(model=trusting, offer_matters=offer_matters)

    own = results(game, history.where(lent))["game"]
    assert own.payoff_per_observation == pytest.approx(0.74 * 2 - 0.26 * 10, abs=1.5 * own.payoff_margin)
    assert results(game, replace(history, probabilities=None).where(lent))["game"].payoff_per_observation > 1
    assert tuning.tune(game, history.where(lent)).first_offers == {"lend": 0, "decline": 1}


def generous_to_the_honest(users=600):
    """The offer changes nothing, but only honest users got `risky`."""
    random = np.random.default_rng(0)
    honest = (random.random(users) < 0.5).repeat(4)
    cheats = random.random(len(honest)) < np.where(honest, 0.02, 0.8)
    offers = np.where(honest, 0, 2)
    return History(cheats.astype(int), np.full(users, 4), offers, probabilities=np.ones(len(honest)))


def test_no_effect_is_learnt_without_probabilities():
    with pytest.raises(InvalidError, match=r'probability below 1.*"explore"'):
        tuning.tune(BANKING.bare(offer_matters=True), generous_to_the_honest())


def test_no_false_effect_is_learnt_from_the_offers_that_were_not_random():
    history, game = generous_to_the_honest(3000), BANKING.bare(offer_matters=True)
    pilot = history.owners < 600
    offers = np.where(pilot, np.random.default_rng(1).integers(3, size=len(pilot)), history.offers)
    history = replace(history, offers=offers, probabilities=np.where(pilot, 1 / 3, 1))
    found = tuning.tune(game, history, choose="context")
    newcomers = History(np.zeros(3, int), np.ones(3, int), np.arange(3))
    chances = Replay(found.game, newcomers).forecast(Agent(found.game.model)).hostile_chance
    assert chances == pytest.approx(0.41, abs=0.1)


@pytest.mark.parametrize(("population", "share"), [("tempted", 0.85), ("strategic", 1)])
def test_a_pilot_and_a_tune_come_close_to_the_oracle(population, share):
    game = pilots.tuned(BANKING, population, 150, 40, seed=0, explore=0.5)
    assert not game.explore
    agents = {"oracle": SIMULATED["oracle"], "tuned": Agent(game.model)}
    oracle, tuned = experiment.run(population, 300, game=game, agents=agents)
    assert tuned.payoff >= share * oracle.payoff


def test_a_thin_offer_is_doubted_in_proportion_to_the_tries_that_it_lacks():
    def doubted(chance):
        history = visits(0, [[chance, 0.5 - chance, 0.5]] * 2)
        judge = Judge(LADDER, history)
        earned = judge.earnings(history, np.zeros(history.observations, int))
        return judge.unfounded(earned) / earned.mean

    assert [doubted(0), doubted(0.1)] == [pytest.approx(1), 0]
    assert 0.1 < doubted(0.008) < 0.8
