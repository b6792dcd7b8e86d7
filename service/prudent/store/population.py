"""A game's users taken together: counted, ranked and searched."""

from typing import Any, Literal, NamedTuple

import sqlalchemy as sa

from prudent.store.backends.session import Query, Row, Session
from prudent.store.clauses import LIMIT, same
from prudent.store.game_scans import GameScan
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
_ids = sa.select(_p.user_id)
_is_user = _p.arrivals > 0  # and not only an override
_changing = (_p.lapses_at <= sa.bindparam("now")) | (_p.revision < sa.bindparam("current"))
# Not a cast, which one database rounds and the other truncates.
_band = sa.case(
    *((_p.confidence >= band / CONFIDENCE_BANDS, band) for band in range(CONFIDENCE_BANDS - 1, 0, -1)),
    else_=0,
).label("band")


def _ranked(condition: sa.ColumnElement[bool], *order: sa.ColumnElement[Any]) -> GameScan:
    ranking = _ids.where(condition).order_by(*order, _p.user_id).limit(LIMIT).offset(_OFFSET)
    return GameScan(ranking, indexed=not order)


_GROUPS = GameScan(
    sa.select(_p.offer, _band, *(sa.func.count().filter(c) for c in (_is_user, _p.held > 0, _changing)))
    .where(_is_user)
    .group_by(_p.offer, sa.literal_column("band"))
)
_CHANGING = GameScan(_ids.where(_is_user, _changing).limit(LIMIT))
_RANKINGS: dict[Ranking, GameScan] = {
    "least-trusted": _ranked(_p.observations >= ESTABLISHED, _p.confidence),
    "largest-losses": _ranked(_p.balance < 0, _p.balance),
    "held": _ranked(_is_user & (_p.held > 0), _p.last_observed_at.desc()),
    "overridden": _ranked(_p.override.is_not(None)),
}
_FROM = Query(_ids.where(*_in_game, _p.user_id >= sa.bindparam("first")).order_by(_p.user_id).limit(LIMIT))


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


async def groups(session: Session, game_id: int, revision: int, now: int) -> list[Group]:
    return [Group(*row) for row in await _GROUPS.fetch(session, game_id, current=revision, now=now)]


async def changing(session: Session, game_id: int, revision: int, now: int, limit: int) -> list[str]:
    return _user_ids(await _CHANGING.fetch(session, game_id, current=revision, now=now, limit=limit))


async def ranked(session: Session, game_id: int, ranking: Ranking, offset: int, limit: int) -> list[str]:
    return _user_ids(await _RANKINGS[ranking].fetch(session, game_id, offset=offset, limit=limit))


async def ids_from(session: Session, game_id: int, first: str, limit: int) -> list[str]:
    return _user_ids(await session.fetch(_FROM, the_game_id=game_id, first=first, limit=limit))


def _user_ids(rows: list[Row]) -> list[str]:
    return [user_id for (user_id,) in rows]
