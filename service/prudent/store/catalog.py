"""The one row that says whether a worker's copy of the games and keys still holds."""

from secrets import randbits

import sqlalchemy as sa

from prudent.store.backends.session import Query, Session
from prudent.store.rows import CatalogRow
from prudent.store.tables import catalog

STAMP = Query(sa.select(catalog.c.stamp))
_ROW = Query(sa.select(catalog))
_CHANGE = Query(catalog.update().values(changes=catalog.c.changes + 1, stamp=sa.bindparam("next")))
_START_ERASING = Query(catalog.update().values(erasing=sa.true()))


async def stamp(session: Session) -> int:
    found: int = (await session.fetch(STAMP))[0][0]
    return found


async def read(session: Session) -> CatalogRow:
    return CatalogRow(*(await session.fetch(_ROW))[0])


def note_change(session: Session) -> None:
    """Make every worker read the games and keys again. The session must be the only writer."""
    session.run(_CHANGE, next=randbits(62))


def start_erasing(session: Session) -> None:
    session.run(_START_ERASING)
    note_change(session)
