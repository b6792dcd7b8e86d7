"""A trial's margin, by simulation: 200 seeded trials of each kind, with a look after every batch."""

import numpy as np
import pytest

from prudent.core.comparison import LEAST_USERS, Sample, margin

TRIALS = 200


def banking(rng, risk, _):
    return np.where(rng.random(len(risk)) < risk, -100.0, 30.0)


def rare_large_losses(rng, risk, _):
    return np.where(rng.random(len(risk)) < risk / 20, -1000.0, 10.0)


def wild_stakes(rng, risk, _):
    """A Pareto tail, with no finite variance."""
    return banking(rng, risk, _) * (1 + rng.pareto(1.5, len(risk)))


def long_cons(rng, risk, earned):
    """Users take back what they have earned us, so their totals do not simply grow."""
    return np.where(rng.random(len(risk)) < 0.3, -earned, rng.exponential(10, len(risk)))


def verdicts(seed, payoffs, *, users, share, batch, looks, gain=0.0):
    """The sign that each look claims. Users differ for good in risk, and in how often they come."""
    rng = np.random.default_rng(seed)
    risk, in_trial = rng.beta(0.5, 9.5, users), rng.random(users) < share
    turns = np.cumsum(rng.lognormal(0, 0.5, users))
    earned, joined = np.zeros(users), np.zeros(users, bool)
    for look in range(1, looks + 1):
        who = np.searchsorted(turns, rng.random(batch) * turns[-1])
        np.add.at(earned, who, payoffs(rng, risk[who], earned[who]) * (1 + gain * in_trial[who]))
        joined[who] = True
        arms = earned[joined & ~in_trial], earned[joined & in_trial]
        control, trial = (Sample(len(arm), arm.sum(), (arm * arm).sum()) for arm in arms)
        width, difference = margin(control, trial, look * batch), trial.mean - control.mean
        yield 0 if width is None or abs(difference) <= width else np.sign(difference)


@pytest.mark.parametrize("payoffs", [banking, rare_large_losses, wild_stakes, long_cons])
@pytest.mark.parametrize(("users", "share"), [(200, 0.5), (2000, 0.05)])
def test_equal_arms_seldom_ever_claim_a_difference(payoffs, users, share):
    trials = (
        verdicts(seed, payoffs, users=users, share=share, batch=200, looks=50) for seed in range(TRIALS)
    )
    assert sum(map(any, trials)) <= 0.05 * TRIALS


def test_nor_do_they_when_a_few_users_come_back_hundreds_of_times():
    trials = (verdicts(seed, long_cons, users=80, share=0.5, batch=160, looks=200) for seed in range(TRIALS))
    assert sum(map(any, trials)) <= 0.05 * TRIALS


@pytest.mark.parametrize("gain", [0.1, -0.1])
def test_a_true_gain_or_loss_of_a_tenth_is_found(gain):
    for seed in range(20):
        looks = verdicts(seed, banking, users=20_000, share=0.5, batch=2000, looks=50, gain=gain)
        assert next(filter(None, looks), 0) == np.sign(gain)


def test_there_is_no_margin_until_each_arm_has_enough_users():
    many, few = Sample(1000, 1000, 5000), Sample(LEAST_USERS - 1, 0, 0)
    assert margin(many, few, 5000) is margin(few, many, 5000) is None
    assert margin(many, few._replace(users=LEAST_USERS), 5000) > 0
