"""What one more response to an offer is worth, by looking one step ahead.

Only the user's record by offer is imagined to change. What a response says about the next few, as the last
one or in a recent share, is soon gone, and a long horizon would overrate it.

It changes an offer's inputs in one of three ways: as a response to the same offer, to a riskier one or to
a safer one. So the trees are walked a few times for each offer, and not for each pair of them.
"""

import math

from prudent.core.arrays import inline, table
from prudent.core.jit import Floats, step
from prudent.core.layout import (
    AHEAD_AT,
    AVAILABLE,
    HORIZON,
    HOSTILE,
    HYBRID,
    LEARNING,
    SITUATED,
    TRIED,
    beliefs_in,
    expected,
    part,
    payoffs_in,
    values_in,
)
from prudent.core.models import rows, tilt

IMAGINED = 4  # the most responses that are looked at: the hostile one and the likeliest others


def room(offers: int, responses: int) -> int:
    return IMAGINED + IMAGINED * 3 * offers + 3 * responses


@inline
def _pick(forecast: Floats, hostile: int, picked: Floats) -> None:
    picked[0] = hostile
    for i in range(1, len(picked)):
        highest = -1.0
        for b in range(len(forecast)):
            fresh = forecast[b] > highest
            for earlier in range(i):
                fresh &= picked[earlier] != b
            if fresh:
                picked[i], highest = b, forecast[b]


@inline
def _imagine(
    parameters: Floats,
    stake: float,
    confidence: float,
    response: int,
    work: Floats,
    spare: Floats,
    later: Floats,
) -> None:
    """Fill in `later`: each available offer's value, for each way that the response can bear on it."""
    payoffs, available = payoffs_in(parameters), values_in(parameters, work)[AVAILABLE]
    situated, beliefs = beliefs_in(parameters, work, SITUATED), table(spare, 0, 3, payoffs.shape[1])
    for offer in range(len(available)):
        rank = tilt.rank_of(parameters, offer)
        for among in range(3):
            no_such = rank == (0 if among == rows.RISKIER else parameters[TRIED] - 1) and among != rows.SAME
            if available[offer] and not no_such:
                tilt.offered(parameters, offer, among, response, situated, confidence, work, beliefs)
                later[among, offer] = expected(payoffs, offer, beliefs[HYBRID], stake)


@inline
def _gain(parameters: Floats, tried: int, picked: Floats, later: Floats, work: Floats) -> float:
    """The best offer after seeing the response to `tried`, less the best that is chosen without seeing it."""
    available, forecast = values_in(parameters, work)[AVAILABLE], beliefs_in(parameters, work, tried)[HYBRID]
    seen, informed, blind, total = tilt.rank_of(parameters, tried), 0.0, -math.inf, 0.0
    for i in range(len(picked)):
        best = -math.inf
        for offer in range(len(available)):
            if available[offer]:
                best = max(best, later[3 * i + _among(seen, tilt.rank_of(parameters, offer)), offer])
        informed += forecast[int(picked[i])] * best
        total += forecast[int(picked[i])]
    for offer in range(len(available)):
        if available[offer]:
            among, mean = _among(seen, tilt.rank_of(parameters, offer)), 0.0
            for i in range(len(picked)):
                mean += forecast[int(picked[i])] * later[3 * i + among, offer]
            blind = max(blind, mean)
    return (informed - blind) / total if informed > blind else 0.0


@step
def _among(seen: int, rank: int) -> int:
    return rows.SAME if seen == rank else rows.RISKIER if seen < rank else rows.SAFER


@inline
def look_ahead(parameters: Floats, stake: float, confidence: float, work: Floats) -> None:
    """Fill in each offer's `learning`, once its beliefs and whether it is available are known."""
    values, ahead = values_in(parameters, work), part(parameters, work, AHEAD_AT)
    offers, responses = payoffs_in(parameters).shape
    picked, end = ahead[: min(IMAGINED, responses)], IMAGINED + IMAGINED * 3 * offers
    later, choices = table(ahead, IMAGINED, IMAGINED * 3, offers), 0.0
    for offer in range(offers):
        values[LEARNING, offer] = 0.0
        choices += values[AVAILABLE, offer]
    if choices < 2:
        return
    _pick(beliefs_in(parameters, work, SITUATED)[HYBRID], int(parameters[HOSTILE]), picked)
    for i in range(len(picked)):
        _imagine(parameters, stake, confidence, int(picked[i]), work, ahead[end:], later[3 * i :])
    for offer in range(offers):
        if tilt.rank_of(parameters, offer) >= 0:
            values[LEARNING, offer] = parameters[HORIZON] * _gain(parameters, offer, picked, later, work)
