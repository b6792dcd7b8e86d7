import numpy as np
import pytest

from prudent.errors import InvalidError
from prudent.lab.populations import CHEAT, FRAUDULENT, POPULATIONS, draw


def fraudulent(population, rounds=100):
    return (draw(population, 4000, rounds, seed=0).policies == FRAUDULENT).all(axis=2)


@pytest.mark.parametrize("population", POPULATIONS)
def test_responses_follow_the_policies_and_the_seed(population):
    users = draw(population, 2000, 100, seed=1)
    assert np.allclose(users.policies.sum(axis=2), 1)
    drawn = np.eye(3)[users.responses]
    assert (drawn * users.policies).mean() == pytest.approx((users.policies**2).mean(), abs=0.002)
    assert np.array_equal(users.responses, draw(population, 2000, 100, seed=1).responses)


def test_stepping_moves_in_three_equal_steps_and_then_stays():
    steps = np.diff(draw("stepping", 1, 200, seed=0).policies[0], axis=0)
    assert np.flatnonzero(steps[:, 0]).tolist() == [29, 59, 89]
    assert np.allclose(steps[29], steps[[59, 89]])


def test_malicious_users_always_cheat_from_round_30():
    responses = draw("malicious", 100, 100, seed=0).responses
    assert (responses == CHEAT).all(axis=0).tolist() == [False] * 30 + [True] * 70


def test_fraud_starts_and_ends_when_it_should():
    con = fraudulent("long-con")
    assert set(con.argmax(axis=1)) == set(range(10, 100))
    assert (con.sum(axis=1) == 100 - con.argmax(axis=1)).all()
    assert set(fraudulent("takeover", rounds=120).sum(axis=1)) == {10}
    assert fraudulent("mostly-honest").mean(axis=0)[[0, 99]] == pytest.approx([0.05, 0.15], abs=0.015)


def test_an_unknown_population_lists_the_others():
    with pytest.raises(InvalidError, match="'statik'; choose from static, stepping"):
        draw("statik", 1, 1, seed=0)


def test_tempted_users_turn_fraudulent_on_the_offers_that_tempt_them():
    users = draw("tempted", 4000, 20, seed=0)
    shares = [users.tempts(offer).mean() for offer in ("risky", "normal", "safe")]
    assert shares == pytest.approx([0.4, 0.1, 0], abs=0.02)
    weak = np.flatnonzero(users.tempts("normal"))
    for offer, share in ("normal", 0.9), ("safe", 0.03):
        cheats = [users.respond(user, i, offer) == "cheat" for user in weak for i in range(20)]
        assert np.mean(cheats) == pytest.approx(share, abs=0.015)


def test_a_ring_cheats_on_whatever_can_lose_at_any_table():
    table = {"invoice": {"a": 5, "b": -9}, "deposit": {"a": 2, "b": -1}, "prepay": {"a": 1, "b": 0}}
    users = draw("ring", 1, 1, seed=0).facing(table)
    assert [users.respond(0, 0, offer) for offer in table] == ["cheat", "cheat", "accept"]
    assert users.changes_id
