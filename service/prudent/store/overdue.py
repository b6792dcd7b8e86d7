"""Decisions that have lapsed with no outcome, and still count as exposure."""

import sqlalchemy as sa

from prudent.store.backends.session import Query, Session
from prudent.store.clauses import LIMIT, same, written
from prudent.store.rows import RowKey
from prudent.store.tables import decisions

_d = decisions.c
_held = *same(decisions, "game_id"), written(_d.status, "held")

_TOTAL = Query(sa.select(sa.func.count(), sa.func.sum(_d.exposure)).where(*_held), scan=True)
_LARGEST = Query(
    sa.select(_d.game_id, _d.user_id, _d.id)
    .where(*_held)
    .order_by(_d.exposure.desc(), _d.lapses_at, _d.user_id, _d.arrival)
    .limit(LIMIT)
    .offset(sa.bindparam("offset", type_=sa.Integer)),
    scan=True,
)


async def total(session: Session, game_id: int) -> tuple[int, float]:
    """How many, and the most that they can lose."""
    [(count, exposure)] = await session.fetch(_TOTAL, the_game_id=game_id)
    return count, exposure or 0.0


async def largest(session: Session, game_id: int, offset: int, limit: int) -> list[RowKey]:
    return await session.fetch(_LARGEST, the_game_id=game_id, offset=offset, limit=limit)
