"""Budgets, as a caller meets them. Banking's offers can lose 100, 30 and nothing."""

import pytest

from tests.support.calls import problem
from tests.support.databases import sql
from tests.support.games import FEATURES, TRUSTING
from tests.support.processes import wait_until

ALL, PER_CARD = {"all": {"amount": 250}}, {"per-card": {"amount": 130, "by": "card"}}


@pytest.fixture(autouse=True)
def budgeted(api):
    api.put(model=TRUSTING, features=FEATURES, budgets=ALL).raise_for_status()


def offer(api, user_id, card=None, **fields):
    return (
        api.decide(user_id, features={"card": card}, **fields).raise_for_status().json()["decision"]["offer"]
    )


def refill(api, name, **query):
    return api.http.post(f"{api.game}/budgets/{name}/refill", params=query)


def test_new_ids_share_one_budget_and_are_told_which(api):
    assert [offer(api, f"id-{n}") for n in range(4)] == ["risky", "risky", "normal", "safe"]
    assert api.left() == {"all": 20}
    given = api.recommend("next")
    assert (given["withheld"], given["withheld_by"]) == (
        ["risky", "normal"],
        {"risky": "all", "normal": "all"},
    )
    assert given["withheld_at"]["normal"] == {"can_lose": 30, "left": 20}
    assert offer(api, "next", stake=0.2) == "risky"
    assert offer(api, "last", offers=["normal"]) is None


def test_reading_and_repeating_draw_nothing(api):
    api.recommend("u")
    assert api.left() == {"all": 250}
    for _ in range(2):
        offer(api, "u", id="d")
    assert api.left() == {"all": 150}


@pytest.mark.parametrize(
    ("close", "left"),
    [
        (lambda api: api.observe("u", "accept", None, id="d"), 250),
        (lambda api: api.correct("u", "d", void=True), 250),
        (lambda api: api.observe("u", "cheat", None, id="d"), 150),
        (lambda api: api.observe("u", "cheat", None, id="d", payoff=-40), 210),
        (lambda api: api.http.delete(api.user("u")), 150),
    ],
)
def test_only_what_is_lost_stays_drawn(api, close, left):
    offer(api, "u", id="d")
    for _ in range(2):
        close(api)
        assert api.left() == {"all": left}


def test_a_debtor_who_earns_gives_back_and_never_more_than_they_drew(api):
    api.observe("other", "cheat", "normal")
    api.observe("u", "cheat", "risky", id="x")
    api.observe("u", "accept", "risky")
    assert api.left() == {"all": 150}
    api.correct("u", "x", response="accept")
    assert api.left() == {"all": 220}
    api.correct("u", "x", response="cheat")
    assert api.left() == {"all": 150}


def test_a_user_draws_only_what_their_balance_does_not_cover(api):
    api.observe("proven", "accept", "risky", payoff=120)
    api.observe("nearly", "accept", "risky", payoff=90)
    api.observe("ring", "cheat", "risky", payoff=-245)
    assert [offer(api, "proven"), api.left()["all"]] == ["risky", 5]
    assert api.recommend("nearly")["withheld_at"] == {"risky": {"can_lose": 100, "left": 95}}
    assert [offer(api, "nearly", stake=0.95), api.left()["all"]] == ["risky", 0]


def test_an_outcome_is_a_fact_and_overdraws(api):
    assert api.observe("u", "cheat", "risky", stake=4).status_code == 201
    [level] = api.items(api.game + "/budgets")
    assert (level["amount"], level["left"], level["overdrawn"]) == (250, 0, 150)
    assert (offer(api, "next", stake=0.001), offer(api, "u")) == ("safe", "safe")
    assert refill(api, "all").json()["left"] == 250
    assert offer(api, "next") == "risky"


def test_it_refills_with_time_up_to_its_amount(api):
    api.put(budgets={"all": {"amount": 250, "refill_days": 30}})
    api.observe("u", "cheat", "risky")
    assert 150 < api.left()["all"] < api.left()["all"] < 151
    api.put(budgets={"all": {"amount": 250, "refill_days": 1e-6}})
    wait_until(lambda: api.left() == {"all": 250})
    api.observe("u", "accept", "risky")
    assert api.left() == {"all": 250}


def test_each_card_has_its_own_and_the_tightest_is_named(api):
    api.put(budgets=ALL | PER_CARD)
    assert [offer(api, f"id-{n}", "A") for n in range(3)] == ["risky", "normal", "safe"]
    assert api.recommend("next", **{"features[card]": "A"})["withheld_by"]["risky"] == "per-card"
    assert offer(api, "id-3", "B") == "risky"
    assert api.recommend("next", **{"features[card]": "C"})["withheld_by"]["risky"] == "all"
    assert [api.left(value=card)["per-card"] for card in "ABC"] == [0, 30, 130]
    assert api.left() == {"all": 20, "per-card": 0}
    refill(api, "per-card", value="A")
    assert [api.left(value=card)["per-card"] for card in "AB"] == [130, 30]
    refill(api, "per-card")
    assert api.left() == {"all": 20, "per-card": 130}


def test_what_one_card_drew_goes_back_to_that_card(api):
    api.put(budgets=PER_CARD)
    for card in "AB":
        offer(api, "u", card, id=card)
    api.correct("u", "A", void=True)
    assert [api.left(value=card)["per-card"] for card in "AB"] == [130, 30]
    api.observe("u", "accept", "risky", payoff=500)
    assert api.left(value="B") == {"per-card": 130}


def test_a_decision_must_name_its_card_and_the_budgets_rows_never_do(api):
    api.put(budgets=PER_CARD)
    for features in (None, {"card": ""}, {"score": 1}):
        assert problem(api.decide("u", features=features)) == (422, "feature_required")
    assert api.observe("u", "cheat", "normal").status_code == 201
    offer(api, "u", 4111222233334444)
    assert api.left(value="4111222233334444") == {"per-card": 30}
    for table in ("budgets", "profiles", "events"):
        assert "4111222233334444" not in str(sql(api.server.database_url, f"SELECT * FROM {table}"))


def test_the_loss_limit_is_named_before_a_budget(api):
    api.put(loss_limit=50, budgets={"none": {"amount": 0}})
    assert api.recommend("u")["withheld_by"] == {"risky": "loss_limit", "normal": "none"}


def test_a_refill_that_makes_no_sense(api):
    assert problem(refill(api, "al")) == (404, "unknown_budget")
    assert problem(refill(api, "all", value="A")) == (422, "invalid_field")


@pytest.mark.parametrize(
    "budgets",
    [
        {"a": {"amount": -1}},
        {"a": {"amount": 1, "by": "nobody"}},
        {"a": {"amount": 1, "refill_days": 0}},
        {"a b": {"amount": 1}},
        {"loss_limit": {"amount": 1}},
        {"amount": 100},
    ],
)
def test_a_budget_that_makes_no_sense(api, budgets):
    refusal = api.put(budgets=budgets)
    assert problem(refusal) == (422, "invalid_field")
    assert refusal.json()["detail"].startswith("budgets")
