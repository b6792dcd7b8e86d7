"""The console's queries: a game's totals and outliers, and one user's past."""

from typing import Any

import sqlalchemy as sa

from prudent.store.backends.session import Query
from prudent.store.queries import USER, page, same
from prudent.store.tables import decisions, observations, profiles

CONFIDENCE_BANDS = 10

_o, _d, _p = observations.c, decisions.c, profiles.c
_in_game = same(profiles, "game_id")
_limit = sa.bindparam("limit", type_=sa.Integer)

# A game

_users = sa.select(_p.user_id).where(*_in_game)
_held = _p.balance - _p.exposure < sa.bindparam("floor")
# Not a cast, which one database rounds and the other truncates.
_band = sa.case(
    *((_p.confidence >= band / CONFIDENCE_BANDS, band) for band in range(CONFIDENCE_BANDS - 1, 0, -1)),
    else_=0,
).label("band")


def _first(condition: sa.ColumnElement[bool], order: sa.ColumnElement[Any]) -> Query:
    return Query(_users.where(condition).order_by(order, _p.user_id).limit(_limit), scan=True)


USER_AT = Query(_users.order_by(_p.user_id).offset(sa.bindparam("offset")).limit(1), scan=True)
TOTALS = Query(
    sa.select(
        _p.offer,
        _band,
        sa.func.count(),
        sa.func.count().filter(_held),
        sa.cast(sa.func.sum(_p.observations), sa.BigInteger),
        sa.func.sum(_p.balance),
        sa.func.sum(_p.exposure),
    )
    .where(*_in_game)
    .group_by(_p.offer, sa.literal_column("band")),
    scan=True,
)
LEAST_TRUSTED = _first(_p.observations >= sa.bindparam("least"), _p.confidence)
LARGEST_LOSSES = _first(_p.balance < 0, _p.balance)
HELD = _first(_held, _p.last_observed_at.desc())
USERS_FROM = Query(
    sa.select(profiles)
    .where(*_in_game, _p.user_id >= sa.bindparam("first"))
    .order_by(_p.user_id)
    .limit(_limit)
)

# A user

_in_log = same(observations, *USER)
_steps = sa.select(_o.observed_at, _o.arrival, _o.response, _o.offer, _o.payoff, _o.void, _o.replaced)

LOG_LENGTH = Query(sa.select(sa.func.count()).where(*_in_log), scan=True)
STEPS = Query(page(_steps.where(*_in_log), _o.observed_at, _o.arrival))
LATEST_DECISIONS = Query(
    sa.select(decisions)
    .where(*same(decisions, *USER), _d.arrival < sa.bindparam("before"))
    .order_by(_d.arrival.desc())
    .limit(_limit)
)
LATEST_CORRECTED = Query(
    sa.select(observations)
    .where(*_in_log, _o.replaced.is_not(None))
    .order_by(_o.observed_at.desc(), _o.arrival.desc())
    .limit(_limit),
    scan=True,
)
