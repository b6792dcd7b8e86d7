"""One user's observations and decisions, in the orders in which a person reads them."""

from operator import itemgetter
from typing import NamedTuple

import sqlalchemy as sa

from prudent.core.evidence import Evidence
from prudent.core.fields import NEVER
from prudent.store.backends.session import Query, Session
from prudent.store.clauses import LIMIT, USER, page, same, written
from prudent.store.rows import DecisionRow, ObservationRow, Position, UserKey
from prudent.store.tables import decisions, observations


class Step(NamedTuple):
    """As much of an observation as a timeline needs."""

    observed_at: int
    arrival: int
    void: bool
    replaced: str | None
    response: str
    offer: str | None
    payoff: float
    stake: float
    offered_at: int

    @property
    def position(self) -> Position:
        return self.observed_at, self.arrival

    @property
    def evidence(self) -> Evidence:
        at, _, _, _, response, offer, payoff, stake, offered_at = self
        return Evidence(response, offer, payoff, stake, at if offered_at == NEVER else offered_at, at)


_o, _d = observations.c, decisions.c
_in_log, _decided = same(observations, *USER), same(decisions, *USER)
_unsettled = written(_d.status, "open") | written(_d.status, "held")
_OFFSET = sa.bindparam("offset", type_=sa.Integer)

_LOG_LENGTH = Query(sa.select(sa.func.count()).where(*_in_log), scan=True)
_STEPS = Query(page(sa.select(*_o[Step._fields]).where(*_in_log), _o.observed_at, _o.arrival))
_CORRECTED = Query(
    page(sa.select(observations).where(*_in_log, _o.replaced.is_not(None)), _o.observed_at, _o.arrival),
    scan=True,
)
_DECISION_COUNTS = Query(
    sa.select(sa.func.count().filter(_unsettled), sa.func.count()).where(*_decided), scan=True
)
_latest = sa.select(decisions).where(*_decided).order_by(_d.arrival.desc()).limit(LIMIT).offset(_OFFSET)
_LATEST = {
    True: Query(_latest.where(_unsettled), scan=True),
    False: Query(_latest.where(~_unsettled), scan=True),
}
_offered_at = sa.case((_o.offered_at == sa.literal_column(str(NEVER)), _o.observed_at), else_=_o.offered_at)
_TERMS = [
    Query(statement.limit(LIMIT))
    for statement in (
        sa.select(_d.decided_at, _d.id, _d.stake, _d.features).where(*_decided).order_by(_d.arrival.desc()),
        sa.select(_offered_at, _o.id, _o.stake, _o.features)
        .where(*_in_log)
        .order_by(_o.observed_at.desc(), _o.arrival.desc()),
    )
]
_AWAITED = Query(
    sa.select(decisions)
    .where(*_decided, _unsettled, _d.offer.is_not(None))
    .order_by((_d.lapses_at <= sa.bindparam("now")), _d.arrival)
    .limit(LIMIT),
    scan=True,
)


def _of(user: UserKey, after: Position | None = None) -> dict[str, object]:
    values: dict[str, object] = {"the_game_id": user[0], "the_user_id": user[1]}
    return values | {"after_observed_at": after[0], "after_arrival": after[1]} if after else values


async def log_length(session: Session, user: UserKey) -> int:
    """Void rows included."""
    [(length,)] = await session.fetch(_LOG_LENGTH, **_of(user))
    return int(length)


async def steps(session: Session, user: UserKey, after: Position, limit: int) -> list[Step]:
    return list(map(Step._make, await session.fetch(_STEPS, **_of(user, after), limit=limit)))


async def corrected(session: Session, user: UserKey, after: Position, limit: int) -> list[ObservationRow]:
    return [ObservationRow(*row) for row in await session.fetch(_CORRECTED, **_of(user, after), limit=limit)]


async def count_decisions(session: Session, user: UserKey) -> tuple[int, int]:
    """The open and held ones, and all."""
    [(unsettled, total)] = await session.fetch(_DECISION_COUNTS, **_of(user))
    return unsettled, total


async def latest_decisions(
    session: Session, user: UserKey, offset: int, limit: int, *, unsettled: bool
) -> list[DecisionRow]:
    """The open and held ones, or else the others."""
    rows = await session.fetch(_LATEST[unsettled], **_of(user), offset=offset, limit=limit)
    return [DecisionRow(*row) for row in rows]


async def latest_terms(
    session: Session, user: UserKey, limit: int
) -> list[tuple[int, str, float, str | None]]:
    """The time, id, stake and features of the latest decisions and observations, newest first."""
    rows = [row for query in _TERMS for row in await session.fetch(query, **_of(user), limit=limit)]
    return sorted(rows, key=itemgetter(0), reverse=True)


async def awaited(session: Session, user: UserKey, now: int, limit: int) -> list[DecisionRow]:
    """Offers that have no outcome yet: those in time before those overdue, and the oldest first."""
    return [DecisionRow(*row) for row in await session.fetch(_AWAITED, **_of(user), now=now, limit=limit)]
