"""The audit trail."""

from collections.abc import Collection, Sequence
from functools import cache
from typing import Any

import orjson
import sqlalchemy as sa

from prudent.core.fields import NEVER
from prudent.schemas.replies import EventKind
from prudent.store.backends.session import Query, Session
from prudent.store.clauses import LIMIT, same, written
from prudent.store.rows import EventRow, clock
from prudent.store.tables import catalog, events

_e = events.c

_COUNT = Query(
    catalog.update().values(events=catalog.c.events + sa.bindparam("more")).returning(catalog.c.events)
)
_LAST = Query(sa.select(sa.func.max(_e.number)))
_DELETIONS = Query(sa.select(_e.details).where(written(_e.kind, "game_deleted"), *same(events, "game")))
_forget = events.update().where(*same(events, "game")).values(user_id=sa.null(), details=sa.null())
_FORGET_USER = Query(_forget.where(*same(events, "user_id")))
_FORGET_USERS = Query(_forget.where(_e.user_id.is_not(None)), scan=True)


def draft(
    kind: EventKind, game: str | None, actor: str | None, user_id: str | None = None, **details: Any
) -> EventRow:
    text = orjson.dumps(details, option=orjson.OPT_UTC_Z).decode() if details else None
    return EventRow(0, kind, 0, game, actor, user_id, text)


async def append(session: Session, drafts: Sequence[EventRow]) -> None:
    """The count stays locked until the commit, so events become visible in order. Do this last."""
    if drafts:
        [(last,)] = await session.fetch(_COUNT, more=len(drafts))
        now, numbered = clock(), enumerate(drafts, last - len(drafts) + 1)
        session.insert(events, [event._replace(number=number, at=now) for number, event in numbered])


async def last_number(session: Session) -> int:
    return (await session.fetch(_LAST))[0][0] or 0


async def listed(
    session: Session,
    numbers: range,
    limit: int,
    *,
    games: Collection[str] | None = None,
    since: int = NEVER,
    newest_first: bool = False,
    **equal: str | None,
) -> list[EventRow]:
    """With `games`, only theirs, which leaves out the events of keys. `equal` takes `kind` and `user_id`."""
    if games is not None and not games:
        return []
    given = {column: value for column, value in equal.items() if value is not None}
    values = {f"the_{column}": value for column, value in given.items()}
    values |= {f"game_{i}": game for i, game in enumerate(games or ())}
    query = _listing(tuple(given), len(games or ()), newest_first)
    rows = await session.fetch(
        query, first=numbers.start, end=numbers.stop, since=since, limit=limit, **values
    )
    return [EventRow(*row) for row in rows]


@cache
def _listing(equal: tuple[str, ...], games: int, newest_first: bool) -> Query:
    statement = sa.select(events).where(
        _e.number >= sa.bindparam("first"),
        _e.number < sa.bindparam("end"),
        _e.at >= sa.bindparam("since"),
        *same(events, *equal),
    )
    if games:
        statement = statement.where(_e.game.in_([sa.bindparam(f"game_{i}") for i in range(games)]))
    return Query(statement.order_by(_e.number.desc() if newest_first else _e.number).limit(LIMIT), scan=True)


async def last_deleted_revision(session: Session, game: str) -> int:
    """The highest revision that a deleted game of this name had, or 0."""
    rows = await session.fetch(_DELETIONS, the_game=game)
    return max((orjson.loads(details)["revision"] for (details,) in rows), default=0)


def forget(session: Session, game: str, user_id: str | None) -> None:
    """Take a user, or with None every user, out of a game's events. The details can describe them too."""
    if user_id is None:
        session.run(_FORGET_USERS, the_game=game)
    else:
        session.run(_FORGET_USER, the_game=game, the_user_id=user_id)
