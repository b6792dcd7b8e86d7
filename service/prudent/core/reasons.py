"""The inputs that moved a forecast most, with values that a person can read."""

import math

from prudent.core import layout
from prudent.core.features import Values
from prudent.core.jit import Floats
from prudent.core.models import Context
from prudent.core.models.inputs import Fact, parse, readable

SHOWN = 5
Reason = tuple[str, float | str | None, float]
"""An input's name, its value (None if unknown), and its effect on the hostile response's log odds."""


class Reasons:
    """Reads what `tilt.explain` leaves in `work`."""

    def __init__(self, context: Context, parameters: Floats, work: Floats) -> None:
        count = len(context.inputs)
        self._row = work[int(parameters[layout.ROW_AT]) :][: 2 * count : 2]
        self._effects = work[int(parameters[layout.EFFECTS_AT]) :][:count]
        self._inputs = [(input.name, parse(input.name)[0]) for input in context.inputs]
        self._offers = context.offers.tried if context.offers else []

    def largest(self, sent: Values | None) -> list[Reason]:
        reasons: list[Reason] = []
        for place in abs(self._effects).argsort()[: -SHOWN - 1 : -1].tolist():
            if effect := self._effects.item(place):
                name, fact = self._inputs[place]
                if fact is Fact.FEATURE:
                    value = sent.get(name) if sent else None
                elif (number := self._row.item(place)) == -math.inf:
                    value = None
                else:
                    value = self._offers[int(number)] if fact is Fact.OFFER else readable(fact, number)
                reasons.append((name, value, effect))
        return reasons
