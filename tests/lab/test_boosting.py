from dataclasses import replace

import numpy as np
import pytest
import xgboost
from scipy.special import expit, logit

from prudent.core.evidence import Evidence, Situation
from prudent.core.game import Game
from prudent.core.limits import Limits
from prudent.core.models import Adaptive, Context, Input
from prudent.core.models.influence import influences
from prudent.core.scorer import Scorer
from prudent.lab import boosting, fitting
from prudent.lab.agents import Agent
from prudent.lab.boosting import blending, forests
from prudent.lab.boosting.problem import Problem
from prudent.lab.history import History
from prudent.lab.replay import Replay

BAD, GOOD = range(2)
GENEROUS, MIDDLING, MEAN = range(3)
PAYOFFS = {
    "generous": {"bad": -9, "good": 4},
    "middling": {"bad": -4, "good": 2},
    "mean": {"bad": -1, "good": 1},
}
FEATURES = {"score": "number", "noise": "number", "country": "category", "card": "id"}
LENDER = Game(payoffs=PAYOFFS, features=FEATURES, loss_limit="off")
SELLER = Game(payoffs=PAYOFFS, offer_matters=True, loss_limit="off")
COUNTRIES = ["DE", "FR", "NL", "PT"]


def borrowers(seed, users=1500):
    """A history, and each row's true chance of a bad response."""
    random, size = np.random.default_rng(seed), 2 * users
    score, country = random.normal(600, 80, size), random.integers(0, 4, size).astype(float)
    score[random.random(size) < 0.1] = np.nan
    chance = expit(np.nan_to_num((520 - score) / 60, nan=0.5) + 2.0 * (country == 1) * (score > 620))
    features = {
        "score": score,
        "noise": random.random(size),
        "country": country,
        "card": 1.0 * (chance > 0.5),
    }
    responses = np.where(random.random(size) < chance, BAD, GOOD)
    labels = {"country": COUNTRIES, "card": ["1", "2"]}
    return History(responses, np.full(users, 2), features=features, labels=labels), chance


def fitted(game, history):
    return boosting.fit(game, fitting.fit(game, history), history)


def chances_of_bad(game, model, history=()):
    """For each offer."""
    scorer = Scorer(game.bare(model=model))
    state = scorer.newcomer.copy()
    scorer.fold(state, history)
    return [scorer.recommend(state, Limits(), terms=scorer.terms([a])).forecast[BAD] for a in game.offers]


def test_the_compiled_walk_equals_the_librarys_forecast():
    history, _ = borrowers(0)
    rows = np.column_stack([history.features[name] for name in ("score", "noise", "country")]).astype(
        np.float32
    )
    rows[::7, 2] = np.nan
    inputs = [Input(name="score"), Input(name="noise"), Input(name="country", categories=COUNTRIES)]
    zeros = np.zeros(len(rows))
    problem = Problem(inputs, rows, history.responses == BAD, zeros, zeros + 1, history.owners)
    forest = forests.Grower(problem, problem.held_out()).grow([zeros] * 4, 3000, {"eta": 0.1, "max_depth": 6})
    nodes, constant = blending.join([(1.0, forest)])
    trees = dict(zip(forests.Node._fields, map(list, zip(*nodes, strict=True)), strict=True))
    level = {"input": 0, "knots": [0], "effects": [constant], "unknown": constant}
    context = Context(inputs=inputs, corrections={"bad": {"trees": trees, "curves": [level]}})
    scorer = Scorer(Game.model_validate_json(LENDER.bare(model=Adaptive(context=context)).model_dump_json()))

    # Each threshold itself, and its neighbours in both precisions, beside ordinary and missing values.
    edges = np.float32([node.threshold for node in nodes if node.input == 0])
    near = [edges, np.nextafter(edges, np.float32(0)), np.nextafter(edges.astype(float), 0)]
    scores = np.concatenate([*near, history.features["score"][:300], [-1e30, 1e30]])
    asked = np.column_stack([scores, np.resize([0.3, np.nan, 0.9], len(scores)), np.arange(len(scores)) % 5])
    walked = []
    for score, noise, country in asked.tolist():
        sent = {"score": score, "noise": noise, "country": [*COUNTRIES, "never seen"][int(country)]}
        situation = Situation(features={name: value for name, value in sent.items() if value == value})
        walked.append(scorer.recommend(scorer.newcomer, Limits(), situation).forecast[BAD])
    asked[asked[:, 2] == 4, 2] = np.nan
    assert len(edges) > 20
    assert walked == pytest.approx(forest.booster.predict(xgboost.DMatrix(asked)), abs=2e-5)


def test_a_context_comes_close_to_the_truth_on_other_users():
    model, importance = fitted(LENDER, borrowers(1)[0])
    history, truth = borrowers(2)
    forecasts = Replay(LENDER, history).forecast(Agent(LENDER.bare(model=model).model)).hostile_chance
    assert np.abs(forecasts - truth).mean() < 0.3 * np.abs(truth.mean() - truth).mean()
    assert list(importance)[:2] == ["score", "country"]
    assert "card" not in importance
    assert sum(importance.values()) == pytest.approx(1, abs=0.01)
    score, country, *_ = influences(model.context, "bad")
    assert score.summary == "A higher value makes bad less likely"
    assert "most likely for FR" in country.summary


def test_the_same_history_gives_the_same_context():
    history = borrowers(3, users=300)[0]
    assert fitted(LENDER, history) == fitted(LENDER, history)


@pytest.mark.parametrize("users", [1, 2, 40])
@pytest.mark.parametrize("rounds", [1, 150])
@pytest.mark.parametrize("responses", [1, 2, 7])
def test_any_history_gives_a_model_that_fits_its_game(users, rounds, responses):
    random, size = np.random.default_rng(0), users * rounds
    columns = {
        "huge": random.choice([-1e30, 1e30, 1e-40, 0], size),
        "flat": np.ones(size),
        "absent": np.full(size, np.nan),
        "unique": np.arange(float(size)),
        "telling": random.integers(0, responses, size).astype(float),
    }
    features = {name: "category" if name == "unique" else "number" for name in columns}
    game = Game(payoffs={"a": {f"b{i}": i - 1 for i in range(7)}}, features=features)
    labels = {"unique": list(map(str, range(size)))}
    history = History(columns["telling"].astype(int), np.full(users, rounds), features=columns, labels=labels)
    model = game.bare(model=boosting.fit(game, Adaptive(), history).model).model
    chances = Replay(game, history).forecast(Agent(model)).chance
    assert chances.min() > 0
    if size >= 150 and responses == 2:
        assert chances.mean() > 0.85


def shoppers(seed, choose, effects=(0, 0, 0), users=500, rounds=8):
    """Half are honest. `choose` gives each offer's probability, from what the log does not show."""
    random = np.random.default_rng(seed)
    honest = (np.arange(users) % 2 == 0).repeat(rounds)
    odds = choose(honest)
    offers = (random.random(len(odds))[:, None] >= odds.cumsum(axis=1)[:, :-1]).sum(axis=1)
    chance = expit(np.where(honest, -2.5, 0.5) + np.take(effects, offers))
    responses = np.where(random.random(len(odds)) < chance, BAD, GOOD)
    return History(
        responses, np.full(users, rounds), offers, probabilities=odds[np.arange(len(odds)), offers]
    )


def favouring(share):
    return lambda honest: np.where(honest[:, None], [share, 0, 1 - share], [1 - share, 0, share])


def test_generous_offers_given_only_to_honest_users_teach_no_effect():
    history = shoppers(0, favouring(1.0))
    for probabilities in (history.probabilities, None):
        model = fitted(SELLER, replace(history, probabilities=probabilities)).model
        assert len(set(chances_of_bad(SELLER, model))) == 1


def test_nor_do_they_when_a_few_are_explored():
    history = shoppers(0, favouring(0.85), users=4000, rounds=1)
    generous, _, mean = chances_of_bad(SELLER, fitted(SELLER, history).model)
    assert abs(generous - mean) < 0.05

    # With weights that hide who was favoured, the same rows would teach one.
    blind = replace(history, probabilities=np.full(history.observations, 0.5))
    generous, _, mean = chances_of_bad(SELLER, fitted(SELLER, blind).model)
    assert generous < mean - 0.25


def test_explored_approvals_stand_for_the_declined():
    everyone = shoppers(0, favouring(0.9), users=6000, rounds=1)
    approved = everyone.where(everyone.offers == GENEROUS)
    truth = (everyone.responses == BAD).mean()
    assert (approved.responses == BAD).mean() < truth - 0.15
    assert chances_of_bad(LENDER, fitted(LENDER, approved).model)[0] == pytest.approx(truth, abs=0.04)


def test_a_true_effect_is_learnt_and_an_untried_offer_goes_without():
    model = fitted(SELLER, shoppers(0, favouring(0.5), effects=(1.5, 0, 0))).model
    assert model.context.offers.tried == ["generous", "mean"]
    assert 0 < model.context.offers.horizon < 8
    seen = [Evidence("good", "mean")]
    generous, middling, mean = chances_of_bad(SELLER, model, seen)
    assert logit(generous) - logit(mean) > 0.6
    without = model.model_copy(update={"context": model.context.model_copy(update={"offers": None})})
    assert middling == chances_of_bad(SELLER, without, seen)[MIDDLING]
