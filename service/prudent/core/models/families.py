"""The one interface to every model. A family is a module with `build`, `learn` and `forecast`."""

from typing import assert_never

from prudent.core.jit import Floats, step
from prudent.core.layout import (
    DEFAULT,
    FACTS_AT,
    FAMILY,
    HYBRID,
    MODEL_AT,
    PROFILE,
    RECORD_AT,
    RESPONSES,
    SLOTS_AT,
    Built,
    part,
)
from prudent.core.models import adaptive, facts, paper
from prudent.core.models.settings import Adaptive, Fixed, LogLoss, Model, Wang

PAPER, ADAPTIVE = range(2)


def build(model: Model, responses: list[str], hostile: str) -> tuple[int, Built]:
    match model:
        case LogLoss() | Wang() | Fixed():
            return PAPER, paper.build(model, responses, hostile)
        case Adaptive():
            return ADAPTIVE, adaptive.build(model, responses, hostile)
        case _:
            assert_never(model)


@step
def learn(
    parameters: Floats, state: Floats, response: int, offer: int, stake: float, offered_at: int
) -> None:
    """Update a user's state in place. The offer may be -1, and the time `NEVER`."""
    settings = part(parameters, parameters, MODEL_AT)
    if parameters[FAMILY] == PAPER:
        paper.learn(settings, state, response)
    elif parameters[FAMILY] == ADAPTIVE:
        adaptive.learn(settings, state, response)
    else:
        raise NotImplementedError
    responses = int(parameters[RESPONSES])
    if parameters[FACTS_AT]:
        facts.learn(part(parameters, state, FACTS_AT), responses, response, stake, offered_at)
    if parameters[RECORD_AT] and offer >= 0:
        slot = int(part(parameters, parameters, SLOTS_AT)[offer])
        part(parameters, state, RECORD_AT)[slot * responses + response] += 1


@step
def forecast(parameters: Floats, state: Floats, beliefs: Floats) -> tuple[float, bool]:
    """Fill in `beliefs`. Returns the confidence, and whether it is defined."""
    settings = part(parameters, parameters, MODEL_AT)
    if parameters[FAMILY] == PAPER:
        confidence, defined = paper.forecast(settings, state, beliefs[PROFILE])
        weight = 1.0  # the worst case is no distribution, so it takes no part in a forecast
    elif parameters[FAMILY] == ADAPTIVE:
        confidence, defined = adaptive.forecast(settings, state, beliefs[PROFILE], beliefs[DEFAULT]), True
        weight = confidence
    else:
        raise NotImplementedError
    for b in range(beliefs.shape[1]):
        beliefs[HYBRID, b] = weight * beliefs[PROFILE, b] + (1 - weight) * beliefs[DEFAULT, b]
    return confidence, defined
