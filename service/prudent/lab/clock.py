"""The order in which a history's offers were made and its outcomes became known."""

import math
from typing import NamedTuple

import numpy as np

from prudent.core.fields import DAY, NEVER
from prudent.core.jit import Flags, Integers, loop
from prudent.lab.history import History


class Schedule(NamedTuple):
    """Two events for each observation, user by user."""

    events: Integers
    """`i` where row i's offer is made, and `~i` where its outcome is learnt."""
    times: Integers
    """Of each event, or `NEVER`."""


def schedule(history: History, delay: int = 0) -> Schedule:
    """On the clock, unless there is a `delay`: then each outcome comes that many of its user's offers late.

    >>> history = History(np.zeros(3, int), np.array([3]), offered_at=np.array([1, 0, 5]),
    ...                   observed_at=np.array([2, 5, 5]))
    >>> schedule(history).events.tolist(), schedule(history, delay=1).events.tolist()
    ([1, 0, -1, -2, 2, -3], [0, 1, -1, 2, -2, -3])
    """
    observed = np.full(history.observations, NEVER) if history.observed_at is None else history.observed_at
    offered = observed if history.offered_at is None or delay else np.minimum(history.offered_at, observed)
    found = Schedule(*np.empty((2, 2 * history.observations), np.int64))
    if delay:
        _count_out(history.lengths, observed, delay, *found)
    else:
        _merge(history.lengths, offered, observed, *found)
    return found


def across_users(history: History, plan: Schedule) -> Schedule:
    """All users' events, earliest first. Without times, the users take turns of two events."""
    keys = plan.times
    if history.observed_at is None:
        keys = (np.arange(len(keys)) - (2 * history.starts).repeat(2 * history.lengths)) // 2
    order = keys.argsort(kind="stable")
    return Schedule(plan.events[order], plan.times[order])


def unripe(history: History) -> Flags:
    """The latest offers, if they are short of the response that takes longest to come, and so mislead.

    Where chargebacks come in days and "paid" only after a month, the last month holds only chargebacks.
    """
    offered, observed = history.offered_at, history.observed_at
    none = np.zeros(history.observations, np.bool_)
    if offered is None or observed is None:
        return none
    lags, counts = observed - offered, np.bincount(history.responses)
    mean_lags = np.bincount(history.responses, lags) / counts.clip(min=1)
    slow = history.responses == np.argmax(np.where(counts >= 0.01 * history.observations, mean_lags, -1))
    latest: Flags = offered > observed.max() - int(np.quantile(lags[slow], 0.99))
    is_complete = observed.max() - offered.max() > np.median(lags[slow]) / 2  # it waited for the last offers
    if is_complete or not 0 < latest.mean() <= 0.75:
        return none
    share, error = slow[~latest].mean(), slow.std() * math.sqrt(1 / latest.sum() + 1 / (~latest).sum())
    return latest if slow[latest].mean() < share - 3 * error else none


class Situations(NamedTuple):
    """For each observation, what the service would know of its user's decisions when the offer is made."""

    now: Integers
    open_decisions: Integers
    last_decided_at: Integers


def situations(history: History, plan: Schedule, decision_days: float) -> Situations:
    found = Situations(*np.empty((3, history.observations), np.int64))
    _situate(history.lengths, *plan, round(decision_days * DAY), *found)
    return found


@loop
def _situate(
    lengths: Integers, events: Integers, times: Integers, patience: int,
    now: Integers, open_decisions: Integers, last_decided_at: Integers,
) -> None:  # fmt: skip
    is_open = np.zeros(len(now), np.bool_)
    for user, end in enumerate(lengths.cumsum()):
        start = 2 * (end - lengths[user])
        oldest, count, last = start, 0, NEVER
        for at in range(start, 2 * end):
            i = events[at]
            if i < 0:
                count -= is_open[~i]
                is_open[~i] = False
                continue
            while times[oldest] + patience <= times[at] and oldest < at:
                if events[oldest] >= 0:
                    count -= is_open[events[oldest]]
                    is_open[events[oldest]] = False
                oldest += 1
            now[i], open_decisions[i], last_decided_at[i] = times[at], count, last
            is_open[i], count, last = True, count + 1, times[at]


@loop
def _merge(
    lengths: Integers, offered: Integers, observed: Integers, events: Integers, times: Integers
) -> None:
    at = start = 0
    for length in lengths:
        end = start + length
        late = start + np.flatnonzero(offered[start:end] < observed[start:end])
        if len(late) > 1:
            late = late[np.argsort(offered[late], kind="mergesort")]
        made = 0
        for i in range(start, end):
            # An offer knows the outcomes of its own moment.
            while made < len(late) and offered[late[made]] < observed[i]:
                events[at], times[at] = late[made], offered[late[made]]
                at, made = at + 1, made + 1
            if offered[i] == observed[i]:
                events[at], times[at] = i, offered[i]
                at += 1
            events[at], times[at] = ~i, observed[i]
            at += 1
        start = end


@loop
def _count_out(lengths: Integers, observed: Integers, delay: int, events: Integers, times: Integers) -> None:
    at = start = 0
    for length in lengths:
        end, lag = start + length, min(delay, length)
        for i in range(start, end + lag):
            now = observed[min(i, end - 1)]
            if i < end:
                events[at], times[at] = i, now
                at += 1
            if i - lag >= start:
                events[at], times[at] = ~(i - lag), now
                at += 1
        start = end
