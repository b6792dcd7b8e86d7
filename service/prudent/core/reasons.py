"""The inputs that moved a forecast most, with values that a person can read."""

import math

import numpy as np

from prudent.core import layout
from prudent.core.features import Values
from prudent.core.jit import Floats
from prudent.core.models import Context
from prudent.core.models.inputs import Fact, parse, readable

SHOWN = 5
_KNOWN_AT_ONCE = (Fact.FEATURE, Fact.STAKE, Fact.USER_OPEN, Fact.USER_DAYS_IDLE, Fact.OFFER)
Reason = tuple[str, float | str | None, float]
"""An input's name, its value (None if unknown), and its effect on the hostile response's log odds."""


class Reasons:
    """Reads what `tilt.explain` leaves in `work`."""

    def __init__(self, context: Context, parameters: Floats, work: Floats) -> None:
        count = len(context.inputs)  # and one more place, for a new user's count of 0
        self._row = work[int(parameters[layout.ROW_AT]) :][: 2 * count + 2 : 2]
        self._effects = work[int(parameters[layout.EFFECTS_AT]) :][: count + 1]
        self._inputs = [(input.name, parse(input.name)[0]) for input in context.inputs]
        self._of_outcomes = np.array([fact not in _KNOWN_AT_ONCE for _, fact in self._inputs] + [False])
        self._inputs.append((Fact.USER_COUNT.named(), Fact.USER_COUNT))
        self._offers = context.offers.tried if context.offers else []

    def largest(self, sent: Values | None, *, is_new: bool) -> list[Reason]:
        """Whatever is read from a new user's outcomes says one thing, so it makes one reason."""
        reasons: list[Reason] = []
        effects = self._effects
        effects[-1] = 0.0
        if is_new:
            effects[-1] = effects @ self._of_outcomes
            effects[self._of_outcomes] = 0.0
        for place in abs(effects).argsort()[: -SHOWN - 1 : -1].tolist():
            if effect := effects.item(place):
                name, fact = self._inputs[place]
                if fact is Fact.FEATURE:
                    value = sent.get(name) if sent else None
                elif (number := self._row.item(place)) == -math.inf:
                    value = None
                else:
                    value = self._offers[int(number)] if fact is Fact.OFFER else readable(fact, number)
                reasons.append((name, value, effect))
        return reasons
