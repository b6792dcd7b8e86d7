"""Queries that may read every profile of a game."""

from typing import Any

import sqlalchemy as sa

from prudent.store.backends.session import Query, Row, Session
from prudent.store.clauses import same
from prudent.store.tables import profiles

# Past this many users, SQLite is better off reading the whole table in the file's order. It keeps no
# statistics that would tell it so.
MANY = 20_000

_p = profiles.c
_ids = sa.select(_p.user_id).where(*same(profiles, "game_id")).order_by(_p.user_id)
_USER_AT = Query(_ids.offset(sa.bindparam("offset", type_=sa.Integer)).limit(1), scan=True)


async def exceeds(session: Session, game_id: int, users: int) -> bool:
    return bool(await session.fetch(_USER_AT, the_game_id=game_id, offset=users))


class GameScan:
    """Its statement leaves out the game. If it is `indexed`, it wants the order of a key, and stops early."""

    def __init__(self, statement: sa.Select[*tuple[Any, ...]], *, indexed: bool = False) -> None:
        self._indexed = indexed
        self._by_key, self._whole_table = (
            Query(statement.where(game == sa.bindparam("the_game_id")), scan=True)
            for game in (_p.game_id, _p.game_id + 0)
        )

    async def fetch(self, session: Session, game_id: int, **values: Any) -> list[Row]:
        whole = session.is_clustered and not self._indexed and await exceeds(session, game_id, MANY)
        return await session.fetch(
            self._whole_table if whole else self._by_key, the_game_id=game_id, **values
        )
