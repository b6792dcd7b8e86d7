import pytest

from prudent.core.game import BANKING_PAYOFFS
from tests.support.calls import apart_from_user, problem


def test_a_relabelled_history_equals_one_that_was_right(api):
    for number in range(6):
        api.observe("late", "accept", "risky", id=number)
        api.observe("right", "cheat" if number == 2 else "accept", "risky", id=number)
    reply = api.correct("late", 2, response="Cheat").json()
    assert apart_from_user(reply["recommendation"]) == apart_from_user(api.recommend("right"))
    assert reply["recommendation"]["balance"] == 50
    row = api.history("late")[2]
    assert (row["response"], row["payoff"]) == ("cheat", -100)
    assert [(old["response"], old["payoff"]) for old in row["replaced"]] == [("accept", 30)]


def test_retries_of_the_observation_and_of_the_correction_change_nothing(api):
    api.observe("u", "accept", "risky", id="x")
    corrected = api.correct("u", "x", response="cheat", payoff=-60).json()
    assert api.correct("u", "x", response="cheat", payoff=-60).json() == corrected
    for response, payoff in [("accept", 30), ("cheat", -60)]:
        repeat = api.observe("u", response, "risky", id="x", payoff=payoff)
        assert (repeat.status_code, repeat.json()["observation"]) == (200, corrected["observation"])
    assert problem(api.observe("u", "accept", "risky", id="x", payoff=-60)) == (409, "id_conflict")


@pytest.mark.parametrize("first", ["cheat", "accept"], ids=["it changed the row", "it changed nothing"])
def test_the_retry_of_a_named_correction_cannot_undo_a_later_one(api, first):
    api.observe("u", "accept", "risky", id="x")
    api.correct("u", "x", response=first, key="first")
    later = api.correct("u", "x", response="skip", key="second").json()
    assert api.correct("u", "x", response=first, key="first").json() == later
    assert later["recommendation"]["balance"] == 0.5


def test_a_correction_is_priced_at_the_observations_stake(api):
    api.observe("u", "cheat", "safe", id="x", payoff=0, stake=50)
    assert api.correct("u", "x", response="accept").json()["observation"]["payoff"] == 25


def test_a_loss_can_be_booked_on_history_that_had_no_money(api):
    api.observe("u", "accept", None, id="x", learn_only=True)
    reply = api.correct("u", "x", response="cheat", payoff=-80).json()
    assert (reply["observation"]["payoff"], reply["recommendation"]["balance"]) == (-80, -80)
    assert api.observe("u", "accept", None, id="x", learn_only=True).status_code == 200
    assert api.correct("u", "x", void=True).json()["recommendation"]["balance"] == 0


def test_a_void_observation_counts_for_nothing(api):
    api.observe("u", "cheat", "risky", id="x")
    for _ in range(2):
        reply = api.correct("u", "x", void=True).json()
    assert apart_from_user(reply["recommendation"]) == apart_from_user(api.recommend("newcomer"))
    assert [(row["void"], len(row["replaced"])) for row in api.history("u")] == [(True, 1)]
    assert api.observe("u", "cheat", "risky", id="x").json()["recommendation"]["observations"] == 0
    assert problem(api.correct("u", "x", response="accept")) == (409, "already_void")


def test_the_table_of_the_time_prices_a_correction(api):
    api.observe("u", "accept", "risky", id="x")
    api.put(BANKING_PAYOFFS | {"risky": {"accept": 1, "cheat": -1, "skip": 0}})
    assert api.correct("u", "x", response="cheat").json()["recommendation"]["balance"] == -100


def test_a_response_added_since_is_priced_by_todays_table(api):
    api.observe("u", "accept", "risky", id="x")
    api.put({offer: row | {"late": -5} for offer, row in BANKING_PAYOFFS.items()})
    assert api.correct("u", "x", response="late").json()["recommendation"]["balance"] == -5
    assert api.correct("u", "x", response="accept").json()["recommendation"]["balance"] == 30


def test_a_payoff_of_ones_own_is_not_guessed_at(api):
    api.observe("u", "accept", "risky", id="x", payoff=12)
    assert problem(api.correct("u", "x", response="cheat")) == (422, "payoff_required")
    assert api.recommend("u")["balance"] == 12


def test_corrections_that_make_no_sense(api):
    api.observe("u", "accept", None, id="x", learn_only=True)
    assert problem(api.correct("u", "y", response="skip")) == (404, "unknown_id")
    assert problem(api.correct("nobody", "x", response="skip")) == (404, "unknown_id")
    for fields in [{}, {"void": True, "response": "skip"}, {"void": True, "payoff": 1}]:
        assert problem(api.correct("u", "x", **fields)) == (422, "invalid_field")
    assert [user["user_id"] for user in api.users()] == ["u"]
    assert api.correct("u", "x", response="cheat").json()["observation"]["payoff"] is None
