"""How a game has done over a period, from its running totals."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import date

from prudent.core.fields import DAY
from prudent.pace import Pace
from prudent.scoring.engine.live import LiveGame
from prudent.scoring.reads.reports import open_exposure, tidy, to_day
from prudent.store import revisions, totals
from prudent.store.backends.session import Session
from prudent.store.rows import Totals, clock

PERIODS = (7, 30, 90, 365)
USUAL_DAYS = 90
ALL = 10**7  # days: more than the years 1 to 9999 have
MAX_COLUMNS = 120
FEWEST_DAYS = 14  # so that a new game's first day is a bar, not a slab


@dataclass
class Column:
    """A day, or in a long period several."""

    day: date
    sums: Totals = field(default_factory=Totals)
    exposure: float = 0.0  # open at its end
    decided: Counter[str | None] = field(default_factory=Counter)
    observed: Counter[str | None] = field(default_factory=Counter)
    revisions: list[int] = field(default_factory=list)

    @property
    def offers(self) -> Counter[str | None]:
        """Decisions tell what was offered when. Where they are few, observations have to do."""
        return self.decided if 2 * self.decided.total() >= self.observed.total() else self.observed


@dataclass
class Earnings:
    days: int
    """As asked for."""
    step: int
    """The days in a column."""
    columns: list[Column]
    sums: Totals
    ever: Totals
    by_offer: dict[str | None, Totals]

    @property
    def exposure(self) -> float:
        return open_exposure(self.ever)

    @property
    def surprise(self) -> int:
        """1 or -1 if clearly more or fewer hostile responses came than were forecast, and else 0."""
        expected, gap = self.sums.hostile_forecast, self.sums.hostile_seen - self.sums.hostile_forecast
        return (1 if gap > 0 else -1) * (abs(gap) > max(3 * abs(expected) ** 0.5, expected / 5, 5))


async def ever(session: Session, game: LiveGame) -> Totals:
    return _tidied((await totals.grouped(session, game.id, ())).get((), Totals()))


async def read(session: Session, game: LiveGame, days: int | None) -> Earnings:
    """The last so many days. With none asked for, a game whose history is all older shows that."""
    by_day = {day: sums for (day,), sums in (await totals.grouped(session, game.id, ("day",))).items()}
    active = [day for day, sums in by_day.items() if sums.observations or sums.decisions]
    last = max([clock() // DAY, *by_day])
    dormant = bool(active) and active[-1] <= last - USUAL_DAYS
    days = days or (ALL if dormant else USUAL_DAYS)
    if dormant and days == ALL:
        last = active[-1]
    length = min(days, max(FEWEST_DAYS, last + 1 - min(active, default=last)), to_day(last).toordinal())
    step = next(step for step in (1, 7, 28, 91, 364, 3640, 36400) if length <= step * MAX_COLUMNS)
    first = last + 1 - length

    columns = [Column(to_day(day)) for day in range(first, last + 1, step)]
    found = Earnings(days, step, columns, Totals(), Totals(), defaultdict(Totals))
    pace, so_far = Pace(), Totals()
    for day, sums in by_day.items():
        _add(found.ever, sums)
        so_far.exposure += sums.exposure * (day < first)
        if pace.is_due():
            await pace.rest()
    # A year at a time, as the largest game has 64 rows a day.
    for start in range(first, last + 1, span := max(364, step)):
        groups = await totals.grouped(session, game.id, ("day", "offer"), start, min(last, start + span - 1))
        for (day, offer), sums in groups.items():
            column = columns[(day - first) // step]
            for total in column.sums, found.sums, found.by_offer[offer or None]:
                _add(total, sums)
            column.decided[offer or None] += sums.decisions
            column.observed[offer or None] += sums.observations * bool(offer)
            if pace.is_due():
                await pace.rest()
    for column in columns:
        so_far.exposure += column.sums.exposure
        column.exposure = open_exposure(so_far)
    for revision, at, _ in (await revisions.times(session, game.id))[1:]:
        if first <= at // DAY <= last:
            columns[(at // DAY - first) // step].revisions.append(revision)
    for total in found.ever, found.sums, *found.by_offer.values(), *(column.sums for column in columns):
        _tidied(total)
    return found


def _add(total: Totals, more: Totals) -> None:
    for name in totals.SUMS:
        setattr(total, name, getattr(total, name) + getattr(more, name))


def _tidied(sums: Totals) -> Totals:
    sums.payoff = tidy(sums.payoff) if sums.observations else 0.0
    sums.hostile_forecast = max(0.0, tidy(sums.hostile_forecast))
    return sums
