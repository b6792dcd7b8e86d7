"""What is known of a user, and the one fold that adds it up."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np

from prudent.core import money
from prudent.core.features import Values
from prudent.core.fields import NEVER

if TYPE_CHECKING:
    from prudent.core.scorer import Scorer


class Evidence(NamedTuple):
    """One outcome. Times are microseconds since 1970."""

    response: str
    offer: str | None = None
    payoff: float = 0.0
    stake: float = 1.0
    offered_at: int = NEVER
    observed_at: int = NEVER


class Situation(NamedTuple):
    """What is known when an offer is made, apart from the user's outcomes."""

    now: int = NEVER
    open_decisions: int = 0
    last_decided_at: int = NEVER
    features: Values | None = None


class Tally(Protocol):
    """What a user's evidence adds up to."""

    state: bytes
    observations: int
    balance: float
    last_observed_at: int


def reset(scorer: "Scorer", tally: Tally) -> None:
    """Make it the fold of no evidence."""
    tally.state = scorer.newcomer.tobytes()
    tally.observations, tally.balance, tally.last_observed_at = 0, 0.0, NEVER


def fold(
    scorer: "Scorer", tally: Tally, evidence: Sequence[Evidence], situation: Situation | None = None
) -> float:
    """Learn each response, oldest first, and add its payoff.

    Given one outcome, it returns the chance that the hostile response had in that situation.
    """
    if not evidence:
        return 0.0
    state, chance = np.frombuffer(bytearray(tally.state)), 0.0
    if len(evidence) == 1:
        chance = scorer.learn(state, evidence[0], situation)
    else:
        scorer.fold(state, evidence)
    for outcome in evidence:
        tally.balance = money.add(tally.balance, outcome.payoff)
    tally.state = state.tobytes()
    tally.observations += len(evidence)
    tally.last_observed_at = evidence[-1].observed_at
    return chance
