"""What the charts share. Each is one unit wide per column and 100 high, and stretches to fit."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from prudent.console import formats

TICKS = 5
LABEL_HEIGHT = 16


class Level(NamedTuple):
    """A line across a chart."""

    y: float
    label: str | None
    is_limit: bool = False


class Scale(NamedTuple):
    low: float
    high: float

    def y(self, value: float) -> float:
        return round(100 * (self.high - value) / (self.high - self.low), 1) if self.low < self.high else 50

    def levels(self, marked: Iterable[float], limit: float | None = None) -> list[Level]:
        """The chief first: one whose label would touch an earlier one is left out, unless it is the limit."""
        levels: list[Level] = []
        for value in dict.fromkeys(marked):
            if all(abs(self.y(value) - level.y) >= LABEL_HEIGHT for level in levels):
                levels.append(Level(self.y(value), formats.brief(value), value == limit))
            elif value == limit:
                levels.append(Level(self.y(value), None, True))
        return levels


def rounded(values: Iterable[float]) -> tuple[Scale, list[Level]]:
    """A scale that holds zero and these values, with levels at round numbers.

    >>> scale, levels = rounded([-30, 870])
    >>> scale, [level.label for level in levels]
    (Scale(low=-30, high=1000.0), ['0', '500', '1,000'])
    """
    low, *_, high = sorted([0, 0, *values])
    if high - low < 1e-9:
        high = 1
    power = 10.0 ** math.floor(math.log10((high - low) / 4))
    step = next(n * power for n in (1, 2, 5, 10) if n * power * 4 >= high - low)
    first, last = math.ceil(low / step), math.ceil(high / step)
    scale = Scale(low, last * step)
    return scale, scale.levels([*(n * step for n in sorted(range(first, last + 1), key=abs)), low])


def tick_places(width: int) -> list[int]:
    return sorted({round(i * (width - 1) / (TICKS - 1)) for i in range(TICKS)})
