"""Decisions."""

from collections.abc import Iterable, Sequence
from functools import cache
from itertools import starmap

import sqlalchemy as sa
from msgspec.structs import astuple

from prudent.core.fields import FOREVER
from prudent.schemas.replies import DecisionStatus
from prudent.store.backends.session import Lookup, Query, Session
from prudent.store.clauses import LIMIT, USER, page, same, written
from prudent.store.rows import DecisionRow, RowKey, StoredStatus, UserKey
from prudent.store.tables import decisions

_d = decisions.c
_in_game, _of_user = same(decisions, "game_id"), same(decisions, *USER)
_open, _due = written(_d.status, "open"), _d.lapses_at <= sa.bindparam("now")

_BY_ID = Lookup(decisions, (*USER, "id"))
_STAKES = Lookup(decisions, USER, ("user_id", "status", "exposure"))
_DUE = Query(page(sa.select(decisions).where(*_of_user, _open, _due), _d.lapses_at, _d.arrival))
_NEXT_LAPSE = Query(sa.select(_d.lapses_at).where(*_of_user, _open, ~_due).order_by(_d.lapses_at).limit(1))
_USERS_DUE = Query(
    page(
        sa.select(_d.user_id, sa.func.count()).where(*_in_game, _open, _due).group_by(_d.user_id), _d.user_id
    ),
    scan=True,
)
_LATEST_IDS = Query(sa.select(_d.id).where(*_of_user).order_by(_d.arrival.desc()).limit(LIMIT))


async def find(session: Session, keys: Sequence[RowKey]) -> list[DecisionRow]:
    return list(starmap(DecisionRow, await session.find(_BY_ID, keys)))


async def exposures(session: Session, users: Sequence[UserKey]) -> list[tuple[str, StoredStatus, float]]:
    """The user id, status and exposure of each of these users' decisions."""
    return await session.find(_STAKES, users)


async def due(
    session: Session, user: UserKey, now: int, after: tuple[int, int], limit: int
) -> list[DecisionRow]:
    """Open decisions whose time is up, by `lapses_at` and then `arrival`."""
    rows = await session.fetch(
        _DUE,
        the_game_id=user[0],
        the_user_id=user[1],
        now=now,
        after_lapses_at=after[0],
        after_arrival=after[1],
        limit=limit,
    )
    return list(starmap(DecisionRow, rows))


async def next_lapse(session: Session, user: UserKey, now: int) -> int:
    rows = await session.fetch(_NEXT_LAPSE, the_game_id=user[0], the_user_id=user[1], now=now)
    return int(rows[0][0]) if rows else FOREVER


async def users_due(
    session: Session, game_id: int, now: int, after: str, limit: int
) -> list[tuple[str, int]]:
    """User ids in order, each with how many of their open decisions' time is up."""
    return await session.fetch(_USERS_DUE, the_game_id=game_id, now=now, after_user_id=after, limit=limit)


async def latest_ids(session: Session, user: UserKey, limit: int) -> list[str]:
    rows = await session.fetch(_LATEST_IDS, the_game_id=user[0], the_user_id=user[1], limit=limit)
    return [row_id for (row_id,) in rows]


async def listed(
    session: Session,
    game_id: int,
    user_id: str | None,
    *,
    status: DecisionStatus | None,
    period: tuple[int, int],
    now: int,
    after: tuple[str, int],
    limit: int,
) -> list[DecisionRow]:
    """One user's or, with no user, everyone's, that were made within the period."""
    values: dict[str, object] = {"the_game_id": game_id, "since": period[0], "until": period[1]}
    values |= {"after_user_id": after[0]} if user_id is None else {"the_user_id": user_id}
    if status in ("open", "lapsed"):
        values["now"] = now
    query = _listing(status, of_user=user_id is not None)
    rows = await session.fetch(query, **values, after_arrival=after[1], limit=limit)
    return list(starmap(DecisionRow, rows))


@cache
def _listing(status: DecisionStatus | None, *, of_user: bool) -> Query:
    wanted = {
        None: sa.true(),
        "open": _open & ~_due,
        "lapsed": written(_d.status, "lapsed") | written(_d.status, "held") | (_open & _due),
        "settled": written(_d.status, "settled"),
        "void": written(_d.status, "void"),
    }[status]
    statement = sa.select(decisions).where(
        wanted, _d.decided_at >= sa.bindparam("since"), _d.decided_at < sa.bindparam("until")
    )
    if of_user:
        return Query(page(statement.where(*_of_user), _d.arrival), scan=True)
    return Query(page(statement.where(*_in_game), _d.user_id, _d.arrival), scan=True)


def put(session: Session, rows: Iterable[DecisionRow]) -> None:
    session.insert(decisions, list(map(astuple, rows)), updating=("status", "closed_at", "closed_by"))
