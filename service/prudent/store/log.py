"""The log of observations."""

from collections import Counter
from collections.abc import Iterable, Sequence

import sqlalchemy as sa

from prudent.core.evidence import Columns, Evidence
from prudent.core.fields import NEVER
from prudent.store.backends.session import Lookup, Query, Row, Session
from prudent.store.clauses import LIMIT, USER, page, same, values_of
from prudent.store.rows import ObservationRow, Position, RowKey, UserKey
from prudent.store.tables import observations, profiles

_o, _p = observations.c, profiles.c
_in_game, _of_user = same(observations, "game_id"), same(observations, *USER)
_values = values_of(observations)
_CHANGEABLE = ("response", "payoff", "void", "replaced", "offer", "stake", "probability", "features")
# What a fold reads: without, and with, the terms of each offer.
_PLAIN = ("user_id", "observed_at", "arrival", "void", "response", "payoff")
_FOLDED = _PLAIN, (*_PLAIN, "offer", "stake", "offered_at")

_BY_ID = Lookup(observations, (*USER, "id"))
_SHORT_LOGS = [Lookup(observations, USER, columns) for columns in _FOLDED]
_LONG_LOG = [Query(page(sa.select(*_o[c]).where(*_of_user), _o.observed_at, _o.arrival)) for c in _FOLDED]
_OF_USER = Query(page(sa.select(observations).where(*_of_user), _o.observed_at, _o.arrival))
_OF_GAME = Query(page(sa.select(observations).where(*_in_game), _o.user_id, _o.observed_at, _o.arrival))
_LATEST_IDS = Query(
    sa.select(_o.id).where(*_of_user).order_by(_o.observed_at.desc(), _o.arrival.desc()).limit(LIMIT)
)
_ANY = Query(sa.select(_o.arrival).where(*_in_game).limit(1))
_ORPHANS = Query(
    sa.select(_o.user_id)
    .distinct()
    .where(*_in_game, ~sa.exists().where(_p.game_id == _o.game_id, _p.user_id == _o.user_id)),
    scan=True,
)


def evidence(row: ObservationRow) -> Evidence:
    offered_at = row.observed_at if row.offered_at == NEVER else row.offered_at
    return Evidence(row.response, row.offer, row.payoff, row.stake, offered_at, row.observed_at)


def _counted(rows: Iterable[Row]) -> tuple[Sequence[str], Columns]:
    """The user ids and the evidence of those that are not void."""
    counted = [row for row in rows if not row[3]]
    if not counted:
        return (), Columns()
    user_ids, times, _, _, responses, payoffs, *terms = zip(*counted, strict=True)
    offers, stakes, offered = terms or ((), (), ())
    if NEVER in offered:
        offered = tuple(at if own == NEVER else own for own, at in zip(offered, times, strict=True))
    return user_ids, Columns(responses, offers, payoffs, stakes, offered, times)


async def find(session: Session, keys: Sequence[RowKey]) -> list[ObservationRow]:
    return [ObservationRow(*row) for row in await session.find(_BY_ID, keys)]


async def whole_evidence(
    session: Session, users: Sequence[UserKey], *, terms: bool
) -> tuple[Counter[str], Columns]:
    """The logs of some of a game's users, which should be short, and how many rows each has, in order."""
    user_ids, columns = _counted(sorted(await session.find(_SHORT_LOGS[terms], users)))
    return Counter(user_ids), columns


async def next_evidence(
    session: Session, user: UserKey, after: Position, end: Position, limit: int, *, terms: bool
) -> tuple[Columns, Position | None]:
    """A page of a user's log, as far as `end`. With it comes where the next starts, unless it is the last."""
    rows = await user_page(session, _LONG_LOG[terms], user, after, limit)
    if len(rows) == limit and (last := rows[-1][1:3]) <= end:
        return _counted(rows)[1], last
    return _counted(row for row in rows if row[1:3] <= end)[1], None


async def of_user(session: Session, user: UserKey, after: Position, limit: int) -> list[ObservationRow]:
    return [ObservationRow(*row) for row in await user_page(session, _OF_USER, user, after, limit)]


async def user_page(session: Session, query: Query, user: UserKey, after: Position, limit: int) -> list[Row]:
    return await session.fetch(
        query,
        the_game_id=user[0],
        the_user_id=user[1],
        after_observed_at=after[0],
        after_arrival=after[1],
        limit=limit,
    )


async def of_game(
    session: Session, game_id: int, after_user: str, after: Position, limit: int
) -> list[ObservationRow]:
    rows = await session.fetch(
        _OF_GAME,
        the_game_id=game_id,
        after_user_id=after_user,
        after_observed_at=after[0],
        after_arrival=after[1],
        limit=limit,
    )
    return [ObservationRow(*row) for row in rows]


async def latest_ids(session: Session, user: UserKey, limit: int) -> list[str]:
    rows = await session.fetch(_LATEST_IDS, the_game_id=user[0], the_user_id=user[1], limit=limit)
    return [row_id for (row_id,) in rows]


async def has_any(session: Session, game_id: int) -> bool:
    return bool(await session.fetch(_ANY, the_game_id=game_id))


async def users_without_profile(session: Session, game_id: int) -> list[str]:
    return [user_id for (user_id,) in await session.fetch(_ORPHANS, the_game_id=game_id)]


def put(session: Session, rows: Iterable[ObservationRow]) -> None:
    session.insert(observations, list(map(_values, rows)), updating=_CHANGEABLE)
