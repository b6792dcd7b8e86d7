from random import Random

import pytest

from prudent.core import money
from prudent.core.evidence import Evidence
from prudent.core.game import Game
from prudent.core.scorer import Scorer
from tests.core import cases

TRUSTING = {"kind": "fixed", "confidence": 1, "prior": {"accept": 1000, "cheat": 1, "skip": 1}}


@pytest.mark.parametrize(
    ("balance", "exposure", "stake", "offer", "withheld"),
    [
        (-200, 0, 1, "risky", []),
        (-200.01, 0, 1, "normal", ["risky"]),
        (0, 270, 1, "normal", ["risky"]),
        (-100, 171, 1, "safe", ["risky", "normal"]),
        (0, 0, 3.01, "normal", ["risky"]),
        (-190, 0, 1.1, "risky", []),
        (-5000, 0, 1, "safe", ["risky", "normal"]),
    ],
)
def test_an_offer_is_withheld_when_its_worst_case_passes_the_limit(balance, exposure, stake, offer, withheld):
    scorer = cases.banking(TRUSTING)
    verdict = cases.verdict(
        scorer, scorer.newcomer, float(balance), float(exposure), scorer.terms(stake=stake)
    )
    assert (verdict.offer, list(verdict.withheld)) == (offer, withheld)


def test_the_limit_is_met_to_the_cent():
    random = Random(0)
    for _ in range(500):
        loss, spent, exposure = (random.randint(1, 10 ** random.randint(1, 13)) for _ in range(3))
        payoffs = {"lend": {"pay": 1, "default": -loss / 100}}
        scorer = Scorer(Game(payoffs=payoffs, loss_limit=(loss + spent + exposure) / 100))
        assert cases.verdict(scorer, scorer.newcomer, -spent / 100, exposure / 100).offer == "lend"
        assert cases.verdict(scorer, scorer.newcomer, -(spent + 1) / 100, exposure / 100).offer is None


def test_off_withholds_nothing():
    scorer = cases.banking(TRUSTING, loss_limit="off")
    assert cases.verdict(scorer, scorer.newcomer, -1e15).offer == "risky"


@pytest.mark.parametrize("kind", cases.KINDS + cases.CONTEXTS)
def test_no_user_takes_more_than_the_limit(kind):
    random, closest = Random(kind), []
    for _ in range(40):
        game = {**cases.game(random, kind), "loss_limit": 75.3}
        scorer = Scorer(Game(**game))
        state, balance = cases.folded(scorer, cases.history(random, game)), 0.0
        for _ in range(60):
            stake = random.choice([0.1, 1.0, 3.3])
            if offer := cases.verdict(scorer, state, balance, 0.0, scorer.terms(stake=stake)).offer:
                response = min(game["payoffs"][offer], key=game["payoffs"][offer].get)
                scorer.learn(state, Evidence(response))
                balance = money.add(balance, scorer.price(offer, response, stake))
                closest.append(balance)
    assert -75.3 <= min(closest) < -75
