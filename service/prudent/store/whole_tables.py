"""Every row of a table, whatever its subject."""

from collections.abc import Sequence
from functools import cache

import sqlalchemy as sa

from prudent.store.backends.session import CHUNK, Query, Row, Session
from prudent.store.clauses import LIMIT, page
from prudent.store.tables import catalog, games, metadata, revisions

TABLES = list(metadata.tables.values())
# Migrating an empty database gives each of these a row.
SEEDED = (catalog, games, revisions)

_FIRST_GAME = Query(sa.select(games.c.id, games.c.name))


def page_size(table: sa.Table) -> int:
    return 8 if table is revisions else CHUNK  # a definition can take a megabyte


async def count(session: Session, table: sa.Table) -> int:
    return int((await session.fetch(_count(table)))[0][0])


async def rows_after(session: Session, table: sa.Table, last: Row | None) -> list[Row]:
    """The page that follows a row, in key order. The values are of the same types on both databases."""
    key = {} if last is None else {f"after_{c.name}": last[_place(c)] for c in table.primary_key}
    rows = await session.fetch(_page(table, first=last is None), **key, limit=page_size(table))
    for i in [_place(column) for column in table.columns if isinstance(column.type, sa.Boolean)]:
        rows = [(*row[:i], bool(row[i]), *row[i + 1 :]) for row in rows]
    return rows


async def is_unused(session: Session) -> bool:
    """Whether the database holds only what migrating it put there."""
    for table in TABLES:
        if len(await rows_after(session, table, None)) != (table in SEEDED):
            return False
    return await session.fetch(_FIRST_GAME) == [(1, "banking")]


def remove_seeds(session: Session) -> None:
    for table in SEEDED:
        session.run(_clear(table))


def add(session: Session, table: sa.Table, rows: Sequence[Row]) -> None:
    session.insert(table, rows)


def _place(column: sa.Column[object]) -> int:
    return column.table.columns.keys().index(column.name)


@cache
def _count(table: sa.Table) -> Query:
    return Query(sa.select(sa.func.count()).select_from(table), scan=True)


@cache
def _page(table: sa.Table, *, first: bool) -> Query:
    key, everything = table.primary_key, sa.select(table)
    return Query(everything.order_by(*key).limit(LIMIT) if first else page(everything, *key))


@cache
def _clear(table: sa.Table) -> Query:
    return Query(table.delete())
