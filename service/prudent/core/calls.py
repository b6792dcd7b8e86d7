"""The compiled calls that a scorer makes. They take arrays and scalars only, as tuples are slow to pass."""

from prudent.core import rule
from prudent.core.arrays import inline
from prudent.core.jit import Flags, Floats, Integers, loop, step
from prudent.core.layout import HOSTILE, HYBRID, PLAIN, WITHHELD, beliefs_at, beliefs_in, values_in
from prudent.core.limits import Limits
from prudent.core.models import families, tilt

_forecast, _recommend = inline(rule.forecast), inline(rule.recommend)
EXPLAIN = "(f8[::1], f8[::1], f8[::1], i8, f8, i8, i8, i8)"


@step
def confidence(parameters: Floats, state: Floats, work: Floats) -> float:
    return families.forecast(parameters, state, beliefs_in(parameters, work, PLAIN))[0]


@step
def learn(
    parameters: Floats, state: Floats, work: Floats, response: int, offer: int, stake: float, offered_at: int,
    situated: bool, now: int, open_decisions: int, last_decided_at: int,
) -> float:  # fmt: skip
    """Returns the chance that the hostile response had."""
    if situated:
        _forecast(parameters, state, (stake, now, open_decisions, last_decided_at), offer, work)
    else:
        confidence(parameters, state, work)
    beliefs = beliefs_in(parameters, work, offer if situated else PLAIN)
    chance: float = beliefs[HYBRID, int(parameters[HOSTILE])]
    rule.learn(parameters, state, response, offer, stake, offered_at)
    return chance


@loop
def fold(
    parameters: Floats, states: Floats, work: Floats, lengths: Integers,
    responses: Integers, offers: Integers, stakes: Floats, times: Integers,
    confidences: Floats, chances: Floats,
) -> None:  # fmt: skip
    end = 0
    for user in range(len(lengths)):
        state, end = states[user], end + lengths[user]
        for i in range(end - lengths[user], end):
            if len(chances):
                confidence(parameters, state, work)
                chances[i] = beliefs_in(parameters, work, PLAIN)[HYBRID, int(parameters[HOSTILE])]
            rule.learn(parameters, state, responses[i], offers[i], stakes[i], times[i])
        confidences[user] = confidence(parameters, state, work)


@step
def recommend(
    parameters: Floats, state: Floats, work: Floats, stake: float, worst: Floats, allowed: Flags,
    balance: float, exposure: float, loss_limit: float, budget: float,
    now: int, open_decisions: int, last_decided_at: int, luck: float,
) -> tuple[int, float, bool, float, int, bool]:  # fmt: skip
    """The rule's answer, where in `work` the beliefs about its offer are, and whether any is withheld."""
    moment, limits = (
        (stake, now, open_decisions, last_decided_at),
        Limits(balance, exposure, loss_limit, budget),
    )
    offer, sure, defined, odds = _recommend(parameters, state, moment, worst, allowed, limits, luck, work)
    held = False
    for by in values_in(parameters, work)[WITHHELD]:
        held |= by != 0
    return offer, sure, defined, odds, beliefs_at(parameters, offer), held


@step
def explain(
    parameters: Floats, state: Floats, work: Floats, offer: int, stake: float,
    now: int, open_decisions: int, last_decided_at: int,
) -> None:  # fmt: skip
    moment = (stake, now, open_decisions, last_decided_at)
    tilt.explain(parameters, state, moment, confidence(parameters, state, work), offer, work)
