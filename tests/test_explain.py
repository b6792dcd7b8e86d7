import pytest

from prudent import Client
from prudent.core.game import BANKING_PAYOFFS
from prudent.explain import explain, reason
from prudent.schemas.replies import Reason
from tests.support import games

ADAPTIVE = {"model": {"kind": "adaptive"}}
TRUSTING = {"model": games.TRUSTING}
RESPONSES = {"a": "accept", "c": "cheat", "s": "skip"}

CASES = [
    ({}, "", {}, "Nothing is known of this user yet, and safe is the best offer for a newcomer."),
    (TRUSTING, "", {}, "Nothing is known of this user yet, and risky is the best offer for a newcomer."),
    (
        {},
        "a",
        {},
        "After 1 observation the confidence is undefined, so the user gets the default offer, safe.",
    ),
    (
        {},
        "aaa",
        {},
        "favours risky, but a confidence of 0.73 is too low to act on that, so the offer is safe.",
    ),
    ({}, "a" * 10, {}, "favours risky, and a confidence of 0.89 is high enough to act on that."),
    (
        {},
        "cccc",
        {},
        "(87% cheat, 7% accept, 7% skip) favours safe, and expects risky and normal to lose money.",
    ),
    (
        TRUSTING,
        "c",
        {},
        "favours safe, but a confidence of 0.02 is too low to act on that, so the offer is risky.",
    ),
    (TRUSTING, "aa", {}, "(100% accept) favours risky, which is also the default offer."),
    (ADAPTIVE, "a" * 20, {}, "is high enough to act on that."),
    (
        {},
        "a" * 30,
        {"stake": 4},
        "The best offer left is normal, because risky can lose 400, and 300 is left under the loss limit.",
    ),
    (
        {},
        "a" * 30,
        {"offers": ["safe"]},
        "The best offer left is safe, because the request did not allow risky and normal.",
    ),
    (
        {},
        "a" * 30,
        {"stake": 4, "offers": ["risky", "safe"]},
        "under the loss limit; and the request did not allow normal.",
    ),
    (
        {},
        "",
        {"offers": ["risky"]},
        "The best offer left is risky, because the request did not allow safe and normal.",
    ),
    ({}, "", {"stake": 4}, "safe is the best offer for a newcomer."),
    (
        {},
        "",
        {"stake": 4, "offers": ["risky"]},
        "make: risky can lose 400, and 300 is left under the loss limit; "
        "and the request did not allow normal and safe.",
    ),
    (
        {"loss_limit": 19},
        "aaa",
        {},
        "favours risky, but risky can lose 100 and normal 30, and 19 is left under the loss limit; "
        "a confidence of 0.73 is too low to act on that in any case, so the offer is safe.",
    ),
    (
        {"loss_limit": 50, "budgets": {"daily": {"amount": 19}}},
        "a" * 30,
        {},
        "because risky can lose 100, and 50 is left under the loss limit; "
        "and normal can lose 30, and 19 is left in the budget daily.",
    ),
    (
        {"loss_limit": 33.333},
        "a" * 30,
        {"stake": 1 / 3},
        "risky can lose 33.34, and 33.33 is left under the loss limit.",
    ),
    (
        {"loss_limit": 0.00123456},
        "a" * 30,
        {"stake": 2e-5},
        "lose 0.002, and 0.00123 is left under the loss limit.",
    ),
    ({"payoffs": {"risky": BANKING_PAYOFFS["risky"]}}, "aa", {}, "The game's only offer is risky."),
    (
        {"payoffs": {"risky": BANKING_PAYOFFS["risky"]}, "loss_limit": 0},
        "",
        {},
        "There is no offer to make: risky can lose 100, and 0 is left under the loss limit.",
    ),
]


@pytest.fixture
def server(servers):
    return servers("sqlite")


@pytest.mark.parametrize(("settings", "history", "terms", "ending"), CASES)
def test_each_reason(server, game, settings, history, terms, ending):
    with Client(server.url) as client:
        client.put_game(game, {"payoffs": BANKING_PAYOFFS, **settings})
        client.observe_many(
            game, [{"user_id": "u", "response": RESPONSES[r], "learn_only": True} for r in history]
        )
        sentence = explain(client.recommend(game, "u", **terms))
    assert sentence[-len(ending) :] == ending


def test_open_decisions_are_named_when_they_count(server, game):
    with Client(server.url) as client:
        client.observe_many(game, [{"user_id": "u", "response": "accept", "offer": "safe"}] * 30)
        client.decide(game, "u", stake=3)
        assert explain(client.recommend(game, "u")) == (
            "The best offer left is safe, because risky can lose 100 and normal 30, "
            "and 15 is left under the loss limit, given a balance of 15 and 300 at risk in open decisions."
        )


@pytest.fixture
def client(server):
    with Client(server.url) as client:
        yield client


def test_a_budget_counts_the_users_own_credit(api, client, game):
    api.put(model=games.TRUSTING, budgets={"daily": {"amount": 10}})
    api.observe("u", "accept", "risky")
    assert explain(client.recommend(game, "u")).endswith(
        "risky can lose 100, and 40 is left in the budget daily, counting the user's own 30."
    )


def test_an_override_is_named(api, client, game):
    api.put(model=games.TRUSTING)
    api.override("u", offers=["safe"])
    sentence = "The best offer left is safe, because an override for this user rules out risky and normal."
    assert explain(client.recommend(game, "u")) == sentence


def test_a_drawn_offer_is_not_blamed_on_the_request(api, client, game):
    api.put(explore=1)
    made = (client.decide(game, f"u{n}", offers=["risky", "normal"]) for n in range(60))
    sentences = {d.decision.offer: explain(d.recommendation, decision=d.decision) for d in made}
    assert sentences == {
        "risky": "The offer, risky, was drawn at random to learn what it does, with a chance of 50%. "
        "The best offer was normal.",
        "normal": "The best offer left is normal, because the request did not allow safe.",
    }


def test_a_decision_that_its_void_forestalled(client, game):
    client.void(game, "u", "d")
    late = client.decide(game, "u", id="d")
    assert explain(late.recommendation) == "No offer was made: the decision was void before it arrived."


def test_looking_ahead(client, game):
    given = client.recommend(game, "u")
    given.offer, given.evaluations["normal"].learning = "normal", 42.0
    assert explain(given) == (
        "The offer is normal, although safe would earn 30 more now, "
        "because seeing the response is worth 42 more later."
    )


@pytest.mark.parametrize(
    ("history", "start"),
    [
        ("c" * 12 + "a", "Of 13 observations, those that did not follow cheat give a profile (100% cheat)"),
        ("accc", "Of 4 observations, those that followed cheat give a profile (100% cheat)"),
        ("aaac", "The profile rests on the observations that followed cheat, and the user's 4 observations"),
    ],
)
def test_with_habits_it_says_which_observations_count(api, client, game, history, start):
    api.put(model={"kind": "adaptive", "after": {"cheat": {}}})
    api.teach("u", [RESPONSES[r] for r in history])
    given, rules = client.recommend(game, "u"), client.get_game(game)
    assert explain(given, rules, last_response=RESPONSES[history[-1]]).startswith(start)
    assert "followed a response like the user's last" in explain(given, rules)


def test_a_user_who_does_better_than_logloss_forecast_is_told_so_and_the_cure_works(api, client, game):
    invoices = {
        "invoice": {"ontime": 12, "late": 6, "never": -60},
        "deposit": {"ontime": 8, "late": 6, "never": -15},
        "prepay": {"ontime": 1, "late": 1, "never": 0},
    }
    api.put(invoices).raise_for_status()
    api.teach("u", ["late"] + ["ontime"] * 4)
    before = client.recommend(game, "u")
    after = client.observe(game, "u", "ontime", learn_only=True).recommendation
    assert after.confidence < before.confidence
    api.teach("v", ["late"] + ["ontime"] * 5)
    sentence = explain(client.recommend(game, "v"), client.get_game(game))
    assert "doing better than forecast lowers the confidence too" in sentence
    assert sentence.endswith("try the adaptive model.")
    made = client.decide(game, "v")
    assert "logloss" not in explain(made.recommendation, client.get_game(game), decision=made.decision)
    api.put(invoices, model={"kind": "adaptive"})
    confidences = [row["confidence"] for row in api.history("v")][1:]
    assert confidences == sorted(confidences)


@pytest.mark.parametrize(
    ("given", "words"),
    [
        (Reason("score", None, 0.3), "score was unknown, which raised the odds of cheat by 35%"),
        (Reason("amount", 0.0, -2.0), "amount was 0, which divided the odds of cheat by 7.39"),
        (Reason("stake", 12.3456, 1e-5), "the stake was 12.3, which raised the odds of cheat by under 0.1%"),
        (
            Reason("user.days_idle", 1234.56, -0.5),
            "the days since this user's last offer was 1,235, which lowered the odds of cheat by 39%",
        ),
    ],
)
def test_a_reason_in_words(given, words):
    assert reason(given, "cheat") == words
