"""How far two arms' mean payoffs can differ by chance, however often one looks."""

from math import log, sqrt
from typing import NamedTuple

ERROR_RATE = 0.05
LEAST_USERS = 30
# The margin is tightest, for its data, at about eight times this many outcomes.
_SCALE = 1000
_TURNS = 3  # the fewest outcomes in which a user's total is taken to start afresh


class Sample(NamedTuple):
    """The payoffs of an arm's users."""

    users: int = 0
    total: float = 0.0
    squares: float = 0.0

    @property
    def mean(self) -> float:
        return self.total / self.users if self.users else 0.0

    @property
    def variance(self) -> float:
        return max(0.0, self.squares - self.total * self.mean) / (self.users - 1)


def margin(one: Sample, other: Sample, outcomes: int) -> float | None:
    """The half-width of a confidence sequence for the difference of the means, by Robbins's normal mixture.

    Its clock is the count of outcomes, as the same users' totals keep moving after the last has joined.

    >>> round(margin(Sample(4000, 4000, 104_000), Sample(1000, 1500, 27_250), outcomes=20_000), 2)
    0.59
    """
    if min(one.users, other.users) < LEAST_USERS:
        return None
    both = Sample(one.users + other.users, one.total + other.total, one.squares + other.squares)
    # A small arm that has yet to meet one of the rare large losses looks steadier than it is.
    error = sqrt(sum(max(arm.variance, both.variance) / arm.users for arm in (one, other)))
    time = max(outcomes, both.users) / _SCALE
    # A user who takes back what they have earned starts afresh, so over many turns the looks become
    # independent tries, each with a chance of its own to mislead. The mixture alone does not cover that.
    tries = 1 + outcomes / both.users / _TURNS
    return error * sqrt((1 + 1 / time) * log((1 + time) * (tries / ERROR_RATE) ** 2))
