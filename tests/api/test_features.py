"""What callers say about a request, and the context that reads it."""

import math

import pytest

from tests.support.calls import problem
from tests.support.games import FEATURES, WITH_CONTEXT

KNOWN = {"score": 540.5, "country": "YY", "card": "4111"}


@pytest.fixture(autouse=True)
def declared(api):
    api.put(features=FEATURES, model=WITH_CONTEXT).raise_for_status()


def asked(api, user_id="u", **features):
    return api.recommend(user_id, explain=True, **{f"features[{name}]": v for name, v in features.items()})


def odds(recommendation):
    return recommendation["forecast"]["cheat"] / (1 - recommendation["forecast"]["cheat"])


def test_features_move_the_forecast_and_the_offer(api):
    good, bad = asked(api, score=700), asked(api, score=500, country="YY")
    assert (good["offer"], bad["offer"]) == ("risky", "safe")
    assert odds(bad) / odds(good) == pytest.approx(2 * math.e**3)
    assert [(r["name"], r["value"]) for r in bad["reasons"]] == [("score", 500), ("country", "YY")]
    assert sum(r["effect"] for r in bad["reasons"]) == pytest.approx(math.log(odds(bad) / odds(good)))
    assert api.recommend("u")["reasons"] is None


def test_the_hybrid_is_still_the_mix_that_the_confidence_gives(api):
    api.teach("u", ["accept"] * 9 + ["cheat"])
    given = asked(api, score=560)
    for worth in given["evaluations"].values():
        mix = given["confidence"] * worth["profile"] + (1 - given["confidence"]) * worth["default"]
        assert worth["hybrid"] == pytest.approx(mix)


def test_what_is_missing_empty_or_never_seen_is_unknown(api):
    plain = asked(api)["forecast"]
    assert asked(api, score="", country="ZZ", card="x")["forecast"] == plain
    assert api.decide("u", features={"score": None}).json()["recommendation"]["forecast"] == plain


def test_every_way_of_asking_gives_one_answer(api):
    body = {"user_ids": ["u", 7], "features": {"u": KNOWN}, "explain": True}
    batch = api.http.post(api.game + "/recommendations", json=body).json()["items"]
    assert batch == [asked(api, **KNOWN), asked(api, "7")]
    assert api.decide("u", features=KNOWN).json()["recommendation"] == batch[0]


def test_open_decisions_are_a_fact_that_needs_no_work_by_the_caller(api):
    for n in range(3):
        api.decide("u", id=n, stake=0.1)
    api.correct("u", 0, void=True)
    assert asked(api)["reasons"] == [{"name": "user.open", "value": 2, "effect": pytest.approx(0.2)}]


def test_a_decision_passes_its_features_on_and_its_outcome_may_add_to_them(api):
    assert api.decide("u", id="d", features={"score": 640, "card": 17}).json()["decision"]["features"] == {
        "score": 640,
        "card": "17",
    }
    api.observe("u", "accept", None, id="d", features={"country": "XX"})
    api.correct("u", "d", response="cheat")
    assert api.history("u")[0]["features"] == {"score": 640, "card": "17", "country": "XX"}


def test_a_repeat_with_other_features_is_a_conflict(api):
    for write in (
        lambda features: api.decide("u", id="d", features=features),
        lambda features: api.observe("u", "accept", id="o", features=features),
    ):
        assert [write(f).status_code for f in (KNOWN, KNOWN | {"card": 4111}, None)] == [201, 200, 200]
        assert problem(write(KNOWN | {"score": 1})) == (409, "id_conflict")


@pytest.mark.parametrize(
    ("features", "code"),
    [
        ({"Score": 640}, "unknown_feature"),
        ({"score": "high"}, "invalid_field"),
        ({"score": True}, "invalid_field"),
        ({"score": 1e31}, "invalid_field"),
        ({"country": "x" * 257}, "invalid_field"),
        ({"card": "a\0b"}, "invalid_field"),
    ],
)
def test_a_feature_that_does_not_fit_is_refused_everywhere(api, features, code):
    query = {f"features[{name}]": value for name, value in features.items()}
    replies = [
        api.http.get(api.user("u") + "/recommendation", params=query),
        api.http.post(api.game + "/recommendations", json={"user_ids": ["u"], "features": {"u": features}}),
        api.decide("u", features=features),
        api.observe("u", "accept", features=features),
        api.batch([{"user_id": "u", "response": "skip", "offer": "safe", "features": features}]),
    ]
    for reply in replies:
        assert problem(reply) == (422, code)
        assert next(iter(features)) in reply.json()["detail"]
    assert api.users() == []


@pytest.mark.parametrize("text", ["nan", "inf", "1e999"])
def test_a_query_cannot_bring_a_number_that_json_could_not(api, text):
    reply = api.http.get(api.user("u") + "/recommendation", params={"features[score]": text})
    assert problem(reply) == (422, "invalid_field")


def test_features_for_a_user_who_was_not_asked_about_are_a_slip(api):
    body = {"user_ids": ["u"], "features": {"score": {"u": 1}}}
    assert problem(api.http.post(api.game + "/recommendations", json=body)) == (422, "invalid_field")


def test_a_decision_outlives_the_declaration_of_its_features(api):
    api.decide("u", id="d", features=KNOWN)
    api.put(features={"score": "category"}, model={"kind": "adaptive"}).raise_for_status()
    assert api.decide("u", id="d", features=KNOWN).status_code == 200
    assert api.observe("u", "accept", None, id="d").json()["observation"]["features"] == KNOWN


def test_features_stay_out_of_the_log_and_the_metrics(api):
    asked(api, country="Ruritania")
    api.decide("u", features={"country": "Ruritania", "score": "Ruritania"})
    api.decide("u", features={"country": "Ruritania"})
    assert "Ruritania" not in api.server.log + api.http.get("/metrics").text


def test_a_full_batch_with_twenty_features_fits(api):
    names = [f"feature_{n}" for n in range(17)]
    api.put(features=FEATURES | dict.fromkeys(names, "number"))
    features = KNOWN | dict.fromkeys(names, 12345.678)
    row = {"response": "accept", "offer": "safe", "features": features}
    assert api.batch([row | {"user_id": n % 500} for n in range(10_000)]).json()["created"] == 10_000
    assert api.history("499")[-1]["features"] == features
