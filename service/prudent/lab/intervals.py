"""Intervals over users, who are independent where one user's observations are not."""

import math

import numpy as np
from scipy.special import stdtrit

from prudent.core.jit import Floats, Integers


def margin(error: float, users: int, level: float = 0.95) -> float:
    """Half the width of Student's interval around a mean with this standard error."""
    return float(stdtrit(users - 1, (1 + level) / 2)) * error


def per_observation(totals: Floats, lengths: Floats | Integers, level: float = 0.95) -> tuple[float, float]:
    """The mean per observation of users' totals, and its margin, which is NaN for one user."""
    users, observations = int(np.count_nonzero(lengths)), float(lengths.sum())
    mean = float(totals.sum()) / observations if users else math.nan
    if users < 2:
        return mean, math.nan
    error = math.sqrt(np.square(totals - mean * lengths).sum() * users / (users - 1)) / observations
    return mean, margin(error, users, level)
