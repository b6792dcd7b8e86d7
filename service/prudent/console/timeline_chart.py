"""The geometry of a user's timeline. A column is a stretch."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from prudent import figures
from prudent.console import formats
from prudent.console.scales import Level, Scale, tick_places
from prudent.console.timeline import BURST, Stretch
from prudent.core.scorer import Scorer
from prudent.schemas.values import to_time

MAX_LANES = 6
NARROWEST = 20  # so that a user's first few observations are marks, not slabs
FAINTEST = 14  # the height of a bar that is not quite zero


class Lane(NamedTuple):
    """A row for one response or offer, so that position tells them apart and colour only helps."""

    label: str
    bars: str
    hostile: bool = False
    bursts: str = ""


class Curve(NamedTuple):
    line: str
    band: str
    levels: list[Level]


class Tick(NamedTuple):
    x: float  # per cent
    number: int
    day: str


class Spot(NamedTuple):
    """What pointing at a stretch tells, and the row that clicking it leads to."""

    text: str
    row: int


class Chart(NamedTuple):
    width: int
    thinning: int
    is_excerpt: bool
    responses: list[Lane]
    offers: list[Lane]
    confidence: Curve
    balance: Curve
    corrected: str
    ticks: list[Tick]
    spots: list[Spot]


def draw(stretches: Sequence[Stretch], scorer: Scorer, loss_limit: float) -> Chart:
    width, thinning = max(NARROWEST, len(stretches)), stretches[0].size
    hostile = scorer.game.hostile
    responses = _lanes([s.responses for s in stretches], scorer.responses.names, hostile)
    if thinning > 1:
        bursts = _bars(stretch.burst / BURST for stretch in stretches)
        responses = [lane._replace(bursts=bursts) if lane.hostile else lane for lane in responses]
    start = stretches[0].start
    return Chart(
        width,
        thinning,
        start.number > 0,
        responses,
        _lanes([s.offers for s in stretches], scorer.offers.names),
        _curve(
            start.confidence or 0, [(s.end.confidence or 0, *s.confidences) for s in stretches], [0, 1, 0.5]
        ),
        _balance(stretches, loss_limit),
        _bars(bool(s.corrected) for s in stretches),
        _ticks(stretches, width),
        [_spot(stretch, hostile) for stretch in stretches],
    )


def _balance(stretches: Sequence[Stretch], limit: float) -> Curve:
    """Measured from where the stretches start, or an excerpt of a long history would be a flat line."""
    start = stretches[0].start.balance
    points = [(s.end.balance - start, s.balances[0] - start, s.balances[1] - start) for s in stretches]
    low, high = min(0.0, *(point[1] for point in points)), max(0.0, *(point[2] for point in points))
    floor = -limit - start
    if 3 * low <= floor <= 3 * high:  # a far limit would flatten the line too
        return _curve(0, points, [0, floor, high, low], floor)
    return _curve(0, points, [0, high, low])


def _bars(shares: Iterable[float]) -> str:
    heights = ((x, max(FAINTEST, 100 * share)) for x, share in enumerate(shares) if share)
    return "".join(f"M{x}.1 100v-{height:.0f}h.8V100z" for x, height in heights)


def _lanes(counts: Sequence[Counter[str]], names: Sequence[str], hostile: str | None = None) -> list[Lane]:
    """Past MAX_LANES, the rarest share the last. The hostile response always has its own."""
    total = Counter(dict.fromkeys(names, 0))
    for count in counts:
        total.update(count)
    shown = [name for name in total if total[name] or name == hostile or len(total) <= MAX_LANES]
    ranked = sorted(shown, key=lambda name: (name != hostile, -total[name]))
    rest = ranked[MAX_LANES - 1 :] if len(ranked) > MAX_LANES else []

    sizes = [count.total() or 1 for count in counts]

    def bars(members: list[str]) -> str:
        found = (sum(count.get(name, 0) for name in members) for count in counts)
        return _bars(part / size for part, size in zip(found, sizes, strict=True))

    lanes = [Lane(name, bars([name]), name == hostile) for name in shown if name not in rest]
    if rest:
        lanes.append(Lane(f"{len(rest)} others", bars(rest)))
    return sorted(lanes, key=lambda lane: lane.hostile)


def _curve(
    start: float, points: list[tuple[float, float, float]], marked: list[float], limit: float | None = None
) -> Curve:
    """Each point is a stretch's last, lowest and highest value. `marked` spans them, the chief first."""
    scale = Scale(min(start, *marked), max(start, *marked))
    y, levels = scale.y, scale.levels(marked, limit)
    line = f"M0 {y(start)}" + "".join(f"L{x + 0.5} {y(last)}" for x, (last, _, _) in enumerate(points))
    band = "".join(f"M{x} {y(lo)}V{y(hi)}h1V{y(lo)}z" for x, (_, lo, hi) in enumerate(points) if lo < hi)
    return Curve(line, band, levels)


def _ticks(stretches: Sequence[Stretch], width: int) -> list[Tick]:
    ticks = []
    for x in (place for place in tick_places(width) if place < len(stretches)):
        stretch = stretches[x]
        number, at = (
            (stretch.end.number, stretch.end.position[0])
            if x
            else (stretch.start.number + 1, stretch.began_at)
        )
        ticks.append(Tick(round(100 * (x + 0.5) / width, 1), number, formats.day(to_time(at))))
    return ticks


def _spot(stretch: Stretch, hostile: str) -> Spot:
    end = stretch.end
    when = formats.minute(to_time(stretch.began_at))
    if stretch.size == 1:
        what = " to ".join([*stretch.responses, *stretch.offers]) or "void"
        lines = [f"No. {end.number:,}, {when}", what]
    else:
        common = ", ".join(f"{count:,} {name}" for name, count in stretch.responses.most_common(4))
        lines = [f"Nos. {stretch.start.number + 1:,} to {end.number:,}, from {when}", common]
        if stretch.burst:
            lines.append(f"At worst {stretch.burst} {hostile} in a run of {BURST}")
    lines.append(
        f"Then confidence {figures.confidence(end.confidence)}, balance {formats.amount(end.balance)}"
    )
    return Spot("\n".join(lines), stretch.burst_at or end.number)
