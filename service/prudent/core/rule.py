"""The rule that turns any model's state into an offer. The service and the lab both run these functions.

`work` starts with the features that the caller has filled in, in the order of `Scorer.features`.
"""

import math

from prudent.core import learning
from prudent.core.arrays import inline
from prudent.core.jit import Flags, Floats, step
from prudent.core.layout import (
    AVAILABLE,
    CONFIDENCE,
    CONTEXT_AT,
    DEFAULT,
    EXPLORE,
    HAS_AVERAGE_USER,
    HORIZON,
    HYBRID,
    LEARNING,
    PLAIN,
    PROFILE,
    SCORE,
    SITUATED,
    TRIED,
    WITHHELD,
    Moment,
    beliefs_in,
    expected,
    payoffs_in,
    values_in,
)
from prudent.core.limits import FREE, Limits, withholder
from prudent.core.models import families, rows, tilt

__all__ = ["NO_LUCK", "NO_OFFER", "chance", "choose", "expected", "explore", "forecast", "learn", "recommend"]

NO_OFFER = -1
NO_LUCK = -1.0
# Values this close, for their size, differ by rounding alone.
ROUNDING = 2e-15


learn = families.learn


@inline
def _situate(parameters: Floats, state: Floats, moment: Moment, work: Floats) -> tuple[float, bool]:
    """Fill in the beliefs that belong to no offer. Returns the confidence, and whether it is defined."""
    plain = beliefs_in(parameters, work, PLAIN)
    confidence, defined = families.forecast(parameters, state, plain)
    if parameters[CONTEXT_AT]:
        situated = beliefs_in(parameters, work, SITUATED)
        confidence = tilt.situate(parameters, state, moment, plain, confidence, work, situated)
    if parameters[TRIED]:
        rows.sum_record(parameters, state, work)
    return confidence, defined


@inline
def _offered(parameters: Floats, offer: int, confidence: float, work: Floats) -> float:
    if offer == NO_OFFER or not parameters[TRIED]:
        return confidence
    situated, own = beliefs_in(parameters, work, SITUATED), beliefs_in(parameters, work, offer)
    return tilt.offered(parameters, offer, rows.NEITHER, 0, situated, confidence, work, own)


@step
def forecast(parameters: Floats, state: Floats, moment: Moment, offer: int, work: Floats) -> float:
    """Fill in the beliefs about one offer, or about `NO_OFFER`, for `chance`. Returns the confidence."""
    return _offered(parameters, offer, _situate(parameters, state, moment, work)[0], work)


@step
def chance(parameters: Floats, work: Floats, offer: int, response: int) -> float:
    """The probability of a response to an offer, after `forecast` for that offer or after `recommend`."""
    probability: float = beliefs_in(parameters, work, offer)[HYBRID, response]
    return probability


@step
def choose(values: Floats, worst: Floats, available: Floats) -> int:
    """The available offer of highest value. A tie goes to the safest, and then to the first."""
    best, highest, noise = NO_OFFER, -math.inf, 0.0
    for offer in range(len(worst)):
        if available[offer]:
            own_noise = ROUNDING * (abs(values[offer]) + abs(worst[offer]))
            gain = values[offer] - highest
            if gain > noise + own_noise or (gain >= -noise - own_noise and worst[offer] > worst[best]):
                best, highest, noise = offer, values[offer], own_noise
    return best


@step
def explore(best: int, available: Floats, share: float, luck: float) -> tuple[int, float]:
    """The offer that this luck gives, and the probability that it had."""
    count = 0
    for offer in range(len(available)):
        count += available[offer] != 0
    if count < 2:
        return best, 1.0
    given = best
    if luck < share:
        place = min(int(luck / share * count), count - 1)
        for offer in range(len(available)):
            if available[offer]:
                given = offer if place == 0 else given
                place -= 1
    return given, share / count + (1 - share) * (given == best)


@step
def recommend(
    parameters: Floats, state: Floats, moment: Moment, worst: Floats, allowed: Flags,
    limits: Limits, luck: float, work: Floats,
) -> tuple[int, float, bool, float]:  # fmt: skip
    """The whole rule. `worst` is at the moment's stake, and `luck` is a uniform draw or `NO_LUCK`.

    Returns the offer, the confidence, whether that is defined, and the offer's probability.
    """
    payoffs, values, stake = payoffs_in(parameters), values_in(parameters, work), moment[0]
    usual, defined = _situate(parameters, state, moment, work)
    for offer in range(len(worst)):
        confidence = _offered(parameters, offer, usual, work)
        beliefs = beliefs_in(parameters, work, offer)
        by_profile, by_default = expected(payoffs, offer, beliefs[PROFILE], stake), worst[offer]
        if parameters[HAS_AVERAGE_USER]:
            by_default = expected(payoffs, offer, beliefs[DEFAULT], stake)
        values[PROFILE, offer], values[DEFAULT, offer] = by_profile, by_default
        values[HYBRID, offer] = confidence * by_profile + (1 - confidence) * by_default
        values[CONFIDENCE, offer] = confidence
        values[WITHHELD, offer] = withholder(worst[offer], limits)
        values[AVAILABLE, offer] = allowed[offer] and values[WITHHELD, offer] == FREE
    if parameters[HORIZON]:
        learning.look_ahead(parameters, stake, usual, work)
    for offer in range(len(worst)):
        values[SCORE, offer] = values[HYBRID, offer] + values[LEARNING, offer]
    offer, probability = choose(values[SCORE], worst, values[AVAILABLE]), 1.0
    if luck >= 0:
        offer, probability = explore(offer, values[AVAILABLE], parameters[EXPLORE], luck)
    return offer, usual if offer == NO_OFFER else values[CONFIDENCE, offer], defined, probability
