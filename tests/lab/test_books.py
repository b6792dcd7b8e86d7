"""Replays on the clock, worked by hand."""

from dataclasses import replace

import numpy as np
import pytest

from prudent.lab import backtest
from prudent.lab.agents import Agent
from prudent.lab.budget_size import size_budget
from prudent.lab.history import History
from prudent.lab.limit_costs import Effect
from prudent.lab.replay import Replay
from tests.lab.histories import SHOP, orders, timeline

PAID, UNPAID = range(2)
TRUSTING = {"kind": "fixed", "confidence": 1, "prior": {"paid": 1, "unpaid": 1e-6}, "prior_strength": 1e9}


def shop(**changes):
    return SHOP.bare(model=TRUSTING, **changes)


def invoiced(game, history):
    """Whether each offer, in the order that they were made, was `invoice`."""
    offers = Replay(game, history).play(Agent(game.model)).offers
    return (offers[history.offered_at.argsort(kind="stable")] == 0).astype(int).tolist()


def test_open_offers_count_as_exposure_at_their_stakes():
    rows = [(0, PAID, 0, 10, 300), (0, PAID, 1, 5, 201), (0, PAID, 2, 9, 200), (0, PAID, 10, 11, 635)]
    # By day 10 the three have earned 75, 10.05 and 50.
    assert invoiced(shop(), timeline(*rows)) == [1, 0, 1, 1]
    assert invoiced(shop(), timeline(*rows[:3], (0, PAID, 10, 11, 635.06))) == [1, 0, 1, 0]


def test_a_limit_is_met_to_the_cent():
    history = timeline(*[(0, PAID, day, 99, 0.1) for day in range(4)])
    assert invoiced(shop(loss_limit=0.3), history) == [1, 1, 1, 0]


def test_an_offer_knows_only_the_outcomes_that_had_come():
    history = timeline((0, UNPAID, 0, 5, 1), (0, PAID, 4, 6, 1), (0, PAID, 5, 7, 1))
    chances = Replay(SHOP, history).forecast(Agent(SHOP.model)).hostile_chance
    assert chances.tolist() == [0.5, 0.5, 0.75]


@pytest.mark.parametrize(
    ("on_lapse", "stake", "offered"),
    [("hold", 1, 0), ("release", 500, 1), ("release", 625, 0), ({"book": "paid"}, 625, 1)],
)
def test_a_decision_lapses_as_the_game_says(on_lapse, stake, offered):
    history = timeline((0, UNPAID, 0, 50, 500), (0, PAID, 29, 29, 1e-9), (0, PAID, 31, 32, stake))
    assert invoiced(shop(on_lapse=on_lapse), history) == [1, 0, offered]


def test_a_budget_stops_new_ids_but_not_a_proven_user_and_then_refills():
    ring = [(user, UNPAID, 10 + user / 1e4, 10.01, 100) for user in range(1, 5)]
    rows = [
        (0, PAID, 0, 1, 200),
        *ring,
        (0, PAID, 10.1, 11, 50),
        (5, PAID, 10.2, 12, 100),
        (6, PAID, 10.5, 12, 100),
    ]
    game = shop(budgets={"daily": {"amount": 300, "refill_days": 1}})
    assert invoiced(game, timeline(*rows)) == [1, 1, 1, 1, 0, 1, 0, 1]

    cost = backtest.run(game, timeline(*rows)).budgets
    assert (cost.honest, cost.others) == (Effect(3, 1, 1, -20), Effect(4, 1, 1, 100))
    assert cost.most_used == {"daily": pytest.approx(300, abs=0.1)}


def test_honest_traffic_never_wears_a_budget_down():
    history = timeline(*[(user, PAID, user, user + 0.5, 100) for user in range(50)])
    assert all(invoiced(shop(budgets={"once": {"amount": 100}}), history))


def test_a_fall_goes_back_to_its_own_card_first_and_then_to_the_users_others():
    rows = [(0, UNPAID, 0, 20, 100), (0, PAID, 1, 2, 100)]
    # The second gives 100 back to card 1, and its profit of 25 to card 0.
    probes = [(1, PAID, 3, 9, 26), (2, PAID, 4, 9, 25), (3, PAID, 5, 9, 100), (4, PAID, 6, 9, 400)]
    history = timeline(*rows, *probes, card=[0, 1, 0, 0, 1, np.nan])
    assert invoiced(shop(budgets={"card": {"amount": 100, "by": "card"}}), history) == [1, 1, 0, 1, 1, 1]


def test_all_users_together_take_no_more_than_a_budget():
    history = orders(0, risk=lambda *_: 5)
    for amount in (0, 1000, 5000):
        own = backtest.run(shop(budgets={"all": {"amount": amount}}), history).results[0]
        assert -amount <= own.payoff_per_observation * history.observations < 200 - 0.9 * amount


@pytest.mark.parametrize("dated", [True, False])
def test_a_budget_is_sized_with_room_to_spare(dated):
    history = orders(0) if dated else replace(orders(0), offered_at=None, observed_at=None)
    replay = Replay(shop(), history)
    scores = replay.forecast(Agent(shop().model)).scores
    budget, free = size_budget(replay, scores), replay.settle(scores).offers
    for share, same in (0.55, True), (0.38, False):
        smaller = budget.model_copy(update={"amount": budget.amount * share})
        assert np.array_equal(replay.settle(scores, budgets={"b": smaller}).offers, free) == same


def test_the_single_offer_the_record_and_other_limits_are_shown():
    history = timeline((0, PAID, 0, 9, 400), (0, PAID, 1, 9, 400), (1, UNPAID, 0, 9, 40))
    history = replace(history, offers=np.array([0, -1, 0]), payoffs=np.array([90, np.nan, -30]))
    found = backtest.run(shop(), history)
    own, *_, always, recorded = found.results
    assert own.payoff_per_observation == pytest.approx((100 + 20 - 40) / 3)
    assert (always.agent, always.payoff_per_observation) == ("always-invoice", pytest.approx(160 / 3))
    assert (recorded.payoff_per_observation, recorded.difference, recorded.worst_loss) == (30, 0, 30)
    assert [(at.loss_limit, round(3 * at.payoff_per_observation)) for at in found.loss_limits] == [
        (400, 80), (500, 80), (1200, 160), (4000, 160), (12_000, 160), ("off", 160),
    ]  # fmt: skip
    assert (
        backtest.run(shop(), History.of_rounds(np.zeros((2, 2), int))).results[-1].agent == "always-invoice"
    )
