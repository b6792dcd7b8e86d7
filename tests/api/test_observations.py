import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from tests.support.calls import apart_from_user, problem

VECTORS = json.loads((Path(__file__).parents[1] / "core" / "vectors.json").read_text())["cases"]


def test_recommendations_match_the_vectors(api):
    for number, case in enumerate(VECTORS):
        api.put(model=case["model"], loss_limit="off")
        responses = [response for response, times in case["runs"] for _ in range(times)]
        for start in range(0, len(responses), 10_000):
            api.teach(f"u{number}", responses[start : start + 10_000])
        got, expected = api.recommend(f"u{number}"), case["expected"]
        for field in ("offer", "confidence", "confidence_defined", "observations", "profile"):
            assert got[field] == pytest.approx(expected[field], abs=1e-9)
        for offer, values in expected["evaluations"].items():
            assert got["evaluations"][offer] == pytest.approx(values | {"learning": 0}, abs=1e-9)


def test_reading_stores_nothing(api):
    assert api.recommend("nobody")["observations"] == 0
    assert api.users() == []


def test_names_match_in_any_case_and_null_means_absent(api):
    reply = api.observe("u", " CHEAT ", " Risky", payoff=None, id=None, observed_at=None, learn_only=None)
    observation = reply.json()["observation"]
    assert reply.status_code == 201
    assert (observation["response"], observation["offer"], observation["payoff"]) == ("cheat", "risky", -100)
    assert reply.json()["recommendation"] == api.recommend("u")


def test_balances_add_up_as_decimals(api):
    for payoff in (0.1, 0.2, 19.99):
        api.observe("u", "accept", payoff=payoff)
    assert api.recommend("u")["balance"] == 20.29


def test_an_offer_is_required_unless_learning(api):
    assert problem(api.observe("u", "accept", None)) == (422, "offer_required")
    assert problem(api.observe("u", "accept", "safe", learn_only=True)) == (422, "invalid_field")
    assert problem(api.observe("u", "accept", None, learn_only=True, payoff=1)) == (422, "invalid_field")
    assert api.users() == []
    reply = api.observe("u", "cheat", None, learn_only=True).json()
    assert (reply["observation"]["payoff"], reply["recommendation"]["balance"]) == (None, 0)


def test_an_offer_outside_the_game_needs_a_payoff(api):
    refused = api.observe("u", "accept", "gold")
    assert problem(refused) == (422, "unknown_offer")
    assert refused.json()["choices"] == ["risky", "normal", "safe"]
    assert api.observe("u", "accept", "gold", payoff=7).json()["recommendation"]["balance"] == 7


def test_a_repeat_changes_nothing(api):
    first = api.observe("u", "accept", "risky", id=17)
    by_header = api.http.post(
        api.user("u") + "/observations", json={"response": "ACCEPT"}, headers={"Idempotency-Key": "17"}
    )
    assert (first.status_code, by_header.status_code) == (201, 200)
    assert by_header.json() == first.json()
    assert api.observe("other", "accept", id="17").status_code == 201


@pytest.mark.parametrize(
    "change",
    [
        {"response": "skip"},
        {"offer": "safe"},
        {"payoff": 1},
        {"observed_at": "2020-01-01T00:00:00Z"},
        {"learn_only": True},
    ],
)
def test_a_different_repeat_conflicts(api, change):
    sent = {"response": "accept", "offer": "risky", "id": "x"}
    api.observe("u", **sent)
    reply = api.observe("u", **sent | change)
    assert problem(reply) == (409, "id_conflict")
    assert [reply.json()["field"]] == list(change)


def test_a_late_observation_takes_its_place(api):
    api.teach("in-order", ["cheat"] * 3 + ["accept"] * 30)
    api.teach("late", ["accept"] * 30)
    for _ in range(3):
        reply = api.observe("late", "cheat", None, learn_only=True, observed_at="2020-01-01T02:00:00+02:00")
    assert reply.json()["observation"]["observed_at"] == "2020-01-01T00:00:00Z"
    assert apart_from_user(reply.json()["recommendation"]) == apart_from_user(api.recommend("in-order"))
    assert api.recommend("late")["offer"] == "risky"


def test_times_may_be_a_little_ahead_and_later_ones_follow(api):
    soon = datetime.now(UTC) + timedelta(minutes=4)
    too_far = api.observe("u", "skip", observed_at=(soon + timedelta(minutes=2)).isoformat())
    assert problem(too_far) == (422, "future_time")
    api.observe("u", "skip", observed_at=soon.isoformat())
    api.observe("u", "cheat")
    assert [(row["response"], datetime.fromisoformat(row["observed_at"])) for row in api.history("u")] == [
        ("skip", soon),
        ("cheat", soon),
    ]


def test_the_loss_limit_withholds_offers(api):
    api.teach("u", ["accept"] * 200)
    api.observe("u", "accept", payoff=-200)
    assert api.recommend("u")["offer"] == "risky"
    api.observe("u", "accept", payoff=-0.01)
    assert (api.recommend("u")["offer"], api.recommend("u")["withheld"]) == ("normal", ["risky"])
    assert api.recommend("u", stake=0.5)["offer"] == "risky"
    assert api.recommend("u", stake=10)["withheld"] == ["risky", "normal"]
    assert api.recommend("u", offers=["Risky"])["offer"] is None
    api.put(loss_limit="off")
    assert api.recommend("u", stake=10)["offer"] == "risky"


def test_user_ids_are_exact(api):
    ids = [
        "a",
        "A",
        " a",
        "a/b",
        "a%2Fb",
        "a/observations",
        "/",
        "a+b@c",
        "Zoë",
        "007",
        "…" * 256,
        "?#",
        "../x",
    ]
    for count, user_id in enumerate(ids):
        for _ in range(count % 3 + 1):
            assert api.observe(user_id, "accept").status_code == 201
    assert [api.recommend(user_id)["observations"] for user_id in ids] == [n % 3 + 1 for n in range(len(ids))]
    assert [user["user_id"] for user in api.users(limit=2)] == sorted(ids)


def test_a_batch_is_all_or_nothing(api):
    good = {"user_id": 7, "response": "accept", "offer": "safe", "id": "1"}
    refused = api.batch([good, good | {"id": "2", "response": "chaet"}])
    assert problem(refused) == (422, "unknown_response")
    assert (refused.json()["row"], refused.json()["choices"]) == (1, ["accept", "cheat", "skip"])
    assert problem(api.batch([good, good | {"response": "skip"}])) == (409, "id_conflict")
    assert api.users() == []
    assert api.batch([good, good, good | {"id": None}]).json() == {"created": 2, "duplicates": 1, "erased": 0}
    assert api.batch([good]).json() == {"created": 0, "duplicates": 1, "erased": 0}
    assert api.recommend("7")["observations"] == 2


def test_a_batch_with_an_idempotency_key_can_be_retried(api):
    body = {"observations": [{"user_id": "u", "response": "skip", "offer": "safe"}] * 2}
    replies = [
        api.http.post(api.game + "/observations", json=body, headers={"Idempotency-Key": key}).json()[
            "created"
        ]
        for key in "aab"
    ]
    assert replies == [2, 0, 2]


def test_batch_recommendations_keep_their_order(api):
    api.teach("good", ["accept"] * 20)
    ids = ["new", "good", "new"]
    reply = api.http.post(api.game + "/recommendations", json={"user_ids": ids, "offers": ["normal", "safe"]})
    assert reply.json()["items"] == [api.recommend(user_id, offers=["normal", "safe"]) for user_id in ids]
    assert [item["offer"] for item in reply.json()["items"]] == ["safe", "normal", "safe"]
