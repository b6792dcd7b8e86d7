import math
from copy import deepcopy
from random import Random

import pytest
from pydantic import ValidationError

from prudent.core import reasons
from prudent.core.evidence import Situation
from prudent.core.game import BANKING_PAYOFFS, Game
from prudent.core.limits import Limits
from prudent.core.scorer import Scorer
from prudent.errors import from_validation
from tests.core import cases, context_oracle

both_kinds = pytest.mark.parametrize("kind", cases.CONTEXTS)
STUMP = {"input": [0, -1, -1], "threshold": [600, 0, 0], "unknown_left": [True] * 3, "value": [0, 1.5, -0.5]}
CURVE = {"input": 1, "knots": [0, 1], "effects": [-0.25, 0.75]}
SMALL = {
    "inputs": [{"name": "score"}, {"name": "country", "categories": ["DE", "FR"]}, {"name": "offer"}],
    "corrections": {"cheat": {"trees": STUMP, "curves": [CURVE]}},
}


def examples(kind, count, *, close=False):
    random = Random(kind)
    for _ in range(count):
        game = cases.game(random, kind)
        if close:  # so that a response can change which offer is best
            row = next(iter(game["payoffs"].values()))
            game["payoffs"] = {
                a: {b: x + random.uniform(-1, 1) for b, x in row.items()} for a in game["payoffs"]
            }
        scorer, history = Scorer(Game(**game)), cases.outcomes(random, game)
        yield game, scorer, history, cases.situation(random), random.choice([1.0, 0.3, 7.0])


def banking(context, **more):
    model = {"kind": "adaptive", "context": context}
    return Game(**{"payoffs": BANKING_PAYOFFS, "features": cases.FEATURES, "model": model, **more})


@both_kinds
def test_each_offers_forecast_follows_the_definition(kind):
    for game, scorer, history, situation, stake in examples(kind, 80):
        for offer in game["payoffs"]:
            terms = scorer.terms([offer], stake)
            verdict = scorer.recommend(cases.folded(scorer, history), Limits(), situation, terms)
            expected = context_oracle.forecast(game, history, situation, stake, offer)
            assert verdict.forecast == pytest.approx([expected[b] for b in scorer.game.responses], rel=1e-6)


def test_learning_equals_playing_out_every_response():
    gains = []
    for game, scorer, history, situation, stake in examples("offers", 60, close=True):
        verdict = scorer.recommend(
            cases.folded(scorer, history), Limits(loss_limit=29 * stake), situation, scorer.terms(stake=stake)
        )
        available = [offer for offer in game["payoffs"] if offer not in verdict.withheld]
        for offer, gain in zip(scorer.game.offers, verdict.values[3], strict=True):
            if offer not in game["model"]["context"]["offers"]["tried"] or not available:
                assert gain == 0
            elif len(scorer.game.responses) <= 4:
                expected = context_oracle.learning(game, history, situation, stake, offer, available)
                assert gain == pytest.approx(expected, abs=1e-4)
                gains.append(gain)
    assert sum(gain > 0.1 for gain in gains) >= 5


@both_kinds
def test_the_effects_of_all_inputs_add_up_to_the_whole_correction(kind, monkeypatch):
    def log_odds(verdict):
        chance = verdict.forecast[scorer.responses.index(scorer.game.hostile)]
        return math.log(chance / (1 - chance))

    for game, scorer, history, situation, stake in examples(kind, 60):
        state, terms = cases.folded(scorer, history), scorer.terms(stake=stake)
        plain = Scorer(Game(**{**game, "model": {**game["model"], "context": None}}))
        assert plain.folds_like(scorer)
        shown = scorer.recommend(state, Limits(), situation, terms, explain=True)
        with monkeypatch.context() as patch:
            patch.setattr(reasons, "SHOWN", 1000)
            effects = [
                r[2] for r in scorer.recommend(state, Limits(), situation, terms, explain=True).reasons
            ]
        assert sum(effects) == pytest.approx(log_odds(shown) - log_odds(plain.recommend(state, Limits())))
        assert [r[2] for r in shown.reasons] == sorted(effects, key=abs, reverse=True)[:5]


@pytest.mark.parametrize(
    ("features", "expected"),
    [
        ({"score": 599.0, "country": "FR"}, [("score", 599, 1.5), ("country", "FR", 0.75)]),
        ({"score": 600.0, "country": "XX"}, [("score", 600, -0.5)]),
        (None, [("score", None, 1.5)]),
    ],
)
def test_reasons_name_the_values_as_they_were_sent(features, expected):
    scorer = Scorer(banking(SMALL))
    verdict = scorer.recommend(scorer.newcomer, Limits(), Situation(features=features), explain=True)
    assert verdict.reasons == expected


def test_all_that_a_new_user_lacks_is_one_reason():
    names = ["user.share:cheat", "user.last:cheat", "user.days_idle"]
    curves = [{"input": i, "knots": [0], "effects": [0.125], "unknown": 0.25} for i in range(3)]
    scorer = Scorer(
        banking({"inputs": [{"name": n} for n in names], "corrections": {"cheat": {"curves": curves}}})
    )
    new, known = (scorer.recommend(cases.folded(scorer, h), Limits(), explain=True) for h in ([], ["cheat"]))
    assert new.reasons == [("user.count", 0, 0.5), ("user.days_idle", None, 0.25)]
    assert set(known.reasons) == {(names[0], 1, 0.125), (names[1], "yes", 0.125), (names[2], None, 0.25)}


def changed(*path_and_value):
    context = place = deepcopy(SMALL)
    *path, last, value = path_and_value
    for key in path:
        place = place[key]
    place[last] = value
    return context


def trees(inputs, value=0.0):
    size = len(inputs)
    nodes = {"input": inputs, "threshold": [0] * size, "unknown_left": [True] * size, "value": [value] * size}
    return changed("corrections", "cheat", "trees", nodes)


@pytest.mark.parametrize(
    ("context", "cause"),
    [
        (trees([0, -1]), "cut short"),
        (trees([0, 0, 0]), "cut short"),
        (trees([0, -1, -1, -1]), "1 to 8 splits deep"),
        (trees([0] + [0, -1] * 8 + [-1, -1]), "1 to 8 splits deep"),
        (trees([3, -1, -1]), "Reads input 3, but the last is 2"),
        (trees([-2, -1, -1]), "greater than or equal to -1"),
        (trees([0.5, -1, -1]), "valid integer"),
        (trees([2, -1, -1]), "Reads 'offer' outside"),
        (trees([0, -1, -1] * 2, 200), "add up to at most 300"),
        (trees([0, -1, -1], math.nan), "finite"),
        (trees([0, -1, -1] * 4000), "at most 11000"),
        (changed("corrections", "cheat", "trees", "value", [0]), "for each node"),
        (changed("corrections", "cheat", "curves", 0, "knots", [1, 1]), "knots that rise"),
        (changed("corrections", "cheat", "curves", 0, "effects", [1]), "an effect for each"),
        (changed("corrections", "cheat", "curves", 0, "input", 9), "Reads input 9"),
        (changed("corrections", "steal", {}), "the responses are accept, cheat, skip"),
        (changed("corrections", "CHEAT", {}), "lists cheat, CHEAT"),
        (changed("inputs", 0, "name", "age"), "reads 'age', which features should declare as a number"),
        (changed("inputs", 0, "name", "card"), "reads 'card'"),
        (changed("inputs", 0, "name", "offer"), "Lists 'offer' twice"),
        (changed("inputs", 0, "name", "user.share:steal"), "lists steal"),
        (changed("inputs", 1, "categories", None), "should declare as a number"),
        (changed("inputs", 1, "categories", ["DE", "DE"]), "Lists 'DE' twice"),
        (changed("offers", {"tried": ["risky"], "corrections": {}}), "needs offer_matters"),
    ],
)
def test_a_malformed_context_is_refused_with_its_cause(context, cause):
    with pytest.raises(ValidationError) as caught:
        banking(context)
    assert cause in str(from_validation(caught.value))


@pytest.mark.parametrize("tried", [["risky", "bold"], ["risky", "RISKY"]])
def test_the_offers_that_were_tried_are_the_games(tried):
    with pytest.raises(ValidationError, match="the offers are risky, normal, safe"):
        banking(changed("offers", {"tried": tried, "corrections": {}}), offer_matters=True)


@pytest.mark.parametrize("effect", [300, -300])
def test_the_largest_effects_leave_everything_finite(effect):
    part = trees([0, -1, -1], effect)["corrections"]
    part["cheat"]["curves"], part["skip"] = [], {"trees": {**STUMP, "value": [-effect] * 3}}
    offers = {"tried": ["risky", "safe"], "corrections": part, "horizon": 1e6}
    scorer = Scorer(banking({**SMALL, "corrections": part, "offers": offers}, offer_matters=True))
    for history in ([], ["accept"] * 500, ["cheat"] * 500):
        for offers in (None, ["risky"]):
            terms = scorer.terms(offers, 1e10)
            verdict = scorer.recommend(cases.folded(scorer, history), Limits(), None, terms, explain=True)
            numbers = [*verdict.profile, *(v for row in verdict.values for v in row), verdict.reasons[0][2]]
            assert all(map(math.isfinite, numbers))
            assert 0 <= verdict.confidence <= 1
            assert sum(verdict.forecast) == pytest.approx(1)
