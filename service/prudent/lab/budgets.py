"""A game's budgets during a replay, drawn on and given back to by the service's rule."""

import math
from typing import NamedTuple

import numpy as np

from prudent.core.fields import NEVER
from prudent.core.game import Budget
from prudent.core.jit import Floats, Integers, step
from prudent.core.limits import refilled
from prudent.lab.history import History

NO_CLAIM = -1


class Pots(NamedTuple):
    """A pot is a budget, or one value of a budget with `by`. A claim is what one user drew from one pot."""

    budget: Integers
    amount: Floats
    rate: Floats
    used: Floats
    used_at: Integers
    peak: Floats
    """The most that each pot ever had in use."""
    claims: Integers
    """By observation and budget. `NO_CLAIM` where the observation lacks the budget's feature."""
    first_claim: Integers
    """By user, whose claims lie together."""
    pot: Integers
    drawn: Floats
    moved_at: Integers
    """The turn on which each claim last changed."""


def full_pots(budgets: list[Budget], history: History) -> Pots:
    pots, sizes = np.full((history.observations, len(budgets)), -1), [0]
    for b, budget in enumerate(budgets):
        unknown = np.full(history.observations, math.nan if budget.by else 0.0)
        values = history.features.get(budget.by or "", unknown)
        distinct, places = np.unique(values[known := ~np.isnan(values)], return_inverse=True)
        pots[known, b] = sum(sizes) + places
        sizes.append(len(distinct))
    count, claims, applies = sum(sizes), np.full_like(pots, NO_CLAIM), pots >= 0
    keys, claims[applies] = np.unique((history.owners[:, None] * count + pots)[applies], return_inverse=True)
    of_budget = np.arange(len(budgets)).repeat(sizes[1:])
    return Pots(
        of_budget,
        np.array([budget.amount for budget in budgets], float)[of_budget],
        np.array([budget.rate for budget in budgets], float)[of_budget],
        np.zeros(count), np.full(count, NEVER), np.zeros(count),
        claims, keys.searchsorted(np.arange(history.users + 1) * count), keys % max(count, 1),
        np.zeros(len(keys)), np.zeros(len(keys), np.int64),
    )  # fmt: skip


@step
def _used(pots: Pots, pot: int, now: int) -> float:
    return refilled(pots.used[pot], pots.rate[pot], float(now - pots.used_at[pot]))


@step
def least_left(pots: Pots, row: int, now: int) -> float:
    left = math.inf
    for claim in pots.claims[row]:
        if claim != NO_CLAIM:
            left = min(left, pots.amount[pots.pot[claim]] - _used(pots, pots.pot[claim], now))
    return left


@step
def _move(pots: Pots, claim: int, change: float, now: int, turn: int) -> float:
    """Draw, or give back no more than was drawn. Returns what remains of the change."""
    pot, moved = pots.pot[claim], max(change, -pots.drawn[claim])
    pots.drawn[claim], pots.moved_at[claim] = pots.drawn[claim] + moved, turn
    pots.used[pot], pots.used_at[pot] = max(0.0, _used(pots, pot, now) + moved), now
    pots.peak[pot] = max(pots.peak[pot], pots.used[pot])
    rest: float = change - moved
    return rest


@step
def _oldest_claim(pots: Pots, user: int, budget: int) -> int:
    oldest = NO_CLAIM
    for claim in range(pots.first_claim[user], pots.first_claim[user + 1]):
        is_owed = pots.drawn[claim] > 0 and pots.budget[pots.pot[claim]] == budget
        if is_owed and (oldest == NO_CLAIM or pots.moved_at[claim] < pots.moved_at[oldest]):
            oldest = claim
    return oldest


@step
def follow(pots: Pots, user: int, row: int, change: float, now: int, turn: int) -> None:
    """Follow a change in a user's shortfall. A fall goes back to the row's own pots, then to the oldest."""
    for budget, own in enumerate(pots.claims[row]):
        rest = change if own == NO_CLAIM else _move(pots, own, change, now, turn)
        while rest < 0:
            claim = _oldest_claim(pots, user, budget)
            if claim == NO_CLAIM:
                break
            rest = _move(pots, claim, rest, now, turn)
