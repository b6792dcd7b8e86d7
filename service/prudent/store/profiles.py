"""Profiles, and erasing all of a user's rows."""

from collections.abc import Iterable, Sequence
from functools import cache
from itertools import starmap
from operator import itemgetter
from typing import Any

import sqlalchemy as sa
from msgspec.structs import astuple

from prudent.schemas.replies import UserSort
from prudent.store import catalog
from prudent.store.backends.session import Lookup, Query, Session
from prudent.store.clauses import LIMIT, USER, after, page, same
from prudent.store.game_scans import GameScan
from prudent.store.rows import ListedUser, Profile, UserKey
from prudent.store.tables import PER_USER, profiles

_p = profiles.c
_in_game = same(profiles, "game_id")
_FIELDS = tuple(profiles.columns.keys()[2:])
_BLANK = astuple(Profile(0, ""))[2:]

# Someone who only has an override is no user yet.
_LISTED = sa.select(*_p[ListedUser._fields]).where(_p.arrivals > 0)

_BY_KEY = Lookup(profiles, USER)
_PAGE = Query(page(sa.select(profiles).where(*_in_game), _p.user_id))
_ids = page(sa.select(_p.user_id).where(*_in_game), _p.user_id).subquery()
_PAGE_END = Query(sa.select(sa.func.max(_ids.c.user_id)))
_id_between = (_p.user_id > sa.bindparam("after"), _p.user_id <= sa.bindparam("last"))
_BETWEEN = Query(sa.select(profiles).where(*_in_game, *_id_between))
_sizes = sa.select(_p.user_id, _p.arrivals).where(*_in_game)
_SIZES = Query(page(_sizes, _p.user_id))
_OUTDATED = Query(page(_sizes.where(_p.revision < sa.bindparam("current")), _p.user_id), scan=True)
_OVERRIDES = Query(
    page(sa.select(_p.user_id, _p.override).where(*_in_game, _p.override.is_not(None)), _p.user_id)
)
_DELETE = Query(profiles.delete().where(*same(profiles, *USER)))
_ERASE = [Query(table.delete().where(*same(table, *USER)), scan=True) for table in PER_USER]
_ERASE_RANGE = [
    Query(
        table.delete().where(
            *same(table, "game_id"), table.c.user_id.between(sa.bindparam("first"), sa.bindparam("last"))
        ),
        scan=True,
    )
    for table in PER_USER
]


async def find(session: Session, keys: Sequence[UserKey]) -> list[Profile]:
    return list(starmap(Profile, await session.find(_BY_KEY, keys)))


async def find_with_stamp(session: Session, keys: Sequence[UserKey]) -> tuple[list[Profile], int]:
    """The catalog's stamp is read after them."""
    rows = await session.find(_BY_KEY, keys, then=catalog.STAMP)
    [stamp] = rows.pop()
    return list(starmap(Profile, rows)), stamp


async def get(session: Session, game_id: int, user_id: str) -> Profile | None:
    return next(iter(await find(session, [(game_id, user_id)])), None)


def in_lock_order(session: Session, keys: Iterable[UserKey]) -> Sequence[UserKey]:
    """The one order in which users are held, so that no two transactions deadlock."""
    return session.in_lock_order(profiles, sorted(sorted(keys, key=itemgetter(0)), key=itemgetter(1)))


async def lock(session: Session, keys: Sequence[UserKey]) -> list[Profile]:
    """Hold them, in the order given. A missing one may come back blank, at revision 0."""
    return list(starmap(Profile, await session.lock(_BY_KEY, keys, _BLANK)))


async def in_order(session: Session, game_id: int, after: str, limit: int) -> list[Profile]:
    rows = await session.fetch(_PAGE, the_game_id=game_id, after_user_id=after, limit=limit)
    return list(starmap(Profile, rows))


async def page_end(session: Session, game_id: int, after: str, limit: int) -> str | None:
    """The id of the last user that `in_order` would give."""
    rows = await session.fetch(_PAGE_END, the_game_id=game_id, after_user_id=after, limit=limit)
    last: str | None = rows[0][0]
    return last


async def between(session: Session, game_id: int, after: str, last: str) -> list[Profile]:
    return list(starmap(Profile, await session.fetch(_BETWEEN, the_game_id=game_id, after=after, last=last)))


async def sizes(session: Session, game_id: int, after: str, limit: int) -> list[tuple[str, int]]:
    """User ids in order, each with their number of observations and decisions."""
    return await session.fetch(_SIZES, the_game_id=game_id, after_user_id=after, limit=limit)


async def outdated(
    session: Session, game_id: int, revision: int, after: str, limit: int
) -> list[tuple[str, int]]:
    """The same, of those stored before this revision."""
    return await session.fetch(
        _OUTDATED, the_game_id=game_id, current=revision, after_user_id=after, limit=limit
    )


async def overrides(session: Session, game_id: int, after: str, limit: int) -> list[tuple[str, str]]:
    """User ids in order, each with their override."""
    return await session.fetch(_OVERRIDES, the_game_id=game_id, after_user_id=after, limit=limit)


async def listed(
    session: Session,
    game_id: int,
    sort: UserSort,
    *,
    descending: bool,
    offer: str | None,
    least: int,
    after: tuple[str | float, str] | None,
    limit: int,
) -> list[ListedUser]:
    """`after` is the last value of the sort, and its user id."""
    values: dict[str, Any] = {"least": least, "limit": limit}
    if offer is not None:
        values["the_offer"] = offer
    if after is not None:
        values |= {f"after_{sort}": after[0], "after_user_id": after[1]}
    query = _listing(sort, descending, by_offer=offer is not None, first=after is None)
    return [ListedUser(*row) for row in await query.fetch(session, game_id, **values)]


@cache
def _listing(sort: UserSort, descending: bool, *, by_offer: bool, first: bool) -> GameScan:
    key = [_p.user_id] if sort == "user_id" else [_p[sort], _p.user_id]
    statement = _LISTED.where(_p.observations >= sa.bindparam("least"))
    if by_offer:
        statement = statement.where(*same(profiles, "offer"))
    if not first:
        last = after(key)
        statement = statement.where(sa.tuple_(*key) < last if descending else sa.tuple_(*key) > last)
    order = [column.desc() if descending else column for column in key]
    return GameScan(statement.order_by(*order).limit(LIMIT), indexed=sort == "user_id")


def put(session: Session, changed: Iterable[Profile]) -> None:
    session.insert(profiles, list(map(astuple, changed)), updating=_FIELDS)


def delete(session: Session, key: UserKey) -> None:
    session.run(_DELETE, the_game_id=key[0], the_user_id=key[1])


def erase(session: Session, key: UserKey) -> None:
    """With their observations and decisions."""
    for query in _ERASE:
        session.run(query, the_game_id=key[0], the_user_id=key[1])


def erase_range(session: Session, game_id: int, first: str, last: str) -> None:
    for query in _ERASE_RANGE:
        session.run(query, the_game_id=game_id, first=first, last=last)
