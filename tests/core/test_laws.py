"""What every model must do."""

from collections import Counter
from random import Random

import numpy as np
import pytest
from msgspec.structs import replace

from prudent.core.evidence import Evidence, columns
from prudent.core.game import Game
from prudent.core.limits import Limits
from prudent.core.scorer import Scorer
from tests import oracle
from tests.core import cases

every_kind = pytest.mark.parametrize("kind", cases.KINDS + cases.CONTEXTS)
no_context = pytest.mark.parametrize("kind", cases.KINDS)


def examples(kind, count=100):
    random = Random(kind)
    for _ in range(count // 3 if kind in cases.CONTEXTS else count):
        game = cases.game(random, kind)
        yield random, game, Scorer(Game(**game)), cases.outcomes(random, game, longest=60)


@no_context
def test_agrees_with_the_direct_sums(kind):
    for random, game, scorer, history in examples(kind, 300):
        balance, exposure = random.randint(-900, 300) / 10, random.choice([0, 12.3])
        offers = random.choice([None, random.sample(scorer.game.offers, 1)])
        stake = random.choice([1.0, 0.1, 2.5])
        verdict = cases.verdict(
            scorer, cases.folded(scorer, history), balance, exposure, scorer.terms(offers, stake)
        )
        expected = oracle.recommend(
            game, [seen.response for seen in history], balance, exposure, offers, stake
        )

        assert (verdict.offer, list(verdict.withheld)) == (expected["offer"], expected["withheld"])
        assert verdict.confidence_defined == expected["confidence_defined"]
        assert verdict.confidence == pytest.approx(expected["confidence"], abs=1e-9)
        assert dict(zip(scorer.game.responses, verdict.profile, strict=True)) == pytest.approx(
            expected["profile"]
        )
        for offer, values in zip(scorer.game.offers, zip(*verdict.values[:3], strict=True), strict=True):
            assert values == pytest.approx(tuple(expected["evaluations"][offer].values()), abs=1e-8)


@every_kind
def test_confidence_is_a_share_and_the_profile_a_distribution(kind):
    for _, _, scorer, history in examples(kind):
        state = scorer.newcomer.copy()
        for seen in history:
            scorer.learn(state, seen)
            verdict = cases.verdict(scorer, state)
            assert 0 <= verdict.confidence <= 1
            assert min(verdict.profile) >= 0
            assert sum(verdict.profile) == pytest.approx(1)


@every_kind
def test_one_at_a_time_equals_a_batch_equals_a_restart_in_between(kind):
    for random, _, scorer, history in examples(kind):
        single = scorer.newcomer.copy()
        for seen in history:
            scorer.learn(single, seen)
            cases.verdict(scorer, single)  # reading changes nothing

        cut = random.randint(0, len(history))
        restarted = Scorer(Game.model_validate_json(scorer.game.model_dump_json()))
        resumed = np.frombuffer(cases.folded(scorer, history[:cut]).tobytes()).copy()
        restarted.fold(resumed, history[cut:])

        assert single.tobytes() == cases.folded(scorer, history).tobytes() == resumed.tobytes()
        assert cases.verdict(restarted, resumed) == cases.verdict(scorer, single)


@every_kind
def test_many_users_fold_as_each_does_alone(kind):
    for random, game, scorer, history in examples(kind, 15):
        users = [history, [], cases.outcomes(random, game), [Evidence(scorer.game.responses[0])]]
        responses, offers, _, stakes, times, _ = columns([seen for own in users for seen in own])
        states, terms = (
            np.tile(scorer.newcomer, (4, 1)),
            (offers, stakes, times) if scorer.reads_terms else [()] * 3,
        )
        chances, alone = np.empty(len(responses)), states.copy()
        confidences = scorer.fold_each(states, list(map(len, users)), responses, *terms, chances)
        assert chances.tolist() == [
            scorer.learn(alone[i], seen) for i, own in enumerate(users) for seen in own
        ]
        assert states.tolist() == [cases.folded(scorer, own).tolist() for own in users]
        assert confidences == list(map(scorer.confidence, states))


@every_kind
def test_the_order_of_keys_never_matters(kind):
    def shuffled(value, random):
        if isinstance(value, dict):
            return {key: shuffled(value[key], random) for key in random.sample(list(value), len(value))}
        return [shuffled(item, random) for item in value] if isinstance(value, list) else value

    for random, game, scorer, history in examples(kind):
        other = Scorer(Game(**shuffled(game, random)))
        assert other.folds_like(scorer)
        assert len({s.game.model_dump_json(exclude={"features"}) for s in (other, scorer)}) == 1
        assert cases.verdict(other, cases.folded(other, history)) == cases.verdict(
            scorer, cases.folded(scorer, history)
        )


@every_kind
def test_the_hybrid_is_the_mix_that_the_confidence_says(kind):
    for random, _, scorer, history in examples(kind):
        verdict = scorer.recommend(cases.folded(scorer, history), Limits(), cases.situation(random))
        profile, default, hybrid, learning = np.array(verdict.values)[:, scorer.offers.index(verdict.offer)]
        assert hybrid == pytest.approx(verdict.confidence * profile + (1 - verdict.confidence) * default)
        assert profile == pytest.approx(scorer.payoffs[scorer.offers.index(verdict.offer)] @ verdict.profile)
        assert hybrid + learning == pytest.approx(np.sum(verdict.values[2:], axis=0).max())
        assert sum(verdict.forecast) == pytest.approx(1)


@every_kind
def test_learning_returns_the_chance_that_was_forecast(kind):
    for random, _, scorer, history in examples(kind):
        state, situation = cases.folded(scorer, history), cases.situation(random)
        verdict = scorer.recommend(
            np.frombuffer(state.tobytes()), Limits(), situation, scorer.terms(stake=2.5)
        )
        chance = scorer.learn(state, Evidence(scorer.game.responses[0], verdict.offer, stake=2.5), situation)
        assert chance == verdict.forecast[scorer.responses.index(scorer.game.hostile)]


@every_kind
def test_games_that_fold_alike_give_the_same_states(kind):
    alike = 0
    for random, game, scorer, history in examples(kind):
        payoffs = {a: {b: random.randint(-9, 9) for b in row} for a, row in game["payoffs"].items()}
        repriced = Scorer(Game(**{**game, "payoffs": payoffs, "loss_limit": 1, "explore": 0.5}))
        assert repriced.folds_like(scorer) or repriced.game.hostile != scorer.game.hostile
        model = cases.model(random, random.choice(cases.KINDS), scorer.game.responses)
        for other in (repriced, Scorer(Game(**{**game, "model": model}))):
            if other.folds_like(scorer):
                alike += 1
                assert cases.folded(other, history).tobytes() == cases.folded(scorer, history).tobytes()
    assert alike > 20


@every_kind
def test_exploring_gives_each_available_offer_at_its_stated_probability(kind):
    for random, game, _, history in examples(kind, 30):
        scorer = Scorer(Game(**game, explore=0.3))
        state, limits = cases.folded(scorer, history), Limits(loss_limit=25, budget=random.randint(15, 40))
        allowed = random.sample(scorer.game.offers, min(3, len(scorer.game.offers)))
        terms = scorer.terms(allowed)
        verdicts = [scorer.recommend(state, limits, terms=terms, luck=(i + 0.5) / 60) for i in range(60)]
        counts = Counter(verdict.offer for verdict in verdicts)
        assert set(counts) == (set(allowed) - set(verdicts[0].withheld) or {None})
        assert [v.probability for v in verdicts] == pytest.approx([counts[v.offer] / 60 for v in verdicts])
        assert scorer.recommend(state, limits, terms=terms) == replace(verdicts[-1], probability=1.0)


def test_a_state_of_another_model_is_refused():
    paper, adaptive = cases.banking(), cases.banking({"kind": "adaptive"})
    with pytest.raises(ValueError, match="another model"):
        adaptive.learn(paper.newcomer.copy(), Evidence("accept"))
    with pytest.raises(ValueError, match="shape"):
        adaptive.recommend(paper.newcomer, Limits())


@no_context
def test_a_tie_goes_to_the_safest_and_then_by_name(kind):
    random = Random(kind)
    for _ in range(50):
        row = {"yes": 7.3, "no": -1.1}
        game = {"payoffs": {"b": row, "C": row, "a": row}, "model": cases.model(random, kind, list(row))}
        scorer = Scorer(Game(**game))
        assert cases.verdict(scorer, cases.folded(scorer, cases.history(random, game))).offer == "a"

    # Both are worth 0.15 on a uniform profile, although not in binary.
    payoffs = {"bold": {"yes": 0.4, "no": -0.1}, "shy": {"yes": 0.3, "no": 0}}
    model = {"adaptive": {"kind": "adaptive"}, "habits": {"kind": "adaptive", "after": {"yes": {}}}}
    scorer = Scorer(Game(payoffs=payoffs, model=model.get(kind, {"kind": "fixed", "confidence": 1})))
    assert cases.verdict(scorer, scorer.newcomer).offer == "shy"


TINY, HUGE = 1e-12, 1e12
LOPSIDED = {"accept": HUGE, "cheat": TINY, "skip": 1}
FAINT, FIRM = dict.fromkeys(LOPSIDED, TINY), dict.fromkeys(LOPSIDED, HUGE)
ODD_KINDS = [{"weight": w, "counts": c} for w, c in [(HUGE, LOPSIDED), (TINY, FAINT), (TINY, FIRM)]]
EXTREMES = [
    {"kind": "logloss"},
    {"kind": "logloss", "decay": 0, "prior": LOPSIDED, "prior_strength": TINY},
    {"kind": "logloss", "decay": 1, "prior": LOPSIDED, "prior_strength": HUGE},
    {"kind": "logloss", "decay": 1, "prior_strength": HUGE},
    {"kind": "wang", "k": TINY, "prior_strength": TINY},
    {"kind": "wang", "k": HUGE},
    {"kind": "fixed", "confidence": 1, "prior": LOPSIDED},
    {"kind": "adaptive"},
    {"kind": "adaptive", "hazard": 0, "newcomers": ODD_KINDS},
    {"kind": "adaptive", "hazard": 5e-324, "newcomers": ODD_KINDS, "changed": ODD_KINDS},
    {"kind": "adaptive", "hazard": 1 - 2**-53, "changed": ODD_KINDS},
    {"kind": "adaptive", "after": {"cheat": {"hazard": 1e-300, "changed": ODD_KINDS}, "accept": {}}},
]


@pytest.mark.parametrize("model", EXTREMES)
def test_a_million_observations_leave_everything_finite(model):
    scorer, random = cases.banking(model), np.random.default_rng(0)
    state = scorer.newcomer.copy()
    stretches = [[1], np.zeros(500_000), [1], random.integers(0, 3, 250_000), np.ones(250_000), [2]]
    for stretch in stretches:
        size, responses = (
            len(stretch),
            np.array(scorer.game.responses, object)[np.array(stretch, int)].tolist(),
        )
        scorer.fold_each(state[np.newaxis], [size], responses, [], np.ones(size), np.arange(size))
        verdict = cases.verdict(scorer, state)
        assert np.isfinite(state).all()
        assert np.isfinite(verdict.values).all()
        assert 0 <= verdict.confidence <= 1
        assert sum(verdict.profile) == pytest.approx(1)
        assert verdict.offer is not None
