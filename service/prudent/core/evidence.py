"""What is known of a user, and the one fold that adds it up."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np

from prudent.core import money
from prudent.core.features import Values
from prudent.core.fields import NEVER

if TYPE_CHECKING:
    from prudent.core.jit import Floats
    from prudent.core.scorer import Scorer


class Evidence(NamedTuple):
    """One outcome. Times are microseconds since 1970."""

    response: str
    offer: str | None = None
    payoff: float = 0.0
    stake: float = 1.0
    offered_at: int = NEVER
    observed_at: int = NEVER


class Columns(NamedTuple):
    """Many outcomes, user by user. The offers, stakes and their times may be empty unless `reads_terms`."""

    response: Sequence[str] = ()
    offer: Sequence[str | None] = ()
    payoff: Sequence[float] = ()
    stake: Sequence[float] = ()
    offered_at: Sequence[int] = ()
    observed_at: Sequence[int] = ()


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
    if len(evidence) != 1:
        if evidence:
            fold_each(scorer, [tally], [len(evidence)], Columns(*zip(*evidence, strict=True)))
        return 0.0
    state, outcome = np.frombuffer(bytearray(tally.state)), evidence[0]
    chance = scorer.learn(state, outcome, situation)
    _advance(tally, state.tobytes(), 1, money.add(tally.balance, outcome.payoff), outcome.observed_at)
    return chance


def fold_each(
    scorer: "Scorer",
    tallies: Sequence[Tally],
    lengths: Sequence[int],
    rows: Columns,
    chances: "Floats | None" = None,
) -> list[float]:
    """The same for many users in one compiled call. Each has at least one row. Returns their confidences.

    `chances` is filled with the chance that the hostile response had before each row.
    """
    states = np.frombuffer(bytearray().join([tally.state for tally in tallies])).reshape(len(tallies), -1)
    confidences = scorer.fold_each(
        states, lengths, rows.response, rows.offer, rows.stake, rows.offered_at, chances
    )
    folded, size, end = states.tobytes(), len(tallies[0].state), 0
    for i, (tally, length) in enumerate(zip(tallies, lengths, strict=True)):
        start, end = end, end + length
        balance = money.total(tally.balance, rows.payoff[start:end])
        _advance(tally, folded[i * size : (i + 1) * size], length, balance, rows.observed_at[end - 1])
    return confidences


def _advance(tally: Tally, state: bytes, outcomes: int, balance: float, last_observed_at: int) -> None:
    tally.state, tally.balance, tally.last_observed_at = state, balance, last_observed_at
    tally.observations += outcomes
