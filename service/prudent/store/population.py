"""A game's users taken together: counted, ranked and searched."""

from typing import Any, Literal, NamedTuple

import sqlalchemy as sa

from prudent.store.backends.session import Query, Session
from prudent.store.clauses import LIMIT, same
from prudent.store.rows import Profile
from prudent.store.tables import profiles

Ranking = Literal["least-trusted", "largest-losses", "held", "overridden"]

CONFIDENCE_BANDS = 10
# With fewer observations than this, low confidence says only that the user is new.
ESTABLISHED = 10


class Group(NamedTuple):
    """The users who have one offer and one band of confidence."""

    offer: str | None
    band: int
    users: int
    held: int
    changing: int
    """Those whose row may be out of date, as a decision has lapsed or the game has changed."""


_p = profiles.c
_OFFSET = sa.bindparam("offset", type_=sa.Integer)
_in_game = same(profiles, "game_id")
_ids = sa.select(_p.user_id).where(*_in_game)
_is_user = _p.arrivals > 0  # and not only an override
_changing = (_p.lapses_at <= sa.bindparam("now")) | (_p.revision < sa.bindparam("current"))
# Not a cast, which one database rounds and the other truncates.
_band = sa.case(
    *((_p.confidence >= band / CONFIDENCE_BANDS, band) for band in range(CONFIDENCE_BANDS - 1, 0, -1)),
    else_=0,
).label("band")


def _ranked(condition: sa.ColumnElement[bool], *order: sa.ColumnElement[Any]) -> Query:
    return Query(_ids.where(condition).order_by(*order, _p.user_id).limit(LIMIT).offset(_OFFSET), scan=True)


_USER_AT = Query(_ids.order_by(_p.user_id).offset(_OFFSET).limit(1), scan=True)
_GROUPS = Query(
    sa.select(_p.offer, _band, *(sa.func.count().filter(c) for c in (_is_user, _p.held > 0, _changing)))
    .where(*_in_game, _is_user)
    .group_by(_p.offer, sa.literal_column("band")),
    scan=True,
)
_CHANGING = Query(_ids.where(_is_user, _changing).limit(LIMIT), scan=True)
_RANKINGS: dict[Ranking, Query] = {
    "least-trusted": _ranked(_p.observations >= ESTABLISHED, _p.confidence),
    "largest-losses": _ranked(_p.balance < 0, _p.balance),
    "held": _ranked(_is_user & (_p.held > 0), _p.last_observed_at.desc()),
    "overridden": _ranked(_p.override.is_not(None)),
}
_FROM = Query(_ids.where(_p.user_id >= sa.bindparam("first")).order_by(_p.user_id).limit(LIMIT))


def band_of(profile: Profile) -> int:
    return sum(profile.confidence >= band / CONFIDENCE_BANDS for band in range(1, CONFIDENCE_BANDS))


def belongs(profile: Profile, ranking: Ranking) -> bool:
    """Whether a user who was ranked earlier still would be."""
    return {
        "least-trusted": profile.observations >= ESTABLISHED,
        "largest-losses": profile.balance < 0,
        "held": profile.held > 0,
        "overridden": profile.override is not None,
    }[ranking]


async def exceeds(session: Session, game_id: int, users: int) -> bool:
    return bool(await session.fetch(_USER_AT, the_game_id=game_id, offset=users))


async def groups(session: Session, game_id: int, revision: int, now: int) -> list[Group]:
    return [
        Group(*row) for row in await session.fetch(_GROUPS, the_game_id=game_id, current=revision, now=now)
    ]


async def changing(session: Session, game_id: int, revision: int, now: int, limit: int) -> list[str]:
    return await _user_ids(session, _CHANGING, the_game_id=game_id, current=revision, now=now, limit=limit)


async def ranked(session: Session, game_id: int, ranking: Ranking, offset: int, limit: int) -> list[str]:
    return await _user_ids(session, _RANKINGS[ranking], the_game_id=game_id, offset=offset, limit=limit)


async def ids_from(session: Session, game_id: int, first: str, limit: int) -> list[str]:
    return await _user_ids(session, _FROM, the_game_id=game_id, first=first, limit=limit)


async def _user_ids(session: Session, query: Query, **values: object) -> list[str]:
    return [user_id for (user_id,) in await session.fetch(query, **values)]
