"""The standard agents: ways to choose an offer that experiments and backtests compare."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
lazy from scipy.optimize import linprog

from prudent.core.jit import Floats, step
from prudent.core.layout import CONFIDENCE, PROFILE, SCORE
from prudent.core.models import Adaptive, Fixed, LogLoss, Model, Wang


class Rule(IntEnum):
    EVALUATIONS = 0  # the service's rule
    STRATEGIES = 1  # the paper's other rule
    ORACLE = 2  # knows the user's true policy


class Agent(NamedTuple):
    model: Model
    rule: Rule = Rule.EVALUATIONS


STANDARD = {
    "default": Agent(Fixed(confidence=0)),
    "profile": Agent(Fixed(confidence=1)),
    "wang": Agent(Wang()),
    "logloss-1": Agent(LogLoss(decay=1)),
    "logloss-0.9": Agent(LogLoss(decay=0.9)),
    "logloss-0.8": Agent(LogLoss(decay=0.8)),
    "strategies": Agent(LogLoss(decay=0.9), Rule.STRATEGIES),
    "adaptive": Agent(Adaptive()),
}
SIMULATED = {
    "oracle": Agent(Fixed(confidence=1), Rule.ORACLE),
    **STANDARD,
    "profile-safe": Agent(Fixed(confidence=1, prior="safe")),
    "logloss-0.9-safe": Agent(LogLoss(decay=0.9, prior="safe")),
}


def maxmin(payoffs: Floats) -> Floats:
    """The mix of offers whose worst expected payoff is highest.

    >>> maxmin(np.array([[3.0, -1.0], [-1.0, 1.0]])).round(3).tolist()
    [0.333, 0.667]
    """
    offers, responses = payoffs.shape
    # The unknowns are each offer's share, then the value that no response can push the mix below.
    solution = linprog(
        c=[0.0] * offers + [-1.0],
        A_ub=np.c_[-payoffs.T / (np.abs(payoffs).max() or 1), np.ones(responses)],
        b_ub=np.zeros(responses),
        A_eq=[[1.0] * offers + [0.0]],
        b_eq=[1.0],
        bounds=[(0, None)] * offers + [(None, None)],
    )
    return np.asarray(solution.x)[:offers]


@step
def rank(values: Floats, worst: Floats, mix: Floats, luck: float, scores: Floats) -> None:
    """Fill in each offer's score: the rule's, or that of `STRATEGIES` given the cumulative maxmin `mix`."""
    confidence, drawn = values[CONFIDENCE, 0], False
    for offer in range(len(worst)):
        if not len(mix):
            scores[offer] = values[SCORE, offer]
        elif luck < confidence:
            scores[offer] = values[PROFILE, offer]
        elif not drawn and luck - confidence < mix[offer] * (1 - confidence):
            # Above the safest offer, which is made if this one is withheld.
            scores[offer], drawn = worst[-1] + abs(worst[-1]) + abs(worst[0]) + 1, True
        else:
            scores[offer] = worst[offer]
