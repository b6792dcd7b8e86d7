import json
from pathlib import Path

import pytest

from prudent.core.game import BANKING_PAYOFFS, Game
from prudent.core.scorer import Scorer
from tests.core import cases

CASES = json.loads((Path(__file__).parent / "vectors.json").read_text())["cases"]


@pytest.mark.parametrize("case", CASES)
def test_matches_the_papers_sums(case):
    game = Game(payoffs=BANKING_PAYOFFS, model=case["model"], loss_limit="off")
    scorer = Scorer(game)
    state = cases.folded(scorer, [response for response, times in case["runs"] for _ in range(times)])
    verdict, expected = cases.verdict(scorer, state), case["expected"]

    assert verdict.offer == expected["offer"]
    assert verdict.confidence_defined == expected["confidence_defined"]
    assert verdict.confidence == pytest.approx(expected["confidence"], abs=1e-9)
    assert verdict.profile == pytest.approx([expected["profile"][r] for r in game.responses], abs=1e-9)
    for values, name in zip(verdict.values[:3], ["profile", "default", "hybrid"], strict=True):
        assert values == pytest.approx([expected["evaluations"][o][name] for o in game.offers], abs=1e-9)
