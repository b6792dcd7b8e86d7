"""Every query. Lists page by key: each takes the last key of the page before, and a `limit`."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import sqlalchemy as sa

from prudent.schemas.replies import UserSort
from prudent.store.backends.session import Lookup, Query
from prudent.store.tables import PER_USER, catalog, decisions, games, observations, profiles, revisions


def same(table: sa.Table, *columns: str) -> list[sa.ColumnElement[bool]]:
    return [table.c[column] == sa.bindparam(f"the_{column}") for column in columns]


def _after(key: Sequence[sa.Column[Any]]) -> sa.Tuple:
    return sa.tuple_(*(sa.bindparam(f"after_{column.name}", type_=column.type) for column in key))


def page(statement: sa.Select[Any], *key: sa.Column[Any]) -> sa.Select[Any]:
    return statement.where(sa.tuple_(*key) > _after(key)).order_by(*key).limit(sa.bindparam("limit"))


USER = ("game_id", "user_id")
_ID = (*USER, "id")
_o, _d, _p = observations.c, decisions.c, profiles.c

# Games

VERSION = Query(sa.select(catalog.c.version))
SET_VERSION = Query(catalog.update().values(version=sa.bindparam("next")))
GAMES = Query(sa.select(games))
DEFINITIONS = Lookup(revisions, ("game_id", "revision"), ("game_id", "revision", "definition"))
RETIRE_GAME = Query(games.update().where(*same(games, "id")).values(name=sa.null()))
MARK_REFRESHED = Query(
    games.update().where(*same(games, "id", "revision")).values(refreshed=games.c.revision)
)
UNFINISHED_GAMES = Query(
    sa.select(games.c.id, games.c.name).where(games.c.name.is_(None) | (games.c.refreshed < games.c.revision))
)
DELETE_GAME = [
    Query(revisions.delete().where(*same(revisions, "game_id"))),
    Query(games.delete().where(games.c.id == sa.bindparam("the_game_id"))),
]

# Rows by key

PROFILES = Lookup(profiles, USER)
OBSERVATIONS = Lookup(observations, _ID)
DECISIONS = Lookup(decisions, _ID)

# What a fold needs of the log, and what exposure needs of decisions

_FOLDED = ("user_id", "observed_at", "arrival", "response", "payoff", "void")
SHORT_LOGS = Lookup(observations, USER, _FOLDED)
LONG_LOG = Query(page(sa.select(*_o[_FOLDED]).where(*same(observations, *USER)), _o.observed_at, _o.arrival))
_exposed = [*same(decisions, *USER), _d.status == "open", _d.exposure > 0]
EXPOSED = Query(sa.select(_d.exposure, _d.lapses_at).where(*_exposed).order_by(_d.arrival), scan=True)
LAPSE = Query(
    decisions.update().where(*_exposed, _d.lapses_at <= sa.bindparam("now")).values(status="lapsed"),
    scan=True,
)

# Lists

USER_LOG = Query(page(sa.select(observations).where(*same(observations, *USER)), _o.observed_at, _o.arrival))
GAME_LOG = Query(
    page(
        sa.select(observations).where(*same(observations, "game_id")), _o.user_id, _o.observed_at, _o.arrival
    )
)
USER_DECISIONS = Query(page(sa.select(decisions).where(*same(decisions, *USER)), _d.arrival))
GAME_DECISIONS = Query(page(sa.select(decisions).where(*same(decisions, "game_id")), _d.user_id, _d.arrival))
GAME_PROFILES = Query(page(sa.select(profiles).where(*same(profiles, "game_id")), _p.user_id))


@cache
def users(sort: UserSort, *, descending: bool, by_offer: bool, first: bool) -> Query:
    key = [_p.user_id] if sort == "user_id" else [_p[sort], _p.user_id]
    statement = sa.select(profiles).where(
        *same(profiles, "game_id"), _p.observations >= sa.bindparam("least")
    )
    if by_offer:
        statement = statement.where(*same(profiles, "offer"))
    if not first:
        after = _after(key)
        statement = statement.where(sa.tuple_(*key) < after if descending else sa.tuple_(*key) > after)
    order = [column.desc() if descending else column for column in key]
    return Query(statement.order_by(*order).limit(sa.bindparam("limit")), scan=True)


# Upkeep

_user_ids = sa.select(_p.user_id, _p.arrivals).where(*same(profiles, "game_id"))
USER_IDS = Query(page(_user_ids, _p.user_id))
OUTDATED_USERS = Query(
    page(
        _user_ids.where((_p.revision < sa.bindparam("current")) | (_p.lapses_at <= sa.bindparam("now"))),
        _p.user_id,
    ),
    scan=True,
)
DECISION_STATES = Lookup(decisions, USER, ("user_id", "status", "lapses_at"))
ANY_OBSERVATION = Query(sa.select(_o.arrival).where(*same(observations, "game_id")).limit(1))
DELETE_PROFILE = Query(profiles.delete().where(*same(profiles, *USER)))
ERASE_USER = [Query(table.delete().where(*same(table, *USER)), scan=True) for table in PER_USER]
ERASE_RANGE = [
    Query(
        table.delete().where(
            *same(table, "game_id"), table.c.user_id.between(sa.bindparam("first"), sa.bindparam("last"))
        ),
        scan=True,
    )
    for table in PER_USER
]
ORPHANS = Query(
    sa.select(_o.user_id)
    .distinct()
    .where(
        *same(observations, "game_id"),
        ~sa.exists().where(_p.game_id == _o.game_id, _p.user_id == _o.user_id),
    ),
    scan=True,
)
