from random import Random

import numpy as np
import pytest

from prudent.core.game import BANKING_PAYOFFS, Game
from prudent.core.models import adaptive
from tests import oracle
from tests.core import cases

STOCK = {"payoffs": BANKING_PAYOFFS, "model": {"kind": "adaptive"}}


def beliefs(game, history, kept=adaptive.KEPT):
    """The confidence, then the profile, then the default distribution."""
    game = Game(**game)
    parameters, state, _, _ = adaptive.build(game.model, game.responses, game.hostile, kept)
    for response in history:
        adaptive.learn(parameters, state, game.responses.index(response))
    found = np.zeros((2, len(game.responses)))
    return [adaptive.forecast(parameters, state, *found), *found.ravel()]


def flat(confidence, profile, default):
    return [confidence, *profile.values(), *default.values()]


@pytest.mark.parametrize("kind", ["adaptive", "habits"])
def test_without_merging_it_is_the_exact_posterior(kind):
    random = Random(kind)
    for game in [STOCK] * 10 + [cases.game(random, kind) for _ in range(40)]:
        history = cases.history(random, game, longest=8)
        exact = oracle.adaptive_beliefs(game, history, oracle.exact_posterior)
        assert beliefs(game, history, kept=100) == pytest.approx(flat(*exact), abs=1e-9)


def test_the_stock_model_follows_its_three_steps():
    random = Random(1)
    for _ in range(200):
        history = cases.history(random, STOCK, longest=120)
        assert beliefs(STOCK, history) == pytest.approx(
            flat(*oracle.adaptive_beliefs(STOCK, history)), abs=1e-9
        )


def test_merging_stays_near_the_exact_forecast():
    def forecast(history, kept):
        confidence, *both = beliefs(STOCK, history, kept)
        return np.array([confidence, 1 - confidence]) @ np.reshape(both, (2, -1))

    random = Random(2)
    histories = [cases.history(random, STOCK, longest=100) for _ in range(200)]
    gaps = [np.abs(forecast(h, adaptive.KEPT) - forecast(h, 300)).sum() / 2 for h in histories]
    assert 0 < np.mean(gaps) < 0.02


def test_the_stock_values_can_be_written_out():
    anyone, cheat = {"accept": 1, "cheat": 1, "skip": 1}, {"accept": 0.1, "cheat": 4, "skip": 0.1}
    written = {
        "kind": "adaptive",
        "hazard": 0.02,
        "newcomers": [{"weight": 1, "counts": anyone}],
        "changed": [{"weight": 0.5, "counts": anyone}, {"weight": 0.5, "counts": cheat}],
        "after": {},
    }
    assert cases.banking(written).folds_like(cases.banking({"kind": "adaptive"}))


def test_it_notices_a_change_and_a_recovery():
    scorer = cases.banking({"kind": "adaptive"})
    honest = ["accept"] * 200
    histories = [honest, honest + ["cheat"] * 2, honest + ["cheat"] * 50 + ["accept"] * 10]
    assert [cases.verdict(scorer, cases.folded(scorer, h)).offer for h in histories] == [
        "risky",
        "safe",
        "risky",
    ]


def test_tracks_learn_a_habit_that_one_profile_cannot():
    turns = ["accept", "cheat"] * 30
    plain, habits = (cases.banking({"kind": "adaptive", "after": after}) for after in (None, {"cheat": {}}))
    assert cases.verdict(plain, cases.folded(plain, turns)).offer == "safe"
    assert cases.verdict(habits, cases.folded(habits, turns)).offer == "risky"
    assert cases.verdict(habits, cases.folded(habits, [*turns, "accept"])).offer == "safe"
