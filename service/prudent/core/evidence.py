"""What is known of a user, and the one fold that adds it up."""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple, Protocol

import numpy as np
from msgspec import Struct
from msgspec.structs import astuple

from prudent.core import money
from prudent.core.features import Values
from prudent.core.fields import NEVER
lazy from prudent.core.jit import Floats
lazy from prudent.core.scorer import Scorer


class Evidence(Struct, frozen=True, gc=False):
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


def columns(evidence: Sequence[Evidence]) -> Columns:
    return Columns(*zip(*map(astuple, evidence), strict=True))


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


def reset(scorer: Scorer, tally: Tally) -> None:
    """Make it the fold of no evidence."""
    tally.state = scorer.newcomer_bytes
    tally.observations, tally.balance, tally.last_observed_at = 0, 0.0, NEVER


def add(scorer: Scorer, tally: Tally, outcome: Evidence, situation: Situation | None = None) -> float:
    """Learn a response, and add its payoff. Returns the chance that the hostile one had in that situation."""
    tally.state, chance = scorer.after(tally.state, outcome, situation)
    tally.balance, tally.last_observed_at = money.add(tally.balance, outcome.payoff), outcome.observed_at
    tally.observations += 1
    return chance


def fold(scorer: Scorer, tally: Tally, evidence: Sequence[Evidence]) -> None:
    """The same for each outcome, oldest first."""
    if evidence:
        fold_each(scorer, [tally], [len(evidence)], columns(evidence))


def fold_each(
    scorer: Scorer,
    tallies: Sequence[Tally],
    lengths: Sequence[int],
    rows: Columns,
    chances: Floats | None = None,
) -> list[float]:
    """The same for many users in one compiled call. Each has at least one row. Returns their confidences.

    `chances` is filled with the chance that the hostile response had before each row.
    """
    states = np.frombuffer(bytearray().join([tally.state for tally in tallies])).reshape(len(tallies), -1)
    confidences = scorer.fold_each(
        states, lengths, rows.response, rows.offer, rows.stake, rows.offered_at, chances
    )
    folded = states.view(f"V{len(tallies[0].state)}").ravel().tolist()
    balances = _balances([tally.balance for tally in tallies], rows.payoff, lengths)
    times, end = rows.observed_at, -1
    for tally, length, state, balance in zip(tallies, lengths, folded, balances, strict=True):
        end += length
        tally.state, tally.balance, tally.last_observed_at = state, balance, times[end]
        tally.observations += length
    return confidences


def _balances(starts: Sequence[float], amounts: Sequence[float], lengths: Sequence[int]) -> list[float]:
    """The same as adding to each start, in turn, the next `length` amounts. No length is 0.

    >>> _balances([0.1, 0.5], [0.2, 0.3, 1 / 3], [2, 1])
    [0.6, 0.8333333333333333]
    """
    first, each = np.array(starts, np.float64), np.fromiter(amounts, np.float64, len(amounts))
    places = np.cumsum(lengths) - lengths
    whole_first, whole_each = np.rint(first * 1e6), np.rint(each * 1e6)
    found: list[float] = ((whole_first + np.add.reduceat(whole_each, places)) / 1e6).tolist()
    fits = (whole_first / 1e6 == first) & np.logical_and.reduceat(whole_each / 1e6 == each, places)
    fits &= abs(first) + np.add.reduceat(abs(each), places) < money.SMALL
    for i in np.flatnonzero(~fits).tolist():
        found[i] = reduce(money.add, amounts[places[i] : places[i] + lengths[i]], starts[i])
    return found
