"""What becomes of a decision that has no outcome in time."""

import pytest

from tests.support.calls import apart_from_user, problem
from tests.support.games import FEATURES, TRUSTING
from tests.support.processes import wait_until

AT_ONCE = 1e-9  # days


@pytest.fixture(autouse=True)
def impatient(api):
    api.put(model=TRUSTING, decision_days=AT_ONCE).raise_for_status()


def account(api, user_id="u"):
    given = api.recommend(user_id)
    return given["observations"], given["balance"], given["exposure"]


def test_by_default_silence_is_not_payment(api):
    assert [api.decide("u", id=n).json()["decision"]["offer"] for n in range(4)] == ["risky"] * 3 + ["safe"]
    assert {d["status"] for d in api.decisions("u")} == {"lapsed"}
    assert account(api) == (0, 0, 300)
    api.observe("u", "cheat", None, id=0)
    api.correct("u", 1, void=True)
    assert account(api) == (1, -100, 100)
    assert [d["status"] for d in api.decisions("u")] == ["settled", "void", "lapsed", "lapsed"]


def test_a_released_decision_stops_counting_and_its_outcome_is_still_booked(api):
    api.put(decision_days=30, on_lapse="release")
    api.decide("u", id="long", stake=0.5)
    api.put(decision_days=AT_ONCE)
    api.decide("u", id="short")
    assert account(api) == (0, 0, 50)
    wait_until(lambda: api.users()[0]["exposure"] == 50)
    assert [decision["status"] for decision in api.decisions("u", limit=1)] == ["open", "lapsed"]
    api.observe("u", "cheat", None, id="short")
    assert account(api) == (1, -100, 50)


def test_a_booked_decision_is_settled_as_if_its_outcome_had_come(api):
    api.put(on_lapse={"book": "Accept"}, features=FEATURES)
    decided = api.decide("u", id="d", stake=2, features={"score": 640}).json()["decision"]
    api.observe("twin", "accept", "risky", stake=2)
    assert apart_from_user(api.recommend("u")) == apart_from_user(api.recommend("twin"))
    [row] = api.history("u")
    assert (row["id"], row["response"], row["payoff"], row["actor"]) == ("d", "accept", 60, "(lapse)")
    assert (row["offered_at"], row["observed_at"]) == (decided["decided_at"], decided["lapses_at"])
    assert row["features"] == {"score": 640}
    assert [(d["status"], d["closed_by"]) for d in api.decisions("u")] == [("settled", "(lapse)")]


@pytest.mark.parametrize(("response", "balance"), [("cheat", -200), ("accept", 60)])
def test_the_real_outcome_replaces_a_booking_once(api, response, balance):
    api.put(on_lapse={"book": "accept"})
    api.decide("u", id="d", stake=2)
    assert [api.observe("u", response, None, id="d").status_code for _ in range(2)] == [201, 200]
    assert account(api) == (1, balance, 0)
    assert problem(api.observe("u", "skip", None, id="d")) == (409, "id_conflict")


def test_a_booking_can_be_corrected_or_made_void(api):
    api.put(on_lapse={"book": "accept"})
    for id in "ab":
        api.decide("u", id=id)
    api.correct("u", "a", response="cheat").raise_for_status()
    api.correct("u", "b", void=True).raise_for_status()
    assert account(api) == (1, -100, 0)


def test_a_decision_with_no_offer_books_nothing(api):
    api.put(on_lapse={"book": "accept"})
    assert api.decide("u", offers=["risky"], stake=4).json()["decision"]["offer"] is None
    assert account(api) == (0, 0, 0)
    assert [d["status"] for d in api.decisions("u")] == ["lapsed"]


@pytest.mark.parametrize(("rule", "left"), [("hold", 900), ("release", 1000), ({"book": "cheat"}, 900)])
def test_a_budget_follows_a_lapse_although_the_user_never_returns(api, rule, left):
    api.put(on_lapse=rule, budgets={"all": {"amount": 1000}})
    api.decide("u")
    api.put(on_lapse="release")
    api.decide("witness", stake=0.01)  # users are swept in order, and this one comes last
    wait_until(lambda: api.users()[-1]["exposure"] == 0)
    assert api.left() == {"all": left}


@pytest.mark.parametrize("rule", ["keep", {"book": "paid"}, {"book": "accept", "at": 1}, {}])
def test_a_rule_that_makes_no_sense_is_refused(api, rule):
    assert api.put(on_lapse=rule).json()["field"] == "on_lapse"
