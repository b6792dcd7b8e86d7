import pytest

from prudent.core.game import BANKING_PAYOFFS
from tests.console.reading import CONTEXT, get, observe, part, table, text, tiles


@pytest.mark.parametrize(
    ("model", "words"),
    [
        ({"kind": "logloss", "decay": 0.8}, "Each counts 0.8 times as much as the one after it."),
        ({"kind": "logloss", "decay": 1, "prior": "safe"}, "almost surely answer cheat."),
        ({"kind": "wang", "k": 7}, "is one half after 7."),
        (
            {"kind": "fixed", "confidence": 0.25, "prior": {"accept": 2, "cheat": 1, "skip": 1}},
            "50% accept, 25% cheat, 25% skip. Confidence Always 0.25",
        ),
        ({"kind": "adaptive", "hazard": 0.04}, "about once in 25 observations."),
        ({"kind": "adaptive", "hazard": 0}, "assumed never to change."),
        (
            {"kind": "adaptive", "after": {"cheat": {}, "skip": {}}},
            "after cheat or skip is learnt separately",
        ),
    ],
)
def test_each_model_in_plain_words(server, game, model, words):
    server.http.put(f"/v1/games/{game}", json={"payoffs": BANKING_PAYOFFS, "model": model}).raise_for_status()
    observe(server, game, [("turned", "normal", "accept")] * 14)
    assert words in text(get(server, f"/games/{game}/model"))
    assert tiles(get(server, f"/games/{game}/users/turned"))["Observations"] == "14"


@pytest.mark.parametrize(
    ("rules", "words"),
    [
        ({}, "After 30 days a decision is overdue, and stays at risk."),
        ({"on_lapse": "release", "decision_days": 1}, "After 1 day a decision stops counting as at risk."),
        ({"on_lapse": {"book": "accept"}}, "a decision is booked as accept."),
        ({"loss_limit": "off"}, "nothing caps what one user can cost."),
        ({"explore": 0.07}, "7% of decisions are drawn evenly"),
    ],
)
def test_the_limits_in_plain_words(api, game, rules, words):
    api.put(**rules).raise_for_status()
    assert words in text(get(api.server, f"/games/{game}/model"))


def test_what_each_input_does(api, game):
    api.put(**CONTEXT).raise_for_status()
    rows = table(get(api.server, f"/games/{game}/model"), "inputs")
    assert [row[0] for row in rows] == ["score a feature", "region a feature", "The stake"]
    assert [row[1] for row in rows] == ["80%", "15%", "5%"]
    assert rows[0][3:] == ["A higher value makes cheat less likely.", "400: \u00d720 800: \u00d70.37"]
    assert rows[1][4] == "south: \u00d71 <b>north: \u00d72"


def test_a_model_on_trial_is_shown_beside_the_games_own(api, game):
    api.put(features=CONTEXT["features"], trial={"model": CONTEXT["model"], "share": 0.25}).raise_for_status()
    page = get(api.server, f"/games/{game}/model")
    assert "The logloss model" in text(part(page, "rules"))
    assert "25% of users get this instead" in text(part(page, "trial"))
    assert len(table(page, "trial")) == 3
