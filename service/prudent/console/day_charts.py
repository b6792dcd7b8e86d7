"""The geometry of a game's charts over time."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from prudent.console import formats
from prudent.console.earnings import Column, Earnings
from prudent.console.scales import Level, Scale, rounded, tick_places

# Past this many offers, the rarest share the last colour.
COLOURS = 6
# A revision's label needs this share of the width.
LABEL_WIDTH = 0.09


class Shape(NamedTuple):
    kind: str  # its class in the stylesheet
    path: str
    label: str = ""  # for the legend


class Plot(NamedTuple):
    shapes: list[Shape]
    levels: list[Level]
    spots: list[str]  # what pointing at each column tells


class Mark(NamedTuple):
    x: float  # per cent
    label: str


class Charts(NamedTuple):
    width: int
    payoff: Plot
    exposure: Plot
    offers: Plot
    forecast: Plot
    revisions: list[Mark]
    ticks: list[Mark]


def draw(earnings: Earnings, hostile: str) -> Charts:
    columns, width = earnings.columns, len(earnings.columns)
    heads = [_head(column, earnings.step) for column in columns]
    plots = _payoff(columns), _exposure(columns), _offers(columns), _forecast(columns, hostile)
    payoff, exposure, offers, forecast = (
        plot._replace(spots=[f"{head}\n{spot}" for head, spot in zip(heads, plot.spots, strict=True)])
        for plot in plots
    )
    ticks = [Mark(round(100 * (x + 0.5) / width, 1), columns[x].day.isoformat()) for x in tick_places(width)]
    return Charts(width, payoff, exposure, offers, forecast, _revisions(columns), ticks)


def _head(column: Column, step: int) -> str:
    head = f"{step} days from {column.day}" if step > 1 else str(column.day)
    if column.revisions:
        first, last = column.revisions[0], column.revisions[-1]
        head += f", revision {first}" if first == last else f", revisions {first} to {last}"
    return head


def _revisions(columns: Sequence[Column]) -> list[Mark]:
    """Each gets a line. Where labels would touch, the latest gets its own."""
    marks, labelled = [], 2.0
    for x, column in reversed(list(enumerate(columns))):
        if column.revisions:
            at = (x + 0.5) / len(columns)
            labelled = at if labelled - at >= LABEL_WIDTH else labelled
            marks.append(Mark(round(100 * at, 1), f"r{column.revisions[-1]}" if labelled == at else ""))
    return marks


def _bars(scale: Scale, spans: Iterable[tuple[float, float]]) -> str:
    """A bar that is not quite zero still shows."""
    ends = ((x, scale.y(low), scale.y(high)) for x, (low, high) in enumerate(spans) if low < high)
    return "".join(
        f"M{x}.1 {bottom}V{min(top, round(bottom - 0.6, 1))}h.8V{bottom}z" for x, bottom, top in ends
    )


def _steps(scale: Scale, values: Iterable[float]) -> str:
    return "M0 " + "V".join(f"{scale.y(value)}h1" for value in values)


def _payoff(columns: Sequence[Column]) -> Plot:
    values = [column.sums.payoff for column in columns]
    scale, levels = rounded(values)
    shapes = [
        Shape("gain", _bars(scale, ((0, value) for value in values))),
        Shape("lost", _bars(scale, ((value, 0) for value in values))),
    ]
    spots = [
        f"{formats.amount(c.sums.payoff)} from {formats.counted(c.sums.observations, 'observation')}"
        for c in columns
    ]
    return Plot(shapes, levels, spots)


def _exposure(columns: Sequence[Column]) -> Plot:
    values = [column.exposure for column in columns]
    scale, levels = rounded(values)
    line = _steps(scale, values)
    shapes = [Shape("area", f"{line}V100H0z"), Shape("line", line)]
    return Plot(shapes, levels, [f"{formats.amount(value)} at risk" for value in values])


def _offers(columns: Sequence[Column]) -> Plot:
    counts = [column.offers for column in columns]
    total: Counter[str | None] = sum(counts, Counter())
    ranked = [offer for offer, _ in total.most_common()]
    groups = [[offer] for offer in ranked]
    if len(ranked) > COLOURS:
        groups[COLOURS - 1 :] = [ranked[COLOURS - 1 :]]
    scale, tops, shapes = Scale(0, 1), [0.0] * len(columns), []
    spots: list[list[str]] = [[] for _ in columns]
    for colour, group in enumerate(groups):
        name = (group[0] or "no offer") if len(group) == 1 else f"{len(group)} others"
        shares = [sum(count[offer] for offer in group) / (count.total() or 1) for count in counts]
        bottoms, tops = tops, [top + share for top, share in zip(tops, shares, strict=True)]
        overall = formats.share(sum(total[offer] for offer in group) / total.total())
        shapes.append(Shape(f"s{colour}", _bars(scale, zip(bottoms, tops, strict=True)), f"{name} {overall}"))
        for spot, share in zip(spots, shares, strict=True):
            spot += [f"{formats.share(share)} {name}"] * bool(share)
    levels = [Level(scale.y(share), formats.share(share)) for share in (0, 0.5, 1)]
    return Plot(shapes, levels, [", ".join(spot) or "No offers" for spot in spots])


def _forecast(columns: Sequence[Column], hostile: str) -> Plot:
    expected, seen = [c.sums.hostile_forecast for c in columns], [c.sums.hostile_seen for c in columns]
    scale, levels = rounded([*expected, *seen])
    shapes = [
        Shape("seen", _bars(scale, ((0, count) for count in seen)), "came"),
        Shape("line", _steps(scale, expected), "forecast"),
    ]
    spots = [
        f"{hostile}: {b:,} came, and {a:,.1f} were forecast" for a, b in zip(expected, seen, strict=True)
    ]
    return Plot(shapes, levels, spots)
