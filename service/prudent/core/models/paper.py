"""The paper's models: a profile of all responses, and three measures of confidence in it."""

import math

import numpy as np

from prudent.core.jit import Floats, step
from prudent.core.layout import Built
from prudent.core.models.settings import Fixed, LogLoss, Wang

LOGLOSS, WANG, FIXED = 0, 1, 2
# Settings: the measure, its one setting (decay, k or confidence), the prior's strength, then its counts.
MEASURE, SETTING, STRENGTH, PRIOR = range(4)
# State: the two accumulators, the number of observations, then a count per response.
DEVIATION, RANGE, TOTAL, COUNTS = range(4)

SAFE_PRIOR = 0.98
SMALLEST_RANGE = 1e-12


def build(model: LogLoss | Wang | Fixed, responses: list[str], hostile: str) -> Built:
    if isinstance(model.prior, dict):
        weights = [model.prior[response] for response in responses]
    elif model.prior == "safe":
        rest = (1 - SAFE_PRIOR) / (len(responses) - 1)
        weights = [SAFE_PRIOR if response == hostile else rest for response in responses]
    else:
        weights = [1.0] * len(responses)
    match model:
        case LogLoss():
            head = [LOGLOSS, model.decay]
        case Wang():
            head = [WANG, model.k]
        case Fixed():
            head = [FIXED, model.confidence]
    prior = [model.prior_strength * weight / math.fsum(weights) for weight in weights]
    settings = np.array([*head, model.prior_strength, *prior])
    # The other measures only count, so their settings shape a forecast and never a state.
    shaping = settings.tobytes() if isinstance(model, LogLoss) else b""
    return Built(settings, np.zeros(COUNTS + len(responses)), shaping, has_average_user=False)


@step
def _probability(settings: Floats, state: Floats, response: int) -> float:
    count: float = state[COUNTS + response] + settings[PRIOR + response]
    total: float = state[TOTAL] + settings[STRENGTH]
    return count / total


@step
def learn(settings: Floats, state: Floats, response: int) -> None:
    if settings[MEASURE] == LOGLOSS:
        expected, observed, highest, lowest = 0.0, 0.0, -math.inf, math.inf
        for other in range(len(state) - COUNTS):
            probability = _probability(settings, state, other)
            log = math.log2(probability)
            expected += probability * log
            highest, lowest = max(highest, log), min(lowest, log)
            if other == response:
                observed = log
        decay = settings[SETTING]
        state[DEVIATION] = decay * state[DEVIATION] + (expected - observed)
        state[RANGE] = decay * state[RANGE] + (highest - lowest)
    state[COUNTS + response] += 1
    state[TOTAL] += 1


@step
def forecast(settings: Floats, state: Floats, profile: Floats) -> tuple[float, bool]:
    """Fill in the profile. Returns the confidence, and whether it is defined."""
    for response in range(len(profile)):
        profile[response] = _probability(settings, state, response)
    if settings[MEASURE] == FIXED:
        return settings[SETTING], True
    if settings[MEASURE] == WANG:
        return state[TOTAL] / (state[TOTAL] + settings[SETTING]), True
    if state[RANGE] < SMALLEST_RANGE:
        return 0.0, False
    return max(0.0, 1 - abs(state[DEVIATION]) / state[RANGE]), True
