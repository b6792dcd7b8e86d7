"""The inputs that moved a forecast most, with values that a person can read."""

import math
from collections.abc import Callable

from prudent.core import layout
from prudent.core.jit import Floats
from prudent.core.models import Context, Input
from prudent.core.models.inputs import Fact, parse

SHOWN = 5
Reason = tuple[str, float | str | None, float]
"""An input's name, its value (None if unknown), and its effect on the hostile response's log odds."""


class Reasons:
    """Reads what `tilt.explain` leaves in `work`."""

    def __init__(self, context: Context, parameters: Floats, work: Floats) -> None:
        count = len(context.inputs)
        self._row = work[int(parameters[layout.ROW_AT]) :][: 2 * count : 2]
        self._effects = work[int(parameters[layout.EFFECTS_AT]) :][:count]
        self._inputs = [(input.name, _reader(input, context)) for input in context.inputs]

    def largest(self, sent: dict[str, float | str] | None) -> list[Reason]:
        reasons: list[Reason] = []
        for place in abs(self._effects).argsort()[: -SHOWN - 1 : -1].tolist():
            (name, read), effect = self._inputs[place], self._effects.item(place)
            if effect and read is None:
                reasons.append((name, sent.get(name) if sent else None, effect))
            elif effect and read:
                value = self._row.item(place)
                reasons.append((name, None if value == -math.inf else read(value), effect))
        return reasons


def _reader(input: Input, context: Context) -> Callable[[float], float | str] | None:
    """None for a feature, which is shown as it was sent."""
    match parse(input.name)[0]:
        case Fact.FEATURE:
            return None
        case Fact.OFFER:
            return lambda rank: context.offers.tried[int(rank)] if context.offers else ""
        case Fact.USER_FORECAST:
            return lambda log_odds: _short(1 / (1 + math.exp(-log_odds)))
        case Fact.USER_LAST | Fact.USER_SECOND_LAST | Fact.USER_THIRD_LAST:
            return lambda was: "yes" if was else "no"
    return _short


def _short(value: float) -> float:
    """Without the digits that single precision made up."""
    return float(f"{value:.7g}")
