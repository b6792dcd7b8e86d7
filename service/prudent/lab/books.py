"""The money of a replay: which offer the limits leave, and what it then puts at risk and books."""

import math
from typing import NamedTuple

import numpy as np

from prudent.core import rule
from prudent.core.fields import DAY, FOREVER
from prudent.core.game import Booking, Game, Names
from prudent.core.jit import Flags, Floats, Integers, loop, step
from prudent.core.limits import FREE, Limits, shortfall, withholder
from prudent.lab import budgets
from prudent.lab.budgets import Pots
from prudent.lab.clock import Schedule
from prudent.lab.history import History

NO_RESPONSE = -1


class Table(NamedTuple):
    payoffs: Floats
    worst: Floats
    loss_limit: float
    units: float
    """Books are kept in whole units, this many to 1, so that decimals add up as the service's do."""
    patience: int
    """Microseconds until an open decision stops counting as exposure."""
    booked_on_lapse: int


class Books(NamedTuple):
    offers: Integers
    """By observation; `NO_OFFER` where every offer was withheld."""
    free: Flags
    """By observation and offer: whether the limits allowed it."""
    lowest_balance: Floats
    """By user."""
    peaks: list[float]
    """By budget: the most that was in use at once."""

    @property
    def worst_loss(self) -> float:
        return abs(float(self.lowest_balance.min()))


def table_of(game: Game, largest_stake: float = 1.0) -> Table:
    payoffs = np.array([list(row.values()) for row in game.payoffs.values()], float)
    digits = 14 - math.ceil(math.log10(np.abs(payoffs).max() * largest_stake or 1))
    patience = FOREVER if game.on_lapse in (None, "hold") else round(game.decision_days * DAY)
    booked = NO_RESPONSE
    if isinstance(game.on_lapse, Booking):
        booked = Names("response", game.responses).index(game.on_lapse.book)
    return Table(payoffs, payoffs.min(axis=1), game.limit, 10.0 ** min(digits, 22), patience, booked)


def keep(game: Game, history: History, plan: Schedule, scores: Floats, *, as_recorded: bool = False) -> Books:
    """Make the best offer that the limits allow, by `scores`: a row for each observation, or one for all.

    With `as_recorded`, the money follows the history's own offers, whatever is chosen.
    """
    stakes, owners = history.amounts, history.owners
    pots = budgets.full_pots(list((game.budgets or {}).values()), history)
    offers, lowest = np.empty(history.observations, np.int64), np.zeros(history.users)
    free = np.empty((history.observations, len(game.offers)), np.bool_)
    made = history.offers if as_recorded and history.offers is not None else offers
    table = table_of(game, stakes.max())
    _keep(table, pots, *plan, owners, history.responses, stakes, scores, made, offers, free, lowest)
    peaks = [float(pots.peak[pots.budget == b].max(initial=0)) for b in range(len(game.budgets or ()))]
    return Books(offers, free, lowest, peaks)


@step
def at_risk(table: Table, offer: int, stake: float) -> float:
    """In units."""
    return 0.0 if offer == rule.NO_OFFER else max(0.0, -np.rint(table.worst[offer] * stake * table.units))


@step
def price(table: Table, offer: int, response: int, stake: float) -> float:
    """In units."""
    if offer == rule.NO_OFFER or response == NO_RESPONSE:
        return 0.0
    return float(np.rint(table.payoffs[offer, response] * stake * table.units))


@loop
def _keep(
    table: Table, pots: Pots, events: Integers, times: Integers, owners: Integers, responses: Integers,
    stakes: Floats, scores: Floats, made: Integers, offers: Integers, free: Flags, lowest: Floats,
) -> None:  # fmt: skip
    units, has_budgets = table.units, len(pots.pot) > 0
    balance, exposure = np.zeros(len(lowest)), np.zeros(len(lowest))
    held, booked, is_open = np.zeros(len(owners)), np.zeros(len(owners)), np.zeros(len(owners), np.bool_)
    worst, available = table.worst.copy(), table.worst.copy()

    def post(row: int, holds: float, books: float, now: int, turn: int) -> None:
        """Replace what an observation holds and has booked."""
        user = owners[row]
        before = shortfall(balance[user], exposure[user])
        exposure[user] += holds - held[row]
        balance[user] += books - booked[row]
        held[row], booked[row] = holds, books
        lowest[user] = min(lowest[user], balance[user] / units)
        change = shortfall(balance[user], exposure[user]) - before
        if has_budgets and change:
            budgets.follow(pots, user, row, change / units, now, turn)

    oldest = 0
    for at in range(len(events)):
        now = times[at]
        while table.patience < FOREVER and oldest < at:
            row, due = events[oldest], times[oldest] + table.patience
            if row >= 0 and is_open[row]:
                if due > now:
                    break
                post(row, 0.0, price(table, made[row], table.booked_on_lapse, stakes[row]), due, at)
            oldest += 1

        i = events[at]
        if i < 0:
            is_open[~i] = False
            post(~i, 0.0, price(table, made[~i], responses[~i], stakes[~i]), now, at)
            continue
        left = budgets.least_left(pots, i, now) if has_budgets else math.inf
        limits = Limits(balance[owners[i]] / units, exposure[owners[i]] / units, table.loss_limit, left)
        for offer in range(len(worst)):
            worst[offer] = np.rint(table.worst[offer] * stakes[i] * units) / units
            available[offer] = free[i, offer] = withholder(worst[offer], limits) == FREE
        offers[i], is_open[i] = rule.choose(scores[min(i, len(scores) - 1)], worst, available), True
        post(i, at_risk(table, made[i], stakes[i]), 0.0, now, at)
