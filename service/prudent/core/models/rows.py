"""Filling in the row of inputs that a context reads."""

import math

from prudent.core.arrays import inline, table
from prudent.core.fields import DAY, NEVER
from prudent.core.jit import Floats, step
from prudent.core.layout import (
    FACTS_AT,
    INPUTS,
    OFFERS,
    RANKS_AT,
    RECIPE_AT,
    RECORD_AT,
    RESPONSES,
    ROW_AT,
    SLOTS_AT,
    SUMS_AT,
    TRIED,
    Moment,
    part,
)
from prudent.core.models import facts, trees
from prudent.core.models.inputs import Fact

# The offers that a share or a count is over, seen from the one that is forecast.
SAME, RISKIER, SAFER, NEITHER = range(4)


@step
def _days(now: int, then: float) -> float:
    return math.nan if now == NEVER or then == NEVER else max(0.0, now - then) / DAY


@step
def _of_response(fact: int, b: int, own: Floats, forecast: Floats) -> float:
    value = math.nan
    if fact == Fact.USER_FORECAST.value:
        value = math.log(max(forecast[b], 1e-12) / max(1 - forecast[b], 1e-12))
    elif fact == Fact.USER_RUN.value:
        value = own[facts.RUN] * (own[facts.LAST] == b)
    elif fact == Fact.USER_TOTAL.value:
        value = own[facts.BLOCKS + b * facts.BLOCK]
    elif fact >= Fact.USER_LAST.value:
        response = own[facts.LAST + fact - Fact.USER_LAST.value]
        if response >= 0:
            value = 1.0 * (response == b)
    elif own[facts.COUNT]:
        first, total = facts.BLOCKS + fact - Fact.USER_SHARE.value, 0.0
        for other in range(len(forecast)):
            total += own[first + other * facts.BLOCK]
        value = own[first + b * facts.BLOCK] / total
    return value


@step
def fill(
    parameters: Floats, state: Floats, moment: Moment, forecast: Floats, confidence: float, work: Floats
) -> None:
    """The inputs that do not depend on the offer. `forecast` and `confidence` are the model's own."""
    stake, now, open_decisions, last_decided_at = moment
    recipe, own = part(parameters, parameters, RECIPE_AT), part(parameters, state, FACTS_AT)
    row, count = part(parameters, work, ROW_AT), own[facts.COUNT]
    for place in range(int(parameters[INPUTS])):
        fact, which, value = int(recipe[2 * place]), int(recipe[2 * place + 1]), math.nan
        if fact == Fact.FEATURE.value:
            value = work[which]
        elif fact == Fact.STAKE.value:
            value = stake
        elif fact == Fact.USER_STAKE_RATIO.value:
            value = stake / math.exp(own[facts.LOG_STAKES] / count) if count else math.nan
        elif fact == Fact.USER_COUNT.value:
            value = count
        elif fact == Fact.USER_OPEN.value:
            value = open_decisions
        elif fact == Fact.USER_DAYS_IDLE.value:
            value = _days(now, max(own[facts.LATEST], last_decided_at))
        elif fact == Fact.USER_DAYS_KNOWN.value:
            value = _days(now, own[facts.EARLIEST])
        elif fact == Fact.USER_CONFIDENCE.value:
            value = confidence
        elif fact < Fact.OFFER.value:
            value = _of_response(fact, which, own, forecast)
        trees.put(row, place, value)


@inline
def _sums_in(parameters: Floats, work: Floats) -> Floats:
    height, width = int(parameters[TRIED]) + 1, int(parameters[RESPONSES]) + 1
    return table(work, int(parameters[SUMS_AT]), height, width)


@step
def sum_record(parameters: Floats, state: Floats, work: Floats) -> None:
    """For `fill_offer`: the count of each response, and of all, on the offers before each rank."""
    responses, ranks, slots = int(parameters[RESPONSES]), int(parameters[RANKS_AT]), int(parameters[SLOTS_AT])
    sums = _sums_in(parameters, work)
    for offer in range(int(parameters[OFFERS])):
        rank = int(parameters[ranks + offer])
        if rank >= 0:
            start, total = int(parameters[RECORD_AT] + parameters[slots + offer] * responses), 0.0
            for b in range(responses):
                sums[rank + 1, b] = state[start + b]
                total += state[start + b]
            sums[rank + 1, responses] = total
    for rank in range(1, len(sums)):
        for b in range(responses + 1):
            sums[rank, b] += sums[rank - 1, b]


@step
def fill_offer(parameters: Floats, rank: int, among: int, response: int, work: Floats) -> None:
    """The inputs of the offer of this rank, as if one more response had come `among` those offers."""
    recipe, row = part(parameters, parameters, RECIPE_AT), part(parameters, work, ROW_AT)
    sums, every = _sums_in(parameters, work), int(parameters[RESPONSES])
    for place in range(int(parameters[INPUTS])):
        fact, b = int(recipe[2 * place]), int(recipe[2 * place + 1])
        if fact == Fact.OFFER.value:
            trees.put(row, place, rank)
        elif fact > Fact.OFFER.value:
            is_share = fact >= Fact.OFFER_SHARE.value
            over = fact - (Fact.OFFER_SHARE.value if is_share else Fact.OFFER_COUNT.value)
            first = rank if over == SAME else 0 if over == RISKIER else rank + 1
            end = rank + 1 if over == SAME else rank if over == RISKIER else len(sums) - 1
            value = sums[end, every] - sums[first, every] + (over == among)
            if is_share:  # 0 of 0 is NaN
                value = (sums[end, b] - sums[first, b] + (over == among and b == response)) / value
            trees.put(row, place, value)
