"""What every model must do."""

from random import Random

import numpy as np
import pytest

from prudent.core import calls
from prudent.core.evidence import Evidence
from prudent.core.game import Game
from prudent.core.scorer import Scorer
from tests import oracle
from tests.core import cases

every_kind = pytest.mark.parametrize("kind", cases.KINDS)


def examples(kind, count=100):
    random = Random(kind)
    for _ in range(count):
        game = cases.game(random, kind)
        yield random, game, Scorer(Game(**game)), cases.history(random, game)


@every_kind
def test_agrees_with_the_direct_sums(kind):
    for random, game, scorer, history in examples(kind, 300):
        balance, exposure = random.randint(-900, 300) / 10, random.choice([0, 12.3])
        offers = random.choice([None, random.sample(scorer.game.offers, 1)])
        stake = random.choice([1.0, 0.1, 2.5])
        verdict = cases.verdict(
            scorer, cases.folded(scorer, history), balance, exposure, scorer.terms(offers, stake)
        )
        expected = oracle.recommend(game, history, balance, exposure, offers, stake)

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
        for response in history:
            scorer.learn(state, Evidence(response))
            verdict = cases.verdict(scorer, state)
            assert 0 <= verdict.confidence <= 1
            assert min(verdict.profile) >= 0
            assert sum(verdict.profile) == pytest.approx(1)


@every_kind
def test_one_at_a_time_equals_a_batch_equals_a_restart_in_between(kind):
    for random, _, scorer, history in examples(kind):
        single = scorer.newcomer.copy()
        for response in history:
            scorer.learn(single, Evidence(response))
            cases.verdict(scorer, single)  # reading changes nothing

        cut = random.randint(0, len(history))
        restarted = Scorer(Game.model_validate_json(scorer.game.model_dump_json()))
        resumed = np.frombuffer(cases.folded(scorer, history[:cut]).tobytes()).copy()
        restarted.fold(resumed, cases.evidence(history[cut:]))

        assert single.tobytes() == cases.folded(scorer, history).tobytes() == resumed.tobytes()
        assert cases.verdict(restarted, resumed) == cases.verdict(scorer, single)


@every_kind
def test_the_order_of_keys_never_matters(kind):
    def shuffled(value, random):
        if isinstance(value, dict):
            return {key: shuffled(value[key], random) for key in random.sample(list(value), len(value))}
        return [shuffled(item, random) for item in value] if isinstance(value, list) else value

    for random, game, scorer, history in examples(kind):
        other = Scorer(Game(**shuffled(game, random)))
        assert other.folds_like(scorer)
        assert other.game.model_dump_json() == scorer.game.model_dump_json()
        assert cases.verdict(other, cases.folded(other, history)) == cases.verdict(
            scorer, cases.folded(scorer, history)
        )


@every_kind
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
        zeros = np.zeros(len(stretch), np.int64)
        calls.fold(scorer.parameters, state, np.array(stretch, np.int64), zeros, zeros + 1.0, zeros)
        verdict = cases.verdict(scorer, state)
        assert np.isfinite(state).all()
        assert np.isfinite(verdict.values).all()
        assert 0 <= verdict.confidence <= 1
        assert sum(verdict.profile) == pytest.approx(1)
        assert verdict.offer is not None
