"""Other limits for one user."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.support.calls import problem
from tests.support.games import TRUSTING
from tests.support.processes import wait_until


@pytest.fixture(autouse=True)
def trusting(api):
    api.put(model=TRUSTING)


def test_a_blocked_user_gets_no_offer_until_the_block_is_removed(api):
    path = api.game + "/overrides/a%2Fb"
    made = [api.override("a/b", offers=[], reason="Fraud") for _ in range(2)]
    assert [reply.status_code for reply in made] == [201, 200]
    assert made[0].json() == made[1].json() == api.http.get(path).json()
    given = api.decide("a/b").json()["recommendation"]
    assert (given["offer"], set(given["withheld_by"].values())) == (None, {"override"})
    assert api.recommend("a/b", offers=["safe"])["offer"] is None
    assert api.observe("a/b", "cheat", "normal").json()["recommendation"]["balance"] == -30
    assert [user["offer"] for user in api.users()] == [None]

    assert api.http.delete(path).status_code == 204
    assert problem(api.http.delete(path)) == problem(api.http.get(path)) == (404, "unknown_override")
    assert (api.recommend("a/b")["withheld"], api.recommend("a/b")["balance"]) == ([], -30)


def test_the_offer_must_be_allowed_by_both_the_override_and_the_caller(api):
    assert api.override("u", offers=["Safe", "normal"]).json()["offers"] == ["normal", "safe"]
    asks = [{}, {"offers": ["risky", "safe"]}, {"offers": ["risky"]}]
    assert [api.recommend("u", **query)["offer"] for query in asks] == ["normal", "safe", None]
    assert api.recommend("u")["withheld_by"] == {"risky": "override"}


@pytest.mark.parametrize(("limit", "offer"), [(100, "safe"), (500, "normal"), ("off", "risky")])
def test_a_user_can_have_a_loss_limit_of_their_own(api, limit, offer):
    api.override("u", loss_limit=limit)
    assert api.decide("u", stake=10).json()["decision"]["offer"] == offer
    assert api.recommend("other", stake=10)["offer"] == "normal"


def test_no_override_passes_a_budget(api):
    api.put(budgets={"all": {"amount": 50}})
    api.override("u", loss_limit="off")
    assert api.recommend("u")["withheld_by"] == {"risky": "all"}


def test_a_new_override_replaces_the_old_whole(api):
    api.override("u", offers=[])
    assert api.override("u", loss_limit=1000).json()["offers"] is None
    assert api.recommend("u")["offer"] == "risky"


def test_an_override_ends_at_its_time(api):
    until = datetime.now(UTC) + timedelta(seconds=3)
    api.override("u", offers=[], until=until.isoformat()).raise_for_status()
    wait_until(lambda: api.recommend("u")["offer"])
    assert datetime.now(UTC) >= until


def test_an_offer_that_leaves_the_game_does_not_widen_an_override(api):
    api.override("u", offers=["safe"])
    api.put({"risky": {"accept": 30, "cheat": -100, "skip": 0}})
    assert api.recommend("u")["offer"] is None


def test_an_override_survives_a_change_of_the_model_and_a_refold(api):
    api.observe("u", "accept", id="x")
    api.override("u", offers=[])
    api.put(model={"kind": "wang"})
    assert api.correct("u", "x", void=True).json()["recommendation"]["offer"] is None


def test_they_are_listed_and_leave_nothing_behind(api):
    for user_id in "cab":
        api.override(user_id, offers=[])
    assert [o["user_id"] for o in api.items(api.game + "/overrides", limit=2)] == ["a", "b", "c"]
    api.http.delete(api.game + "/overrides/a").raise_for_status()
    api.http.delete(api.user("b")).raise_for_status()
    assert [o["user_id"] for o in api.items(api.game + "/overrides")] == ["c"]
    assert api.users() == []  # an override alone makes no user


@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"offers": [], "reason": " "},
        {"offers": ["rsiky"]},
        {"loss_limit": -1},
        {"offers": [], "until": "2020-01-01T00:00:00Z"},
    ],
)
def test_one_that_makes_no_sense_is_refused(api, fields):
    assert problem(api.override("u", **fields))[0] == 422
    assert api.items(api.game + "/overrides") == []
