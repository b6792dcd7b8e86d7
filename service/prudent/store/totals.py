"""Running totals by day, revision and offer, so that a report never reads the log."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import fields
from functools import cache
from operator import attrgetter
from typing import Literal

import sqlalchemy as sa

from prudent.core.fields import FOREVER, NEVER
from prudent.store.backends.session import Query, Row, Session
from prudent.store.clauses import same
from prudent.store.rows import Totals
from prudent.store.tables import totals

TotalsKey = tuple[int, int, int, str]  # game id, days since 1970, revision, and the offer or ""
Part = Literal["day", "revision", "offer"]

SUMS = tuple(field.name for field in fields(Totals))
_sums = attrgetter(*SUMS)
# PostgreSQL would give a sum of whole numbers as a decimal.
_ADDED = [sa.cast(sa.func.sum(column), column.type) for column in totals.c[SUMS]]
_PERIOD = sa.bindparam("first", type_=sa.BigInteger), sa.bindparam("last", type_=sa.BigInteger)
_BY_GAME = Query(sa.select(totals.c.game_id, *_ADDED).group_by(totals.c.game_id), scan=True)
_striped = [*same(totals, "game_id"), totals.c.stripe != 0, totals.c.day.between(*_PERIOD)]
_STRIPED_DAYS = Query(
    sa.select(totals.c.day, sa.func.count()).where(*_striped).group_by(totals.c.day).order_by(totals.c.day),
    scan=True,
)
_TAKE_STRIPES = Query(totals.delete().where(*_striped).returning(totals), scan=True)


def add(session: Session, changes: Mapping[TotalsKey, Totals], stripe: int) -> None:
    """Transactions on different stripes do not wait for each other."""
    session.insert(totals, [(*key, stripe, *_sums(changes[key])) for key in sorted(changes)], adding=SUMS)


async def grouped(
    session: Session, game_id: int, by: tuple[Part, ...], first: int = NEVER, last: int = FOREVER
) -> dict[Row, Totals]:
    """The sums from the first day to the last, in the order of their keys."""
    rows = await session.fetch(_grouping(by), the_game_id=game_id, first=first, last=last)
    return {row[: len(by)]: Totals(*row[len(by) :]) for row in rows if row[-1] is not None}


async def by_game(session: Session) -> dict[int, Totals]:
    return {game_id: Totals(*sums) for game_id, *sums in await session.fetch(_BY_GAME)}


async def striped_days(session: Session, game_id: int, last: int) -> list[tuple[int, int]]:
    """The days that have rows on stripes other than 0, in order, each with how many."""
    return await session.fetch(_STRIPED_DAYS, the_game_id=game_id, first=NEVER, last=last)


async def merge_stripes(session: Session, game_id: int, first: int, last: int) -> None:
    """Into stripe 0. The session must be the only writer, as this takes rows in no fixed order."""
    parts = defaultdict(list)
    for row in await session.fetch(_TAKE_STRIPES, the_game_id=game_id, first=first, last=last):
        parts[row[:4]].append(row[5:])
    add(session, {key: Totals(*map(sum, zip(*rows, strict=True))) for key, rows in parts.items()}, 0)


@cache
def _grouping(by: tuple[Part, ...]) -> Query:
    key = [totals.c[part] for part in by]
    period = totals.c.day.between(*_PERIOD)
    statement = sa.select(*key, *_ADDED).where(*same(totals, "game_id"), period)
    return Query(statement.group_by(*key).order_by(*key), scan=True)
