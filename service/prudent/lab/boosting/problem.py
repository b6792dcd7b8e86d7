"""What one correction is fitted to: whether a response came, against the odds that it already has."""

from typing import NamedTuple

import numpy as np

from prudent.core.jit import Flags, Floats, Integers
from prudent.core.models import Input
from prudent.lab.inputs import Singles

FOLDS = 3


class Problem(NamedTuple):
    inputs: list[Input]
    rows: Singles
    hits: Flags
    log_odds: Floats
    weights: Floats
    users: Integers
    spare: float = FOLDS
    """How many times over there is time to fit these rows."""

    def held_out(self) -> list[Flags]:
        """Parts of the rows that share no user with the rest. With few users, stretches of the rows."""
        users = np.unique(self.users, return_inverse=True)[1]
        groups = users if users.max() >= 2 * FOLDS else np.arange(len(users)) * 30 // len(users)
        return [groups % 5 == 0] if self.spare < FOLDS else [groups % FOLDS == i for i in range(FOLDS)]

    def losses(self, shifts: Floats, among: Flags | slice = slice(None)) -> Floats:
        """Each row's weighted log loss, with these corrections to the log odds."""
        log_odds = self.log_odds[among] + shifts
        losses: Floats = self.weights[among] * np.logaddexp(
            0, np.where(self.hits[among], -log_odds, log_odds)
        )
        return losses


def short(values: Floats | Singles) -> list[float]:
    """With as few digits as single precision needs."""
    return [float(str(value)) for value in values.astype(np.float32)]
