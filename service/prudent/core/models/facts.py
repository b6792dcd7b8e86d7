"""What a user's log says beyond the model's own state, in constant size. None of it depends on payoffs."""

import math

import numpy as np

from prudent.core.fields import NEVER
from prudent.core.jit import Floats, step

RECENT = 3
# The count, the length of the present run, the sum of the stakes' logarithms, the times of the earliest
# and the latest offer, the last responses (newest first), then a block for each response.
COUNT, RUN, LOG_STAKES, EARLIEST, LATEST, LAST = range(6)
BLOCKS = LAST + RECENT
# A block: the response's count, then its counts as each observation keeps this much of the past.
KEEPS = (1.0, 0.95, 0.8, 0.5)
BLOCK = len(KEEPS)


def newcomer(responses: int) -> Floats:
    return np.array([0, 0, 0, NEVER, NEVER, *[-1] * RECENT, *[0] * BLOCK * responses], np.float64)


@step
def log_stake(stake: float) -> float:
    return math.log(max(stake, 1e-12))


@step
def learn(facts: Floats, responses: int, response: int, stake: float, offered_at: int) -> None:
    facts[COUNT] += 1
    facts[RUN] = facts[RUN] + 1 if facts[LAST] == response else 1
    facts[LOG_STAKES] += log_stake(stake)
    if offered_at != NEVER:
        facts[EARLIEST] = offered_at if facts[EARLIEST] == NEVER else min(facts[EARLIEST], offered_at)
        facts[LATEST] = max(facts[LATEST], offered_at)
    for i in range(LAST + RECENT - 1, LAST, -1):
        facts[i] = facts[i - 1]
    facts[LAST] = response
    for b in range(responses):
        for i in range(BLOCK):
            kept = facts[BLOCKS + b * BLOCK + i] * KEEPS[i]
            # Left alone, a count would decay into the subnormal numbers, which are slow.
            facts[BLOCKS + b * BLOCK + i] = (kept if kept > 1e-30 else 0.0) + (b == response)
