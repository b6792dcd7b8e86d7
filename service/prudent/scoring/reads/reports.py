"""What a game has earned, from its running totals."""

from datetime import date, datetime, timedelta

from prudent.core.fields import DAY, FOREVER, NEVER
from prudent.errors import InvalidError
from prudent.schemas.business import ReportQuery, ReportRow
from prudent.schemas.replies import Page
from prudent.schemas.values import to_micros
from prudent.scoring.engine.live import LiveGame
from prudent.store import totals
from prudent.store.backends.session import Session
from prudent.store.rows import Totals

_EPOCH = date(1970, 1, 1)


async def report(session: Session, game: LiveGame, asked: ReportQuery) -> Page[ReportRow]:
    """In order of day, offer or revision. Those in which nothing happened are left out."""
    first, last = _days(asked)
    groups = await totals.grouped(session, game.id, (asked.by,), first, last)
    so_far = Totals()
    if asked.by == "day" and asked.since:
        so_far = (await totals.grouped(session, game.id, (), last=first - 1)).get((), so_far)
    rows, nothing = [], row_of(Totals())
    for (key,), sums in groups.items():
        row = row_of(sums)
        if row == nothing and not (asked.by == "day" and (tidy(sums.exposure) or sums.overdue)):
            continue
        if asked.by == "day":
            so_far.exposure += sums.exposure
            so_far.overdue += sums.overdue
            row.day, row.exposure, row.overdue = to_day(key), open_exposure(so_far), so_far.overdue
        elif asked.by == "offer":
            row.offer = key or None
        else:
            row.revision = key
        rows.append(row)
    return Page(rows, None)


def row_of(sums: Totals) -> ReportRow:
    return ReportRow(
        observations=sums.observations,
        payoff=tidy(sums.payoff) if sums.observations else 0.0,
        decisions=sums.decisions,
        withheld=sums.withheld,
        hostile_forecast=tidy(sums.hostile_forecast),
        hostile_seen=sums.hostile_seen,
        lapses=sums.lapses,
        limits_passed=sums.limits_passed,
        new_users=sums.new_users,
    )


def tidy(amount: float) -> float:
    """Without the last digits, in which a long sum of floats drifts."""
    return round(float(f"{amount:.14g}"), 9) + 0.0


def open_exposure(sums: Totals) -> float:
    """All that was ever opened, less all that was closed, so its drift is larger."""
    return max(0.0, round(tidy(sums.exposure), 6))


def to_day(number: int) -> date:
    return _EPOCH + timedelta(number)


def start_of(moment: date) -> int:
    """In microseconds. A date starts at midnight, UTC."""
    return to_micros(moment) if isinstance(moment, datetime) else (moment - _EPOCH).days * DAY


def _days(asked: ReportQuery) -> tuple[int, int]:
    since = start_of(asked.since) if asked.since else NEVER
    end = start_of(asked.until) + DAY * (type(asked.until) is date) if asked.until else FOREVER
    if end <= since:
        raise InvalidError("invalid_field", "until: Should be later than since", field="until")
    return since // DAY, (end - 1) // DAY
