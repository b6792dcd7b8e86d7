"""The log as bare tuples, for reading it in bulk."""

from collections.abc import Sequence

import sqlalchemy as sa

from prudent.store.backends.session import Lookup, Query, Row, Session
from prudent.store.clauses import LIMIT, USER, page, same
from prudent.store.game_scans import GameScan
from prudent.store.log import user_page
from prudent.store.rows import Position, UserKey
from prudent.store.tables import observations, profiles

# The first three are the order of the fold.
COLUMNS = (
    *("user_id", "observed_at", "arrival", "void", "id", "response", "offer", "payoff"),
    *("stake", "offered_at", "probability", "features", "recorded_at"),
)

_o, _p = observations.c, profiles.c
_rows, _users = sa.select(*_o[COLUMNS]), same(profiles, "game_id")
_OF_GAME = Query(page(_rows.where(*same(observations, "game_id")), _o.user_id, _o.observed_at, _o.arrival))
_OF_USER = Query(page(_rows.where(*same(observations, *USER)), _o.observed_at, _o.arrival))
_OF_USERS = Lookup(observations, USER, COLUMNS)
_LENGTHS = Query(page(sa.select(_p.user_id, _p.observations).where(*_users), _p.user_id))
_cut = sa.case((_p.observations > LIMIT, LIMIT), else_=_p.observations)
_SIZE = GameScan(sa.select(sa.func.count(), sa.func.sum(_cut)).where(_p.observations > 0))


async def of_game(session: Session, game_id: int, after_user: str, after: Position, limit: int) -> list[Row]:
    place = {"after_user_id": after_user, "after_observed_at": after[0], "after_arrival": after[1]}
    return await session.fetch(_OF_GAME, the_game_id=game_id, limit=limit, **place)


async def of_user(session: Session, user: UserKey, after: Position, limit: int) -> list[Row]:
    return await user_page(session, _OF_USER, user, after, limit)


async def of_users(session: Session, users: Sequence[UserKey]) -> list[Row]:
    """Whole logs, which should be short."""
    return sorted(await session.find(_OF_USERS, users))


async def lengths(session: Session, game_id: int, after_user: str, limit: int) -> list[tuple[str, int]]:
    """The next users, each with their number of observations."""
    return await session.fetch(_LENGTHS, the_game_id=game_id, after_user_id=after_user, limit=limit)


async def size(session: Session, game_id: int, longest: int = 2**31 - 1) -> tuple[int, int]:
    """How many users have observations, and how many those are if none counts more than `longest`."""
    [(users, rows)] = await _SIZE.fetch(session, game_id, limit=longest)
    return users, int(rows or 0)
