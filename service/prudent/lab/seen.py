"""Which rows a context may have been fitted to. It forecasts those better than it will forecast any other."""

import numpy as np

from prudent.core.jit import Flags
from prudent.core.models import Model
from prudent.lab.history import History

SECOND = 1_000_000
ANY_TIME = 10**12


def fitted_until(history: History) -> int:
    """What a context that is fitted to this history says of it."""
    times = history.offer_times
    return ANY_TIME if times is None else int(times.max()) // SECOND


def seen_by(model: Model, history: History) -> Flags:
    """With no times to go by, any row may be one. A context that `tune` did not write has seen none."""
    until = model.context.fitted_until if model.context else None
    times = history.offer_times
    if until is None or times is None:
        return np.full(history.observations, until is not None)
    return times // SECOND <= until
