"""Decisions that are drawn at random. No seed reaches the service, so each bound fails under once in 1e9."""

from collections import Counter

import pytest

from tests.support.calls import at_once
from tests.support.games import TRUSTING


def decide_many(api, count, user_id=None, **fields):
    calls = [
        ("POST", api.server.url + api.user(user_id or f"u{n}") + "/decisions", fields) for n in range(count)
    ]
    return [reply["decision"] for _, reply in at_once(calls, 16)]


def test_a_share_is_drawn_evenly_and_each_records_its_chance(api):
    api.put(explore=0.6)
    made = decide_many(api, 900)
    assert {d["offer"]: d["probability"] for d in made} == pytest.approx(
        {"safe": 0.6, "normal": 0.2, "risky": 0.2}
    )
    counts = Counter(d["offer"] for d in made)
    assert counts == pytest.approx({"safe": 540, "normal": 180, "risky": 180}, abs=95)


def test_by_default_nothing_is_random(api):
    assert {(d["offer"], d["probability"]) for d in decide_many(api, 40)} == {("safe", 1)}


def test_a_read_is_never_random(api):
    api.put(explore=1)
    batch = api.http.post(api.game + "/recommendations", json={"user_ids": list(range(40))}).json()["items"]
    singles = [api.recommend("u") for _ in range(20)]
    after = [api.observe(f"u{n}", "skip").json()["recommendation"] for n in range(20)]
    assert {given["offer"] for given in batch + singles + after} == {"safe"}


def test_a_repeat_gives_the_same_answer_and_the_outcome_takes_its_chance(api):
    api.put(explore=1)
    made = decide_many(api, 40, "u", id="d")
    assert all(decision == made[0] for decision in made)
    row = api.observe("u", "accept", None, id="d").json()["observation"]
    assert (row["offer"], row["probability"]) == (made[0]["offer"], pytest.approx(1 / 3))


@pytest.mark.parametrize(
    ("rules", "override", "request_"),
    [
        ({"loss_limit": 99}, None, {}),
        ({}, None, {"offers": ["normal", "safe"]}),
        ({}, {"offers": ["normal", "safe"]}, {}),
        ({}, {"loss_limit": 99}, {}),
    ],
)
def test_it_draws_only_among_the_offers_that_are_available(api, rules, override, request_):
    api.put(explore=1, **rules)
    for n in range(50 if override else 0):
        api.override(f"u{n}", **override)
    made = decide_many(api, 50, **request_)
    assert {(d["offer"], d["probability"]) for d in made} == {("normal", 0.5), ("safe", 0.5)}


def test_it_passes_neither_a_loss_limit_nor_a_budget(api):
    api.put(explore=1, model=TRUSTING, budgets={"all": {"amount": 1000}})
    own = sum(d["exposure"] for d in decide_many(api, 80, "u"))
    assert 270 < own <= 300
    assert 970 < own + sum(d["exposure"] for d in decide_many(api, 160)) <= 1000
    assert [(d["offer"], d["probability"]) for d in decide_many(api, 1, "last")] == [("safe", 1)]


def test_an_observation_may_bring_its_own_probability(api):
    assert api.observe("u", "accept", probability=0.25).json()["observation"]["probability"] == 0.25
    for wrong in (0, 1.5, "0.5"):
        assert api.observe("u", "accept", probability=wrong).json()["field"] == "probability"
