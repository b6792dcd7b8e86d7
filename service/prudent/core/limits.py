"""What holds an offer back: the user's loss limit, and the game's budgets."""

import math
from typing import NamedTuple

from prudent.core.jit import step

FREE, LOSS_LIMIT, BUDGET = range(3)
# Amounts are decimals, so -0.2 - 0.1 meets a limit of 0.3 although in binary it passes it.
NOISE = 5e-16


class Limits(NamedTuple):
    balance: float = 0.0
    exposure: float = 0.0
    loss_limit: float = math.inf
    budget: float = math.inf
    """The least that is left in any budget that applies."""


@step
def shortfall(balance: float, exposure: float) -> float:
    """What a user holds or has lost of our money, beyond what they have earned us."""
    return max(0.0, exposure - balance)


@step
def refilled(used: float, rate: float, elapsed: float) -> float:
    """How much of a budget is still used after a while."""
    return max(0.0, used - rate * max(0.0, elapsed))


@step
def withholder(worst: float, limits: Limits) -> int:
    """Which limit an offer's worst case, at its stake, could pass.

    >>> [withholder(-100.0, Limits(balance, 0.0, 300.0, 50.0)) for balance in (50.0, 0.0, -250.0)]
    [0, 2, 1]
    """
    balance, exposure, loss_limit, budget = limits
    if worst >= 0:
        return FREE
    noise = NOISE * (abs(balance) + exposure - worst)
    if balance - exposure + worst < -loss_limit - noise:
        return LOSS_LIMIT
    draw = shortfall(balance, exposure - worst) - shortfall(balance, exposure)
    return BUDGET if draw > max(0.0, budget) + noise else FREE
