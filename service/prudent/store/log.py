"""The log of observations."""

from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from itertools import compress, groupby, starmap
from operator import iadd, itemgetter, not_
from typing import Any

import sqlalchemy as sa
from msgspec.structs import astuple

from prudent.core.evidence import Columns, Evidence
from prudent.core.fields import NEVER
from prudent.store.backends.session import Lookup, Query, Row, Session
from prudent.store.clauses import LIMIT, USER, page, same
from prudent.store.rows import ObservationRow, Position, Profile, RowKey, UserKey
from prudent.store.tables import observations, profiles

# Where a user's rows lie together, looking through this many for an id costs less than writing a page of
# an index. Stored data depends on it: it may rise, but never fall.
SHORT_LOG = 32

_o, _p = observations.c, profiles.c
_in_game, _of_user = same(observations, "game_id"), same(observations, *USER)
_CHANGEABLE = ("response", "payoff", "void", "replaced", "offer", "stake", "probability", "features")
# What a fold reads: without, and with, the terms of each offer.
_PLAIN = ("observed_at", "response", "payoff")
_FOLDED = _PLAIN, (*_PLAIN, "offer", "stake", "offered_at")
_position = itemgetter(1, 0)

_AMONG_OWN = Lookup(observations, (*USER, "id"))
_BY_ID = _AMONG_OWN._replace(where="t.by_id")
_INDEX = Query(observations.update().where(*_of_user, ~_o.by_id).values(by_id=sa.true()))
_SHORT_LOGS = [Lookup(observations, USER, ("user_id", *c), "NOT t.void", ordered=True) for c in _FOLDED]
_LONG_LOG = [
    Query(page(sa.select(_o.arrival, *_o[c], _o.void).where(*_of_user), _o.observed_at, _o.arrival))
    for c in _FOLDED
]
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


def _columns(rows: Sequence[Row], *, terms: bool) -> Columns:
    """Of rows whose values after the first are those in `_FOLDED`."""
    flat, width = reduce(iadd, rows, list[Any]()), len(rows[0]) if rows else 1
    times, responses, payoffs, *rest = (flat[i::width] for i in range(1, len(_FOLDED[terms]) + 1))
    offers, stakes, offered = rest or ([], [], [])
    if NEVER in offered:
        offered = [at if own == NEVER else own for own, at in zip(offered, times, strict=True)]
    return Columns(responses, offers, payoffs, stakes, offered, times)


async def find(session: Session, keys: Mapping[RowKey, Profile]) -> list[ObservationRow]:
    """Each key comes with its user's profile, which says where to look."""
    is_long = [session.is_clustered and profile.arrivals > SHORT_LOG for profile in keys.values()]
    rows = await session.find(_BY_ID, list(compress(keys, is_long)))
    rows += await session.find(_AMONG_OWN, list(compress(keys, map(not_, is_long))))
    return list(starmap(ObservationRow, rows))


def needs_index(session: Session, arrivals: int) -> bool:
    return arrivals > SHORT_LOG or not session.is_clustered


def index(session: Session, user: UserKey) -> None:
    """Call it as the user's arrivals pass `SHORT_LOG`."""
    session.run(_INDEX, the_game_id=user[0], the_user_id=user[1])


async def whole_evidence(
    session: Session, users: Sequence[UserKey], *, terms: bool
) -> tuple[dict[str, int], Columns]:
    """The logs of some of a game's users, which should be short, and how many rows each has, in order."""
    rows = await session.find(_SHORT_LOGS[terms], users)
    lengths = {user_id: len(list(own)) for user_id, own in groupby(rows, itemgetter(0))}
    return lengths, _columns(rows, terms=terms)


async def next_evidence(
    session: Session, user: UserKey, after: Position, end: Position, limit: int, *, terms: bool
) -> tuple[Columns, Position | None]:
    """A page of a user's log, as far as `end`. With it comes where the next starts, unless it is the last."""
    rows = await user_page(session, _LONG_LOG[terms], user, after, limit)
    del rows[bisect_right(rows, end, key=_position) :]
    counted = [row for row in rows if not row[-1]]
    return _columns(counted, terms=terms), _position(rows[-1]) if len(rows) == limit else None


async def of_user(session: Session, user: UserKey, after: Position, limit: int) -> list[ObservationRow]:
    return list(starmap(ObservationRow, await user_page(session, _OF_USER, user, after, limit)))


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
    return list(starmap(ObservationRow, rows))


async def latest_ids(session: Session, user: UserKey, limit: int) -> list[str]:
    rows = await session.fetch(_LATEST_IDS, the_game_id=user[0], the_user_id=user[1], limit=limit)
    return [row_id for (row_id,) in rows]


async def has_any(session: Session, game_id: int) -> bool:
    return bool(await session.fetch(_ANY, the_game_id=game_id))


async def users_without_profile(session: Session, game_id: int) -> list[str]:
    return [user_id for (user_id,) in await session.fetch(_ORPHANS, the_game_id=game_id)]


def add(session: Session, rows: Iterable[ObservationRow]) -> None:
    session.insert(observations, list(map(astuple, rows)))


def change(session: Session, rows: Iterable[ObservationRow]) -> None:
    session.insert(observations, list(map(astuple, rows)), updating=_CHANGEABLE)
